"""The graph measures, each of a stack of graphs without self-links, in NumPy. `measures` offers them for one mask."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from swjax.topology.layers import Sizes, layer_of, layer_slices
from swjax.topology.paths import WORD, Graphs, Search, Sets, Successors, as_sets, singletons

Values = Float[np.ndarray, " graphs"]
Measures = dict[str, np.ndarray]

# A sweep estimates D_local above both of these. Work is neurons × links × the members of the largest subgraph.
MOST_EXACT_NEURONS = 400
MOST_EXACT_WORK = 2 * 10**9
_SAMPLED_SUBGRAPHS = 32

# Entries in a batch of masks: enough to share Python's overhead, and few enough to stay in the processor's cache.
_BATCH_ENTRIES = 2**20
_SUBGRAPH_BATCH_ENTRIES = 2**17


class Paths(NamedTuple):
    """Sums over the pairs of neurons that a path joins, and the goals that each neuron reaches."""

    number: Values
    distance: Values
    closeness: Values  # The sum of 1 / distance.
    reached: Sets


def in_batches(measure: Callable[[Graphs], Measures], masks: Graphs, entries: int = _BATCH_ENTRIES) -> Measures:
    """`measure` of any number of masks, less their self-links. A ratio to 0 is infinite or NaN, without a warning.

    Example:
        >>> in_batches(lambda graphs: {"links": graphs.sum((1, 2))}, np.ones((2, 3, 3), bool))
        {'links': array([6, 6])}
    """
    others = ~np.eye(masks.shape[-1], dtype=bool)
    size = max(entries // max(others.size, 1), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        parts = [measure(masks[start : start + size] & others) for start in range(0, max(len(masks), 1), size)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def undirected(graphs: Graphs) -> Graphs:
    """Each link in both directions.

    Example:
        >>> undirected(np.eye(2, k=1, dtype=bool)[None]).tolist()
        [[[False, True], [True, False]]]
    """
    return graphs | graphs.mT


def distances(graphs: Graphs) -> Measures:
    """The global efficiency and the path length.

    Example:
        >>> distances(np.eye(2, k=1, dtype=bool)[None])
        {'efficiency': array([0.5]), 'path_length': array([1.])}
    """
    return _distances(_paths(Successors(graphs), singletons(graphs)))


def clustering(graphs: Graphs) -> Measures:
    """The mean share of a neuron's pairs of neighbours that are linked, ignoring direction.

    Example:
        >>> clustering(np.triu(np.ones((1, 3, 3), bool), 1))
        {'clustering': array([1.])}
    """
    graphs = undirected(graphs)
    neighbours = as_sets(graphs)
    degree = np.bitwise_count(neighbours).sum(2, dtype=int)
    return {"clustering": (Successors(graphs).overlap(neighbours) / _pairs_among(degree)).mean(1)}


def local_efficiency(graphs: Graphs, sizes: Sizes, layer_mates: bool = True, exact: bool = True) -> Measures:
    """The mean efficiency of each neuron's subgraph. Unless `exact`, a very large graph's is that of a fixed sample.

    Example:
        >>> local_efficiency(np.triu(np.ones((1, 3, 3), bool), 1), (1, 1, 1))
        {'efficiency': array([0.5])}
    """
    layer, n = layer_of(sizes), sum(sizes)
    mates = (layer[:, None] == layer) & layer_mates & ~np.eye(n, dtype=bool)
    may_sample = not exact and n > MOST_EXACT_NEURONS  # Such a graph is alone in its batch.

    def measure(graphs: Graphs) -> Measures:
        members = undirected(graphs) | mates
        is_dear = may_sample and n * np.count_nonzero(graphs) * int(members.sum(1).max()) > MOST_EXACT_WORK
        cuts = _strata(sizes) if is_dear else np.arange(n + 1)
        sample = members.take((cuts[:-1] + cuts[1:]) // 2, axis=2) if is_dear else members
        return {"efficiency": (_subgraph_efficiencies(graphs, sample) * np.diff(cuts)).sum(1) / n}

    return in_batches(measure, graphs, _SUBGRAPH_BATCH_ENTRIES)


def whole_network(graphs: Graphs, sizes: Sizes) -> Measures:
    """The directed measures that `measures.graph_measures` lists, but for D_local and clustering.

    Example:
        >>> whole_network(np.eye(3, k=1, dtype=bool)[None], (1, 1, 1))["io_path_length"]
        array([2.])
    """
    n_inputs, n_outputs = sizes[0], sizes[-1]
    successors, own = Successors(graphs), singletons(graphs)
    everywhere = _paths(successors, own)
    to_outputs = _paths(successors, np.tile(_output_goals(sizes), (len(graphs), 1, 1)), starts=slice(n_inputs))
    reaches_output = to_outputs.reached.max(2) > 0
    is_fed = (np.bitwise_or.reduce(everywhere.reached[:, :n_inputs], axis=1, keepdims=True) & own).any(2)
    live_links = as_sets(graphs) & as_sets(reaches_output)[:, None]
    overall = _distances(everywhere)
    return {
        "d_global": 1 / overall["efficiency"],
        "path_length": overall["path_length"],
        "links": np.bitwise_count(as_sets(graphs)).sum((1, 2)),
        "live_links": np.bitwise_count(live_links * is_fed[..., None]).sum((1, 2)),
        "no_input_neurons": (~graphs[:, :, n_inputs:].any(1)).sum(1),
        "no_output_neurons": (~reaches_output).sum(1),
        "io_path_length": _distances(to_outputs)["path_length"],
        "io_pairs_joined": to_outputs.number / (n_inputs * n_outputs),
    }


def recorded(graphs: Graphs, sizes: Sizes) -> Measures:
    """Every measure that `measures.graph_measures` lists.

    Example:
        >>> len(recorded(np.triu(np.ones((1, 3, 3), bool), 1), (1, 1, 1)))
        10
    """
    whole = whole_network(graphs, sizes)
    d_local = 1 / local_efficiency(graphs, sizes, exact=False)["efficiency"]
    return {"d_global": whole["d_global"], "d_local": d_local} | clustering(graphs) | whole


def _output_goals(sizes: Sizes) -> np.ndarray:
    return as_sets(np.eye(sum(sizes), sizes[-1], sizes[-1] - sum(sizes), dtype=bool))


def _paths(successors: Successors, goals: Sets, starts: slice = slice(None)) -> Paths:
    number, total, closeness = np.zeros((3, len(goals)))
    search = Search(successors, goals)
    for distance in search:
        count = np.bitwise_count(search.found[:, starts]).sum((1, 2))
        number += count
        total += count * distance
        closeness += count / distance
    return Paths(number, total, closeness, reached=~search.missing)


def _distances(paths: Paths) -> Measures:
    return {
        "efficiency": paths.closeness / _pairs_among(paths.reached.shape[1]),
        "path_length": np.where(paths.number > 0, paths.distance / np.maximum(paths.number, 1), np.inf),
    }


def _pairs_among(count: np.ndarray | int) -> np.ndarray:
    """Ordered pairs, or 1 where there are none: a mean over no pairs counts as 0."""
    return np.maximum(count * (count - 1), 1)


def _subgraph_efficiencies(
    graphs: Graphs, members: Bool[np.ndarray, "graphs neurons subgraphs"]
) -> Float[np.ndarray, "graphs subgraphs"]:
    # Word s of each neuron searches subgraph s, back from 64 of its members at a time. No path ends at an unfed one.
    successors = Successors(graphs)
    is_goal = members & graphs.mT.any(2, keepdims=True)
    rank = np.cumsum(is_goal, axis=1, dtype=np.uint16)
    closeness = np.zeros((len(graphs), members.shape[2]))
    for first in range(1, int(rank.max(initial=0)) + 1, WORD):
        goals = is_goal.astype(np.uint64) << (rank - np.uint16(first))  # A shift of 64 or more gives 0.
        closeness += _closeness_by_word(Search(successors, goals, members))
    return closeness / _pairs_among(members.sum(1, dtype=np.int32))


def _closeness_by_word(search: Search) -> Float[np.ndarray, "graphs words"]:
    closeness = np.zeros(search.found[:, 0].shape)
    graph = np.arange(len(closeness))[:, None]
    word = np.broadcast_to(np.arange(search.found.shape[2]), closeness.shape)
    for distance in search:
        count = np.bitwise_count(search.found).sum(1, dtype=np.uint32)
        closeness[graph, word] += count / distance
        # Most words finish long before the last, and from then on only cost time.
        n_live = np.count_nonzero(count, axis=1).max()
        if n_live < 0.75 * count.shape[1]:
            live = np.argsort(count == 0, axis=1, kind="stable")[:, :n_live]
            search.keep_only(live)
            word = np.take_along_axis(word, live, axis=1)
    return closeness


def _strata(sizes: Sizes) -> Int[np.ndarray, " cuts"]:
    """Even runs of neurons, each to be stood for by its middle one. Where layers are few, no run spans two."""
    cuts = np.linspace(0, sum(sizes), _SAMPLED_SUBGRAPHS + 1).astype(int)
    borders = [layer.start for layer in layer_slices(sizes)] if len(sizes) <= _SAMPLED_SUBGRAPHS else [0]
    return np.union1d(cuts, borders)
