"""The two-sided tests of paired differences. Each gives p = 1 when there is no evidence, and never NaN."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from swjax.analysis.statistics.intervals import standard_error

PAIRED_T = "paired t-test"
CORRECTED_T = "corrected resampled t-test"
SIGN = "sign test"
MCNEMAR = "McNemar's exact test"
WILCOXON = "Wilcoxon's signed-rank test"

# With fewer untied pairs than this, even a clean sweep has a chance above 5%.
MIN_UNTIED_PAIRS = 6
# Up to this many pairs, `scipy.stats.wilcoxon` meets tied sizes by trying every way to flip the signs.
MAX_PERMUTED_PAIRS = 13
# Shares are stored as float32, so differences that are equal may lie this far apart.
SHARE_ROUNDING = 2.5e-7


class Significance(NamedTuple):
    """A p-value, and the name of the test that gave it."""

    p: float
    test: str


def paired_differences(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """The differences `values - baseline`, in which two infinite values tie.

    Example:
        >>> paired_differences(np.array([3, np.nan, np.inf]), np.array([1, 1, np.inf])).tolist()
        [2.0, nan, 0.0]
    """
    return np.subtract(values, baseline, out=np.zeros(len(values)), where=values != baseline)


def restore_ties(differences: np.ndarray) -> np.ndarray:
    """The differences of shares, with equal sizes for those that only rounding had parted."""
    sizes, places = np.unique(np.append(np.abs(differences), [0]), return_inverse=True)
    is_new = np.diff(sizes, prepend=-1) > SHARE_ROUNDING
    merged = sizes[is_new][np.cumsum(is_new) - 1]
    return np.sign(differences) * merged[places[:-1]]


def mean_test(differences: np.ndarray, overlap: float = 0.0) -> Significance:
    """The paired t-test, or with `overlap` the corrected resampled t-test of Nadeau and Bengio (2003).

    Differences that are all the same have no t statistic, and take the sign test.

    Example:
        >>> mean_test(np.ones(4))
        Significance(p=0.125, test='sign test')
    """
    name = CORRECTED_T if overlap else PAIRED_T
    if len(differences) < 2 or not differences.any() or not np.isfinite(differences).all():
        return Significance(1.0, name)
    if np.allclose(differences, differences[0], rtol=1e-12, atol=0):
        return Significance(_sign_test(differences), SIGN)
    t = differences.mean() / standard_error(differences, overlap)
    return Significance(float(2 * stats.t.sf(abs(t), len(differences) - 1)), name)


def share_test(differences: np.ndarray, overlap: float = 0.0) -> Significance:
    """McNemar's exact test where it applies, and otherwise `mean_test`.

    Example:
        >>> round(share_test(np.array([1, 1, 1, 1, 1, -1, 0, 0])).p, 5)
        0.21875
    """
    if are_independent_outcomes(differences, overlap):
        return Significance(_sign_test(differences), MCNEMAR)
    return mean_test(differences, overlap)


def are_independent_outcomes(differences: np.ndarray, overlap: float) -> bool:
    """Whether each difference comes from one pair of outcomes of 0 or 1, and the pairs are independent."""
    return not overlap and bool(np.isin(differences, (-1, 0, 1)).all())


def rank_test(differences: np.ndarray, overlap: float = 0.0) -> Significance:
    """Wilcoxon's signed-rank test. It needs independent pairs, so with `overlap` this is `mean_test` instead.

    Example:
        >>> rank_test(np.arange(7.0)).p
        0.03125
    """
    if overlap:
        return mean_test(differences, overlap)
    ranks = signed_ranks(differences[differences != 0])
    if len(ranks) < 2:
        return Significance(1.0, WILCOXON)
    has_ties = len(np.unique(np.abs(ranks))) < len(ranks)
    if has_ties and len(ranks) <= MAX_PERMUTED_PAIRS:
        # This gives what `stats.wilcoxon` does, which takes seconds here because it ranks each permutation anew.
        outcome = stats.permutation_test([ranks], np.sum, permutation_type="samples", vectorized=True)
    else:
        outcome = stats.wilcoxon(ranks)
    return Significance(float(outcome.pvalue), WILCOXON)


def _sign_test(differences: np.ndarray) -> float:
    """The p-value of the binomial test that rises and falls are equally likely."""
    rises, untied = int(np.sum(differences > 0)), int(np.count_nonzero(differences))
    return float(stats.binomtest(rises, untied).pvalue) if untied else 1.0


def signed_ranks(differences: np.ndarray) -> np.ndarray:
    """The rank of each size among those above 0, with its sign. Ties share their mean rank, and 0 and NaN stay.

    Example:
        >>> signed_ranks(np.array([0, -5, 5, 1, np.nan])).tolist()
        [0.0, -2.5, 2.5, 1.0, nan]
    """
    ranks = np.sign(differences).astype(float)
    untied = np.abs(differences) > 0
    ranks[untied] *= stats.rankdata(np.abs(differences[untied]))
    return ranks


def rank_biserial(differences: np.ndarray) -> float:
    """The effect size that goes with Wilcoxon's test: 1 if every untied pair rose, and -1 if every one fell.

    Example:
        >>> rank_biserial(np.array([-1.0, 2.0, 3.0, 4.0, 0.0]))
        0.8
    """
    ranks = signed_ranks(differences)
    return float(ranks.sum() / np.abs(ranks).sum()) if ranks.any() else 0.0


def holm(p_values: np.ndarray) -> np.ndarray:
    """The p-values with Holm's adjustment, which bounds the chance of any false finding among all these tests.

    Example:
        >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
        [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
