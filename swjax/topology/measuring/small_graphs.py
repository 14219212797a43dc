"""The exact measures of a stack of small graphs. Each method gives a value for every graph."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from swjax.arithmetic import ceil_div
from swjax.topology.layers import Sizes, hidden_slice, layer_of
from swjax.topology.measuring.bit_search import (
    Adjacency,
    Search,
    Sets,
    Successors,
    as_flags,
    as_sets,
    list_links,
    word_type,
)
from swjax.topology.measuring.paths import Counts, Paths, Values, pairs_among

# A sweep measures graphs of up to this many neurons exactly.
MOST_SMALL_NEURONS = 400

# The words that a search of all subgraphs holds at once: enough to share Python's overhead, and to stay in the cache.
_SUBGRAPH_WORDS = 2**17
_GOALS_AT_ONCE = 32


class _Searched(NamedTuple):
    """The paths between all neurons, those from inputs to outputs, and the neurons that each neuron reaches."""

    all_paths: Paths
    input_output_paths: Paths
    reached: Sets


class SmallGraphs:
    """Graphs with the same layers, as masks without self-links."""

    def __init__(self, adjacency: Adjacency, sizes: Sizes) -> None:
        self.adjacency, self.sizes = adjacency, sizes
        self.n_neurons, self.n_graphs, _ = adjacency.shape

    @classmethod
    def from_masks(cls, masks: Bool[np.ndarray, "graphs neurons neurons"], sizes: Sizes) -> "SmallGraphs":
        """The graphs of these masks, less any self-links."""
        adjacency = masks.transpose(1, 0, 2).copy()
        neuron = np.arange(sum(sizes))
        adjacency[neuron, :, neuron] = False
        return cls(adjacency, sizes)

    @functools.cached_property
    def undirected(self) -> "SmallGraphs":
        """The graphs with each link in both directions."""
        return SmallGraphs(self.adjacency | self.adjacency.transpose(2, 1, 0), self.sizes)

    def hidden(self) -> "SmallGraphs":
        """The graphs among the hidden neurons."""
        neurons = hidden_slice(self.sizes)
        return SmallGraphs(self.adjacency[neurons, :, neurons].copy(), self.sizes[1:-1])

    def degrees(self) -> Int[np.ndarray, "graphs neurons"]:
        """The number of links into each neuron."""
        return self.adjacency.sum(axis=0, dtype=np.uint16).astype(int)

    def has_links_within_layers(self) -> Bool[np.ndarray, " graphs"]:
        """Whether any link joins two neurons of one layer."""
        layer = layer_of(self.sizes)
        return (self.adjacency & (layer[:, None, None] == layer)).any(axis=0).any(axis=1)

    def paths(self) -> Paths:
        """The shortest paths between any two neurons."""
        return self._searched.all_paths

    def input_output_paths(self) -> Paths:
        """The shortest paths from the inputs to the outputs."""
        return self._searched.input_output_paths

    def counts(self) -> Counts:
        """The numbers of links and of dead neurons."""
        n_inputs, reached = self.sizes[0], self._searched.reached
        hears_input = as_flags(np.bitwise_or.reduce(reached[:n_inputs]), self.n_neurons).T
        reaches_output = (reached & self._outputs).any(axis=2)
        source, target = self._successors.source, self._successors.target
        is_live = hears_input.ravel()[source] & reaches_output.ravel()[target]
        degrees = self.degrees()
        return Counts(
            links=degrees.sum(axis=1),
            live_links=self._sum_by_neuron(source, is_live).sum(axis=0).astype(int),
            no_input_neurons=(degrees[:, n_inputs:] == 0).sum(axis=1),
            no_output_neurons=(~reaches_output).sum(axis=0),
        )

    def clustering(self) -> Values:
        """The mean share of a neuron's pairs of neighbours that are linked, ignoring direction."""
        both_ways, neuron = self.undirected, np.arange(self.n_neurons)
        neighbours = as_sets(both_ways.adjacency).reshape(self.n_neurons * self.n_graphs, -1)
        lower, higher = list_links(both_ways.adjacency & (neuron[:, None, None] < neuron))
        # Each neighbour that the two ends of a link share closes a triangle at both.
        shared = np.zeros(len(lower))
        for word in neighbours.T:
            shared += np.bitwise_count(word[lower] & word[higher])
        closed = self._sum_by_neuron(lower, shared) + self._sum_by_neuron(higher, shared)
        return np.divide(closed.T, pairs_among(both_ways.degrees()), order="C").mean(axis=1)

    def local_efficiency(self, layer_mates: bool = True) -> Values:
        """The mean efficiency of each neuron's subgraph: its neighbours, and its layer mates if wanted."""
        layer = layer_of(self.sizes)
        mates = (layer[:, None] == layer) & ~np.eye(self.n_neurons, dtype=bool) & layer_mates
        members = self.undirected.adjacency | mates[:, None]
        n_parts = min(ceil_div(members.size, _SUBGRAPH_WORDS), self.n_graphs)
        parts = zip(*(np.array_split(array, n_parts, axis=1) for array in (self.adjacency, members)), strict=True)
        return np.concatenate([_subgraph_efficiencies(*part) for part in parts]).mean(axis=1)

    @functools.cached_property
    def _successors(self) -> Successors:
        return Successors(self.adjacency)

    @functools.cached_property
    def _outputs(self) -> np.ndarray:
        return as_sets(np.arange(self.n_neurons) >= self.n_neurons - self.sizes[-1])

    @functools.cached_property
    def _searched(self) -> _Searched:
        itself = as_sets(np.eye(self.n_neurons, dtype=bool))
        search = Search(self._successors, np.repeat(itself[:, None], self.n_graphs, axis=1))
        all_sums, input_output_sums = np.zeros((2, 3, self.n_graphs))
        for distance in search:
            all_sums += _path_sums(search.found, distance)
            input_output_sums += _path_sums(search.found[: self.sizes[0]] & self._outputs, distance)
        return _Searched(Paths(*all_sums), Paths(*input_output_sums), reached=~search.missing)

    def _sum_by_neuron(self, neurons: np.ndarray, values: np.ndarray) -> Float[np.ndarray, "neurons graphs"]:
        return np.bincount(neurons, values, self.n_neurons * self.n_graphs).reshape(self.n_neurons, self.n_graphs)


def _path_sums(found: Sets, distance: int) -> list[np.ndarray]:
    """What the pairs found at this distance add to the three sums of `Paths`."""
    number = _count_by_word(found).sum(axis=1, dtype=int)
    return [number, number * distance, number / distance]


def _count_by_word(sets: Sets) -> Int[np.ndarray, "graphs words"]:
    most = len(sets) * 8 * sets.itemsize
    return np.bitwise_count(sets).sum(axis=0, dtype=np.min_scalar_type(most))


def _subgraph_efficiencies(
    adjacency: Adjacency, members: Bool[np.ndarray, "neurons graphs subgraphs"]
) -> Float[np.ndarray, "graphs subgraphs"]:
    """The efficiency of each subgraph. Word s searches subgraph s, back from as many members at once as it has bits."""
    successors = Successors(adjacency)
    is_fed = np.transpose(adjacency.any(axis=0))
    is_goal = members & is_fed[..., None]  # No path ends at a neuron that nothing feeds.
    # Goals are ranked from the last neuron back. Few paths reach the first neurons, so later searches end sooner.
    rank = is_goal.astype(np.uint16)
    for neuron in reversed(range(len(rank) - 1)):  # This is several times faster than `cumsum` along the first axis.
        rank[neuron] += rank[neuron + 1]
    most_goals = int(rank[0].max())
    word = word_type(min(most_goals, _GOALS_AT_ONCE))
    closeness = np.zeros(members.shape[1:])
    for first in range(1, most_goals + 1, _GOALS_AT_ONCE):
        goals = is_goal.astype(word) << (rank - np.uint16(first))  # Too long a shift gives 0.
        closeness += _closeness_by_word(Search(successors, goals, members))
    return closeness / pairs_among(members.sum(axis=0, dtype=np.uint16).astype(int))


def _closeness_by_word(search: Search) -> Float[np.ndarray, "graphs words"]:
    """The sum of 1 / distance that each word's search finds."""
    closeness = np.zeros(search.found.shape[1:])
    graph = np.arange(len(closeness))[:, None]
    word = np.broadcast_to(np.arange(search.found.shape[2]), closeness.shape)
    for distance in search:
        count = _count_by_word(search.found)
        closeness[graph, word] += count / distance
        # Most words finish long before the last, and from then on only cost time.
        n_unfinished = np.count_nonzero(count, axis=1).max()
        if n_unfinished < 0.6 * count.shape[1]:
            unfinished = np.argsort(count == 0, axis=1, kind="stable")[:, :n_unfinished]
            search.keep_only(unfinished)
            word = np.take_along_axis(word, unfinished, axis=1)
    return closeness
