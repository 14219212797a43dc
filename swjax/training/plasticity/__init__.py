"""Wirings that change as they learn: the rules, their timing, and one update of a network's links."""
