"""The look that all figures share. Nothing here goes through pyplot or changes its settings."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from swjax.analysis.text_tables import PREFIXES
from swjax.arithmetic import ceil_div

INK, MUTED, GRID, WARNING = "#222222", "#666666", "#e8e8e8", "#b3261e"
# Okabe and Ito's colours, which colour-blind readers can tell apart; the faint yellow comes last.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
# Four of Tol's muted colours, for when more lines must share a panel.
MORE_COLOURS = ("#882255", "#999933", "#332288", "#999999")
MARKERS = "osD^vPX*"
PANEL_WIDTH, PANEL_HEIGHT = 4.3, 3.6
DPI = 150
MAX_LABEL_LENGTH = 40
MAX_TICKS = 9
CHARACTERS_ALONG_AN_AXIS = 36


class InlineFigure(Figure):
    """A figure that a notebook shows even though pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=100)
        return png.getvalue()


def new_figure(width: float, height: float, title: str = "", warning: str = "") -> Figure:
    """An empty figure of that many inches, with a title at the top left and a warning at the bottom."""
    figure = InlineFigure(figsize=(width, height), dpi=DPI, layout="constrained", facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.08)
    if title:
        lines = textwrap.fill(plain(title, int(width * 26)), int(width * 13))
        figure.suptitle(lines, x=0.008, ha="left", fontsize=10, color=MUTED)
    add_warning(figure, warning)
    return figure


def to_png(figure: Figure) -> bytes:
    """The figure as a PNG file. Unlike `savefig`, this does not draw it a second time to find its layout."""
    png = io.BytesIO()
    FigureCanvasAgg(figure).print_png(png)
    return png.getvalue()


def add_warning(figure: Figure, warning: str) -> None:
    """Writes the warning, if there is one, in red at the foot of the figure."""
    if warning:
        figure.supxlabel(warning, fontsize=11, fontweight="bold", color=WARNING)


def panel_grid(count: int, title: str, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure of `count` empty panels, in reading order."""
    columns = min(count, most_columns)
    rows = ceil_div(count, columns)
    figure = new_figure(max(columns, 1.3) * PANEL_WIDTH, rows * PANEL_HEIGHT + 0.3, title)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def plain(text: str, length: int = MAX_LABEL_LENGTH) -> str:
    r"""A user's text on one line, cut in the middle if long, and never read as mathematics.

    Example:
        >>> plain("$a$")
        '\\$a\\$'
    """
    text = " ".join(text.split())
    if len(text) > length:
        text = f"{text[: length // 2]}…{text[1 - length // 2 :]}"
    return text.replace("$", r"\$")


def colours(count: int, ordered: bool) -> Sequence[Any]:
    """The colours of so many lines: from dark to light for the values of a number, and distinct hues for names."""
    if ordered and count > 1:
        return list(mpl.colormaps["viridis"](np.linspace(0.0, 0.88, count)))
    hues = PALETTE + MORE_COLOURS
    return [hues[i % len(hues)] for i in range(count)]


def name_panel(ax: Axes, title: str) -> None:
    """Writes a title at the panel's top left."""
    # A fixed height spares matplotlib from measuring the axes' labels each time that it places the title.
    ax.set_title(title, loc="left", y=1.0, fontsize=11, fontweight="bold", color=INK)


def dress(ax: Axes, title: str, xlabel: str = "", ylabel: str = "") -> None:
    """Names the panel and its axes, and gives it a light frame and grid."""
    name_panel(ax, title[:1].upper() + title[1:])
    ax.set_xlabel(xlabel, color=INK)
    ax.set_ylabel(ylabel, color=INK)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=9)
    ax.grid(color=GRID, linewidth=0.7)
    ax.set_axisbelow(True)


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str = "") -> None:
    """Adds a legend that keeps labels with a leading underscore, which matplotlib would hide."""
    style: dict[str, Any] = {"fontsize": 8.5, "title_fontsize": 8.5, "edgecolor": "none", "labelspacing": 0.3}
    legend = ax.legend(handles, ["."] * len(handles), title=title, alignment="left", **style)
    legend.set_in_layout(False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(plain(label))


def move_legend_out(axes: Sequence[Axes], height: str = "upper") -> None:
    """Replaces the panels' legends with the longest of them, at the figure's right, where it hides nothing."""
    legends: list[Any] = [ax.get_legend() for ax in axes]
    longest = max(legends, key=lambda legend: len(legend.get_texts()))
    labels = [text.get_text() for text in longest.get_texts()]
    place: Any = f"outside right {height}"
    axes[0].figure.legend(longest.legend_handles, labels, loc=place, fontsize=8.5, frameon=False)
    for legend in legends:
        legend.remove()


def scale_x(ax: Axes, values: np.ndarray, logarithmic: bool = False) -> None:
    """Makes the x axis logarithmic if asked to, or where the values span decades, with a place for 0."""
    values = np.unique(values)
    positive = values[values > 0]
    can_be_logarithmic = len(positive) > 1 and values[0] >= 0
    if can_be_logarithmic and (logarithmic or (positive[-1] >= 15 * positive[0] and not _evenly_spaced(values))):
        if values[0] == 0:
            ax.set_xscale("symlog", linthresh=positive[0], linscale=0.4)
        else:
            ax.set_xscale("log")
    _plain_ticks(ax.xaxis)
    if len(values) <= 2 * MAX_TICKS:
        ax.set_xticks(_spread_out(values, ax.xaxis.get_transform().transform(values.astype(float))))


def scale_epochs(ax: Axes, limit: int, quiet_until: float = 0) -> None:
    """Sets an axis of epochs from 0. A long one is logarithmic, with the decades before `quiet_until` squeezed."""
    if limit >= 100:
        first_decade = 10 ** np.floor(np.log10(np.clip(quiet_until, 1, limit / 100)))
        ax.set_xscale("symlog", linthresh=first_decade, linscale=0.3)
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    ax.set_xlim(0, max(limit, 1))
    _plain_ticks(ax.xaxis)


def _evenly_spaced(values: np.ndarray) -> bool:
    return bool(np.allclose(np.diff(values), values[1] - values[0], rtol=0.01, atol=0))


def _spread_out(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values whose labels do not run into the one before."""
    widths = [len(f"{value:,g}") * np.ptp(places) / CHARACTERS_ALONG_AN_AXIS for value in values]
    kept = [0]
    for i, place in enumerate(places):
        needed = max(np.ptp(places) / (1.3 * MAX_TICKS), (widths[i] + widths[kept[-1]]) / 2)
        if place - places[kept[-1]] > needed:
            kept.append(i)
    return values[kept]


def scale_y(ax: Axes, means: np.ndarray, percent: bool = False) -> None:
    """Shows shares as percentages, and errors on a logarithmic axis where they span a wide range."""
    means = means[np.isfinite(means)]
    if percent:
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1.0))
    elif means.size and means.min() > 0 and means.max() > 6 * means.min():
        ax.set_yscale("log")
        ax.set_ylim(means.min() / 1.35, means.max() * 1.2)  # a band may reach down to 0
        log_ticks(ax.yaxis, means)
    elif means.size and means.max() >= 10 ** min(PREFIXES):
        _plain_ticks(ax.yaxis)


def share_y(axes: Sequence[Axes], percent: bool) -> None:
    """Gives the panels one y axis, which suits the lines of them all."""
    means = np.concatenate([np.asarray(line.get_ydata()) for ax in axes for line in ax.lines])
    for ax in axes:
        ax.set_yscale("linear")
        ax.autoscale(axis="y")
        scale_y(ax, means, percent)
    limits = np.array([ax.get_ylim() for ax in axes if np.isfinite(ax.dataLim.intervaly).all()])
    if limits.size:
        for ax in axes:
            ax.set_ylim(limits.min(), limits.max())


def log_ticks(axis: Axis, values: np.ndarray) -> None:
    """Gives a logarithmic axis round ticks: evenly spaced, three a decade or one a decade, as the values span more."""
    span = values.max() / values.min()
    if span < 4:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if span < 300 else (1,)))
    _plain_ticks(axis)


def tick_text(value: float, _position: float | None = None) -> str:
    """A tick's label. A large number takes a prefix, as in the tables.

    Example:
        >>> tick_text(2500), tick_text(2.5e9)
        ('2,500', '2.5 G')
    """
    for power, prefix in PREFIXES.items():
        if 1 <= abs(value) / 10**power < 1000:
            return f"{value / 10**power:g} {prefix}"
    return f"{value:,g}"


def _plain_ticks(axis: Axis) -> None:
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(tick_text)
