"""The layout of a figure: which dimensions of a result become its axes, lines and rows, and its caption."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from swjax.analysis.arms import ArmResult, distinct, has_densities, is_numeric, varied_dimensions
from swjax.analysis.figures.canvas import MORE_COLOURS, MUTED, PALETTE, colours, plain
from swjax.analysis.figures.panels import Line
from swjax.analysis.metrics import REWIRING_DIMENSIONS

AXIS_DIMENSIONS = (*REWIRING_DIMENSIONS, "density")
MAX_ROWS = 6
MAX_LINES = len(PALETTE)
MAX_RULES = MAX_LINES + len(MORE_COLOURS)

Row = TypeVar("Row")


class Layout(NamedTuple):
    """A layout names the dimension along a panel's axis, those that tell its lines apart, and those that get rows."""

    across: str | None
    series: list[str]
    rows: list[str]


def choose_layout(result: xr.Dataset, across: str | None = None) -> Layout:
    """The layout for a result.

    By default density takes the axis, else rewirings, else the longest numeric setting. Against density, each rule of
    plasticity has a line.
    """
    varied = varied_dimensions(result)
    if across is None and has_densities(result):
        across = "density"
    # Scores on different tasks do not belong on one axis.
    free = [dimension for dimension in varied if dimension not in ("task", across)]
    free.sort(key=lambda name: (name not in AXIS_DIMENSIONS, not is_numeric(result, name), -result.sizes[name]))
    if across is None and free:
        across = free.pop(0)
    series = [name for name in free if is_numeric(result, name) or result.sizes[name] <= MAX_LINES][:1]
    if across == "density" and "plasticity" in free and result.sizes["plasticity"] <= MAX_RULES:
        series = ["plasticity"]
    return Layout(across, series, [dimension for dimension in varied if dimension not in (across, *series)])


def lines_of(arms: Sequence[ArmResult], layout: Layout) -> list[Line]:
    """The lines of a panel, one for each label of `layout.series`, with their arms in order along `layout.across`."""
    across, series, _ = layout
    arms = sorted(arms, key=lambda arm: [_place(arm, dimension) for dimension in (*series, across) if dimension])
    if not series:
        return [Line("", MUTED if across else PALETTE[0], arms)]
    groups: dict[str, list[ArmResult]] = {}
    for arm in arms:
        groups.setdefault(arm.name(series), []).append(arm)
    shades = colours(len(groups), ordered=len(series) == 1 and is_numeric(arms[0].result, series[0]))
    return [Line(name, shade, group) for (name, group), shade in zip(groups.items(), shades, strict=True)]


def _place(arm: ArmResult, dimension: str) -> float:
    """The key that sorts numbers in rising order, and names in the order given."""
    return arm.labels[dimension] if is_numeric(arm.result, dimension) else arm.index[dimension]


def thinned(lines: Sequence[Line]) -> list[Line]:
    """As many of the lines as a legend can tell apart, evenly spaced from the first to the last."""
    kept = np.linspace(0, len(lines) - 1, min(len(lines), MAX_LINES))
    return [lines[i] for i in kept.round().astype(int)]


def shown_lines(arms: Sequence[ArmResult], layout: Layout) -> list[Line]:
    """The lines that a panel draws: all the named ones, or some of those that stand for the values of a number."""
    lines = lines_of(arms, layout)
    return thinned(lines) if any(is_numeric(arms[0].result, name) for name in layout.series) else lines


def in_pages(rows: Sequence[Row]) -> Iterator[tuple[Sequence[Row], str]]:
    """The rows of each figure, and words for its caption if there are several figures."""
    for start in range(0, len(rows), MAX_ROWS):
        shown = rows[start : start + MAX_ROWS]
        yield shown, f"Rows {start + 1} to {start + len(shown)} of {len(rows)}. " if len(rows) > MAX_ROWS else ""


def name_row(ax: Axes, name: str) -> None:
    """Writes the name of a row of panels to the left of its first."""
    if name:
        place: dict[str, Any] = {"xycoords": (ax.yaxis.label, "axes fraction"), "textcoords": "offset points"}
        ax.annotate(plain(name), (0, 0.5), (-8, 0), rotation=90, ha="right", va="center", fontweight="bold", **place)


def caption(arms: Sequence[ArmResult], marks: str) -> str:
    """The settings that all the arms share, what the `marks` are, and how many trials diverged."""
    shared = []
    for setting in ("layers", "task", "optimizer"):
        values = {str(arm.settings.get(setting) or "") for arm in arms}
        if len(values) == 1:
            shared.append(values.pop())
    densities = {arm.settings.get("density") for arm in arms}
    if len(densities) == 1 and None not in densities:
        shared.append(f"density {densities.pop():g}")
    shared += [f"each arm at its best {setting}" for setting in arms[0].tuned]
    diverging = distinct([arm for arm in arms if arm.diverged().any()])
    failed = sum(arm.diverged().sum() for arm in diverging)
    return " · ".join(filter(None, [*shared, marks, f"{failed:,} trials diverged (×)" if failed else ""]))


def what_means_are_over(arms: Sequence[ArmResult]) -> str:
    """The words of a caption that say what was averaged, such as "means of 64 trials with 95% intervals"."""
    count, unit = arms[0].graphs.max() + 1, arms[0].unit
    if count == 1:
        return f"one {unit}"
    qualifier = ""
    if any(arm.resamples_test_rows for arm in arms):
        qualifier = " corrected for resampling"
    elif any(arm.has_fixed_test_rows for arm in arms):
        qualifier = " on fixed test rows"
    at_most = "up to " if any(arm.count("not_run") for arm in arms) else ""
    return f"means of {at_most}{count:,} {unit}s with 95% intervals{qualifier}"
