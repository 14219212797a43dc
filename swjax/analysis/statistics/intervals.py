"""The 95% intervals of a mean over trials. NaN marks a trial that has not run, which is left out.

`overlap` is the term that Nadeau and Bengio (2003) add to 1/n when trials draw their test rows from one table. It is 0
otherwise. Every sweep prints these intervals, so they use `scipy.special`, which imports sooner than `scipy.stats`.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.05
NORMAL_QUANTILE = float(special.ndtri(1 - LEVEL / 2))


class Estimate(NamedTuple):
    """A mean and its 95% interval. All three are NaN when `trials`, the number of independent values, is 0."""

    mean: float
    low: float
    high: float
    trials: int

    def widened(self, low: float, high: float) -> "Estimate":
        """The estimate with an interval that also covers `low` to `high`."""
        return self._replace(low=min(self.low, float(low)), high=max(self.high, float(high)))

    def clipped(self, low: float, high: float) -> "Estimate":
        """The estimate without the part of its interval that lies outside `low` to `high`."""
        return self._replace(low=max(self.low, low), high=min(self.high, high))


def standard_error(values: np.ndarray, overlap: float = 0.0) -> float:
    """The standard error of the mean of two or more finite values, which is s √(1/n + overlap).

    Example:
        >>> standard_error(np.array([1.0, 3.0]), overlap=1.5)
        2.0
    """
    return float(np.sqrt(values.var(ddof=1) * (1 / len(values) + overlap)))


def t_quantile(degrees_of_freedom: int, level: float = LEVEL) -> float:
    """The number of standard errors on each side of Student's interval, which misses with the chance `level`."""
    return float(special.stdtrit(degrees_of_freedom, 1 - level / 2))


def mean_interval(values: np.ndarray, overlap: float = 0.0, level: float = LEVEL) -> Estimate:
    """Student's t interval of the mean. One trial or an infinite value leaves it unbounded.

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
    margin = t_quantile(len(values) - 1, level) * standard_error(values, overlap)
    return Estimate(mean, mean - margin, mean + margin, len(values))


def share_interval(outcomes: np.ndarray, overlap: float = 0.0) -> Estimate:
    """Wilson's interval of a share of ones. Where trials overlap, it also covers the corrected t interval.

    Example:
        >>> round(share_interval(np.ones(20)).low, 3)
        0.839
    """
    student = mean_interval(outcomes, overlap)
    share, n = student.mean, student.trials
    if n == 0:
        return student
    z = NORMAL_QUANTILE
    centre = (n * share + z**2 / 2) / (n + z**2)
    margin = z * (n * share * (1 - share) + z**2 / 4) ** 0.5 / (n + z**2)
    wilson = Estimate(share, share, share, n).widened(centre - margin, centre + margin)
    if overlap:
        wilson = wilson.widened(student.low, student.high)
    return wilson.clipped(0.0, 1.0)


def share_difference_interval(differences: np.ndarray) -> Estimate:
    """Agresti and Min's (2005) interval of the difference of two shares, from paired differences of −1, 0 or 1.

    It is Wald's interval with half a pair added to each cell of the 2 × 2 table. Unlike Student's, it has a width when
    all the pairs agree.

    Example:
        >>> np.round(share_difference_interval(np.zeros(30)), 3).tolist()
        [0.0, -0.061, 0.061, 30.0]
    """
    differences = differences[~np.isnan(differences)]
    if len(differences) == 0:
        return Estimate(np.nan, np.nan, np.nan, 0)
    gains = np.sum(differences > 0) + 0.5
    losses = np.sum(differences < 0) + 0.5
    pairs = len(differences) + 2
    centre = (gains - losses) / pairs
    margin = NORMAL_QUANTILE * np.sqrt(gains + losses - (gains - losses) ** 2 / pairs) / pairs
    mean = float(differences.mean())
    return Estimate(mean, mean, mean, len(differences)).widened(centre - margin, centre + margin).clipped(-1.0, 1.0)
