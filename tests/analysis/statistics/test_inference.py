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


def test_skewed_scores_get_students_interval_too():
    assert intervals.mean_interval(SKEWED)[1:3] == pytest.approx(stats.ttest_1samp(SKEWED, 0).confidence_interval())


@pytest.mark.parametrize("overlap", [0.0, 0.5])
def test_the_t_test_rejects_exactly_outside_the_interval(overlap):
    estimate = intervals.mean_interval(SKEWED, overlap)
    assert [significance.mean_test(SKEWED - end, overlap).p for end in estimate[1:3]] == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize("ones", [0, 3, 20])
def test_share_interval_is_wilsons(ones):
    estimate = intervals.share_interval((np.arange(20) < ones).astype(float))
    assert estimate[1:3] == pytest.approx(stats.binomtest(ones, 20).proportion_ci(method="wilson"))


def test_the_interval_of_two_shares_matches_the_example_of_rs_propcis():
    differences = np.repeat([-1.0, 1.0, 0.0], [40, 20, 100])
    assert intervals.share_difference_interval(differences)[:3] == pytest.approx((-0.125, -0.21601726, -0.03089632))


def test_t_test_matches_scipy():
    assert significance.mean_test(SKEWED).p == pytest.approx(stats.ttest_1samp(SKEWED, 0).pvalue)


def test_corrected_t_test_by_hand():
    # Mean 5.5 and variance 55/6, with 1/n + 1/4 = 0.35.
    expected = 2 * stats.t.sf(5.5 / np.sqrt(55 / 6 * 0.35), 9)
    assert significance.mean_test(np.arange(1.0, 11), overlap=0.25).p == pytest.approx(expected)


def test_wilcoxon_and_effect_size_on_darwins_plants():
    differences = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75.0])
    assert significance.rank_test(differences).p == pytest.approx(0.04126, abs=1e-5)
    assert significance.rank_biserial(differences) == pytest.approx((96 - 24) / 120)


def test_mcnemar_is_the_binomial_test_of_the_discordant_pairs():
    differences = np.repeat([1, -1, 0], [16, 5, 80])
    assert significance.share_test(differences).p == pytest.approx(stats.binomtest(5, 21).pvalue)


def test_holm_by_hand():
    assert significance.holm(np.array([0.01, 0.6, 0.011, 0.7])) == pytest.approx([0.04, 1, 0.04, 1])


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=70), st.sampled_from([0.0, 0.5]))
def test_any_differences_get_an_answer_that_ignores_their_sign(steps, overlap):
    differences = np.array(steps) / 7
    estimate = intervals.mean_interval(differences, overlap)
    assert estimate.low <= estimate.mean <= estimate.high
    for test in (significance.mean_test, significance.rank_test, significance.share_test):
        assert 0 <= test(differences, overlap).p <= 1
        assert test(differences, overlap).p == pytest.approx(test(-differences, overlap).p)


@given(st.lists(st.sampled_from([-3, -2, -1, 1, 2, 3]), min_size=1, max_size=10))
def test_wilcoxon_with_ties_matches_every_way_to_flip_the_signs(steps):
    ranks = stats.rankdata(np.abs(steps))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(steps)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(steps) @ ranks))
    assert significance.rank_test(np.array(steps)).p == pytest.approx(expected)


def test_wilcoxon_on_many_pairs_matches_scipy():
    differences = np.random.default_rng(0).normal(0.1, 1, 500)
    assert significance.rank_test(differences).p == pytest.approx(stats.wilcoxon(differences).pvalue, rel=1e-9)


def test_rank_correlation_matches_scipy_with_ties_and_infinities():
    rng = np.random.default_rng(0)
    x, y = rng.integers(5, size=40), np.append(rng.normal(size=38), [np.inf, np.inf])
    estimate = rank_correlation(x, y, np.arange(40))
    assert estimate.mean == pytest.approx(stats.spearmanr(x, y).statistic)
    assert rank_correlation(x, y, np.arange(40) % 4)[1:3] == (-1, 1)
    assert np.isnan(rank_correlation(0 * x, y, np.arange(40)).mean)
    assert rank_correlation(y, y, np.arange(40)).low < 1
