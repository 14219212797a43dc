"""The figure of a comparison: each arm's paired difference from its baseline."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import partial_notice, varied_dimensions
from swjax.analysis.figures.canvas import INK, MUTED, PALETTE, WARNING, dress, new_figure, plain
from swjax.analysis.figures.divergence import NO_MEAN, has_no_mean
from swjax.analysis.figures.panels import draw_intervals, format_x, name_rows
from swjax.analysis.metrics import describe
from swjax.analysis.statistics.comparison import difference_of, verdict_text
from swjax.analysis.statistics.pairing import Pair, Pairing

VERDICT_COLOURS = {"better": PALETTE[0], "higher": PALETTE[0], "worse": PALETTE[1], "lower": PALETTE[1]}
MAX_NAMED_ROWS = 60
ROW_HEIGHT = 0.26


def difference_figure(pairing: Pairing, frame: pd.DataFrame) -> Figure:
    """Draws the frame from `compare_pairs(pairing)`, with a panel for each metric and the verdicts at the side."""
    pairs = pairing.contrasts
    result = pairs[0].arm.result
    varied = varied_dimensions(result)
    frame = frame.reset_index(drop=True)
    frame = frame.assign(arm_name=[_name(pair, varied) for pair in pairs], lacks_mean=list(map(_lacks_mean, pairs)))
    groups = list(frame.groupby("metric", sort=False))
    heights = [ROW_HEIGHT * min(len(group), MAX_NAMED_ROWS) + 0.3 for _, group in groups]
    caption = "Mean paired differences with 95% intervals; verdicts carry Holm's correction"
    figure = new_figure(9, sum(heights) + 0.9 * len(groups) + 0.6, caption, partial_notice(result))
    axes = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    baseline = plain(pairs[0].baseline.name(pairing.fixed))
    when = "" if pairs[0].epoch is None else f" at epoch {pairs[0].epoch:,}"
    for ax, (metric, group) in zip(axes, groups, strict=True):
        rows = list(group.itertuples())
        estimates = [NO_MEAN if row.lacks_mean else difference_of(row) for row in rows]
        ax.axvline(0, color=INK, linewidth=0.9)
        draw_intervals(ax, np.arange(len(group)), estimates, [VERDICT_COLOURS.get(v, MUTED) for v in group["verdict"]])
        dress(ax, describe(metric).title + when, f"difference from {baseline}")
        format_x(ax, metric)
        name_rows(ax, list(group["arm_name"]), MAX_NAMED_ROWS)
        for place, row in enumerate(rows):
            if row.lacks_mean:
                _explain_gap(ax, place, row)
        side = ax.twinx()
        name_rows(side, [verdict_text(row) for row in rows], MAX_NAMED_ROWS)
        side.tick_params(length=0, labelsize=9, labelcolor=MUTED)
        side.spines[:].set_visible(False)
    return figure


def _name(pair: Pair, dimensions: list[str]) -> str:
    """The arm's name, from the labels that it shares with the arms that coincide with it."""
    shared = [dimension for dimension in dimensions if len({arm.index[dimension] for arm in pair.arms}) == 1]
    return pair.arm.name(shared) or pair.arm.name()


def _lacks_mean(pair: Pair) -> bool:
    return any(has_no_mean(arm, pair.metric, pair.epoch) for arm in (pair.arm, pair.baseline))


def _explain_gap(ax: Axes, place: int, row: Any) -> None:
    text = f"diverged in {row.diverged:,} of {row.trials:,} trials, baseline in {row.baseline_diverged:,}"
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8.5, "backgroundcolor": "white"}
    ax.text(0.5, place, text, transform=ax.get_yaxis_transform(), color=WARNING, **style)
