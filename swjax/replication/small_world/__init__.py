"""Simard, Nadeau and Kröger (2005), and our studies of it."""
