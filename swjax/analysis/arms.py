"""The arms of a result, each with its labels, its scores and their intervals."""

import functools
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.metrics import (
    BALANCED,
    CLUSTERING_MEASURES,
    CONVERGENCE_METRICS,
    EPOCH_COUNTS,
    ERRORS,
    HEADLINES,
    METRICS,
    REFERENCES,
    describe,
)
from swjax.analysis.statistics.intervals import Estimate, mean_interval, share_interval
from swjax.analysis.statistics.units import sample_of
from swjax.errors import InputError

# A trial whose training error has grown this many times over has diverged, even if it is still finite.
BLOW_UP = 10
# Accuracy and balanced accuracy are equal on equal classes. A wider gap than this shows that they are not.
IMBALANCE = 0.01
# The largest class may hold this much more than its even share. Classes that are nearly equal, as in MNIST, do.
LARGEST_CLASS_EXCESS = 0.02
# In a result whose arms stand at their best values of a setting, this attribute names the setting.
TUNED = "tuned"
# In such a result, this coordinate says whether an arm's value is the smallest or largest that was tried.
AT_EDGE = "at_edge"


@dataclass(frozen=True, eq=False)
class ArmResult:
    """The trials at one position, `index`, along every arm dimension of `result`."""

    result: xr.Dataset
    index: dict[str, int]

    def read(self, name: str, default: Any = np.nan) -> np.ndarray:
        """This arm's part of a variable or coordinate."""
        variable = self.result.variables.get(name)
        if variable is None:
            return np.asarray(default)
        # NumPy indexes many times faster than xarray, which tells on a result of a thousand arms.
        place = [self.index.get(str(dimension), slice(None)) for dimension in variable.dims]
        part = variable.values[(*place, ...)]
        left = [dimension for dimension in variable.dims if dimension not in self.index]
        return part.swapaxes(left.index("trial"), 0) if "trial" in left else part

    def moved(self, index: dict[str, int]) -> "ArmResult":
        """The arm that differs from this one only as `index` says."""
        return ArmResult(self.result, self.index | index)

    def along(self, dimension: str) -> list["ArmResult"]:
        """The arms that differ from this one only in that dimension, and this one among them."""
        return [self.moved({dimension: position}) for position in range(self.result.sizes[dimension])]

    @functools.cached_property
    def labels(self) -> dict[str, Any]:
        """The arm's label in each dimension."""
        return {dimension: self.read(dimension, position).item() for dimension, position in self.index.items()}

    def name(self, dimensions: Iterable[str] | None = None) -> str:
        """The arm's name, such as "esla, q=1.2". A number comes with its setting, and a word stands alone."""
        words = []
        for dimension in dict.fromkeys(self.index if dimensions is None else dimensions):
            label = self.labels[dimension]
            words.append(label if isinstance(label, str) else f"{dimension}={label_text(label)}")
        return ", ".join(words)

    @property
    def tuned(self) -> dict[str, Any]:
        """The tuned setting with this arm's value of it. It is empty unless the result is from `tuned_result`."""
        setting = self.result.attrs.get(TUNED)
        return {setting: self.read(setting).item()} if setting else {}

    @property
    def is_tuned_to_edge(self) -> bool:
        """Whether the arm's tuned value is the smallest or largest that was tried."""
        return bool(self.tuned and self.read(AT_EDGE, False))

    def with_tuned_value(self, name: str) -> str:
        """A name for the arm, followed by any tuned setting and its value."""
        values = [f"{setting}={label_text(value)}" for setting, value in self.tuned.items()]
        return ", ".join(filter(None, [name, *values]))

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that the arm was trained with, defaults included."""
        return json.loads(self.read("arm_settings", "{}").item())

    @property
    def sampling(self) -> str:
        """The source of the rows: "generated", "fixed" or "resampled"."""
        return self.read("sampling", "generated").item()

    @functools.cached_property
    def resamples_test_rows(self) -> bool:
        """Whether each trial draws its test rows anew from one table."""
        if self.sampling != "resampled":
            return False
        if "fixed_test" in self.result.variables:
            return not self.read("fixed_test").item()
        # Formats 1 and 2 lack that coordinate. In them, only a test file fixes the test rows of a table.
        return not (self.settings.get("test_file") or "(the test file)" in self.result.attrs.get("data", ""))

    @property
    def has_fixed_test_rows(self) -> bool:
        """Whether there are test rows, and every trial has the same ones."""
        is_tested = self.has("test_error") or self.has("test_accuracy")
        return is_tested and self.sampling != "generated" and not self.resamples_test_rows

    @functools.cached_property
    def identity(self) -> str:
        """A key that is equal for arms that coincide, such as an optimiser at two values of a setting that it ignores.

        Users' functions and data can differ under settings that read the same, so the scores must agree too.
        """
        if not self.settings or not self.has("error"):
            return str(self.index)
        digest = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode())
        for name in METRICS:
            digest.update(self.read(name).tobytes())
        return digest.hexdigest()

    @functools.cached_property
    def graphs(self) -> np.ndarray:
        """Each trial's graph, as a number from 0. Without `repeats`, no two trials share one."""
        trial_numbers = np.arange(self.result.sizes.get("trial", 1))
        return np.unique(np.atleast_1d(self.read("graph", trial_numbers)), return_inverse=True)[1]

    @property
    def has_repeats(self) -> bool:
        """Whether some trials share a graph."""
        return bool(self.graphs.max() + 1 < len(self.graphs))

    @property
    def unit(self) -> str:
        """The word for one independent value: "graph" where graphs are repeated, and otherwise "trial"."""
        return "graph" if self.has_repeats else "trial"

    @property
    def kept_epoch(self) -> float:
        """The median epoch of the weights that gave the final scores. It is NaN where the result has none."""
        return float(np.nanmedian(self.scores("kept_epoch"))) if self.has("kept_epoch") else np.nan

    @property
    def keeps_earlier_weights(self) -> bool:
        """Whether any trial that did not diverge kept the weights of an epoch before its last."""
        return bool(np.any((self.scores("kept_epoch") < self.scores("epochs_run")) & ~self.diverged()))

    @property
    def trials(self) -> int:
        """The number of trials that have run, failed ones included."""
        return int(np.sum(~np.isnan(self.scores("error"))))

    @property
    def has_unequal_classes(self) -> bool:
        """Whether balanced accuracy differs from accuracy, for the network or for the majority class."""
        of_network = self.estimate(BALANCED).mean - self.estimate("test_accuracy").mean
        of_majority = self.estimate(f"constant_{BALANCED}").mean - self.estimate("constant_test_accuracy").mean
        return self.has(BALANCED) and (abs(of_network) > IMBALANCE or abs(of_majority) > LARGEST_CLASS_EXCESS)

    def diverged(self, epoch: int | None = None) -> np.ndarray:
        """A mask of the trials that had gone non-finite or blown up, by the end or by `epoch`."""
        non_finite = self.read("status", "") == "non_finite"
        if epoch is not None:
            non_finite = non_finite & ~(self.scores("epochs_run") > epoch)
        return non_finite | self.blown_up(epoch)

    def blown_up(self, epoch: int | None = None) -> np.ndarray:
        """A mask of the trials whose training error, finally or at `epoch`, is far above where it began."""
        if not has_curve(self.result, "error") or 0 not in self.result["epoch"].values:
            return np.zeros(len(self.graphs), bool)
        recorded = self.result["epoch"].values
        if epoch is not None:
            epoch = recorded[recorded <= epoch].max(initial=0)
        return self.scores("error", epoch) > BLOW_UP * self.scores("error", 0)

    def count(self, status: str) -> int:
        """The number of trials with that status."""
        return int(np.sum(self.read("status", "") == status))

    def has(self, metric: str) -> bool:
        """Whether any trial has run and has this score."""
        return not np.isnan(self.scores(metric)).all()

    def scores(self, metric: str, epoch: int | None = None) -> np.ndarray:
        """Each trial's final score, or that of its weights at `epoch`. NaN marks a trial that has no such score."""
        if metric in CONVERGENCE_METRICS:
            return self._convergence(metric, epoch)
        values = self.read(metric) if epoch is None else self._at_epoch(metric, epoch)
        return np.broadcast_to(values.astype(float), self.graphs.shape)

    def curve(self, metric: str) -> np.ndarray:
        """The scores of the weights at each recorded epoch, as [trial, epoch]. The last need not be the final score."""
        return np.atleast_2d(self.read(f"{metric}_curve"))

    def overlap(self, metric: str) -> float:
        """Nadeau and Bengio's term: test rows over training rows, or the inverse for a score of the training rows."""
        rows = describe(metric).rows
        if not self.resamples_test_rows or rows == "none":
            return 0.0
        ratio = float(self.read("test_train_ratio"))
        if not ratio > 0:
            return 1.0
        return ratio if rows == "held_out" else 1 / ratio

    def estimate(self, metric: str, values: np.ndarray | None = None) -> Estimate:
        """The mean of the final scores, or of other `values` of that metric, with an interval inside its range.

        Where graphs are repeated, it is the mean of the graphs' means.
        """
        values = self.scores(metric) if values is None else values.astype(float)
        interval = share_interval if metric == "converged" else mean_interval
        return interval(*sample_of(values, self.graphs, self.overlap(metric))).clipped(*self.limits(metric, values))

    def limits(self, metric: str, values: np.ndarray) -> tuple[float, float]:
        """The least and the most that the metric can be. Where `values` break those limits, it is given none."""
        highest = np.inf
        if describe(metric).percent or metric in CLUSTERING_MEASURES or (metric in ERRORS and self._has_unit_outputs):
            highest = 1.0
        elif metric in EPOCH_COUNTS:
            highest = self.settings.get("epochs", np.inf)
        return -np.inf if (values < 0).any() else 0.0, np.inf if (values > highest).any() else highest

    @functools.cached_property
    def _has_unit_outputs(self) -> bool:
        """Whether both the outputs and their targets lie between 0 and 1."""
        has_binary_targets = "patterns" in self.settings or self.has("accuracy")
        return has_binary_targets and self.settings.get("output_activation") in ("sigmoid", "softmax")

    def references(self, metric: str) -> dict[str, float]:
        """The mean scores to read `metric` against: the simple predictors, or an error floor above 0."""
        means = {name: self.estimate(name).mean for name in REFERENCES.get(metric, ()) if self.has(name)}
        return {name: mean for name, mean in means.items() if mean > 0 or name != "error_floor"}

    def _at_epoch(self, metric: str, epoch: int) -> np.ndarray:
        if not has_curve(self.result, metric):
            raise InputError(f"metric={metric!r} has no curve, so it cannot be read at epoch={epoch}")
        recorded = self.result["epoch"].values
        if epoch not in recorded:
            nearest = ", ".join(map(str, [*recorded[recorded < epoch][-1:], *recorded[recorded > epoch][:1]]))
            raise InputError(f"epoch={epoch} was not recorded; the nearest recorded: {nearest}")
        return self.curve(metric)[:, np.argmax(recorded == epoch)]

    def _convergence(self, metric: str, epoch: int | None) -> np.ndarray:
        """Each trial's `converged` or `capped_epochs`. One that misses its target counts as the whole limit."""
        epochs = self.scores("epochs_run")
        if self.settings.get("target_mse") is None:
            return np.full_like(epochs, np.nan)
        limit = self.settings["epochs"] if epoch is None else epoch
        if not 0 <= limit <= self.settings["epochs"]:
            raise InputError(f"epoch={epoch} is outside the run, which has epochs={self.settings['epochs']}")
        reached = (self.read("converged") == 1) & (epochs <= limit)
        values = reached if metric == "converged" else np.where(reached, epochs, limit)
        return np.where(np.isnan(epochs), np.nan, values)


def arm_dimensions(result: xr.Dataset) -> list[str]:
    """The swept settings of a result, or of a Dataset of graph measures."""
    if not isinstance(result, xr.Dataset) or not {"error", "d_global"} & set(result.data_vars):
        raise InputError("expected the Dataset that swjax.sweep or swjax.load returns, or a selection from it")
    variable = result["error" if "error" in result else "d_global"]
    if variable.size == 0:
        raise InputError("the selection from the result holds no trials")
    return [str(dimension) for dimension in variable.dims if dimension != "trial"]


def check_dimension(result: xr.Dataset, argument: str, dimension: str) -> None:
    """Refuses an argument that names a setting which was not swept."""
    dimensions = arm_dimensions(result)
    if dimension not in dimensions:
        swept = ", ".join(dimensions) or "one arm"
        raise InputError(f"{argument}: {dimension!r} was not swept; this result has {swept}")


def varied_dimensions(result: xr.Dataset) -> list[str]:
    """The arm dimensions that have more than one label."""
    return [dimension for dimension in arm_dimensions(result) if result.sizes[dimension] > 1]


def list_arms(result: xr.Dataset) -> list[ArmResult]:
    """Every arm, in the order of the result. A result with no arm dimension has one.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[1.0, 3.0], [2.0, 6.0]])}, {"q": [1.2, 1.7]})
        >>> [(arm.name(), arm.estimate("error").mean) for arm in list_arms(result)]
        [('q=1.2', 2.0), ('q=1.7', 4.0)]
    """
    dimensions = arm_dimensions(result)
    positions = np.ndindex(*(result.sizes[dimension] for dimension in dimensions))
    return [ArmResult(result, dict(zip(dimensions, position, strict=True))) for position in positions]


def coinciding(arms: Sequence[ArmResult]) -> list[list[ArmResult]]:
    """The arms in groups that hold the same trials. The first of each group stands for it."""
    groups: dict[str, list[ArmResult]] = {}
    for arm in arms:
        groups.setdefault(arm.identity, []).append(arm)
    return list(groups.values())


def distinct(arms: Sequence[ArmResult]) -> list[ArmResult]:
    """The first arm of each group that coincides."""
    return [group[0] for group in coinciding(arms)]


def other_names(group: Sequence[ArmResult]) -> str:
    """The arms that the first of a group stands for, by the labels in which they differ from it."""
    first, *others = group
    return "; ".join(arm.name(d for d in arm.index if arm.index[d] != first.index[d]) for arm in others)


def arm_frame(arms: Sequence[ArmResult], rows: Sequence[dict[str, Any]], without: str | None = None) -> pd.DataFrame:
    """A frame with a row for each arm, indexed by its labels."""
    labels = pd.DataFrame([{key: label for key, label in arm.labels.items() if key != without} for arm in arms])
    frame = pd.DataFrame(rows)
    return frame.set_index([labels[dimension] for dimension in labels]) if labels.columns.size else frame


def shared_metric(arms: Sequence[ArmResult], candidates: Sequence[str] = HEADLINES) -> str:
    """The first candidate that all the arms have, of those that have run."""
    started = [arm for arm in arms if arm.has("error")]
    return next((name for name in candidates if started and all(arm.has(name) for arm in started)), "error")


def trial_variables(result: xr.Dataset) -> list[str]:
    """The variables that hold one number for each trial."""
    dimensions = {*arm_dimensions(result), "trial"}
    numeric = {name: variable for name, variable in result.data_vars.items() if variable.dtype.kind in "biuf"}
    return [str(name) for name, variable in numeric.items() if set(variable.dims) <= dimensions]


def check_metric(result: xr.Dataset, metric: str) -> None:
    """Refuses a name that is not one number for each trial."""
    known = trial_variables(result)
    if metric in CONVERGENCE_METRICS:
        if all(arm.settings.get("target_mse") is None for arm in list_arms(result)):
            raise InputError(f"metric={metric!r} needs a sweep with a target_mse")
    elif metric not in known:
        raise InputError(f"metric={metric!r} is not in this result; choose from {', '.join(known)}, capped_epochs")


def has_curve(result: xr.Dataset, metric: str) -> bool:
    """Whether the metric was recorded during training."""
    return f"{metric}_curve" in result and "epoch" in result.dims


def has_densities(result: xr.Dataset) -> bool:
    """Whether the result has several densities, which then form the axis of its figure and the columns of its table."""
    return "density" in varied_dimensions(result) and is_numeric(result, "density")


def is_numeric(result: xr.Dataset, dimension: str) -> bool:
    """Whether the labels of a dimension are numbers that can stand on an axis."""
    labels = result[dimension].values
    return labels.dtype.kind in "iuf" and bool(np.isfinite(labels).all())


def label_text(label: Any) -> str:
    """The text of a label, without the rounding error of a float32."""
    return f"{label:.7g}" if isinstance(label, float | np.floating) else str(label)


def partial_notice(result: xr.Dataset) -> str:
    """The line that every table, page and figure of an unfinished run carries. It is empty for a finished one."""
    waiting = result["status"].values == "not_run" if "status" in result else np.zeros(0, bool)
    if not (result.attrs.get("partial") or waiting.any()):
        return ""
    return f"PARTIAL RUN: {waiting.size - waiting.sum():,} of these {waiting.size:,} trials have finished."
