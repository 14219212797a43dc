"""Panels and drawings."""
