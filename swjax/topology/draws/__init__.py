"""Draws wirings as lists of links, in NumPy, for many keys at once. Imports no JAX.

Here a link is one number, its cell in the mask: source * N + target. Nothing needs compiling, and memory follows the
links. Sweeps call these functions directly, and the public wirings reach them through `topology/callbacks.py`.
"""
