"""Pairing, tests and intervals."""
