"""Applies a measure to any number of graphs: small ones in stacks, and large ones one at a time."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from swjax.topology.layers import Sizes
from swjax.topology.links import Links, to_mask
from swjax.topology.measuring.small_graphs import MOST_SMALL_NEURONS, SmallGraphs

if TYPE_CHECKING:
    from swjax.topology.measuring.large_graph import LargeGraph

Graphs: TypeAlias = "SmallGraphs | LargeGraph"
Measures = dict[str, np.ndarray]
Measure = Callable[[Graphs], Measures]

# The entries in a stack of masks: enough to share Python's overhead, and few enough to stay in the processor's cache.
_ENTRIES_AT_ONCE = 2**19


def measure_masks(measure: Measure, masks: np.ndarray, sizes: Sizes, most_exact: int = MOST_SMALL_NEURONS) -> Measures:
    """The measures of masks [graph, N, N], which are estimated if N is above `most_exact`."""
    if sum(sizes) > most_exact:
        return _joined(measure, (large_graph(source, target, sizes) for source, target in map(np.nonzero, masks)))
    return _joined(measure, (SmallGraphs.from_masks(masks[rows], sizes) for rows in _stacks(len(masks), sizes)))


def measure_lists(measure: Measure, links: Links, most_exact: int = MOST_SMALL_NEURONS) -> Measures:
    """The measures of links [graph, room], which are estimated if they join more than `most_exact` neurons."""
    sizes = links.layers
    if links.n_neurons > most_exact:  # An empty slot looks like a self-link, and is dropped as one.
        return _joined(measure, (large_graph(*ends, sizes) for ends in zip(links.source, links.target, strict=True)))
    stacks = (Links(links.source[rows], links.target[rows], sizes) for rows in _stacks(len(links.source), sizes))
    return _joined(measure, (SmallGraphs.from_masks(to_mask(stack), sizes) for stack in stacks))


def large_graph(source: np.ndarray, target: np.ndarray, sizes: Sizes, effort: float = 1.0) -> "LargeGraph":
    """The graph with these links, ready to be sampled."""
    from swjax.topology.measuring.large_graph import LargeGraph  # SciPy is slow to import.

    return LargeGraph.from_pairs(source, target, sizes, effort)


def _stacks(n_graphs: int, sizes: Sizes) -> list[slice]:
    step = max(_ENTRIES_AT_ONCE // sum(sizes) ** 2, 1)
    return [slice(start, start + step) for start in range(0, n_graphs, step)]


def _joined(measure: Measure, batches: Iterable[Graphs]) -> Measures:
    with np.errstate(divide="ignore", invalid="ignore"):  # A ratio to 0 is infinite or NaN, without a warning.
        parts = [measure(graphs) for graphs in batches]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
