"""A result, one arm at a time: its labels, its scores and their intervals."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.metrics import CONVERGENCE_METRICS, HEADLINES, REFERENCES, describe
from swjax.analysis.statistics.intervals import Estimate, mean_interval, share_interval
from swjax.errors import InputError


@dataclass(frozen=True, eq=False)
class ArmResult:
    """The trials at one position, `index`, along every arm dimension of `result`."""

    result: xr.Dataset
    index: dict[str, int]

    def read(self, name: str, default: Any = np.nan) -> np.ndarray:
        """This arm's part of a variable or coordinate."""
        if name not in self.result.variables:
            return np.asarray(default)
        variable = self.result.variables[name].isel(self.index, missing_dims="ignore")
        return variable.transpose("trial", ..., missing_dims="ignore").values

    def moved(self, index: dict[str, int]) -> "ArmResult":
        """The arm that differs from this one only as `index` says."""
        return ArmResult(self.result, self.index | index)

    @functools.cached_property
    def labels(self) -> dict[str, Any]:
        return {dimension: self.read(dimension, position).item() for dimension, position in self.index.items()}

    def name(self, dimensions: Iterable[str] | None = None) -> str:
        """Such as "esla, q=1.2": a number needs the name of its setting, and a word speaks for itself."""
        labels = {dimension: self.labels[dimension] for dimension in (self.index if dimensions is None else dimensions)}
        return ", ".join(v if isinstance(v, str) else f"{key}={label_text(v)}" for key, v in labels.items())

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.read("arm_settings", "{}").item())

    @property
    def sampling(self) -> str:
        return self.read("sampling", "generated").item()

    def count(self, status: str) -> int:
        return int(np.sum(self.read("status", "") == status))

    def has(self, metric: str) -> bool:
        """Whether any trial has run and has this score."""
        return not np.isnan(self.scores(metric)).all()

    def scores(self, metric: str, epoch: int | None = None) -> np.ndarray:
        """One float64 a trial, at the end or at `epoch`. NaN where it has not run, or has no such score."""
        if metric in CONVERGENCE_METRICS:
            return self._convergence(metric, epoch)
        values = self.read(metric) if epoch is None else self._at_epoch(metric, epoch)
        return np.broadcast_to(values.astype(float), self.result.sizes.get("trial", 1))

    def curve(self, metric: str) -> np.ndarray:
        """The scores as [trial, epoch]."""
        return np.atleast_2d(self.read(f"{metric}_curve"))

    def overlap(self, metric: str) -> float:
        """Nadeau and Bengio's term: the rows that a score is measured on, over the rows that it is not."""
        rows = describe(metric).rows
        if self.sampling != "resampled" or rows == "none":
            return 0.0
        ratio = float(self.read("test_train_ratio"))
        if not ratio > 0:
            return 1.0
        return ratio if rows == "held_out" else 1 / ratio

    def estimate(self, metric: str, values: np.ndarray | None = None) -> Estimate:
        """The mean of the final scores, or of other `values` of that metric, with an interval inside its range."""
        values = self.scores(metric) if values is None else values.astype(float)
        interval = share_interval if metric == "converged" else mean_interval
        lowest = -np.inf if (values < 0).any() else 0.0
        highest = 1.0 if describe(metric).percent else np.inf
        if metric == "capped_epochs":
            highest = self.settings.get("epochs", highest)
        return interval(values, self.overlap(metric)).clipped(lowest, highest)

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
        """A trial that misses its target counts as the whole limit, however soon it failed or stopped."""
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


def arm_frame(arms: Sequence[ArmResult], rows: Sequence[dict[str, Any]], without: str | None = None) -> pd.DataFrame:
    """A row for each arm, indexed by its labels."""
    labels = pd.DataFrame([{key: v for key, v in arm.labels.items() if key != without} for arm in arms])
    frame = pd.DataFrame(rows)
    return frame.set_index([labels[dimension] for dimension in labels]) if labels.columns.size else frame


def shared_metric(arms: Sequence[ArmResult], candidates: Sequence[str] = HEADLINES) -> str:
    """The first candidate that all the arms have, of those that have run."""
    started = [arm for arm in arms if arm.has("error")]
    return next((name for name in candidates if started and all(arm.has(name) for arm in started)), "error")


def check_metric(result: xr.Dataset, metric: str) -> None:
    """Refuse a name that is not one number for each trial."""
    dimensions = {*arm_dimensions(result), "trial"}
    known = [str(k) for k, v in result.data_vars.items() if set(v.dims) <= dimensions and v.dtype.kind in "biuf"]
    if metric in CONVERGENCE_METRICS:
        if all(arm.settings.get("target_mse") is None for arm in list_arms(result)):
            raise InputError(f"metric={metric!r} needs a sweep with a target_mse")
    elif metric not in known:
        raise InputError(f"metric={metric!r} is not in this result; choose from {', '.join(known)}, capped_epochs")


def has_curve(result: xr.Dataset, metric: str) -> bool:
    return f"{metric}_curve" in result and "epoch" in result.dims


def is_numeric(result: xr.Dataset, dimension: str) -> bool:
    """Whether the labels of a dimension are numbers that can stand on an axis."""
    labels = result[dimension].values
    return labels.dtype.kind in "iuf" and bool(np.isfinite(labels).all())


def label_text(label: Any) -> str:
    return f"{label:.7g}" if isinstance(label, float | np.floating) else str(label)


def partial_notice(result: xr.Dataset) -> str:
    """The line that every table, page and figure of an unfinished run carries. Empty for a finished one."""
    waiting = result["status"].values == "not_run" if "status" in result else np.zeros(0, bool)
    if not (result.attrs.get("partial") or waiting.any()):
        return ""
    return f"PARTIAL RUN: {waiting.size - waiting.sum():,} of these {waiting.size:,} trials have finished."
