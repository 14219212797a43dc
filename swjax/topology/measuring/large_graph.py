"""The measures of one large graph, from samples of its neurons. It has the methods of `SmallGraphs`.

Each sample is as large as a fixed amount of work allows, so the sparser graphs are measured in full. Counts are exact.
"""

import functools
import zlib

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from swjax.topology.layers import Sizes, hidden_slice, layer_of
from swjax.topology.measuring.paths import Counts, Paths, Values, pairs_among
from swjax.topology.measuring.small_graphs import MOST_SMALL_NEURONS, SmallGraphs

# The work that one measure may take, in links followed. Passing a neuron costs as much as following 20 links.
_WORK = 2**24
_WORK_PER_NEURON = 20

# The least sizes of the samples, whatever they cost.
_LEAST_GOALS = 32
_LEAST_OUTPUTS = 16
_LEAST_GOALS_IN_A_SUBGRAPH = 4
_LEAST_FOR_CLUSTERING = 64
_LEAST_SUBGRAPHS, _MOST_SUBGRAPHS = 16, 64

_FEW_LAYERS = 16
_NUMBERS_AT_ONCE = 2**19


class LargeGraph:
    """A graph without self-links, in which `feeders[j, i]` is 1 if neuron i feeds neuron j.

    Args:
        seed: The seed of every sample.
        effort: The size of the samples, as a share of the usual. All neurons of a random graph are alike, so a few do.
    """

    def __init__(self, feeders: sparse.csr_array, sizes: Sizes, seed: int, effort: float = 1.0) -> None:
        self.feeders, self.sizes, self.seed, self.effort = feeders, sizes, seed, effort
        self.n_neurons, self.n_graphs = sum(sizes), 1
        self._layer = layer_of(sizes)
        self._degree = np.diff(feeders.indptr)
        self._searches_afforded = _WORK // (feeders.nnz + _WORK_PER_NEURON * self.n_neurons)

    @classmethod
    def from_pairs(cls, source: np.ndarray, target: np.ndarray, sizes: Sizes, effort: float = 1.0) -> "LargeGraph":
        """The graph with these distinct links, less any self-links."""
        kept = source != target
        ends = target[kept].astype(np.int32), source[kept].astype(np.int32)
        feeders = sparse.csr_array((np.ones(kept.sum()), ends), shape=(sum(sizes), sum(sizes)))
        # With its links as the seed, a graph always measures the same, and different graphs' errors are independent.
        return cls(feeders, sizes, zlib.crc32(feeders.indices), effort)

    @functools.cached_property
    def undirected(self) -> "LargeGraph":
        """The graph with each link in both directions."""
        return LargeGraph(self.feeders.maximum(self.feeders.T), self.sizes, self.seed, self.effort)

    def hidden(self) -> "LargeGraph | SmallGraphs":
        """The graph among the hidden neurons, which is measured exactly if it is small."""
        neurons, sizes = hidden_slice(self.sizes), self.sizes[1:-1]
        feeders = self.feeders[neurons, neurons]
        if sum(sizes) <= MOST_SMALL_NEURONS:
            return SmallGraphs.from_masks(feeders.T.toarray().astype(bool)[None], sizes)
        return LargeGraph(feeders, sizes, self.seed, self.effort)

    def degrees(self) -> np.ndarray:
        """The number of links into each neuron."""
        return self._degree[None].astype(int)

    def has_links_within_layers(self) -> np.ndarray:
        """Whether any link joins two neurons of one layer."""
        return np.array([(self._advances() == 0).any()])

    def paths(self) -> Paths:
        """The shortest paths between any two neurons."""
        n_goals = round(self.effort * max(self._searches_afforded, _LEAST_GOALS))
        return self._paths_to(np.arange(self.n_neurons), n_goals, self._generator())

    def input_output_paths(self) -> Paths:
        """The shortest paths from the inputs to the outputs."""
        n_goals = max(self._searches_afforded, _LEAST_OUTPUTS)
        return self._paths_to(self._outputs(), n_goals, self._generator(), starts=slice(self.sizes[0]))

    def counts(self) -> Counts:
        """The numbers of links and of dead neurons."""
        hears_input = np.isfinite(dijkstra(self.feeders.T, indices=np.arange(self.sizes[0]), min_only=True))
        reaches_output = np.isfinite(dijkstra(self.feeders, indices=self._outputs(), min_only=True))
        is_live = hears_input[self.feeders.indices] & np.repeat(reaches_output, self._degree)
        return Counts(
            links=np.array([self.feeders.nnz]),
            live_links=np.array([is_live.sum()]),
            no_input_neurons=np.array([(self._degree[self.sizes[0] :] == 0).sum()]),
            no_output_neurons=np.array([(~reaches_output).sum()]),
        )

    def clustering(self) -> Values:
        """The mean share of a neuron's pairs of neighbours that are linked, ignoring direction."""
        if (self._advances() % 2 == 1).all():  # Odd layers then meet only even ones, so there is no triangle.
            return np.zeros(1)
        both_ways = self.undirected
        matrix, degree = both_ways.feeders, both_ways.degrees()[0]
        # A neuron's triangles are found by following every link of every neighbour, at four times a search's cost.
        mean_work = 4 * np.mean(degree**2) + _WORK_PER_NEURON
        size = round(self.effort * max(_WORK / mean_work, _LEAST_FOR_CLUSTERING))
        neurons, weights = both_ways._sample(np.flatnonzero(degree > 1), size, self._generator())
        closed = np.zeros(len(neurons))
        for block in _blocks(len(neurons), min(mean_work, self.n_neurons)):
            neighbours = matrix[neurons[block]]
            closed[block] = (neighbours @ matrix).multiply(neighbours).sum(axis=1)
        return np.array([(weights * closed / pairs_among(degree[neurons])).sum() / self.n_neurons])

    def local_efficiency(self, layer_mates: bool = True) -> Values:
        """The mean efficiency of each neuron's subgraph: its neighbours, and its layer mates if wanted."""
        both_ways, generator = self.undirected, self._generator()
        # Cutting out a subgraph costs about as much as three searches.
        n_subgraphs = int(np.clip(self._searches_afforded // 3, _LEAST_SUBGRAPHS, _MOST_SUBGRAPHS))
        centres, weights = both_ways._sample(np.arange(self.n_neurons), n_subgraphs, generator)
        total = np.zeros(1)
        for centre, weight in zip(centres.tolist(), weights.tolist(), strict=True):
            is_member = (self._layer == self._layer[centre]) & layer_mates
            is_member[both_ways._feeders_of(centre)] = True
            is_member[centre] = False
            if is_member.any():
                subgraph = self._subgraph(np.flatnonzero(is_member))
                n_goals = max(subgraph._searches_afforded // (4 * n_subgraphs), _LEAST_GOALS_IN_A_SUBGRAPH)
                paths = subgraph._paths_to(np.arange(subgraph.n_neurons), n_goals, generator)
                total += weight * paths.efficiency(subgraph.n_neurons)
        return total / self.n_neurons

    def _advances(self) -> np.ndarray:
        """The number of layers by which each link advances."""
        return np.repeat(self._layer, self._degree) - self._layer[self.feeders.indices]

    def _generator(self) -> np.random.RandomState:
        return np.random.RandomState(self.seed)

    def _outputs(self) -> np.ndarray:
        return np.arange(self.n_neurons - self.sizes[-1], self.n_neurons)

    def _feeders_of(self, neuron: int) -> np.ndarray:
        return self.feeders.indices[self.feeders.indptr[neuron] : self.feeders.indptr[neuron + 1]]

    def _subgraph(self, members: np.ndarray) -> "LargeGraph":
        widths = np.bincount(self._layer[members])
        return LargeGraph(self.feeders[members][:, members], tuple(widths[widths > 0].tolist()), self.seed)

    def _paths_to(
        self, neurons: np.ndarray, n_goals: int, generator: np.random.RandomState, starts: slice = slice(None)
    ) -> Paths:
        """The paths from `starts` to these neurons, by searching back from a sample of those that anything feeds."""
        goals, weights = self._sample(neurons[self._degree[neurons] > 0], n_goals, generator)
        sums = np.zeros((3, len(goals)))
        for block in _blocks(len(goals), self.n_neurons):
            distances = dijkstra(self.feeders, indices=goals[block])[:, starts]
            distances[distances == 0] = np.inf
            is_joined = np.isfinite(distances)
            sums[:, block] = is_joined.sum(1), np.where(is_joined, distances, 0).sum(1), (1 / distances).sum(1)
        return Paths(*(sums * weights).sum(axis=1, keepdims=True))

    def _sample(
        self, neurons: np.ndarray, size: int, generator: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """A stratified sample of about `size` of the neurons, and the number of neurons that each stands for.

        The neurons are sorted by layer and then by degree, and cut into even runs, of which each gives one at random.
        Where layers are few, no run spans two.
        """
        if len(neurons) <= size:
            return neurons, np.ones(len(neurons), int)
        neurons = neurons[np.lexsort((self._degree[neurons], self._layer[neurons]))]
        cuts = np.arange(size + 1) * len(neurons) // size
        if len(self.sizes) <= max(size, _FEW_LAYERS):
            cuts = np.union1d(cuts, np.flatnonzero(np.diff(self._layer[neurons])) + 1)
        return neurons[generator.randint(cuts[:-1], cuts[1:])], np.diff(cuts)


def _blocks(n_rows: int, row_length: float) -> list[slice]:
    """Runs of rows that are short enough to hold at once."""
    step = max(int(_NUMBERS_AT_ONCE / row_length), 1)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
