"""95% intervals for a mean over trials. NaN marks a trial that has not run, and is left out.

`overlap` is the term that Nadeau and Bengio (2003) add to 1/n when trials resample one table. It is 0 otherwise.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.05
RESAMPLES = 2000
MAX_BOOTSTRAP_UNITS = 1000
# The number of trials at which the skewness seen is doubled. Set by simulation, on log-normal and exponential errors.
SKEW_DOUBLING_TRIALS = 40


class Estimate(NamedTuple):
    """A mean and its 95% interval. All three are NaN when `trials`, the number of independent values, is 0."""

    mean: float
    low: float
    high: float
    trials: int

    def widened(self, low: float, high: float) -> "Estimate":
        return self._replace(low=min(self.low, float(low)), high=max(self.high, float(high)))

    def clipped(self, low: float, high: float) -> "Estimate":
        return self._replace(low=max(self.low, low), high=min(self.high, high))


def standard_error(values: np.ndarray, overlap: float = 0.0) -> float:
    """The standard error of the mean of two or more finite values.

    Example:
        >>> standard_error(np.array([1.0, 3.0]), overlap=1.5)
        2.0
    """
    return float(np.sqrt(values.var(ddof=1) * (1 / len(values) + overlap)))


def skew_term(values: np.ndarray) -> float:
    """a = skewness / 3√n. By the Cornish–Fisher expansion, skew moves a critical value c of t by a·(c² + ½).

    A few stuck trials skew errors heavily, and Student's t alone then finds false differences too often. A small
    sample understates its skewness, most of all when it has missed the tail, so the skewness is scaled up.
    """
    n, spread = len(values), values.std()
    if not spread:
        return 0.0
    skewness = np.mean(((values - values.mean()) / spread) ** 3)
    return float(skewness * (1 + SKEW_DOUBLING_TRIALS / n) / (3 * n**0.5))


def mean_interval(values: np.ndarray, overlap: float = 0.0) -> Estimate:
    """Student's interval, lengthened on the side of a long tail. One trial or an infinite value leaves it unbounded.

    Example:
        >>> np.round(mean_interval(np.array([1.0, 2.0, 3.0])), 2).tolist()
        [2.0, -0.48, 4.48, 3.0]
    """
    values = values[~np.isnan(values)]
    if len(values) == 0:
        return Estimate(np.nan, np.nan, np.nan, 0)
    with np.errstate(invalid="ignore"):
        mean = float(values.mean())
    if len(values) == 1 or not np.isfinite(mean):
        return Estimate(mean, -np.inf, np.inf, len(values))
    critical = float(special.stdtrit(len(values) - 1, 1 - LEVEL / 2))
    shift = skew_term(values) * (critical**2 + 0.5)
    error = standard_error(values, overlap)
    low = mean + (min(shift, 0) - critical) * error
    high = mean + (max(shift, 0) + critical) * error
    return Estimate(mean, low, high, len(values))


def share_interval(outcomes: np.ndarray, overlap: float = 0.0) -> Estimate:
    """Wilson's interval for a share of ones, widened to the corrected `mean_interval` where trials overlap.

    Example:
        >>> round(share_interval(np.ones(20)).low, 3)
        0.839
    """
    student = mean_interval(outcomes, overlap).clipped(0.0, 1.0)
    share, n = student.mean, student.trials
    if n == 0:
        return student
    z = float(special.ndtri(1 - LEVEL / 2))
    centre = (n * share + z**2 / 2) / (n + z**2)
    margin = z * (n * share * (1 - share) + z**2 / 4) ** 0.5 / (n + z**2)
    wilson = Estimate(share, centre - margin, centre + margin, n).widened(share, share).clipped(0.0, 1.0)
    return wilson.widened(student.low, student.high) if overlap else wilson


def bootstrap_interval(differences: np.ndarray, overlap: float = 0.0) -> Estimate:
    """The percentile bootstrap of a mean, widened to `mean_interval`.

    The bootstrap follows skew but is too narrow for few trials, and knows nothing of overlap.

    Example:
        >>> bootstrap_interval(np.zeros(10))
        Estimate(mean=0.0, low=0.0, high=0.0, trials=10)
    """
    student = mean_interval(differences, overlap)
    if not np.isfinite(student.high):
        return student
    # Sums of independent trials are independent too, so resampling groups bounds the time and memory.
    groups = np.arange(student.trials) % MAX_BOOTSTRAP_UNITS
    sums, sizes = np.bincount(groups, differences[~np.isnan(differences)]), np.bincount(groups)
    counts = resample_counts(len(sums))
    return student.widened(*np.quantile((counts @ sums) / (counts @ sizes), [LEVEL / 2, 1 - LEVEL / 2]))


@functools.lru_cache(maxsize=2)
def resample_counts(units: int) -> np.ndarray:
    """How often each resample draws each unit. The seed is fixed, so one result always gives one interval."""
    return np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), size=RESAMPLES).astype(float)
