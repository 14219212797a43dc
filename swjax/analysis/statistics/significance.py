"""Two-sided tests of paired differences. Each gives p = 1 when there is no evidence, never NaN.

Where trials resample one table (`overlap` > 0), no test gives a p below that of the corrected t-test.
"""

import numpy as np
from scipy import stats

from swjax.analysis.statistics.intervals import skew_term, standard_error

# With fewer untied pairs than this, even a clean sweep has a chance above 5%.
MIN_UNTIED_PAIRS = 6
# Additions that Wilcoxon's exact distribution may take: enough for 125 pairs, or 1,400 that all tie.
MAX_EXACT_WORK = 2_000_000
# Shares are stored as float32, so differences that are equal may lie this far apart.
SHARE_ROUNDING = 2.5e-7


def paired_differences(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """`values - baseline`, in which two infinite values tie.

    Example:
        >>> paired_differences(np.array([3, np.nan, np.inf]), np.array([1, 1, np.inf])).tolist()
        [2.0, nan, 0.0]
    """
    return np.subtract(values, baseline, out=np.zeros(len(values)), where=values != baseline)


def restore_ties(differences: np.ndarray) -> np.ndarray:
    """Differences of shares, with those made equal in size again that only rounding had parted."""
    sizes, places = np.unique(np.append(np.abs(differences), 0), return_inverse=True)
    is_new = np.diff(sizes, prepend=-1) > SHARE_ROUNDING
    merged = sizes[is_new][np.cumsum(is_new) - 1]
    return np.sign(differences) * merged[places[:-1]]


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


def signed_ranks(differences: np.ndarray) -> np.ndarray:
    """The rank of each size among those above 0, with its sign. Ties share their mean rank; 0 and NaN stay.

    Example:
        >>> signed_ranks(np.array([0, -5, 5, 1, np.nan])).tolist()
        [0.0, -2.5, 2.5, 1.0, nan]
    """
    ranks = np.sign(differences).astype(float)
    untied = np.abs(differences) > 0
    ranks[untied] *= stats.rankdata(np.abs(differences[untied]))
    return ranks


def wilcoxon_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """Wilcoxon's signed-rank test, without the zeros. It is exact with tied sizes too, which SciPy's is not.

    Example:
        >>> wilcoxon_test(np.arange(7.0))
        0.03125
    """
    ranks = signed_ranks(differences[differences != 0])
    if len(ranks) == 0:
        return 1.0
    steps = np.rint(2 * np.abs(ranks)).astype(int)
    steps //= np.gcd.reduce(steps)
    smaller_sum = min(steps[ranks > 0].sum(), steps[ranks < 0].sum())
    return _held_to_overlap(min(1.0, 2 * _chance_of_at_most(smaller_sum, steps)), differences, overlap)


def _chance_of_at_most(total: int, steps: np.ndarray) -> float:
    """The chance that the steps, each taken or not at the toss of a coin, add up to at most `total`."""
    if len(steps) * float(steps.sum()) > MAX_EXACT_WORK:
        return float(stats.norm.cdf(total + 0.5, steps.sum() / 2, np.linalg.norm(steps) / 2))
    chances = np.zeros(total + 1)
    chances[0] = 1
    for step in steps:
        chances[step:] = chances[step:] + chances[:-step]
        chances /= 2
    return float(chances.sum())


def mcnemar_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """McNemar's exact test, on differences of outcomes that are 0 or 1.

    Example:
        >>> round(mcnemar_test(np.array([1, 1, 1, 1, 1, -1, 0, 0])), 5)
        0.21875
    """
    gains, losses = np.sum(differences > 0), np.sum(differences < 0)
    p = min(1.0, 2 * stats.binom.cdf(min(gains, losses), gains + losses, 0.5))
    return _held_to_overlap(p, differences, overlap)


def share_test(differences: np.ndarray, overlap: float = 0.0) -> float:
    """McNemar's test where each unit has one outcome, and the t-test where it has the mean of several."""
    test = mcnemar_test if np.isin(differences, (-1, 0, 1)).all() else t_test
    return test(differences, overlap)


def _held_to_overlap(p: float, differences: np.ndarray, overlap: float) -> float:
    return float(max(p, t_test(differences, overlap)) if overlap else p)


def rank_biserial(differences: np.ndarray) -> float:
    """The effect size that goes with Wilcoxon's test: 1 if every untied pair rose, -1 if every one fell.

    Example:
        >>> rank_biserial(np.array([-1.0, 2.0, 3.0, 4.0, 0.0]))
        0.8
    """
    ranks = signed_ranks(differences)
    return float(ranks.sum() / np.abs(ranks).sum()) if ranks.any() else 0.0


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
