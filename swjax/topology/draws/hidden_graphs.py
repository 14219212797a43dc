"""The classic families of random graphs, drawn among a network's hidden neurons."""

import numpy as np

from swjax.topology.draws.pairs import Cells, Pairs, unordered
from swjax.topology.draws.regular import Regular, draw_layers
from swjax.topology.draws.sampling import MOST_LISTED, numpy_generator
from swjax.topology.draws.shortcuts import choose_links
from swjax.topology.draws.threefry import Keys, Purpose, Words, bits, fold_in, uniform
from swjax.topology.layers import count_hidden

DEFAULT_P = 0.1
DEFAULT_MODULES = 4


def draw_watts_strogatz(keys: Keys, regular: Regular, rewire_fraction: float) -> Cells:
    """A ring of hidden neurons, in which each link takes a new second end with probability `rewire_fraction`."""
    n_neurons, n_links = _hidden_size(regular)
    first, second = _ring_lattice(n_neurons, n_links)
    coins, words = np.split(bits(keys, 2 * n_links), 2, axis=1)
    moves = (coins >> 8).astype(np.float32) < np.float32(rewire_fraction) * 2**24
    seconds = [_move_ends(first, second, n_neurons, *chances) for chances in zip(moves, words, strict=True)]
    return _with_regular_ends(keys, regular, first, np.stack(seconds))


def draw_barabasi_albert(keys: Keys, regular: Regular) -> Cells:
    """A graph that grows from a star: each hidden neuron in turn links to earlier ones, by their degrees."""
    n_neurons, n_links = _hidden_size(regular)
    # With too few links to join all the neurons, an evenly spread few of them form a tree.
    members = _spread(min(n_links + 1, n_neurons), n_neurons)
    m, brought = _links_brought(len(members), n_links)
    if len(members) ** 2 <= MOST_LISTED:
        earlier = _attach_by_race(keys, m, brought)
    else:
        earlier = np.stack([_attach_by_link_ends(key, m, brought) for key in keys])
    return _with_regular_ends(keys, regular, members[earlier], np.repeat(members, brought))


def draw_erdos_renyi(keys: Keys, regular: Regular) -> Cells:
    """A uniform sample of the pairs of hidden neurons."""
    n_neurons, n_links = _hidden_size(regular)
    return _with_regular_ends(keys, regular, *np.divmod(choose_links(keys, unordered(n_neurons), n_links), n_neurons))


def draw_modular(keys: Keys, regular: Regular, rewire_fraction: float, n_modules: int = DEFAULT_MODULES) -> Cells:
    """Random links within modules, and the share `rewire_fraction` of them between. Each module spans all layers."""
    n_neurons, n_links = _hidden_size(regular)
    # The pairs are drawn among places, where the neurons of a module follow each other.
    module_of_neuron = np.arange(n_neurons) % n_modules
    neuron_at = np.argsort(module_of_neuron, kind="stable")
    module_stop = np.cumsum(np.bincount(module_of_neuron))[module_of_neuron[neuron_at]]
    within, between = Pairs(np.arange(n_neurons) + 1, module_stop), Pairs(module_stop, n_neurons)
    n_between = int(np.clip(round(float(rewire_fraction) * n_links), n_links - len(within), len(between)))
    cells = [
        choose_links(fold_in(keys, 0, Purpose.MODULES), within, n_links - n_between),
        choose_links(fold_in(keys, 1, Purpose.MODULES), between, n_between),
    ]
    first, second = np.divmod(np.hstack(cells), n_neurons)
    return _with_regular_ends(keys, regular, neuron_at[first], neuron_at[second])


def _hidden_size(regular: Regular) -> tuple[int, int]:
    """The number of hidden neurons, and of the links among them."""
    return count_hidden(regular.sizes)[0], sum(regular.counts[1:-1])


def _with_regular_ends(keys: Keys, regular: Regular, first: np.ndarray, second: np.ndarray) -> Cells:
    """These links among hidden neurons, run from lower numbers to higher, and those of the inputs and outputs."""
    n_inputs = regular.sizes[0]
    source, target = n_inputs + np.minimum(first, second), n_inputs + np.maximum(first, second)
    ends = draw_layers(keys, regular, (0, len(regular.counts) - 1))
    return np.hstack([ends, source * regular.n_neurons + target])


def _ring_lattice(n_neurons: int, n_links: int) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each link: a lap of nearest neighbours, then one of second nearest, and so on."""
    laps, left_over = divmod(n_links, n_neurons)
    first = np.concatenate([np.tile(np.arange(n_neurons), laps), _spread(left_over, n_neurons)])
    return first, (first + 1 + np.arange(n_links) // n_neurons) % n_neurons


def _move_ends(first: np.ndarray, second: np.ndarray, n: int, moves: np.ndarray, words: Words) -> np.ndarray:
    """The second ends after the links that `moves` marks have moved, one after another, each by its random word."""
    linked = set((np.minimum(first, second) * n + np.maximum(first, second)).tolist())
    degrees = np.bincount(np.concatenate([first, second]), minlength=n).tolist()

    def cell(a: int, b: int) -> int:
        return a * n + b if a < b else b * n + a

    new_ends = []
    for start, end, word in zip(first[moves].tolist(), second[moves].tolist(), words[moves].tolist(), strict=True):
        if degrees[start] == n - 1:
            new_ends.append(end)
            continue
        new_end = (word >> 8) % n  # The low bits of `_next_word` are poor.
        while new_end == start or cell(start, new_end) in linked:
            word = _next_word(word)
            new_end = (word >> 8) % n
        linked.remove(cell(start, end))
        linked.add(cell(start, new_end))
        degrees[end] -= 1
        degrees[new_end] += 1
        new_ends.append(new_end)
    moved = second.copy()
    moved[moves] = new_ends
    return moved


def _next_word(word: int) -> int:
    """A congruential generator of full period, so that a search for a free neuron ends."""
    return (word * 747796405 + 2891336453) % 2**32


def _links_brought(n_neurons: int, n_links: int) -> tuple[int, np.ndarray]:
    """The star's m leaves, and the number of links from each neuron to earlier ones: m or m + 1 after the star."""
    m = max(m for m in range(1, n_neurons // 2 + 1) if m * (n_neurons - m) <= n_links)
    newcomers = np.full(n_neurons - m - 1, m)
    newcomers[_spread(n_links - m * (n_neurons - m), len(newcomers))] += 1
    return m, np.concatenate([[0], np.ones(m, int), newcomers])


def _attach_by_race(keys: Keys, m: int, brought: np.ndarray) -> np.ndarray:
    """The earlier end [graph, link] of each link. It draws a number for every pair, so it is for small graphs.

    Each earlier neuron waits a random time. Those with the largest degree / time are a sample without replacement, in
    proportion to degree.
    """
    n = len(brought)
    waits = -np.log(uniform(keys, (n - m - 1) * n, least=2**-24)).reshape(len(keys), n - m - 1, n)
    degrees = np.zeros((len(keys), n), np.float32)
    degrees[:, 0], degrees[:, 1 : m + 1] = m, 1
    earlier = [np.zeros((len(keys), m), int)]
    for newcomer in range(m + 1, n):
        scores = degrees / waits[:, newcomer - m - 1]
        winners = np.argsort(-scores, axis=1, kind="stable")[:, : brought[newcomer]]
        degrees[np.arange(len(keys))[:, None], winners] += 1
        degrees[:, newcomer] = brought[newcomer]
        earlier.append(winners)
    return np.hstack(earlier)


def _attach_by_link_ends(key: Words, m: int, brought: np.ndarray) -> np.ndarray:
    """The earlier end of each link. A random end of a random link is a neuron drawn in proportion to its degree."""
    generator = numpy_generator(key)
    ends = np.zeros((brought.sum(), 2), int)
    ends[:, 1] = np.repeat(np.arange(len(brought)), brought)
    n_links = m
    for count in brought[m + 1 :].tolist():
        chosen: set[int] = set()
        while len(chosen) < count:
            chosen.update(ends.take(generator.randint(2 * n_links, size=count - len(chosen))).tolist())
        ends[n_links : n_links + count, 0] = sorted(chosen)
        n_links += count
    return ends[:, 0]


def _spread(count: int, n_places: int) -> np.ndarray:
    """`count` of the places, evenly spaced."""
    return np.arange(count) * n_places // max(count, 1)
