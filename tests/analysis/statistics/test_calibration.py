"""Small seeded runs of the simulations in benchmarks/calibration.py."""

import runpy
from pathlib import Path

import pytest
from scipy import stats

SIMULATE = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "calibration.py"))


def assert_calibrated(rates, studies):
    # A method that is wrong 5% of the time exceeds this in one run in a thousand.
    tolerated = stats.binom.ppf(0.999, studies, 0.05) / studies
    for name, rate in rates.items():
        assert (1 - rate if "covered" in name else rate) <= tolerated, name


@pytest.mark.parametrize("scores", ["normal", "log-normal", "tied accuracies", "80% converge"])
def test_independent_trials_hold_the_level(scores):
    assert_calibrated(SIMULATE["independent"](scores, 64, 200), 200)


@pytest.mark.parametrize("trials", [20, 300])
def test_more_splits_of_one_table_do_not_make_a_null_difference_significant(trials):
    rates = SIMULATE["resampled"]("least squares", trials, 80)
    assert rates.pop("uncorrected") > 0.3
    assert_calibrated(rates, 80)


def test_many_comparisons_and_tuning_hold_the_level():
    rates = SIMULATE["selection"](64, 80)
    assert rates.pop("any of six, uncorrected") > rates["any of six, Holm"]
    assert_calibrated(rates, 80)
