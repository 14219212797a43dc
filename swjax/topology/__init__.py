"""Wirings as masks and as links: how they are drawn, measured, and made from networkx graphs."""
