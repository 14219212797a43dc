"""Two-sided tests of paired differences. Each gives p = 1 when there is no evidence, never NaN.

Where trials resample one table (`overlap` > 0), no test gives a p below that of the corrected t-test.
"""

import numpy as np
from scipy import stats

from swjax.analysis.statistics.intervals import skew_term, standard_error

MAX_EXACT_RANKS = 50


def paired_differences(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """`values - baseline` in the trials that both have run. Two infinite values tie.

    Example:
        >>> paired_differences(np.array([3, np.nan, np.inf]), np.array([1, 1, np.inf])).tolist()
        [2.0, 0.0]
    """
    differences = np.subtract(values, baseline, out=np.zeros(len(values)), where=values != baseline)
    return differences[~np.isnan(differences)]


def t_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """The paired t-test, or with `overlap` the corrected resampled t-test of Nadeau and Bengio (2003).

    It allows for skew as `mean_interval` does. And p is at least the chance that all the non-zero differences
    share a sign, so that a few equal ones prove nothing.

    Example:
        >>> t_test(np.ones(4))
        0.125
    """
    if len(differences) < 2 or not differences.any() or not np.isfinite(differences).all():
        return 1.0
    floor = 0.5 ** (int(np.count_nonzero(differences)) - 1)
    error = standard_error(differences, overlap)
    if error == 0:
        return floor
    t = differences.mean() / error
    a = max(0.0, -np.sign(t) * skew_term(differences))  # only a tail that points towards 0 casts doubt
    excess = max(0.0, abs(t) - a / 2)
    critical = 2 * excess / (1 + np.sqrt(1 + 4 * a * excess))  # solves c + a·(c² + ½) = |t|
    return max(floor, float(2 * stats.t.sf(critical, len(differences) - 1)))


def wilcoxon_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """Wilcoxon's signed-rank test, without the ties.

    Example:
        >>> wilcoxon_test(np.arange(7.0))
        0.03125
    """
    untied = differences[differences != 0]
    if len(untied) == 0:
        return 1.0
    method = "exact" if len(untied) <= MAX_EXACT_RANKS else "asymptotic"
    return _held_to_overlap(stats.wilcoxon(untied, method=method, correction=True).pvalue, differences, overlap)


def mcnemar_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """McNemar's exact test, on differences of outcomes that are 0 or 1.

    Example:
        >>> round(mcnemar_test(np.array([1, 1, 1, 1, 1, -1, 0, 0])), 5)
        0.21875
    """
    gains, losses = np.sum(differences > 0), np.sum(differences < 0)
    p = min(1.0, 2 * stats.binom.cdf(min(gains, losses), gains + losses, 0.5))
    return _held_to_overlap(p, differences, overlap)


def _held_to_overlap(p: float, differences: np.ndarray, overlap: float) -> float:
    return float(max(p, t_test(differences, overlap)) if overlap else p)


def rank_biserial(differences: np.ndarray) -> float:
    """The effect size that goes with Wilcoxon's test: 1 if every untied pair rose, -1 if every one fell.

    Example:
        >>> rank_biserial(np.array([-1.0, 2.0, 3.0, 4.0, 0.0]))
        0.8
    """
    untied = differences[differences != 0]
    ranks = stats.rankdata(np.abs(untied))
    return float(np.sign(untied) @ ranks / ranks.sum()) if len(untied) else 0.0


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding among all these tests.

    Example:
        >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
        [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
