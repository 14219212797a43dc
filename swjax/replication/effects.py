"""The sizes of effects, each with a 95% interval. Scores are paired by trial."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from swjax.analysis.statistics.intervals import LEVEL, Estimate, mean_interval, share_difference_interval
from swjax.analysis.statistics.tuning import COMPARED_TRIALS, TUNING_TRIALS

RESAMPLES = 2000


def difference(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The mean of `scores - baseline` with its paired t interval, over the trials in which neither is NaN."""
    return mean_interval(np.asarray(scores, float) - np.asarray(baseline, float))


def share_difference(outcomes: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The difference of two shares with Agresti and Min's interval, from outcomes of 0 or 1."""
    return share_difference_interval(np.asarray(outcomes, float) - np.asarray(baseline, float))


def reduction(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The share by which the mean score lies below the baseline's, over the trials in which neither is NaN.

    The interval is the delta method's for the logarithm of the ratio of means, with Student's t.

    Example:
        >>> reduction([1.0, 2.0, 3.0], [4.0, 8.0, 12.0])
        Estimate(mean=0.75, low=0.75, high=0.75, trials=3)
    """
    pairs = np.array([scores, baseline], float)
    arm, control = pairs[:, ~np.isnan(pairs).any(0)]
    if not (np.isfinite([arm, control]).all() and control.sum() > 0):
        return Estimate(np.nan, np.nan, np.nan, 0)
    ratio = float(arm.mean() / control.mean())
    relative = arm / arm.mean() if ratio else arm
    log_error = mean_interval(relative - control / control.mean())
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = (1 - ratio * np.exp([log_error.high, log_error.low])).tolist()
    return Estimate(1 - ratio, low, high, log_error.trials)


def held_out(scores: ArrayLike) -> np.ndarray:
    """The trials that take no part in `lowest`'s choice."""
    return np.asarray(scores)[..., COMPARED_TRIALS]


def lowest(candidates: ArrayLike) -> np.ndarray:
    """The held-out trials of the candidate that is lowest in the other trials, from scores as [candidate, trial].

    Example:
        >>> lowest([[1, 9, 1, 8], [2, 0, 2, 0]]).tolist()
        [9, 8]
    """
    scores = np.asarray(candidates)
    return held_out(scores[scores[:, TUNING_TRIALS].mean(1).argmin()])


def resampled_minima(scores: ArrayLike) -> np.ndarray:
    """The position of the lowest mean in each bootstrap resample, from scores as [candidate, trial]."""
    finite = np.minimum(np.asarray(scores, float), 1e300)  # An infinite length that is drawn 0 times must count 0.
    trials = finite.shape[1]
    # The seed is fixed, so that one result always gives one interval.
    times_drawn = np.random.default_rng(0).multinomial(trials, np.full(trials, 1 / trials), size=RESAMPLES)
    return (finite @ times_drawn.T.astype(float)).argmin(0)


def place_of_minimum(scores: xr.DataArray) -> Estimate:
    """The number of rewirings with the lowest mean.

    Its interval is the percentile bootstrap's, extended halfway to the next counts on the grid.

    Example:
        >>> scores = xr.DataArray([[3, 3], [1, 1], [2, 2]], {"n_rewire": [0, 20, 100]}, ("n_rewire", "trial"))
        >>> place_of_minimum(scores)
        Estimate(mean=20.0, low=10.0, high=60.0, trials=2)
    """
    counts, best = scores["n_rewire"].values, scores.values.mean(1).argmin()
    borders = np.concatenate([counts[:1], (counts[:-1] + counts[1:]) / 2, [np.inf]])
    first, last = np.quantile(resampled_minima(scores), [LEVEL / 2, 1 - LEVEL / 2], method="nearest")
    low, high = borders[min(first, best)], borders[max(last, best) + 1]
    return Estimate(float(counts[best]), float(low), float(high), scores.sizes["trial"])
