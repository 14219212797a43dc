"""Which arm is compared with which, on which score and in which trials."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from swjax.analysis.arms import (
    ArmResult,
    arm_dimensions,
    check_metric,
    is_numeric,
    label_text,
    list_arms,
    shared_metric,
    varied_dimensions,
)
from swjax.analysis.metrics import describe
from swjax.analysis.statistics.intervals import mean_interval
from swjax.analysis.statistics.significance import paired_differences
from swjax.errors import InputError

Baseline = str | float | Mapping[str, Any] | None

# Arms that stop at a target all end with much the same training error, so speed comes before it.
DEFAULT_METRICS = ("test_accuracy", "test_error", "capped_epochs", "error")
# The dimensions that a default baseline is looked for in, in order, each with its usual control.
DEFAULT_BASELINES = {"optimizer": "rprop", "wiring": "mlp", "n_rewire": 0, "rewire_fraction": 0, "arm": None}
# Alternate trials, so that the halves stay even in a partial run and stay apart when trials are added.
TUNING_TRIALS, COMPARED_TRIALS = slice(0, None, 2), slice(1, None, 2)


class Pair(NamedTuple):
    """An arm and its baseline, which may be the arm itself."""

    arm: ArmResult
    baseline: ArmResult
    metric: str
    epoch: int | None
    trials: slice

    @property
    def is_baseline(self) -> bool:
        return self.arm.index == self.baseline.index

    def scores(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the arm and of the baseline, trial by trial."""
        epoch = self.epoch
        if metric == "capped_epochs" and epoch is None:  # a lower cap must not pass for speed
            epoch = min(arm.settings.get("epochs", 0) for arm in (self.arm, self.baseline))
        return self.arm.scores(metric, epoch)[self.trials], self.baseline.scores(metric, epoch)[self.trials]

    def differences(self, metric: str) -> np.ndarray:
        return paired_differences(*self.scores(metric))

    def overlap(self, metric: str) -> float:
        return max(self.arm.overlap(metric), self.baseline.overlap(metric))


class Pairing(NamedTuple):
    """Every arm with its baseline. `fixed` holds the baseline's position in the dimensions that define it."""

    pairs: list[Pair]
    fixed: dict[str, int]
    tune: str | None

    @property
    def contrasts(self) -> list[Pair]:
        """The pairs worth a test. An arm that tuning led to the baseline itself is a finding, and stays."""
        return [pair for pair in self.pairs if not pair.is_baseline or self.tune in self.fixed]

    def baseline_name(self, pair: Pair) -> str:
        return pair.baseline.name(self.fixed | ({self.tune: 0} if self.tune else {}))

    def at_edge(self, arm: ArmResult) -> bool:
        """Whether tuning chose the smallest or largest value tried, so that a better one may lie outside."""
        if self.tune is None or not is_numeric(arm.result, self.tune) or not arm.has("error"):
            return False
        grid = arm.result[self.tune].values
        return arm.labels[self.tune] in (grid.min().item(), grid.max().item())

    def baseline_at_edge(self, pair: Pair) -> bool:
        return self.tune not in self.fixed and self.at_edge(pair.baseline)


def pair_arms(
    result: xr.Dataset,
    baseline: Baseline = None,
    metric: str | None = None,
    *,
    epoch: int | None = None,
    tune: str | None = None,
) -> Pairing:
    """Pair each arm with the baseline that shares its other labels. The arguments are those of `compare`.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[1.0], [2.0]])}, {"q": [1.2, 1.7]})
        >>> [(pair.arm.name(), pair.baseline.name()) for pair in pair_arms(result, "q=1.7").contrasts]
        [('q=1.2', 'q=1.7')]
    """
    if metric is not None:
        check_metric(result, metric)
    if epoch is not None and not isinstance(epoch, int | np.integer):
        raise InputError(f"epoch={epoch!r} must be a whole number")
    if tune is not None:
        _check_dimension(result, "tune", tune)
        if result.sizes.get("trial", 1) < 2:
            raise InputError(f"tune={tune!r} needs two or more trials: half choose, and half are compared")
    fixed = _default_baseline(result, tune) if baseline is None else _locate_baseline(result, baseline)
    pairs = []
    for arm in list_arms(result):
        if tune is not None and arm.index[tune] > 0:
            continue
        control = arm.moved(fixed)
        name = metric or shared_metric(_grid(arm, tune) + _grid(control, tune), DEFAULT_METRICS)
        if tune is not None:
            arm = best_arm(_grid(arm, tune), name, epoch)
            control = control if tune in fixed else best_arm(_grid(control, tune), name, epoch)
        pairs.append(Pair(arm, control, name, epoch, COMPARED_TRIALS if tune else slice(None)))
    return Pairing(pairs, fixed, tune)


def best_arm(candidates: Sequence[ArmResult], metric: str, epoch: int | None = None) -> ArmResult:
    """The candidate with the best mean over the tuning trials; of several equally good, the middle one.

    Trials may share test rows, so a test score is tuned by its validation score where there is one.
    """
    direction = describe(metric).direction
    if direction == 0:
        raise InputError(f"tune cannot choose by metric={metric!r}, which is neither better high nor better low")
    validation = metric.replace("test_", "validation_")
    guide = validation if shared_metric(candidates, [validation]) == validation else metric
    means = np.array([mean_interval(arm.scores(guide, epoch)[TUNING_TRIALS]).mean for arm in candidates])
    merits = np.where(np.isnan(means), -np.inf, direction * means)
    best = np.flatnonzero(merits == merits.max())
    return candidates[best[len(best) // 2]]


def _grid(arm: ArmResult, dimension: str | None) -> list[ArmResult]:
    return [arm.moved({dimension: i}) for i in range(arm.result.sizes[dimension])] if dimension else [arm]


def _default_baseline(result: xr.Dataset, tune: str | None) -> dict[str, int]:
    varied = varied_dimensions(result)
    preferred = [dimension for dimension in DEFAULT_BASELINES if dimension in varied]
    # Scores on different tasks are seldom worth comparing.
    ranked = sorted(preferred + varied, key=lambda dimension: (dimension == "task", dimension == tune))
    if not ranked:
        return {}
    return {ranked[0]: _position(result, ranked[0], DEFAULT_BASELINES.get(ranked[0])) or 0}


def _locate_baseline(result: xr.Dataset, baseline: str | float | Mapping[str, Any]) -> dict[str, int]:
    if isinstance(baseline, Mapping):
        return {dimension: _required_position(result, dimension, label) for dimension, label in baseline.items()}
    found = {d: i for d in arm_dimensions(result) if (i := _position(result, d, baseline)) is not None}
    if len(found) > 1:
        example = f"{next(iter(found))}={baseline}"
        raise InputError(f"baseline={baseline!r} is a label of {' and '.join(found)}; name one, as in {example!r}")
    if found:
        return found
    if isinstance(baseline, str) and "=" in baseline:
        assignments = (part.partition("=") for part in baseline.split(","))
        return _locate_baseline(result, {dimension.strip(): label.strip() for dimension, _, label in assignments})
    choices = "; ".join(f"{dimension}: {_choices(result, dimension)}" for dimension in arm_dimensions(result))
    raise InputError(f"baseline={baseline!r} is no label of this result ({choices or 'it has one arm'})")


def _required_position(result: xr.Dataset, dimension: str, label: Any) -> int:
    _check_dimension(result, "baseline", dimension)
    position = _position(result, dimension, label)
    if position is None:
        raise InputError(f"baseline: {dimension} has no label {label!r}; choose from {_choices(result, dimension)}")
    return position


def _position(result: xr.Dataset, dimension: str, wanted: Any) -> int | None:
    """Labels are matched as text, since a command line gives "0" or "1e-2" for a number."""
    if is_numeric(result, dimension):
        try:
            wanted = float(wanted)
        except (TypeError, ValueError):
            return None
    labels = [label_text(label) for label in result[dimension].values]
    return labels.index(label_text(wanted)) if label_text(wanted) in labels else None


def _choices(result: xr.Dataset, dimension: str) -> str:
    return ", ".join(map(label_text, result[dimension].values))


def _check_dimension(result: xr.Dataset, argument: str, dimension: str) -> None:
    dimensions = arm_dimensions(result)
    if dimension not in dimensions:
        raise InputError(
            f"{argument}: {dimension!r} was not swept; this result has {', '.join(dimensions) or 'one arm'}"
        )
