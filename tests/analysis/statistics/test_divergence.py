import numpy as np
import pytest
from scipy import stats

from swjax.analysis.run_report import write_report
from swjax.analysis.statistics.comparison import compare
from swjax.analysis.statistics.summary import format_summary, summarize


def diverge(result, arm, trials, last_finite_error=0.0):
    """By default the last finite error flatters the arm."""
    for name, value in {"error": last_finite_error, "status": "non_finite", "epochs_run": 30}.items():
        result[name].loc[arm][trials] = value


@pytest.mark.parametrize("trials", [1, 4, 20])
@pytest.mark.parametrize("sampling", ["generated", "resampled"])
@pytest.mark.parametrize("last_finite_error", [0.0, 1e30])
def test_an_arm_that_always_diverges_is_worse(made_up, trials, sampling, last_finite_error):
    result = made_up(trials, sampling=sampling, arm=["sound", "wild"])
    diverge(result, "wild", slice(None), last_finite_error)
    row = compare(result).loc["wild"]
    assert (row.verdict, row.judged_by, row.effect_size) == ("worse", "divergence", 1)
    assert row.note.startswith(f"diverged in {trials} of {trials} trials")
    assert compare(result, "wild").verdict["sound"] == "better"


def test_errors_that_blow_up_but_stay_finite_have_diverged(made_up):
    result = made_up(arm=["sound", "wild"])
    result.error.loc["wild"] = 10.0 ** np.arange(2, 22)
    assert compare(result).loc["wild", ["verdict", "diverged"]].tolist() == ["worse", 20]
    assert summarize(result).loc["wild", ["non_finite", "diverged"]].tolist() == [0, 20]


def test_good_trials_do_not_make_up_for_frequent_divergence(made_up):
    result = made_up(64, arm=["sound", "wild"])
    result.error.loc["wild"] = 0.01
    diverge(result, "wild", slice(10))
    row = compare(result).loc["wild"]
    assert (row.verdict, row.p) == ("worse", pytest.approx(2 * stats.binomtest(0, 10).pvalue))


def test_one_diverged_trial_is_the_worst_rank_and_hides_nothing(made_up):
    result = made_up(arm=["sound", "wild"])
    result.error.loc["wild"] = 0.01
    diverge(result, "wild", 0, 1e30)
    row = compare(result).loc["wild"]
    reference = stats.wilcoxon(result.error.loc["wild"], result.error.loc["sound"], method="exact")
    assert (row.verdict, row.judged_by, row.p) == ("better", "ranks", pytest.approx(reference.pvalue))


def test_divergence_decides_when_neither_arm_converges(made_up):
    result = made_up(target=0.1, arm=["sound", "wild"])
    result.converged[:] = False
    diverge(result, "wild", slice(None))
    assert compare(result).loc["wild", ["metric", "verdict"]].tolist() == ["capped_epochs", "worse"]


def test_two_arms_that_always_diverge(made_up):
    result = made_up(arm=["a", "b"])
    diverge(result, "a", slice(None))
    diverge(result, "b", slice(None), 1e9)
    assert compare(result).verdict["b"] == "both diverged"
    assert compare(result, metric="d_global").verdict["b"] == "no clear difference"


def test_a_trial_counts_as_diverged_only_from_its_epoch(made_up):
    result = made_up(arm=["sound", "wild"])
    diverge(result, "wild", slice(None))
    assert [compare(result, epoch=epoch).diverged["wild"] for epoch in (10, 30)] == [0, 20]


def test_tuning_avoids_a_value_that_diverges(made_up):
    result = made_up(optimizer=["rprop", "sgd"], learning_rate=[0.1, 1.0])
    diverge(result, ("sgd", 1.0), slice(None))
    assert compare(result, tune="learning_rate").learning_rate["sgd"] == 0.1


def test_tables_show_no_mean_for_an_arm_that_always_diverges(made_up, tmp_path):
    result = made_up(arm=["sound", "wild"])
    diverge(result, "wild", slice(None))
    assert format_summary(result).splitlines()[2].split() == ["wild", "20", "diverged", "20"]
    assert "worse: diverges" in write_report(result, tmp_path).text
