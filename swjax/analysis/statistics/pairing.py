"""Which arm is compared with which, on which score and in which trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from swjax.analysis.arms import ArmResult, check_metric, distinct, is_numeric, list_arms, shared_metric
from swjax.analysis.metrics import describe
from swjax.analysis.statistics.baselines import Baseline, check_dimension, default_baseline, locate_baseline
from swjax.analysis.statistics.significance import paired_differences, restore_ties
from swjax.analysis.statistics.tuning import best_arm, tuning_trials
from swjax.analysis.statistics.units import Sample, sample_of
from swjax.errors import InputError

# Arms that stop at a target all end with much the same training error, so speed comes before it.
DEFAULT_METRICS = ("test_accuracy", "test_error", "capped_epochs", "error")


class Pair(NamedTuple):
    """An arm and its baseline, which may be the arm itself.

    Attributes:
        trials: Marks the trials that are compared.
        twins: The arms that coincide with this one and have the same baseline.
    """

    arm: ArmResult
    baseline: ArmResult
    metric: str
    epoch: int | None
    trials: np.ndarray
    twins: Sequence[ArmResult] = ()

    @property
    def is_baseline(self) -> bool:
        return self.arm.identity == self.baseline.identity

    @property
    def arms(self) -> list[ArmResult]:
        """Every arm that the pair stands for."""
        return [self.arm, *self.twins]

    def scores(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the arm and of the baseline, trial by trial."""
        epoch = self.epoch
        if metric == "capped_epochs" and epoch is None:  # a lower cap must not pass for speed
            epoch = min(arm.settings.get("epochs", 0) for arm in (self.arm, self.baseline))
        return self.arm.scores(metric, epoch)[self.trials], self.baseline.scores(metric, epoch)[self.trials]

    def trial_differences(self, metric: str) -> np.ndarray:
        """Arm minus baseline, trial by trial. NaN where either has no score."""
        return paired_differences(*self.scores(metric))

    def differences(self, metric: str) -> Sample:
        """Arm minus baseline, for each unit that both have run."""
        return self.sample_of_differences(self.trial_differences(metric), metric)

    def sample_of_differences(self, differences: np.ndarray, metric: str) -> Sample:
        differences, overlap = self.sample(differences, self.overlap(metric))
        return Sample(restore_ties(differences) if describe(metric).percent else differences, overlap)

    def diverged(self) -> tuple[np.ndarray, np.ndarray]:
        """Which trials of the arm and of the baseline diverged, of those that both have run."""
        paired = ~np.isnan(self.trial_differences(self.metric))
        own, other = (arm.diverged(self.epoch)[self.trials] & paired for arm in (self.arm, self.baseline))
        return own, other

    def sample(self, values: np.ndarray, overlap: float = 0.0) -> Sample:
        """From a value for each compared trial, one for each unit."""
        return sample_of(values, self.arm.graphs[self.trials], overlap)

    def overlap(self, metric: str) -> float:
        return max(self.arm.overlap(metric), self.baseline.overlap(metric))


class Pairing(NamedTuple):
    """Each distinct arm with its baseline. `fixed` holds the baseline's position in the dimensions that define it."""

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
        ignores_setting = len(grid) > 1 and len(distinct(_grid(arm, self.tune))) == 1
        return not ignores_setting and arm.labels[self.tune] in (grid.min().item(), grid.max().item())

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
    arms = list_arms(result)
    compared = np.ones(len(arms[0].graphs), bool)
    if tune is not None:
        check_dimension(result, "tune", tune)
        compared = ~tuning_trials(arms[0])
        if not compared.any():
            units = "graphs" if arms[0].has_repeats else "trials"
            raise InputError(f"tune={tune!r} needs two or more {units}: half choose, and half are compared")
        arms = [arm for arm in arms if arm.index[tune] == 0]
    fixed = default_baseline(result, tune) if baseline is None else locate_baseline(result, baseline)
    pairs = []
    for arm in arms:
        control = arm.moved(fixed)
        name = metric or shared_metric(_grid(arm, tune) + _grid(control, tune), DEFAULT_METRICS)
        if tune is not None:
            if describe(name).direction == 0:
                raise InputError(f"tune cannot choose by metric={name!r}, which is neither better high nor better low")
            arm = best_arm(_grid(arm, tune), name, epoch, ~compared)
            control = control if tune in fixed else best_arm(_grid(control, tune), name, epoch, ~compared)
        pairs.append(Pair(arm, control, name, epoch, compared))
    return Pairing(_each_once(pairs), fixed, tune)


def _each_once(pairs: Sequence[Pair]) -> list[Pair]:
    groups: dict[tuple[str, str], list[Pair]] = {}
    for pair in pairs:
        groups.setdefault((pair.arm.identity, pair.baseline.identity), []).append(pair)
    return [first._replace(twins=[pair.arm for pair in others]) for first, *others in groups.values()]


def _grid(arm: ArmResult, dimension: str | None) -> list[ArmResult]:
    return [arm.moved({dimension: i}) for i in range(arm.result.sizes[dimension])] if dimension else [arm]
