"""Control wirings, each of which keeps one property of a rewired network and gives up the others.

`density` and `allocation` thin the regular network from which they start, as in `sparse`, and `as_links=True` gives
`Links` rather than a mask.
"""

import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.allocation import Allocation
from swjax.topology.callbacks import draw_wiring
from swjax.topology.draws import shortcuts
from swjax.topology.draws.pairs import Cells, between_layers, forward
from swjax.topology.draws.regular import Regular
from swjax.topology.draws.shuffles import degree_shuffled, span_shuffled
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Layers, check_link_limit, parse_layers
from swjax.topology.links import Links, is_traced
from swjax.topology.wirings import MaskOrLinks, as_count, draw_from_regular, rewire_links


def all_forward(
    layers: Layers,
    *,
    key: PRNGKeyArray | None = None,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """Every neuron linked to every neuron of every later layer.

    With a `density`, which needs a `key`, it is the network of `sparse` and the same share of the shortcuts.

    Example:
        >>> int(all_forward("2-3-1").sum())
        11
    """
    start = Regular.of(layers, density, allocation)
    extra_links = shortcuts.count_forward_shortcuts(start)
    return draw_from_regular(shortcuts.draw_all_forward, key, start, as_links, extra_links=extra_links, is_random=False)


def residual(
    layers: Layers,
    *,
    key: PRNGKeyArray | None = None,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """The regular network, plus a link from the k-th neuron of each layer to the k-th of the layer after next.

    With a `density`, which needs a `key`, those links are added to the network of `sparse`.

    Example:
        >>> int(residual("5x5").sum())
        115
    """
    start = Regular.of(layers, density, allocation)
    extra_links = shortcuts.count_residual_links(start)
    return draw_from_regular(shortcuts.draw_residual, key, start, as_links, extra_links=extra_links, is_random=False)


def input_output(
    layers: Layers,
    *,
    key: PRNGKeyArray | None = None,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """The regular network, plus a link from every input to every output.

    With a `density`, which needs a `key`, those links are added to the network of `sparse`.

    Example:
        >>> int(input_output("5x5").sum())
        125
    """
    start = Regular.of(layers, density, allocation)
    extra_links = shortcuts.count_input_output_links(start)
    return draw_from_regular(
        shortcuts.draw_input_output, key, start, as_links, extra_links=extra_links, is_random=False
    )


def random_dag(
    key: PRNGKeyArray,
    layers: Layers,
    n_links: ArrayLike | None = None,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """`n_links` links between layers, drawn uniformly; by default as many as the regular network has at `density`.

    Example:
        >>> import jax
        >>> int(random_dag(jax.random.key(0), "5x5").sum())
        100
    """
    if n_links is None:
        return draw_from_regular(shortcuts.draw_random_dag, key, Regular.of(layers, density, allocation), as_links)
    if density is not None or allocation is not None:
        raise InputError("n_links already gives the number of links, so leave out density and allocation")
    sizes, count = parse_layers(layers), as_count(n_links, "n_links")
    pairs = between_layers(sizes)
    room = len(pairs) if is_traced(count) else min(count, len(pairs))
    if not is_traced(count):
        check_link_limit(room, "the wiring")

    def draw(keys: Keys, count: np.ndarray) -> Cells:
        return shortcuts.choose_links(keys, pairs, int(count))

    return draw_wiring(draw, key, sizes, room if as_links else None, count)


def newman_watts(
    key: PRNGKeyArray,
    layers: Layers,
    n_added: ArrayLike,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """The regular network with `n_added` random shortcuts, or all there are, and nothing cut.

    Example:
        >>> import jax
        >>> int(newman_watts(jax.random.key(0), "5x5", 20).sum())
        120
    """
    start, count = Regular.of(layers, density, allocation), as_count(n_added, "n_added")
    most = shortcuts.count_shortcuts(start.sizes)
    extra_links = most if is_traced(count) else min(count, most)
    return draw_from_regular(shortcuts.draw_newman_watts, key, start, as_links, count, extra_links=extra_links)


def cut_only(
    key: PRNGKeyArray,
    layers: Layers,
    n_cut: ArrayLike,
    *,
    density: float | None = None,
    allocation: Allocation | None = None,
    as_links: bool = False,
) -> MaskOrLinks:
    """The regular network with `n_cut` random links cut, or all there are, and nothing added.

    Example:
        >>> import jax
        >>> int(cut_only(jax.random.key(0), "5x5", 20).sum())
        80
    """
    start, count = Regular.of(layers, density, allocation), as_count(n_cut, "n_cut")
    extra_links = 0 if is_traced(count) else -min(count, start.n_links)
    return draw_from_regular(shortcuts.draw_cut_only, key, start, as_links, count, extra_links=extra_links)


def span_shuffle(key: PRNGKeyArray, mask: ArrayLike | Links, layers: Layers) -> MaskOrLinks:
    """Redraws the links uniformly, keeping how many stay within a layer, how many advance one layer, and so on.

    Given `Links`, it gives `Links` with the same room.

    Example:
        >>> import jax
        >>> int(span_shuffle(jax.random.key(0), residual("5x5"), "5x5").sum())
        115
    """
    return rewire_links(span_shuffled, forward, key, mask, layers)


def degree_shuffle(key: PRNGKeyArray, mask: ArrayLike | Links, layers: Layers) -> MaskOrLinks:
    """Redraws the links, keeping every neuron's in- and out-degree. It favours no wiring that has those degrees.

    Links between layers are shuffled among themselves, and so are links within layers. The degrees may hold many links
    in place: no other wiring has those of the regular network. Given `Links`, it gives `Links` with the same room.

    Example:
        >>> import jax
        >>> mask = residual("5x5")
        >>> bool((degree_shuffle(jax.random.key(0), mask, "5x5").sum(0) == mask.sum(0)).all())
        True
    """
    return rewire_links(degree_shuffled, forward, key, mask, layers)
