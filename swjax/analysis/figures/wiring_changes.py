"""The figures of wirings that learn: their curves, their degrees, and the pixels that they link to."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import ArmResult, distinct, list_arms, partial_notice, varied_dimensions
from swjax.analysis.figures.canvas import (
    MUTED,
    PALETTE,
    add_legend,
    add_warning,
    dress,
    move_legend_out,
    name_panel,
    panel_grid,
    plain,
    scale_epochs,
    scale_y,
)
from swjax.analysis.figures.layout import MAX_LINES, caption, what_means_are_over
from swjax.analysis.figures.panels import BAND_OPACITY, Line
from swjax.analysis.figures.pixel_maps import has_influence, pixel_figure
from swjax.analysis.metrics import WIRING_CURVES, describe
from swjax.analysis.wirings import degrees, first_wirings, is_plastic, last_wirings

if TYPE_CHECKING:
    from swjax.topology.links import Links

# Arms that differ only in these dimensions share a figure.
RULE_DIMENSIONS = ("arm", "plasticity", "regrow", "update_every", "update_until", "drop_fraction", "prune_fraction")
# Rules often keep the same number of links, and dashes let one line show through another.
DASHES = ("-", "--", "-.", ":")

NamedArms = dict[str, ArmResult]


def tracked_names(result: xr.Dataset) -> list[str]:
    """The names of the numbers that the user tracked."""
    return list(json.loads(result.attrs.get("settings", "{}")).get("track") or ())


def curve_figures(result: xr.Dataset) -> Iterator[Figure]:
    """Yields figures with a panel for each tracked number, and for each measure of the wiring that is not constant."""
    tracked = tracked_names(result)
    for title, arms in _groups(result):
        measures = WIRING_CURVES if any(map(is_plastic, arms.values())) else ()
        shown = [name for name in measures if name == "links" or _varies(arms, name)] + tracked
        if shown:
            figure, axes = panel_grid(len(shown), title + _caption(arms), 2 if len(shown) == 4 else 3)
            lines = [Line(name, colour, [arm]) for (name, arm), colour in zip(arms.items(), PALETTE, strict=False)]
            for ax, name in zip(axes, shown, strict=True):
                draw_measure(ax, lines, name)
            move_legend_out(axes)
            add_warning(figure, partial_notice(result))
            yield figure


def degree_figures(result: xr.Dataset) -> Iterator[Figure]:
    """Yields figures with a panel for each wiring that learns, which shows its degrees before and after."""
    for title, arms in _groups(result):
        plastic = {name: arm for name, arm in arms.items() if is_plastic(arm)}
        if plastic:
            colours = dict(zip(arms, PALETTE, strict=False))
            figure, axes = panel_grid(len(plastic), title + _caption(plastic, "the neurons of all trials together"))
            for ax, (name, arm) in zip(axes, plastic.items(), strict=True):
                _draw_degrees(ax, name, arm, colours[name])
            widest = max(ax.get_xlim()[1] for ax in axes)
            for ax in axes:
                ax.set_xlim(0.9, widest)
            add_warning(figure, partial_notice(result))
            yield figure


def pixel_figures(result: xr.Dataset) -> Iterator[Figure]:
    """Yields figures of the links from each pixel, and of its influence, with a column for each arm."""
    for title, arms in _groups(result):
        arms = {name: arm for name, arm in arms.items() if arm.settings.get("image_shape")}
        if any(is_plastic(arm) or has_influence(arm) for arm in arms.values()):
            yield pixel_figure(arms, title + _caption(arms, "means over the trials"), partial_notice(result))


def _groups(result: xr.Dataset) -> Iterator[tuple[str, NamedArms]]:
    """The arms of each figure, with the start of its title. Arms that have not run are left out."""
    varied = varied_dimensions(result)
    within = [dimension for dimension in varied if dimension in RULE_DIMENSIONS] or varied[-1:]
    between = [dimension for dimension in varied if dimension not in within]
    groups: dict[str, list[ArmResult]] = {}
    for arm in list_arms(result):
        if arm.trials:
            groups.setdefault(arm.name(between), []).append(arm)
    for name, group in groups.items():
        arms = distinct(group)
        for start in range(0, len(arms), MAX_LINES):
            named = {arm.name(within or None) or "the network": arm for arm in arms[start : start + MAX_LINES]}
            yield f"{name} · " if name else "", named


def _caption(arms: NamedArms, marks: str = "") -> str:
    listed = list(arms.values())
    return caption(listed, marks or what_means_are_over(listed))


def _curve(arm: ArmResult, name: str) -> np.ndarray:
    """A measure as [trial, epoch]. A wiring that never changes has no curve, and holds its one value."""
    curve = arm.curve(name)
    if np.isnan(curve).all():
        return np.repeat(arm.scores(name)[:, None], arm.result.sizes["epoch"], axis=1)
    return curve


def _varies(arms: NamedArms, name: str) -> bool:
    values = np.concatenate([_curve(arm, name).ravel() for arm in arms.values()])
    return len(np.unique(values[np.isfinite(values)])) > 1


def loses_links(arm: ArmResult) -> bool:
    """Whether the arm has fewer links at the end of training than at the start."""
    links = arm.curve("links")
    return bool((links[:, -1] < links[:, 0]).any())


def draw_measure(ax: Axes, lines: Sequence[Line], name: str) -> None:
    """Draws the mean curve of a measure of the wiring, or of a tracked number, for each line's first arm."""
    epochs = lines[0].arms[0].result["epoch"].values
    means = []
    for (_, colour, (arm, *_)), dashes in zip(lines, itertools.cycle(DASHES), strict=False):
        estimates = np.array([arm.estimate(name, values)[:3] for values in _curve(arm, name).T])
        mean, low, high = np.where(np.isfinite(estimates), estimates, np.nan).T
        ax.fill_between(epochs, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        ax.plot(epochs, mean, color=colour, linestyle=dashes, linewidth=1.8)
        means.append(mean)
    dress(ax, plain(describe(name).title), "epoch")
    scale_epochs(ax, epochs.max())
    scale_y(ax, np.array(means), describe(name).percent)
    add_legend(ax, ax.lines, [line.arms[0].with_tuned_value(line.name) for line in lines])


def _draw_degrees(ax: Axes, name: str, arm: ArmResult, colour: str) -> None:
    """Draws the share of neurons with at least so many links. A scale-free wiring would give a straight line."""
    before, after = (_hidden_degrees(wirings) for wirings in (first_wirings(arm), last_wirings(arm)))
    for each, line_colour, dashes in ((before, MUTED, "--"), (after, colour, "-")):
        counts = np.arange(1, each.max() + 2)
        at_least = 1 - np.searchsorted(np.sort(each), counts) / len(each)
        ax.step(counts, at_least, where="pre", color=line_colour, linestyle=dashes, linewidth=1.8)
    neurons = "hidden neurons" if len(last_wirings(arm)[0].layers) > 2 else "neurons"
    dress(ax, "", "links, in and out", f"{neurons} with at least so many")
    name_panel(ax, plain(arm.with_tuned_value(name)))
    ax.set(xscale="log", yscale="log")
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(lambda count, _: f"{count:,g}")
    ax.set_ylim(0.7 / len(after), 1.4)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.minorticks_off()
    add_legend(ax, ax.lines, ["before", "after"])


def _hidden_degrees(wirings: Sequence[Links]) -> np.ndarray:
    """The degrees of the hidden neurons of all the wirings, or of every neuron if none is hidden."""
    sizes = wirings[0].layers
    neurons = slice(sizes[0], -sizes[-1]) if len(sizes) > 2 else slice(None)
    return np.concatenate([degrees(links)[neurons] for links in wirings])
