"""The kernel: a network's two passes as plain loops, which Numba compiles for this CPU and XLA calls.

Read `passes.py` first. Importing Numba is slow, so only `calls.py` may be imported before a kernel is needed.
"""
