"""The picture of one network: in columns if it has layers, and otherwise with its hidden neurons on a ring."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from swjax.analysis.figures.canvas import INK, MUTED, PALETTE, PANEL_HEIGHT, PANEL_WIDTH, new_figure, plain
from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.topology.layers import Layers, layer_of, parse_layers, sizes_for_mask
from swjax.topology.links import Links

LINK_COLOUR, SHORTCUT_COLOUR, HIDDEN_LINK_COLOUR = "#9aa3ab", PALETTE[1], PALETTE[0]
ALONG_A_LINK = np.linspace(0, 1, 17)[:, None]
ENDS_FROM_CENTRE = 1.7  # in radii of the ring
# More lines than this are slow to draw, and merge into one patch of colour.
MAX_DRAWN_LINKS = 4000
# A column of more neurons than this cannot be counted by eye, so its size is written below it.
MAX_COUNTABLE_NEURONS = 20
# More names than these would overlap, in a column and round a ring.
MAX_NAMES_IN_A_COLUMN = 40
MAX_NAMES_ON_A_RING = 100
LONGEST_NAME = 20


def draw_network(
    mask: ArrayLike | Links, layers: Layers | None = None, ax: Axes | None = None, *, names: Sequence[str] = ()
) -> Axes:
    """Draws a network from inputs on the left to outputs on the right.

    Layers are columns, and shortcuts orange arcs. Where links join neurons of one layer, the hidden neurons stand
    on a ring instead, clockwise from the left, and the links among them are blue. Of more than 4,000 links, a random
    4,000 are drawn, and the picture says so.

    Args:
        mask: One graph's `swjax.Links`. Or a bool [N, N] array, where `mask[i, j]` means that neuron i feeds
            neuron j, numbered layer by layer.
        layers: The layer widths, such as "5x8". `Links` know theirs. For a mask without them, the inputs are the
            neurons that nothing feeds and the outputs those that feed nothing, and columns are drawn if most links
            then join neighbouring ones.
        ax: Where to draw. By default a new figure, which is the `.figure` of the Axes returned.
        names: A name for each neuron, such as a `Network`'s `names`. Of a crowded column or ring, evenly spaced
            neurons are named.

    Example:
        >>> ax = draw_network(np.triu(np.ones((3, 3), bool), 1), (1, 1, 1))
        >>> [len(links.get_segments()) for links in ax.collections[:2]]  # adjacent links, then shortcuts
        [2, 1]
    """
    links, layer = _read_links(mask, layers) if isinstance(mask, Links) else _read_mask(mask, layers)
    if len(names) not in (0, len(layer)):
        raise InputError(f"names has {len(names):,} entries, but the network has {len(layer):,} neurons")
    in_columns = bool((layer[links[:, 0]] < layer[links[:, 1]]).all())
    if ax is None:
        scale = np.clip(np.sqrt(len(layer) / 40), 1, 2)
        ax = new_figure(scale * PANEL_WIDTH, scale * PANEL_HEIGHT * (1 if in_columns else 0.75)).add_subplot()
    if len(links) > MAX_DRAWN_LINKS:
        notice = f"a random {MAX_DRAWN_LINKS:,} of the {len(links):,} links"
        ax.text(1, 1, notice, transform=ax.transAxes, ha="right", va="top", fontsize=8.5, color=MUTED)
        links = np.random.default_rng(0).choice(links, MAX_DRAWN_LINKS, replace=False)
    if in_columns:
        _draw_columns(ax, links, layer, names)
    else:
        _draw_ring(ax, links, layer, names)
    ax.set_axis_off()
    return ax


def _read_links(wiring: Links, layers: Layers | None) -> tuple[np.ndarray, np.ndarray]:
    """The links as [link, (source, target)], and each neuron's layer."""
    if wiring.source.ndim != 1:
        raise InputError(f"draw_network draws one graph, and these Links have the shape {wiring.source.shape}")
    sizes = wiring.layers if layers is None else parse_layers(layers)
    if sum(sizes) != wiring.n_neurons:
        raise InputError(f"links among {wiring.n_neurons:,} neurons do not fit layers={layers!r}")
    return np.column_stack([wiring.source, wiring.target])[np.asarray(wiring.present)], layer_of(sizes)


def _read_mask(mask: ArrayLike, layers: Layers | None) -> tuple[np.ndarray, np.ndarray]:
    """The links as [link, (source, target)], and each neuron's layer."""
    mask = np.asarray(mask)
    if mask.ndim != 2 or not 0 < len(mask) == mask.shape[1]:
        raise InputError(f"a mask is a square matrix with a row for each neuron, not of shape {mask.shape}")
    mask = mask.astype(bool)
    layer = _infer_layers(mask) if layers is None else layer_of(sizes_for_mask(layers, mask.shape))
    return np.argwhere(mask), layer


def _infer_layers(mask: np.ndarray) -> np.ndarray:
    """Each neuron's depth, if that lays the network out well. Otherwise 0 for inputs, 1 for hidden, 2 for outputs."""
    is_fed, feeds = mask.any(axis=0), mask.any(axis=1)
    if not np.tril(mask).any():
        depth = np.zeros(len(mask), int)
        for neuron in np.flatnonzero(is_fed):
            depth[neuron] = depth[mask[:, neuron]].max() + 1
        sources, targets = np.nonzero(mask)
        if 2 * np.sum(depth[targets] - depth[sources] == 1) >= len(sources):
            return depth
    return np.select([feeds & ~is_fed, is_fed & ~feeds], [0, 2], 1)


def _draw_columns(ax: Axes, links: np.ndarray, layer: np.ndarray, names: Sequence[str]) -> None:
    sizes = np.bincount(layer)
    # Wide layers are squeezed, or the few outputs of a network with hundreds of inputs would be one dot.
    heights = np.minimum(sizes, MAX_COUNTABLE_NEURONS * np.sqrt(sizes / MAX_COUNTABLE_NEURONS))
    places = np.column_stack([layer, np.zeros(len(layer))])
    for column, (size, height) in enumerate(zip(sizes, heights, strict=True)):
        places[layer == column, 1] = ((size - 1) / 2 - np.arange(size)) * height / size
        if sizes.max() > MAX_COUNTABLE_NEURONS:
            ax.text(column, 0, f"{size:,}", transform=ax.get_xaxis_transform(), ha="center", va="top", color=MUTED)
    ends = places[links]
    is_shortcut = ends[:, 1, 0] - ends[:, 0, 0] > 1
    # A straight shortcut would hide behind the neurons that it skips, so it bends outwards.
    bends = ends[is_shortcut].mean(axis=1)
    bends[:, 1] += np.where(bends[:, 1] < 0, -0.4, 0.4)
    _draw_links(ax, ends[~is_shortcut], LINK_COLOUR, 0.7 * _link_width(len(links)))
    _draw_links(ax, _curves(ends[is_shortcut], bends), SHORTCUT_COLOUR, _link_width(len(links)))
    tallest = heights.max()
    in_a_row = np.maximum(tallest * sizes[layer] / heights[layer], len(sizes))
    _draw_neurons(ax, places, in_a_row)
    for column, height in enumerate(heights):
        most_names = max(int(MAX_NAMES_IN_A_COLUMN * height / tallest), min(sizes[column], 2))
        for neuron in _evenly_spaced(layer == column, most_names) if len(names) else ():
            _draw_name(ax, names[neuron], places[neuron], angle=180 if column == 0 else 0)
    ax.set(xlim=(-0.3, len(sizes) - 0.7), ylim=(-tallest / 2, tallest / 2))


def _draw_ring(ax: Axes, links: np.ndarray, layer: np.ndarray, names: Sequence[str]) -> None:
    is_input, is_output = layer == 0, layer == max(layer.max(), 2)
    is_hidden = ~is_input & ~is_output
    places, in_a_row = np.zeros((len(layer), 2)), np.zeros(len(layer))
    angles = np.linspace(0, 2 * np.pi, is_hidden.sum(), endpoint=False)
    places[is_hidden] = np.column_stack([-np.cos(angles), np.sin(angles)])
    in_a_row[is_hidden] = is_hidden.sum() / np.pi
    for side, members in ((-1, is_input), (1, is_output)):
        heights = np.linspace(1, -1, members.sum() + 2)[1:-1]
        places[members] = np.column_stack([np.full(len(heights), side * ENDS_FROM_CENTRE), heights])
        in_a_row[members] = members.sum()
    ends, is_inner = places[links], is_hidden[links].all(axis=1)
    # Links between near neighbours bend inwards, or they would lie on the ring and hide each other.
    lengths = np.linalg.norm(ends[is_inner, 1] - ends[is_inner, 0], axis=1, keepdims=True)
    bends = ends[is_inner].mean(axis=1) * np.clip(1 - 1.2 * lengths, 0.45, 1)
    _draw_links(ax, ends[~is_inner], LINK_COLOUR, 0.5 * _link_width(np.sum(~is_inner)), opacity=0.45)
    _draw_links(ax, _curves(ends[is_inner], bends), HIDDEN_LINK_COLOUR, 0.8 * _link_width(is_inner.sum()), opacity=0.8)
    _draw_neurons(ax, places, in_a_row)
    if len(names):
        for neuron in _evenly_spaced(is_hidden, MAX_NAMES_ON_A_RING):
            x, y = places[neuron]
            _draw_name(ax, names[neuron], places[neuron], angle=np.degrees(np.arctan2(y, x)))
        for members, angle in ((is_input, 180), (is_output, 0)):
            for neuron in _evenly_spaced(members, MAX_NAMES_IN_A_COLUMN):
                _draw_name(ax, names[neuron], places[neuron], angle)
    height = 1.4 if len(names) else 1.1  # Names stand outside the ring.
    reach = height if is_hidden.all() else ENDS_FROM_CENTRE + 0.1
    ax.set(xlim=(-reach, reach), ylim=(-height, height), aspect="equal")


def _evenly_spaced(members: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the neurons that the mask marks."""
    neurons = np.flatnonzero(members)
    return neurons[:: max(ceil_div(len(neurons), most), 1)]


def _draw_name(ax: Axes, name: str, place: np.ndarray, angle: float) -> None:
    """Writes a name beside its neuron, pointing away at this angle in degrees, and never upside down."""
    if not name:
        return
    points_left = abs(angle) > 90
    ax.annotate(
        plain(str(name), LONGEST_NAME),
        tuple(place),
        xytext=(6 * np.cos(np.radians(angle)), 6 * np.sin(np.radians(angle))),
        textcoords="offset points",
        rotation=angle - 180 if points_left else angle,
        rotation_mode="anchor",
        ha="right" if points_left else "left",
        va="center",
        fontsize=6,
        color=INK,
        path_effects=[withStroke(linewidth=1.5, foreground="white")],
    )


def _curves(ends: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """The quadratic Bézier curves [link, point, xy] from ends [link, end, xy] and control points [link, xy]."""
    t = ALONG_A_LINK
    return (1 - t) ** 2 * ends[:, :1] + 2 * t * (1 - t) * bends[:, None] + t**2 * ends[:, 1:]


def _link_width(count: int) -> float:
    return float(np.clip(12 / np.sqrt(count + 1), 0.15, 1.0))


def _draw_links(ax: Axes, paths: np.ndarray, colour: str, width: float, opacity: float = 1.0) -> None:
    ax.add_collection(LineCollection(list(paths), colors=colour, linewidths=width, alpha=opacity))


def _draw_neurons(ax: Axes, places: np.ndarray, in_a_row: np.ndarray) -> None:
    """Draws each neuron as large as it can be when `in_a_row` of them must fit the height, up to a limit."""
    height = 72 * min(ax.bbox.height, 0.6 * ax.bbox.width) / ax.figure.dpi  # in points
    diameters = np.clip(0.6 * height / np.maximum(in_a_row, 1), 1.5, 8)
    x, y = places.T
    ax.scatter(x, y, s=diameters**2, facecolors="white", edgecolors=INK, linewidths=diameters / 9, zorder=3)
