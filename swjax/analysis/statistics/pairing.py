"""The pairs of a comparison: which arm is compared with which, on which score and in which trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from swjax.analysis.arms import ArmResult, check_metric, list_arms, shared_metric
from swjax.analysis.metrics import COMPARED_METRICS, describe
from swjax.analysis.statistics.baselines import Baseline, default_baseline, locate_baseline
from swjax.analysis.statistics.significance import paired_differences, restore_ties
from swjax.analysis.statistics.tuning import check_tuning, is_at_edge, tuned_arm, tuning_trials
from swjax.analysis.statistics.units import Sample, sample_of
from swjax.errors import InputError


class Pair(NamedTuple):
    """An arm and its baseline, which may be the arm itself.

    Attributes:
        trials: A mask of the trials that are compared.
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
        """Whether the arm and its baseline are the same trials."""
        return self.arm.identity == self.baseline.identity

    @property
    def arms(self) -> list[ArmResult]:
        """The arms that the pair stands for."""
        return [self.arm, *self.twins]

    def scores(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the arm and of the baseline, trial by trial."""
        epoch = self.epoch
        if metric == "capped_epochs" and epoch is None:  # a lower cap must not pass for speed
            epoch = min(arm.settings.get("epochs", 0) for arm in (self.arm, self.baseline))
        return self.arm.scores(metric, epoch)[self.trials], self.baseline.scores(metric, epoch)[self.trials]

    def trial_differences(self, metric: str) -> np.ndarray:
        """The arm's score minus the baseline's, trial by trial. It is NaN where either has none."""
        return paired_differences(*self.scores(metric))

    def paired(self) -> np.ndarray:
        """A mask of the compared trials in which both arms have a score."""
        return ~np.isnan(self.trial_differences(self.metric))

    def differences(self, metric: str) -> Sample:
        """The arm's score minus the baseline's, for each unit that both have run."""
        return self.sample_of_differences(self.trial_differences(metric), metric)

    def sample_of_differences(self, differences: np.ndarray, metric: str) -> Sample:
        """The sample of the units' differences, from those of the compared trials."""
        differences, overlap = self.sample(differences, self.overlap(metric))
        return Sample(restore_ties(differences) if describe(metric).percent else differences, overlap)

    def diverged(self) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the paired trials in which the arm diverged, and in which the baseline did."""
        paired = self.paired()
        arm_diverged = self.arm.diverged(self.epoch)[self.trials]
        baseline_diverged = self.baseline.diverged(self.epoch)[self.trials]
        return arm_diverged & paired, baseline_diverged & paired

    def sample(self, values: np.ndarray, overlap: float = 0.0) -> Sample:
        """The sample of the units' values, from those of the compared trials."""
        return sample_of(values, self.arm.graphs[self.trials], overlap)

    def overlap(self, metric: str) -> float:
        """Nadeau and Bengio's term for the pair, which is the larger of its two arms'."""
        return max(self.arm.overlap(metric), self.baseline.overlap(metric))


class Pairing(NamedTuple):
    """A pairing holds each distinct arm with its baseline, whose position in its defining dimensions is `fixed`."""

    pairs: list[Pair]
    fixed: dict[str, int]
    tune: str | None

    @property
    def contrasts(self) -> list[Pair]:
        """The pairs worth a test. An arm that tuning led to the baseline itself is a finding, and stays."""
        return [pair for pair in self.pairs if not pair.is_baseline or self.tune in self.fixed]

    def on_metric(self, metric: str) -> "Pairing":
        """The same pairs, with the same tuned values, compared on another metric."""
        return self._replace(pairs=[pair._replace(metric=metric) for pair in self.pairs])

    def baseline_name(self, pair: Pair) -> str:
        """The baseline's labels in the dimensions that define it, and its tuned value."""
        return pair.baseline.name([*self.fixed, self.tune] if self.tune else self.fixed)

    def at_edge(self, arm: ArmResult) -> bool:
        """Whether tuning chose the smallest or largest value tried, so that a better one may lie outside."""
        return self.tune is not None and is_at_edge(arm, self.tune)

    def baseline_at_edge(self, pair: Pair) -> bool:
        """Whether the baseline was tuned too, and to the edge of the grid."""
        return self.tune not in self.fixed and self.at_edge(pair.baseline)


def pair_arms(
    result: xr.Dataset,
    baseline: Baseline = None,
    metric: str | None = None,
    *,
    epoch: int | None = None,
    tune: str | None = None,
) -> Pairing:
    """Pairs each arm with the baseline that shares its other labels. The arguments are those of `compare`.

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
        check_tuning(result, tune, metric)
        compared = ~tuning_trials(arms[0])
        arms = [arm for arm in arms if arm.index[tune] == 0]
    fixed = default_baseline(result, tune) if baseline is None else locate_baseline(result, baseline)
    pairs = []
    for arm in arms:
        control = arm.moved(fixed)
        if tune is not None:
            arm = tuned_arm(arm, tune, metric, epoch)
            if tune not in fixed:
                control = tuned_arm(control, tune, metric, epoch)
        name = metric or shared_metric([arm, control], COMPARED_METRICS)
        pairs.append(Pair(arm, control, name, epoch, compared))
    return Pairing(_each_once(pairs), fixed, tune)


def _each_once(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs without repeats. The arms of the repeats become twins of the first."""
    groups: dict[tuple[str, str], list[Pair]] = {}
    for pair in pairs:
        groups.setdefault((pair.arm.identity, pair.baseline.identity), []).append(pair)
    return [first._replace(twins=[pair.arm for pair in others]) for first, *others in groups.values()]
