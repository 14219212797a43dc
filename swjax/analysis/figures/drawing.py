"""Pictures of networks, and of how their graph measures change with rewiring."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import INK, PALETTE, PANEL_HEIGHT, PANEL_WIDTH, new_figure, plain
from swjax.analysis.figures.panels import Line, draw_trend
from swjax.topology.layers import Layers, layer_of, sizes_for_mask

LINK_COLOUR, SHORTCUT_COLOUR = "#9aa3ab", PALETTE[1]
MEASURE_TITLES = {
    "d_global": "Global connectivity length",
    "d_local": "Local connectivity length",
    "clustering": "Clustering coefficient",
    "path_length": "Mean path length",
    "no_input_neurons": "Neurons with no input",
    "no_output_neurons": "Neurons with no path to an output",
}


def draw_network(mask: ArrayLike, layers: Layers, ax: Axes | None = None) -> Axes:
    """Draw a network from inputs on the left to outputs on the right. Shortcuts are orange arcs.

    Args:
        mask: Bool [N, N], where `mask[i, j]` means that neuron i feeds neuron j, numbered layer by layer.
        layers: The layer widths, such as "5x8".
        ax: Where to draw. By default a new figure, which is the `.figure` of the Axes returned.

    Example:
        >>> ax = draw_network(np.triu(np.ones((3, 3), bool), 1), (1, 1, 1))
        >>> [len(links.get_segments()) for links in ax.collections[:2]]  # adjacent links, then shortcuts
        [2, 1]
    """
    mask = np.asarray(mask)
    sizes = sizes_for_mask(layers, mask.shape)
    if ax is None:
        ax = new_figure(PANEL_WIDTH, PANEL_HEIGHT).add_subplot()
    layer = layer_of(sizes)
    height = np.concatenate([(size - 1) / 2 - np.arange(size) for size in sizes])
    places = np.column_stack([layer, height])
    links = places[np.argwhere(mask)]
    is_shortcut = links[:, 1, 0] - links[:, 0, 0] > 1
    width = float(np.clip(12 / np.sqrt(len(links) + 1), 0.15, 1.0))
    ax.add_collection(LineCollection(list(links[~is_shortcut]), colors=LINK_COLOUR, linewidths=0.7 * width))
    ax.add_collection(LineCollection(list(_arcs(links[is_shortcut])), colors=SHORTCUT_COLOUR, linewidths=width))
    size = float(np.clip(2500 / max(*sizes, len(sizes)) ** 2, 2, 60))
    ax.scatter(layer, height, s=size, facecolors="white", edgecolors=INK, linewidths=width, zorder=3)
    ax.set(xlim=(-0.3, len(sizes) - 0.7), ylim=(-max(sizes) / 2, max(sizes) / 2))
    ax.set_axis_off()
    return ax


def _arcs(links: np.ndarray) -> np.ndarray:
    """Bend links [link, end, xy] outwards, since a straight shortcut would hide behind the neurons that it skips."""
    along = np.linspace(0, 1, 17)
    points = links[:, :1] + along[:, None] * (links[:, 1:] - links[:, :1])
    outwards = np.where(links[:, :, 1].sum(axis=1) < 0, -1, 1)
    points[:, :, 1] += 0.8 * outwards[:, None] * along * (1 - along)
    return points


def topology_figure(measures: xr.Dataset, examples: Sequence[tuple[str, ArrayLike, Layers]]) -> Figure:
    """Example networks, each a (title, mask, layers), above graph measures over (n_rewire, trial).

    Example:
        >>> measures = xr.Dataset({"d_global": (("n_rewire", "trial"), [[4.0], [3.0]])}, {"n_rewire": [0, 9]})
        >>> figure = topology_figure(measures, [("regular", np.eye(2, k=1, dtype=bool), (1, 1))])
        >>> len(figure.axes)
        2
    """
    names = [name for name in MEASURE_TITLES if name in measures]
    trials = measures.sizes.get("trial", 1)
    caption = f"Shortcuts are orange. Measures are means of {trials:,} networks with 95% intervals."
    figure = new_figure(3 * PANEL_WIDTH, 9, caption)
    networks, charts = np.asarray(figure.subfigures(2, height_ratios=(1, 2)))
    for i, (title, mask, layers) in enumerate(examples):
        ax = draw_network(mask, layers, networks.add_subplot(1, len(examples), i + 1))
        ax.set_title(plain(title), fontsize=11, fontweight="bold", color=INK)
    line = Line("", PALETTE[0], list_arms(measures.sortby("n_rewire")))
    for i, name in enumerate(names):
        draw_trend(charts.add_subplot(2, 3, i + 1), [line], "n_rewire", name, MEASURE_TITLES[name])
    return figure
