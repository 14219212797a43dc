"""The classic families of random graphs, as the hidden part of a network.

Each keeps the neurons of `layers`, and the regular network's links from the inputs and to the outputs. Among the hidden
neurons it draws an undirected graph with as many links as the regular network has there, and directs each from the
lower number to the higher. Networks of one shape therefore differ in nothing but that graph.

`density` and `allocation` thin that regular network, as in `sparse`, and `as_links=True` gives `Links`, not a mask.
"""

import jax
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.allocation import Allocation
from swjax.topology.draws.hidden_graphs import DEFAULT_P, draw_barabasi_albert, draw_erdos_renyi, draw_watts_strogatz
from swjax.topology.draws.regular import Regular
from swjax.topology.layers import Layers, count_hidden
from swjax.topology.wirings import MaskOrLinks, draw_from_regular


def watts_strogatz(
    key: PRNGKeyArray,
    layers: Layers,
    p: ArrayLike = DEFAULT_P,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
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
    start = _start(layers, density, allocation)
    return draw_from_regular(draw_watts_strogatz, key, start, as_links, p)


def barabasi_albert(
    key: PRNGKeyArray,
    layers: Layers,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """A scale-free graph: each hidden neuron in turn links to m earlier ones, chosen in proportion to their degrees.

    As in networkx, it grows from a star of m + 1 neurons, so the hubs have low numbers. Evenly spread neurons bring one
    link more, to make up the count.

    Example:
        >>> int(barabasi_albert(jax.random.key(0), "5-6x6-5").sum())
        240

    Reference:
        Barabási and Albert, Emergence of scaling in random networks, 1999.
    """
    return draw_from_regular(draw_barabasi_albert, key, _start(layers, density, allocation), as_links)


def erdos_renyi(
    key: PRNGKeyArray,
    layers: Layers,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """A random graph, G(n, M): every set of that many links among the hidden neurons is equally likely.

    Example:
        >>> int(erdos_renyi(jax.random.key(0), "5-6x6-5").sum())
        240
    """
    return draw_from_regular(draw_erdos_renyi, key, _start(layers, density, allocation), as_links)


def _start(layers: Layers, density: float | None, allocation: Allocation | None) -> Regular:
    """The regular network. A shape with too few hidden neurons is refused here, and not later in a callback."""
    count_hidden(layers)
    return Regular.of(layers, density, allocation)
