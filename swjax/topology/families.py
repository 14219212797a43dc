"""The classic families of random graphs, as the hidden part of a network.

Each keeps the neurons of `layers`, and the regular network's links from the inputs and to the outputs. Among the hidden
neurons it draws an undirected graph with as many links as the regular network has there, and directs each from the
lower number to the higher. Networks of one shape therefore differ in nothing but that graph.

`density` and `allocation` thin that regular network, as in `sparse`, and `as_links=True` gives `Links`, not a mask.
`dead_neurons="revive"` moves a few links so that every neuron lies on a path from an input to an output, as sweeps do.
"""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.allocation import Allocation
from swjax.topology.draws.hidden_graphs import (
    DEFAULT_MODULES,
    DEFAULT_P,
    draw_barabasi_albert,
    draw_erdos_renyi,
    draw_modular,
    draw_watts_strogatz,
)
from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.regular import Regular
from swjax.topology.draws.revival import DEAD_NEURON_RULES, revived
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Layers, count_hidden
from swjax.topology.wirings import MaskOrLinks, draw_from_regular


def watts_strogatz(
    key: PRNGKeyArray,
    layers: Layers,
    p: ArrayLike = DEFAULT_P,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    dead_neurons: str = "keep",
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
    _check_probability(p)
    start = _start(layers, density, allocation)
    return draw_from_regular(_with_rule(draw_watts_strogatz, dead_neurons), key, start, as_links, p)


def barabasi_albert(
    key: PRNGKeyArray,
    layers: Layers,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    dead_neurons: str = "keep",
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
    return draw_from_regular(
        _with_rule(draw_barabasi_albert, dead_neurons), key, _start(layers, density, allocation), as_links
    )


def erdos_renyi(
    key: PRNGKeyArray,
    layers: Layers,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    dead_neurons: str = "keep",
    as_links: bool = False,
) -> MaskOrLinks:
    """A random graph, G(n, M): every set of that many links among the hidden neurons is equally likely.

    Example:
        >>> int(erdos_renyi(jax.random.key(0), "5-6x6-5").sum())
        240
    """
    return draw_from_regular(
        _with_rule(draw_erdos_renyi, dead_neurons), key, _start(layers, density, allocation), as_links
    )


def modular(
    key: PRNGKeyArray,
    layers: Layers,
    p: ArrayLike = DEFAULT_P,
    *,
    n_modules: int = DEFAULT_MODULES,
    density: float | None = None,
    allocation: Allocation | None = None,
    dead_neurons: str = "keep",
    as_links: bool = False,
) -> MaskOrLinks:
    """A modular graph: random links, of which the share `p` join two modules, and the rest lie within one.

    Hidden neuron i is in module i mod `n_modules`, so each module runs from the inputs to the outputs. Links that do
    not fit within the modules go between them, and the other way round. The key and `p` may be traced.

    Example:
        >>> int(modular(jax.random.key(0), "5-6x6-5").sum())
        240

    Reference:
        Holland, Laskey and Leinhardt, Stochastic blockmodels: first steps, 1983.
    """
    _check_probability(p)
    if not isinstance(n_modules, numbers.Integral) or n_modules < 1:
        raise InputError(f"n_modules={n_modules} must be a whole number, at least 1")
    draw = _with_rule(functools.partial(draw_modular, n_modules=n_modules), dead_neurons)
    return draw_from_regular(draw, key, _start(layers, density, allocation), as_links, p)


def _check_probability(p: ArrayLike) -> None:
    if np.ndim(p) or not (isinstance(p, jax.core.Tracer) or 0 <= np.asarray(p) <= 1):
        raise InputError(f"p={p} must be one probability, from 0 to 1")


def _with_rule(draw: Callable[..., Cells], dead_neurons: str) -> Callable[..., Cells]:
    """A family's draw, followed by this rule for its dead neurons."""
    if dead_neurons not in DEAD_NEURON_RULES:
        raise InputError(f"dead_neurons={dead_neurons!r} is not one of {', '.join(DEAD_NEURON_RULES)}")

    def draw_revived(keys: Keys, regular: Regular, *arguments: Any) -> Cells:
        return revived(keys, draw(keys, regular, *arguments), regular.sizes, "within")

    return draw_revived if dead_neurons == "revive" else draw


def _start(layers: Layers, density: float | None, allocation: Allocation | None) -> Regular:
    """The regular network. A shape with too few hidden neurons is refused here, and not later in a callback."""
    count_hidden(layers)
    return Regular.of(layers, density, allocation)
