"""Computes graph measures on the host, in NumPy and SciPy. `topology/measures.py` offers them to users.

`SmallGraphs` measures a stack of masks exactly, and `LargeGraph` estimates the same measures of one sparse graph.
"""
