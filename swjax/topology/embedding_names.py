"""The choices and defaults for a user's graph. Imports no JAX, so that settings are checked at once."""

# The first of each is the default.
EMBEDDINGS = ("direct", "break_cycles", "unroll")
CONTROLS = ("none", "degree_shuffle", "random", "empty")

DEFAULT_ROUNDS = 3
DEFAULT_NODE_WIDTH = 1
