import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from swjax.analysis.statistics.intervals import Estimate
from swjax.replication import effects, margins
from swjax.replication.scores import NotRun
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, NOT_RUN, REPLICATES, Check, Claim, Margin, judge


@pytest.mark.parametrize(
    ("margin", "low", "high", "verdict"),
    [
        (margins.LOWER, 0.01, 0.2, REPLICATES),
        (margins.LOWER, -0.01, 0.2, INCONCLUSIVE),
        (margins.LOWER, -0.3, 0.06, INCONCLUSIVE),
        (margins.LOWER, -0.3, 0.04, FAILS),
        (margins.LOWER, 0.01, 0.02, FAILS),
        (margins.NOT_LOWER, -0.3, 0.04, REPLICATES),
        (margins.NOT_LOWER, 0.0, 0.1, INCONCLUSIVE),
        (margins.NOT_LOWER, 0.06, 0.1, FAILS),
        (margins.about(40), 25, 50, REPLICATES),
        (margins.about(40), 15, 50, INCONCLUSIVE),
        (margins.about(40), 81, np.inf, FAILS),
        (margins.about(40), np.nan, np.nan, INCONCLUSIVE),
        (margins.LOWER, np.nan, np.nan, INCONCLUSIVE),
    ],
)
def test_an_interval_is_judged_against_its_margin(margin, low, high, verdict):
    assert margin.judge(Estimate(low, low, high, 64)) == verdict


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4), st.sampled_from([margins.LOWER, margins.SAME_SCALING]))
def test_a_wider_interval_never_fails_where_a_narrower_does_not(ends, margin):
    a, b, c, d = sorted(ends)
    assert margin.judge(Estimate(b, a, d, 9)) != FAILS or margin.judge(Estimate(b, b, c, 9)) == FAILS


def check_that_gives(verdict):
    def measure(_):
        if verdict == NOT_RUN:
            raise NotRun
        return Estimate(0, *{REPLICATES: (1, 2), INCONCLUSIVE: (-1, 1), FAILS: (-2, -1)}[verdict], 64)

    return Check(verdict, measure, Margin(0))


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([REPLICATES, REPLICATES], REPLICATES),
        ([REPLICATES, INCONCLUSIVE], INCONCLUSIVE),
        ([REPLICATES, NOT_RUN], NOT_RUN),
        ([REPLICATES, INCONCLUSIVE, NOT_RUN, FAILS], FAILS),
    ],
)
def test_a_claim_needs_all_its_checks(checks, verdict):
    assert judge("", Claim("", [check_that_gives(each) for each in checks]), {}).verdict == verdict


def test_the_interval_of_a_reduction_covers_the_truth():
    rng = np.random.default_rng(0)
    shared = rng.lognormal(0, 0.5, (400, 64))
    studies = zip(
        0.7 * shared * rng.lognormal(0, 0.5, shared.shape), shared * rng.lognormal(0, 0.5, shared.shape), strict=True
    )
    estimates = [effects.reduction(*study) for study in studies]
    assert 0.92 <= np.mean([estimate.low < 0.3 < estimate.high for estimate in estimates]) <= 0.99


def test_choosing_the_best_of_equal_arms_finds_no_gain():
    studies = np.random.default_rng(0).lognormal(0, 0.5, (1500, 12, 64))
    gains = [effects.reduction(effects.lowest(arms[1:]), effects.held_out(arms[0])) for arms in studies]
    assert np.mean([margins.LOWER.judge(gain) == REPLICATES for gain in gains]) <= 0.04


@pytest.mark.parametrize("baseline", [[0.0, 0.0], [np.inf, 1.0], [np.nan, np.nan]])
def test_a_reduction_that_has_no_meaning_is_inconclusive(baseline):
    assert margins.LOWER.judge(effects.reduction([1.0, 1.0], baseline)) == INCONCLUSIVE


def test_a_minimum_at_the_grids_end_is_unbounded_and_an_infinite_length_is_never_least():
    scores = xr.DataArray([[np.inf, 0], [2, 2], [1, 1]], {"n_rewire": [0, 20, 100]}, ("n_rewire", "trial"))
    place = effects.place_of_minimum(scores)
    assert (place.mean, place.high) == (100, np.inf)
