"""The classic families of random graphs, as the hidden part of a network.

Each keeps the neurons of `layers`, and the regular network's links from the inputs and to the outputs. Among the hidden
neurons it draws an undirected graph with as many links as the regular network has there, and directs each from the
lower number to the higher. Networks of one shape therefore differ in nothing but that graph.
"""

import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray, UInt32

from swjax.errors import InputError
from swjax.topology.layers import Layers, count_hidden, hidden_slice, parse_layers, spans
from swjax.topology.wirings import Mask, choose_links


def watts_strogatz(key: PRNGKeyArray, layers: Layers, p: ArrayLike) -> Mask:
    """A small world: a ring of hidden neurons, each linked to its nearest, in which a link moves with probability `p`.

    A link that moves keeps its first end, and takes as its second any neuron not yet linked to the first. Links that do
    not fill a whole lap of the ring are spread evenly round it. With one key, a larger `p` moves the same links and
    more. The key and `p` may be traced.

    Example:
        >>> int(watts_strogatz(jax.random.key(0), "5-6x6-5", 0.1).sum())
        240

    Reference:
        Watts and Strogatz, Collective dynamics of 'small-world' networks, 1998.
    """
    if np.ndim(p) or not (isinstance(p, jax.core.Tracer) or 0 <= np.asarray(p) <= 1):
        raise InputError(f"p={p} must be one probability, from 0 to 1")
    return _with_regular_ends(_rewired_ring(key, p, *count_hidden(layers)), layers)


def barabasi_albert(key: PRNGKeyArray, layers: Layers) -> Mask:
    """A scale-free graph: each hidden neuron in turn links to m earlier ones, chosen in proportion to their degrees.

    As in networkx, it grows from a star of m + 1 neurons, so the hubs have low numbers. Evenly spread neurons bring one
    link more, to make up the count.

    Example:
        >>> int(barabasi_albert(jax.random.key(0), "5-6x6-5").sum())
        240

    Reference:
        Barabási and Albert, Emergence of scaling in random networks, 1999.
    """
    return _with_regular_ends(_grown_graph(key, *count_hidden(layers)), layers)


def erdos_renyi(key: PRNGKeyArray, layers: Layers) -> Mask:
    """A random graph, G(n, M): every set of that many links among the hidden neurons is equally likely.

    Example:
        >>> int(erdos_renyi(jax.random.key(0), "5-6x6-5").sum())
        240
    """
    n_neurons, n_links = count_hidden(layers)
    return _with_regular_ends(choose_links(key, ~np.tri(n_neurons, dtype=bool), n_links), layers)


def _with_regular_ends(graph: Bool[Array, "hidden hidden"], layers: Layers) -> Mask:
    sizes = parse_layers(layers)
    chex.assert_shape(graph, (sum(sizes[1:-1]),) * 2)
    hidden = hidden_slice(sizes)
    return jnp.asarray(spans(sizes) == 1).at[hidden, hidden].set(jnp.triu(graph, 1))


@functools.partial(jax.jit, static_argnames=("n_neurons", "n_links"))
def _rewired_ring(key: PRNGKeyArray, p: ArrayLike, n_neurons: int, n_links: int) -> Bool[Array, "hidden hidden"]:
    def neuron_of(word: UInt32[Array, ""]) -> Array:
        return ((word >> 8) % n_neurons).astype(jnp.int32)  # The low bits of `_next_word` are poor.

    def move(graph: Array, link: tuple[Any, ...]) -> tuple[Array, None]:
        first, second, chosen, word = link
        taken = graph[first]
        moves = chosen & ~taken.all()
        word = jax.lax.while_loop(lambda word: moves & taken[neuron_of(word)], _next_word, word)
        new = jnp.where(moves, neuron_of(word), second)
        rows, columns = jnp.stack([first, second, first, new]), jnp.stack([second, first, new, first])
        return graph.at[rows, columns].set(jnp.where(jnp.arange(4) < 2, ~moves, True)), None

    first, second = _ring_lattice(n_neurons, n_links)
    ring = np.eye(n_neurons, dtype=bool)  # A neuron counts as linked to itself, so that it is never drawn.
    ring[first, second] = ring[second, first] = True
    coins, words = jax.random.bits(key, (2, n_links), jnp.uint32)
    chosen = (coins >> 8).astype(jnp.float32) < jnp.asarray(p, jnp.float32) * 2**24
    return jax.lax.scan(move, jnp.asarray(ring), (first, second, chosen, words))[0]


def _ring_lattice(n_neurons: int, n_links: int) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each link: a lap of nearest neighbours, then one of second nearest, and so on."""
    laps, left_over = divmod(n_links, n_neurons)
    first = np.concatenate([np.tile(np.arange(n_neurons), laps), _spread(left_over, n_neurons)])
    second = (first + 1 + np.arange(n_links) // n_neurons) % n_neurons
    return first.astype(np.int32), second.astype(np.int32)


def _next_word(word: UInt32[Array, ""]) -> UInt32[Array, ""]:
    """A congruential generator of full period, so a search for a free neuron ends. A new key would cost far more."""
    return word * jnp.uint32(747796405) + jnp.uint32(2891336453)


@functools.partial(jax.jit, static_argnames=("n_neurons", "n_links"))
def _grown_graph(key: PRNGKeyArray, n_neurons: int, n_links: int) -> Bool[Array, "hidden hidden"]:
    m = max(m for m in range(1, n_neurons // 2 + 1) if m * (n_neurons - m) <= n_links)
    neuron = np.arange(n_neurons)
    newcomers = neuron[m + 1 :]
    brought = np.full(len(newcomers), m)
    brought[_spread(n_links - m * (n_neurons - m), len(newcomers))] += 1

    def attach(degrees: Array, arrival: tuple[Any, ...]) -> tuple[Array, Array]:
        # The largest of degree / waiting time are a sample without replacement, in proportion to degree.
        newcomer, count, waits = arrival
        best = jax.lax.top_k(degrees / waits, m + 1)[1]
        feeders = jnp.zeros(n_neurons, bool).at[best].set(jnp.arange(m + 1) < count)
        return (degrees + feeders.astype(jnp.float32)).at[newcomer].set(count.astype(jnp.float32)), feeders

    star = np.zeros((n_neurons, m + 1), bool)
    star[0, 1:] = True
    degrees = jnp.asarray(np.where(neuron == 0, m, neuron <= m), jnp.float32)
    waits = -jnp.log(jax.random.uniform(key, (len(newcomers), n_neurons), jnp.float32, minval=2**-24))
    feeders = jax.lax.scan(attach, degrees, (newcomers, brought, waits))[1]
    return jnp.concatenate([star, feeders.T], axis=1)


def _spread(count: int, n_places: int) -> np.ndarray:
    """`count` of the places, evenly spaced."""
    return np.arange(count) * n_places // max(count, 1)
