import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swjax.analysis.statistics import intervals, significance
from swjax.analysis.statistics.correlation import rank_correlation

SKEWED = np.random.default_rng(0).lognormal(size=40)
SYMMETRIC = np.append(SKEWED, -SKEWED) + 0.3


def test_mean_interval_matches_scipy_and_skips_unrun_trials():
    estimate = intervals.mean_interval(np.append(SYMMETRIC, np.nan))
    assert estimate == pytest.approx((0.3, *stats.ttest_1samp(SYMMETRIC, 0).confidence_interval(), 80))


def test_a_long_tail_lengthens_its_side_by_the_cornish_fisher_term():
    t = stats.t.ppf(0.975, 39)
    critical = t + 2 * stats.skew(SKEWED) * (2 * t**2 + 1) / (6 * np.sqrt(40))  # doubled at 40 trials
    estimate = intervals.mean_interval(SKEWED)
    assert (estimate.high - estimate.mean) / stats.sem(SKEWED) == pytest.approx(critical)
    assert estimate.low == pytest.approx(stats.ttest_1samp(SKEWED, 0).confidence_interval().low)


def test_the_t_test_rejects_exactly_outside_the_interval():
    estimate = intervals.mean_interval(SKEWED)
    assert [significance.t_test(SKEWED - end) for end in estimate[1:3]] == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize("ones", [0, 3, 20])
def test_share_interval_is_wilsons(ones):
    estimate = intervals.share_interval((np.arange(20) < ones).astype(float))
    assert estimate[1:3] == pytest.approx(stats.binomtest(ones, 20).proportion_ci(method="wilson"))


def test_the_bootstrap_matches_scipys(monkeypatch):
    monkeypatch.setattr(intervals, "standard_error", lambda *_: 0.0)  # leaves nothing to widen it to
    reference = stats.bootstrap([SKEWED], np.mean, method="percentile", rng=0).confidence_interval
    assert intervals.bootstrap_interval(SKEWED)[1:3] == pytest.approx(reference, rel=0.02)


def test_bootstrap_of_many_trials_agrees_with_the_normal_interval():
    values = np.random.default_rng(0).normal(size=100_001)
    estimate = intervals.bootstrap_interval(values)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 / np.sqrt(len(values)), rel=0.1)


def test_t_test_matches_scipy():
    assert significance.t_test(SYMMETRIC) == pytest.approx(stats.ttest_1samp(SYMMETRIC, 0).pvalue)


def test_corrected_t_test_by_hand():
    # Mean 5.5 and variance 55/6, with 1/n + 1/4 = 0.35.
    expected = 2 * stats.t.sf(5.5 / np.sqrt(55 / 6 * 0.35), 9)
    assert significance.t_test(np.arange(1.0, 11), overlap=0.25) == pytest.approx(expected)


def test_wilcoxon_and_effect_size_on_darwins_plants():
    differences = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75.0])
    assert significance.wilcoxon_test(differences) == pytest.approx(0.04126, abs=1e-5)
    assert significance.rank_biserial(differences) == pytest.approx((96 - 24) / 120)


def test_mcnemar_is_the_binomial_test_of_the_discordant_pairs():
    differences = np.repeat([1, -1, 0], [16, 5, 80])
    assert significance.mcnemar_test(differences) == pytest.approx(stats.binomtest(5, 21).pvalue)


def test_holm_by_hand():
    assert significance.holm(np.array([0.01, 0.6, 0.011, 0.7])) == pytest.approx([0.04, 1, 0.04, 1])


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=70), st.sampled_from([0.0, 0.5]))
def test_any_differences_get_an_answer_that_ignores_their_sign(steps, overlap):
    differences = np.array(steps) / 7
    estimate = intervals.bootstrap_interval(differences, overlap)
    assert estimate.low <= estimate.mean <= estimate.high
    for test in (significance.t_test, significance.wilcoxon_test, significance.mcnemar_test):
        assert 0 <= test(differences) <= test(differences, overlap) <= 1
        assert test(differences, overlap) == pytest.approx(test(-differences, overlap))


@pytest.mark.parametrize(("up", "down"), [(15, 5), (230, 190)])
def test_wilcoxon_on_equal_steps_is_the_sign_test(up, down):
    differences = np.repeat([1.0, -1.0], [up, down])
    assert significance.wilcoxon_test(differences) == pytest.approx(stats.binomtest(down, up + down).pvalue)


@given(st.lists(st.sampled_from([-3, -2, -1, 1, 2, 3]), min_size=1, max_size=10))
def test_wilcoxon_with_ties_matches_every_way_to_flip_the_signs(steps):
    ranks = stats.rankdata(np.abs(steps))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(steps)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(steps) @ ranks))
    assert significance.wilcoxon_test(np.array(steps)) == pytest.approx(expected)


def test_wilcoxon_on_many_pairs_matches_scipy():
    differences = np.random.default_rng(0).normal(0.1, 1, 500)
    assert significance.wilcoxon_test(differences) == pytest.approx(stats.wilcoxon(differences).pvalue, rel=0.01)


def test_rank_correlation_matches_scipy_with_ties_and_infinities():
    rng = np.random.default_rng(0)
    x, y = rng.integers(5, size=40), np.append(rng.normal(size=38), [np.inf, np.inf])
    estimate = rank_correlation(x, y, np.arange(40))
    assert estimate.mean == pytest.approx(stats.spearmanr(x, y).statistic)
    assert rank_correlation(x, y, np.arange(40) % 4)[1:3] == (-1, 1)
    assert np.isnan(rank_correlation(0 * x, y, np.arange(40)).mean)
    assert rank_correlation(y, y, np.arange(40)).low < 1
