"""Tiles on devices, checkpoints and shards."""
