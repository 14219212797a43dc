"""Sets our test errors beside those that the papers of SNIP and RigL publish."""

import functools
from typing import NamedTuple

import numpy as np
import optax
import pandas as pd
from matplotlib.figure import Figure

from swjax.analysis.arms import ArmResult, list_arms
from swjax.analysis.figures.canvas import INK, PALETTE, add_legend, dress, move_legend_out, new_figure
from swjax.analysis.figures.panels import draw_intervals, format_x, name_rows
from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.text_tables import Table
from swjax.replication.points import points, points_interval
from swjax.replication.presets import reproduce_table
from swjax.replication.scores import Results, find
from swjax.settings.checking import Given
from swjax.tasks import images

PRESET = "sparse_published"


class Row(NamedTuple):
    """A row has one published test error, and our arm that was trained in the same way."""

    name: str
    source: str
    published: float
    arm: ArmResult

    @property
    def ours(self) -> Estimate:
        """Our test error, with its 95% interval."""
        accuracy = self.arm.estimate("test_accuracy")
        return Estimate(1 - accuracy.mean, 1 - accuracy.high, 1 - accuracy.low, accuracy.trials)

    @property
    def agrees(self) -> bool:
        """Whether our mean lies within the preset's tolerance of the published error."""
        return abs(self.ours.mean - self.published) <= reproduce_table(PRESET)["tolerance"]


def complete(sweep: str, settings: Given) -> Given:
    """A sweep's settings, with those that a config cannot hold."""
    if sweep == reproduce_table(PRESET)["standardized"]:
        return settings | {"task": standardized_mnist}
    return with_nesterov(sweep, settings)


@functools.cache
def standardized_mnist() -> tuple[np.ndarray, ...]:
    """MNIST's training and test rows, less the mean of all training pixels and over their standard deviation."""
    split = images.image_task("mnist").draw(np.random.default_rng(0))
    train, test = split.train, split.test
    assert test is not None
    mean, deviation = train.x.mean(), train.x.std()
    return (train.x - mean) / deviation, train.y.argmax(1), (test.x - mean) / deviation, test.y.argmax(1)


def with_nesterov(sweep: str, settings: Given) -> Given:
    """A sweep's settings, with RigL's optimiser if it is RigL's sweep. A config cannot name that optimiser."""
    wanted = reproduce_table(PRESET)["nesterov"]
    cuts = dict.fromkeys(wanted["cut_at"], 1 / wanted["divide_by"])

    def nesterov(learning_rate: float, momentum: float) -> optax.GradientTransformation:
        return optax.sgd(optax.piecewise_constant_schedule(learning_rate, cuts), momentum, nesterov=True)

    return settings | {"optimizer": nesterov} if sweep == wanted["sweep"] else settings


def tables(results: Results) -> dict[str, Table]:
    """The table of our errors beside the published ones, by its heading."""
    cells = [
        {
            "network": row.name,
            "links": f"{row.arm.estimate('links').mean:,.0f}",
            "trials": str(row.arm.trials),
            "our error, %": points_interval(row.ours),
            "published": f"{100 * row.published:g} ({row.source})",
            "ours less theirs": points(row.ours.mean - row.published),
            "agrees": "yes" if row.agrees else "no",
        }
        for row in _rows(results) + _rows(results, "rechecks")
    ]
    tolerance = points(reproduce_table(PRESET)["tolerance"])
    note = (
        "Test errors after the last epoch, with 95% t intervals over the trials. Ours agrees if its mean is within"
        f" {tolerance} points of the published error."
    )
    return {"Test errors": Table(pd.DataFrame(cells), [note])}


def answer(results: Results) -> str:
    """The sentences that say how many of our errors agree with the published ones, and name each that does not."""
    rows = _rows(results)
    tolerance = points(reproduce_table(PRESET)["tolerance"])
    count = sum(row.agrees for row in rows)
    tally = f"Our test error is within {tolerance} points of the published one for {count} of {len(rows)} networks."
    misses = [
        f"{row.name}: ours is {points(row.ours.mean)}%, against {100 * row.published:g}%."
        for row in rows
        if not row.agrees
    ]
    return " ".join([tally, *misses])


def figure(results: Results) -> Figure:
    """Draws our test errors beside the published ones."""
    rows = _rows(results) + _rows(results, "rechecks")
    places = np.arange(len(rows))
    figure = new_figure(8.5, 3.4, "784-300-100-10 on MNIST. Our means have 95% intervals.")
    ax = figure.add_subplot()
    ours = draw_intervals(ax, places, [row.ours for row in rows], [PALETTE[0]])
    theirs = ax.scatter([row.published for row in rows], places, marker="|", s=220, color=INK, zorder=4)
    dress(ax, "Ours beside the published errors", "test error")
    name_rows(ax, [row.name for row in rows], len(rows))
    format_x(ax, "test_accuracy")
    add_legend(ax, [ours, theirs], ["ours", "published"])
    move_legend_out([ax])
    return figure


def _rows(results: Results, listed_under: str = "published") -> list[Row]:
    """The rows of one of the preset's lists. A quick run lacks some of their sweeps."""
    rows = []
    for published in reproduce_table(PRESET)[listed_under]:
        if published["sweep"] in results:
            (arm,) = list_arms(find(results, published["sweep"], **published["labels"]))
            rows.append(Row(published["name"], published["source"], published["error"], arm))
    return rows
