"""The names of embeddings and controls, and of an embedded graph's neurons. Imports no JAX."""

from collections.abc import Mapping, Sequence
from typing import Any

from swjax.topology.layers import Sizes

# The first of each is the default.
EMBEDDINGS = ("direct", "break_cycles", "unroll")
CONTROLS = ("none", "degree_shuffle", "random", "empty")

DEFAULT_ROUNDS = 3
DEFAULT_NODE_WIDTH = 1


def names_of_neurons(node_names: Sequence[str], sizes: Sizes, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """The name of each neuron's node in an arm with these settings, and "" for the ends around an embedded graph."""
    is_whole_network = len(node_names) == sum(sizes)
    if is_whole_network:
        return tuple(node_names)
    rounds, node_width = (settings["rounds"], settings["node_width"]) if settings["embedding"] == "unroll" else (1, 1)
    one_round = [name for name in node_names for _ in range(node_width)]
    return (*[""] * sizes[0], *one_round * rounds, *[""] * sizes[-1])
