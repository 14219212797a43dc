"""Breadth-first searches in stacks of graphs, with sets of neurons held as the bits of machine words.

This is NumPy: its loops end when the graph says so, and it needs no compiling, which would take longer than measuring.
Arrays are [neuron, graph, ...], so that a sum over neurons adds long contiguous rows.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int, UInt

from swjax.arithmetic import ceil_div

# Entry [i, g, j] says that neuron i feeds neuron j in graph g.
Adjacency = Bool[np.ndarray, "neurons graphs neurons"]
Sets = UInt[np.ndarray, "neurons graphs words"]

WORD_BITS = 64


def list_links(adjacency: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """The source and the target of each link, by source. Neuron i of graph g has the number i * graphs + g."""
    n_neurons, n_graphs, _ = adjacency.shape
    places = np.flatnonzero(adjacency)
    source = places // n_neurons
    graph = source - source // n_graphs * n_graphs  # NumPy divides much faster than it takes a remainder.
    return source, (places - source * n_neurons) * n_graphs + graph


class Successors:
    """The links of a stack of graphs, arranged so that one array operation follows a link out of every neuron.

    The neurons of all graphs are put in order of falling out-degree. `turns[k]` holds the k-th successor of each neuron
    that has one, and those neurons come first, so no work goes on padding.
    """

    def __init__(self, adjacency: Adjacency) -> None:
        self.source, self.target = list_links(adjacency)
        n_neurons, n_graphs, _ = adjacency.shape
        degree = np.bincount(self.source, minlength=n_neurons * n_graphs)
        by_degree = np.argsort((n_neurons - degree).astype(np.uint16), kind="stable")
        self._place = np.empty_like(by_degree)
        self._place[by_degree] = np.arange(len(degree))
        first_link = (np.cumsum(degree) - degree)[by_degree]
        with_more_links = len(degree) - np.cumsum(np.bincount(degree))[:-1]
        self.turns = [self.target[first_link[:count] + k] for k, count in enumerate(with_more_links.tolist())]

    def union(self, sets: Sets) -> Sets:
        """For each neuron, the union of its successors' sets."""
        rows = sets.reshape(-1, sets.shape[-1])
        union = np.zeros_like(rows)
        for turn in self.turns:
            union[: len(turn)] |= rows.take(turn, axis=0)
        return union.take(self._place, axis=0).reshape(sets.shape)


class Search:
    """Breadth-first searches back from every bit of `goals` at once, through the `allowed` entries only.

    Iterating gives each distance from 1 on, while `found` holds the goals exactly that far ahead of each neuron.

    Example:
        >>> chain = np.eye(3, k=1, dtype=bool)[:, None]
        >>> search = Search(Successors(chain), as_sets(np.eye(3, dtype=bool))[:, None])
        >>> [(distance, search.found.ravel().tolist()) for distance in search]
        [(1, [2, 4, 0]), (2, [4, 0, 0])]
    """

    def __init__(self, successors: Successors, goals: Sets, allowed: np.ndarray | bool = True) -> None:
        self.successors = successors
        self.found = goals
        self.missing = ~goals * allowed

    def __iter__(self) -> Iterator[int]:
        for distance in itertools.count(1):
            self.found = self.successors.union(self.found)
            self.found &= self.missing
            if not self.found.max(initial=0):
                return
            self.missing ^= self.found
            yield distance

    def keep_only(self, words: Int[np.ndarray, "graphs kept"]) -> None:
        """Goes on with these words of each graph, in this order."""
        n_neurons, n_graphs, n_words = self.found.shape
        columns = words + np.arange(n_graphs)[:, None] * n_words
        self.found = self.found.reshape(n_neurons, -1).take(columns, axis=1)
        self.missing = self.missing.reshape(n_neurons, -1).take(columns, axis=1)


def word_type(n_bits: int) -> np.dtype:
    """The narrowest kind of word that holds so many bits, or else the widest."""
    return np.min_scalar_type(2 ** min(n_bits, WORD_BITS) - 1)


def as_sets(flags: Bool[np.ndarray, "*rows neurons"]) -> UInt[np.ndarray, "*rows words"]:
    """Each row of flags as the bits of whole words.

    Example:
        >>> as_sets(np.array([True, False, True])).tolist()
        [5]
    """
    *rows, n_flags = flags.shape
    word = word_type(n_flags)
    n_words = ceil_div(n_flags, 8 * word.itemsize)
    padded = np.zeros((*rows, n_words * 8 * word.itemsize), bool)
    padded[..., :n_flags] = flags
    return np.packbits(padded, bitorder="little").view(word).reshape(*rows, n_words)


def as_flags(sets: UInt[np.ndarray, "*rows words"], n_flags: int) -> Bool[np.ndarray, "*rows neurons"]:
    """The inverse of `as_sets`."""
    return np.unpackbits(sets.view(np.uint8), axis=-1, count=n_flags, bitorder="little").view(bool)
