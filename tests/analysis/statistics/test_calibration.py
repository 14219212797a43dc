"""Small seeded runs of the simulations in benchmarks/calibration.py."""

import runpy
from pathlib import Path

import pytest
from scipy import stats

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BENCHMARKS)
    SIMULATE = runpy.run_path(str(BENCHMARKS / "calibration.py"))


def assert_calibrated(rates, studies):
    # A method that is wrong 5% of the time exceeds this in one run in a thousand.
    tolerated = stats.binom.ppf(0.999, studies, 0.05) / studies
    for name, rate in rates.items():
        assert (1 - rate if "covered" in name else rate) <= tolerated, name


@pytest.mark.parametrize("scores", ["normal", "tied accuracies", "80% converge"])
def test_independent_trials_hold_the_level(scores):
    assert_calibrated(SIMULATE["independent"](scores, 64, 200), 200)


@pytest.mark.parametrize("trials", [20, 300])
def test_more_splits_of_one_table_do_not_make_a_null_difference_significant(trials):
    rates = SIMULATE["resampled"]("least squares", trials, 80)
    assert rates.pop("uncorrected") > 0.3
    assert_calibrated(rates, 80)


def test_fixed_test_rows_give_an_interval_for_those_rows_alone():
    rates = SIMULATE["with_fixed_test"](24, 40)
    assert rates.pop("difference on new data covered") < 0.5
    assert_calibrated(rates, 40)


def test_repeats_of_a_graph_do_not_count_as_graphs():
    rates = SIMULATE["repeated"](8, 10, 120)
    assert rates.pop("uncorrected") > 0.25
    assert rates.pop("mean share between graphs") == pytest.approx(0.5, abs=0.1)
    assert_calibrated(rates, 120)


def test_arms_that_diverge_equally_often_hold_the_level():
    rates = SIMULATE["diverging"](0.3, 64, 100)
    assert rates.pop("one diverges: found worse for it") > 0.95
    assert_calibrated(rates, 100)


def test_a_correlation_allows_for_arms_that_share_their_luck():
    rates = SIMULATE["correlated"](10, 0.6, 100)
    assert_calibrated(rates, 100)


def test_many_comparisons_and_tuning_hold_the_level():
    rates = SIMULATE["selection"](64, 80)
    assert rates.pop("any of six, uncorrected") > rates["any of six, Holm"]
    assert_calibrated(rates, 80)
