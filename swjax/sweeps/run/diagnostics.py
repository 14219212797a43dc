"""The graph measures that a result records for each trial. A fixed or large graph is measured only once."""

import collections
import hashlib

import numpy as np

from swjax.topology.layers import Sizes, layer_of
from swjax.topology.links import Links
from swjax.topology.measuring import recorded
from swjax.topology.measuring.batches import Graphs, Measures, measure_lists

CURVE_MEASURES = (
    "links",
    "live_links",
    "shortcut_share",
    "d_global",
    "clustering",
    "path_length",
    "degree_heterogeneity",
)

# A graph's measures are remembered if several trials share it, or if it has at least this many neurons.
_LEAST_REMEMBERED_NEURONS = 160
_MOST_REMEMBERED_GRAPHS = 2**14

# Each graph's values, in the order of `recorded.TRIAL_NAMES`, under its layers and a hash of its links.
_remembered: dict[tuple[Sizes, bytes], np.ndarray] = {}


def measure_links(links: Links) -> Measures:
    """`graph_measures` and `hidden_measures` of each graph [graph, room], and its ratios to random DAGs, in float32.

    Example:
        >>> triangle = Links(np.array([[0, 0, 1]]), np.array([[1, 2, 2]]), (1, 1, 1))
        >>> measure_links(triangle)["clustering_ratio"]
        array([1.], dtype=float32)
    """
    identities = [(links.layers, digest) for digest in _digests(links)]
    values = {identity: _remembered.get(identity) for identity in identities}
    row_of_new = {identity: row for row, identity in enumerate(identities) if values[identity] is None}
    if row_of_new:
        values.update(zip(row_of_new, _measure_rows(links, list(row_of_new.values())), strict=True))

    if len(_remembered) > _MOST_REMEMBERED_GRAPHS:
        _remembered.clear()
    is_large = links.n_neurons >= _LEAST_REMEMBERED_NEURONS
    for identity, n_trials in collections.Counter(identities).items():
        if is_large or n_trials > 1:
            _remembered[identity] = np.array(values[identity])
    table = np.array([values[identity] for identity in identities])
    return dict(zip(recorded.TRIAL_NAMES, table.T.copy(), strict=True))


def _digests(links: Links) -> list[bytes]:
    """A hash of each graph's links."""
    ends = np.stack([links.source, links.target], axis=1).astype(np.uint16)
    return [hashlib.sha256(graph).digest() for graph in ends]


def _measure_rows(links: Links, rows: list[int]) -> np.ndarray:
    """The values [graph, measure] of these graphs."""
    measures = measure_lists(recorded.of_trial, Links(links.source[rows], links.target[rows], links.layers))
    return np.stack([measures[name] for name in recorded.TRIAL_NAMES], axis=1).astype(np.float32)


def measure_for_curves(links: Links) -> Measures:
    """The CURVE_MEASURES of each graph [graph, room]. They are the ones that are cheap enough for every mark."""
    return measure_lists(_cheap_measures, links) | {"shortcut_share": shortcut_share(links)}


def shortcut_share(links: Links) -> np.ndarray:
    """For each graph, the share of its links that skip at least one layer."""
    layer = layer_of(links.layers)
    is_shortcut = layer[links.target] - layer[links.source] > 1
    return (is_shortcut.sum(-1) / np.maximum(links.count, 1)).astype(np.float32)


def _cheap_measures(graphs: Graphs) -> Measures:
    counts, paths = graphs.counts(), graphs.paths()
    return {
        "links": counts.links,
        "live_links": counts.live_links,
        "d_global": 1 / paths.efficiency(graphs.n_neurons),
        "clustering": graphs.clustering(),
        "path_length": paths.mean_length(),
        "degree_heterogeneity": recorded.degree_heterogeneity(graphs),
    }
