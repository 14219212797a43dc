import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from swjax.analysis.statistics.summary import format_means, format_summary, summarize
from swjax.errors import InputError


def half_width(result, metric):
    row = summarize(result).iloc[0]
    return row[metric] - row[f"{metric}_low"]


def test_means_and_intervals_match_scipy(made_up):
    result = made_up(n_rewire=[0, 5], optimizer=["sgd", "esla"])
    errors = result.error.loc[5, "sgd"] = np.linspace(0.1, 0.2, 20)
    row = summarize(result).loc[5, "sgd"]
    assert [row.error_low, row.error_high] == pytest.approx(stats.ttest_1samp(errors, 0).confidence_interval())


def test_resampling_widens_intervals_by_the_rows_that_a_score_shares(made_up):
    fixed = made_up(sampling="fixed", tested=True)
    fixed.error[:] += 1  # keeps the interval clear of 0, where it would be cut
    resampled = fixed.assign_coords(sampling="resampled")
    for metric, overlap in {"test_accuracy": 0.5, "error": 2, "d_global": 0}.items():
        assert half_width(resampled, metric) / half_width(fixed, metric) == pytest.approx(np.sqrt(1 + 20 * overlap))
    assert "the same test rows" in format_summary(fixed)
    assert "Nadeau and Bengio" in format_summary(resampled)


def test_the_test_score_stands_beside_what_it_must_beat(made_up):
    header, row = format_summary(made_up(tested=True, optimizer=["sgd"])).splitlines()[:2]
    assert " ".join(header.split()) == "optimizer trials test accuracy majority class linear model parameters"
    assert row.split()[-3:] == ["60.0%", "85.0%", "120"]


def test_the_floor_shows_only_above_zero(made_up):
    result = made_up()
    assert "error floor" not in format_summary(result.assign(error_floor=0 * result.error))
    assert "error floor" in format_summary(result.assign(error_floor=0.5 * result.error))


def test_failed_trials_are_counted_and_kept(made_up):
    result = made_up(4)
    result.status[0], result.error[:] = "non_finite", [9, 1, 1, 1]
    assert summarize(result).loc[0, ["trials", "non_finite", "error"]].tolist() == [4, 1, 3]
    assert "non-finite" in format_summary(result)


def test_intervals_stay_within_what_is_possible(made_up):
    result = made_up(2, target=0.1, tested=True)
    result.error[:], result.test_accuracy[:] = [0.01, 0.2], [0.8, 1.0]
    result.converged[:], result.epochs_run[:] = [True, False], [100, 1000]
    row = summarize(result).iloc[0]
    assert (row.error_low, row.test_accuracy_high, row.capped_epochs_high) == (0, 1, 1000)


def test_a_partial_run_says_so(made_up, interrupted):
    result = made_up(target=0.1, q=[1, 2])
    text = format_summary(interrupted(result, (result.q == 1) & (result.trial < 5)))
    assert text.startswith("PARTIAL RUN: 5 of these 40 trials")
    assert "not run" in text
    assert "nan" not in text


def test_one_trial_and_infinite_lengths(made_up):
    assert "[" not in format_summary(made_up(1, q=[1, 2]))
    assert format_means(made_up(n_rewire=[0]), ["d_local"]).splitlines()[1].split() == ["0", "inf"]


def test_the_kept_epoch_shows_only_where_it_is_not_the_last(made_up):
    result = made_up(3)
    assert "kept epoch" not in format_summary(result.assign(kept_epoch=result.epochs_run))
    earlier = result.assign(kept_epoch=("trial", [10, 30, 1000]))
    assert summarize(earlier).kept_epoch.item() == 30
    assert format_summary(earlier).splitlines()[1].split()[-1] == "30"


def test_a_tuned_summary_holds_the_trials_that_did_not_choose(made_up):
    result = made_up(optimizer=["rprop", "sgd"], learning_rate=[0.01, 0.1, 1.0])
    result.error.loc["rprop", 0.1][::2] = result.error.loc["sgd", 1.0][::2] = 0
    frame = summarize(result, tune="learning_rate")
    assert frame.learning_rate.to_dict() == {"rprop": 0.1, "sgd": 1.0}
    assert frame.error["sgd"] == pytest.approx(float(result.error.loc["sgd", 1.0][1::2].mean()))
    assert summarize(result.sel(optimizer="sgd"), tune="learning_rate").learning_rate.item() == 1.0


def test_what_is_not_a_result_is_refused(made_up):
    for wrong in (made_up().error, made_up().isel(trial=[])):
        with pytest.raises(InputError):
            summarize(wrong)


def test_what_every_sweep_imports_stays_light():
    heavy = {"jax", "scipy.stats", "matplotlib.pyplot", "jinja2"}
    modules = "swjax.analysis.figures.overview, swjax.analysis.statistics.summary"
    code = f"import sys, {modules}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("majority", "shown"), [(0.9, True), (0.5, False), (np.nan, False)])
def test_balanced_accuracy_shows_where_classes_are_unequal(made_up, majority, shown):
    result = made_up(tested=True)
    result.constant_test_accuracy[:] = majority
    result["test_balanced_accuracy"] = result.test_accuracy + 0 * majority
    result["constant_test_balanced_accuracy"] = 0.5 + 0 * result.test_balanced_accuracy
    assert ("balanced" in format_summary(result)) == shown


def test_means_add_the_hidden_measures_that_are_present(made_up):
    measures = made_up(wiring=["a", "b"], p=[0, 1])[["d_global"]]
    text = format_means(measures.assign(hidden_clustering=measures.d_global), ["d_global", "absent"])
    assert text.splitlines()[0].split() == ["wiring", "p", "D_global", "hidden", "clustering"]


def test_a_note_on_the_test_rows_says_if_it_holds_for_only_some_arms(made_up):
    result = made_up(tested=True, task=["a", "b"]).assign_coords(sampling=("task", ["fixed", "resampled"]))
    assert "Every trial of some arms has the same test rows" in format_summary(result)
    assert "Trials of some arms draw their test rows" in format_summary(result)
