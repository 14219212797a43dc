"""Shortest paths and triangles in stacks of graphs, with sets of neurons held as the bits of machine words.

This is NumPy: its loops end when the graph says so, and it needs no compiling, which would take longer than measuring.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int, UInt64

WORD = 64

Graphs = Bool[np.ndarray, "graphs neurons neurons"]
Sets = UInt64[np.ndarray, "graphs neurons words"]


class Successors:
    """The links of a stack of graphs, arranged so that one array operation follows a link out of every neuron.

    Neurons of all graphs are put in order of falling out-degree. `turns[k]` holds the k-th successor of each that has
    one, and those come first, so no work goes on padding.

    Example:
        >>> [turn.tolist() for turn in Successors(np.triu(np.ones((1, 3, 3), bool), 1)).turns]
        [[1, 2], [2]]
    """

    def __init__(self, graphs: Graphs) -> None:
        n_graphs, n = graphs.shape[:2]
        links = np.flatnonzero(graphs)
        first = np.searchsorted(links, np.arange(n_graphs * n + 1) * n)
        degree = np.diff(first)
        self.order = np.argsort(-degree, kind="stable")
        self.place = np.argsort(self.order)
        first = first[self.order]
        # Link number (g * n + i) * n + j leads to neuron g * n + j.
        offset = self.order // n * n - self.order * n
        counts = len(degree) - np.cumsum(np.bincount(degree))[:-1]
        self.turns = [links[first[:count] + k] + offset[:count] for k, count in enumerate(counts.tolist())]

    def union(self, sets: Sets) -> Sets:
        """For each neuron, the union of its successors' sets."""
        rows = sets.reshape(-1, sets.shape[-1])
        union = np.zeros_like(rows)
        for turn in self.turns:
            union[: len(turn)] |= rows.take(turn, axis=0)
        return union.take(self.place, axis=0).reshape(sets.shape)

    def overlap(self, sets: Sets) -> Int[np.ndarray, "graphs neurons"]:
        """For each neuron, the members that its set shares with a successor's, summed over its successors."""
        rows = sets.reshape(-1, sets.shape[-1])
        own = rows[self.order]
        shared = np.zeros(rows.shape, np.int32)
        for turn in self.turns:
            shared[: len(turn)] += np.bitwise_count(own[: len(turn)] & rows.take(turn, axis=0))
        return shared.sum(1)[self.place].reshape(sets.shape[:2])


class Search:
    """Breadth-first searches back from every bit of `goals` at once, through the `allowed` entries only.

    Iterating gives each distance from 1 on, while `found` holds the goals exactly that far ahead of each neuron.

    Example:
        >>> chain = np.eye(3, k=1, dtype=bool)[None]
        >>> search = Search(Successors(chain), singletons(chain))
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
        self.found, self.missing = (
            np.stack([rows.take(own, axis=1) for rows, own in zip(sets, words, strict=True)])
            for sets in (self.found, self.missing)
        )


def as_sets(flags: Bool[np.ndarray, "*rows neurons"]) -> UInt64[np.ndarray, "*rows words"]:
    """Each row of flags as the bits of whole words.

    Example:
        >>> as_sets(np.array([True, False, True])).tolist()
        [5]
    """
    packed = np.packbits(flags, axis=-1, bitorder="little")
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // WORD) * 8), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


def singletons(graphs: Graphs) -> Sets:
    """For each neuron, the set that holds only itself.

    Example:
        >>> singletons(np.zeros((1, 3, 3), bool)).ravel().tolist()
        [1, 2, 4]
    """
    return np.tile(as_sets(np.eye(graphs.shape[-1], dtype=bool)), (len(graphs), 1, 1))
