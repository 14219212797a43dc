"""Typed settings, configs and the grid of arms. Imports no JAX."""
