import numpy as np
import pytest
import xarray as xr
from scipy import stats

from swjax.analysis.statistics.comparison import compare
from swjax.analysis.statistics.convergence import convergence_frame, convergence_table
from swjax.analysis.statistics.pairing import pair_arms
from swjax.errors import InputError


def test_each_arm_is_paired_with_the_baseline_that_shares_its_other_labels(made_up):
    result = made_up(n_rewire=[0, 20], optimizer=["esla", "rprop"])
    result.error.loc[20, "esla"] = result.error.loc[20, "rprop"] - np.linspace(-0.01, 0.03, 20)
    frame = compare(result)
    reference = stats.ttest_rel(result.error.loc[20, "esla"], result.error.loc[20, "rprop"])
    assert list(frame.index) == [(0, "esla"), (20, "esla")]
    assert list(frame.verdict) == ["no clear difference", "better"]
    assert frame.p[20, "esla"] == pytest.approx(reference.pvalue)
    assert frame.p_holm[20, "esla"] == pytest.approx(2 * reference.pvalue)
    assert frame.equals(compare(result.transpose("trial", ...)))
    assert compare(result, "esla").verdict[20, "rprop"] == "worse"


@pytest.mark.parametrize("baseline", [0.01, "0.01", "1e-2", "learning_rate=0.01", {"learning_rate": 0.01}])
def test_ways_to_name_a_baseline(made_up, baseline):
    result = made_up(learning_rate=np.float32([0.1, 0.01]))
    assert list(compare(result, baseline).baseline) == ["learning_rate=0.01"]


def test_a_baseline_may_fix_several_dimensions_or_hold_an_equals_sign(made_up):
    result = made_up(arm=["q=1", "b"], n_rewire=[0, 5])
    assert len(compare(result, "q=1")) == 2
    assert list(compare(result, "arm=b, n_rewire=5").baseline) == ["b, n_rewire=5"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baseline": "adam"}, "no label of this result"),
        ({"baseline": 0}, "n_rewire and kick"),
        ({"baseline": "kick=7"}, "choose from 0, 0.4"),
        ({"baseline": {"q": 1}}, "'q' was not swept"),
        ({"metric": "status"}, "choose from error"),
        ({"metric": "converged"}, "target_mse"),
        ({"epoch": 50}, "not recorded; the nearest recorded: 30, 100"),
        ({"epoch": "10"}, "whole number"),
        ({"metric": "d_global", "epoch": 10}, "no curve"),
        ({"tune": "q"}, "'q' was not swept"),
        ({"tune": "kick", "metric": "d_global"}, "cannot choose"),
    ],
)
def test_bad_arguments_are_named(made_up, arguments, message):
    with pytest.raises(InputError, match=message):
        compare(made_up(n_rewire=[0, 5], kick=[0, 0.4]), **arguments)


def test_one_arm_has_nothing_to_compare(made_up):
    with pytest.raises(InputError, match="nothing to compare"):
        compare(made_up(q=[1.2]))


def test_a_chosen_epoch_reads_the_curve(made_up):
    result = made_up(q=[1, 2])
    assert compare(result, epoch=30)["mean"][2] == pytest.approx(float(result.error_curve.loc[2, :, 30].mean()))


def test_each_task_gets_the_best_default_metric_that_it_has(made_up):
    result = made_up(target=0.1, tested=True, task=["cancer1", "xor"], optimizer=["rprop", "esla"])
    result.test_accuracy.loc["xor"] = np.nan
    assert list(compare(result).metric) == ["test_accuracy", "capped_epochs"]
    assert list(compare(result, metric="test_accuracy").note) == ["", "both have no test accuracy"]


def test_degenerate_comparisons_say_why_and_hold_no_nan(made_up):
    result = made_up(target=0.1, arm=["a", "b"])
    cases = {
        "one trial": compare(result.isel(trial=0), metric="error"),
        "few trials differ": compare(result.assign(error=result.error.where(result.trial < 3, 0.1)), metric="error"),
        "equal in every trial": compare(result, metric="d_local"),
        "neither converged": compare(result.assign(converged=result.converged & False)),
    }
    for note, frame in cases.items():
        assert note in frame.note["b"]
        assert frame.verdict["b"] == "no clear difference"
        assert not frame.isna().any(axis=None)


@pytest.mark.parametrize(
    ("trials", "differing", "note"), [(4, 4, ""), (5, 4, ""), (8, 2, "few trials differ"), (20, 6, "")]
)
def test_few_trials_are_said_to_differ_only_where_few_do(made_up, trials, differing, note):
    result = made_up(trials, arm=["a", "b"])
    assert compare(result.assign(error=result.error.where(result.trial < differing, 0.1))).note["b"] == note


def test_trials_that_diverge_in_both_arms_are_not_said_to_be_equal(made_up):
    result = made_up(8, arm=["a", "b"])
    result.status[:, 2:] = "non_finite"
    assert "few" not in compare(result).note["b"]
    result.error[:, :2] = 0.1
    assert "equal" not in compare(result).note["b"]


def test_the_note_on_arms_without_a_pair_says_why(made_up, interrupted):
    result = made_up(2, tested=True, q=[0, 1])
    assert compare(interrupted(result, result.q == result.trial)).note[1] == "no compared trial has run in both"
    result.test_accuracy[0] = np.nan
    assert compare(result, metric="test_accuracy").note[1] == "one of the two has no test accuracy"


def test_a_partial_run_pairs_only_the_trials_that_both_have(made_up, interrupted):
    whole = made_up(target=0.1, q=[1, 2, 3])
    frame = compare(interrupted(whole, (whole.q == 1) | ((whole.q == 2) & (whole.trial < 9))))
    expected = compare(whole.sel(q=[1, 2], trial=range(9)))
    assert frame.loc[2].drop("partial").equals(expected.loc[2])
    assert frame.loc[3, ["verdict", "note", "partial"]].tolist() == ["no data", "not run", True]


def test_failing_early_is_not_speed(made_up):
    result = made_up(target=0.1, arm=["sound", "diverges"])
    for name, value in {"converged": False, "epochs_run": 2, "status": "non_finite"}.items():
        result[name].loc["diverges"] = value
    row = compare(result).loc["diverges"]
    assert (row["mean"], row.trials, row.verdict, row.note) == (1000, 20, "worse", "diverged in 20 of 20 trials")


def test_a_lower_limit_is_not_speed(made_up):
    result = made_up(target=0.1, arm=["long", "short"])
    limits = [f'{{"epochs": {limit}, "target_mse": 0.1}}' for limit in (1000, 10)]
    result = result.assign(converged=result.converged & False).assign_coords(arm_settings=("arm", limits))
    assert compare(result).difference["short"] == 0


def test_tuning_chooses_on_one_half_and_compares_on_the_other(made_up):
    result = made_up(optimizer=["rprop", "sgd"], learning_rate=[0.01, 1.0, 0.1])
    result.error.loc["rprop", 0.1][::2] = 0
    result.error.loc["sgd", 1.0][::2] = 0
    result.error.loc["sgd", 0.01][1::2] = -1
    row = compare(result, tune="learning_rate").loc["sgd"]
    assert (row.learning_rate, row.at_edge, row.baseline_learning_rate, row.baseline_at_edge) == (1, True, 0.1, False)
    assert row.note == "learning_rate at the grid's edge"
    held_out = result.error.values[..., 1::2]
    assert row.difference == pytest.approx((held_out[1, 1] - held_out[0, 2]).mean())


def test_tuning_never_looks_at_test_scores_where_there_is_validation(made_up):
    result = made_up(tested=True, n_rewire=[0, 10, 20, 40])
    result.test_accuracy.loc[40] = result.validation_accuracy.loc[10] = 1.0
    row = compare(result, 0, tune="n_rewire").iloc[0]
    assert (row.n_rewire, row.baseline, row.trials) == (10, "n_rewire=0", 10)


def test_the_papers_table_by_hand(made_up):
    result = made_up(10, target=0.1, tested=True, optimizer=["rprop", "esla", "sgd"])
    result.converged[:] = np.arange(10) < np.array([[8], [10], [0]])
    result.epochs_run[:] = np.where(result.converged, [[200], [100], [0]], 1000)
    result.test_accuracy[:] = np.where(result.converged, 0.9, 0.5)
    assert convergence_table(pair_arms(result)).cells.to_numpy().tolist() == [
        ["rprop", "200", "80.0%", "90.0%", "72.0%", "360", "n/a"],
        ["esla", "100 (+)", "100.0% (-)", "90.0% (-)", "90.0%", "100", "0.500"],
        ["sgd", "none converged", "0.0% (+)", "n/a", "0.0%", "1,000", "0.016"],
    ]
    early = convergence_frame(pair_arms(result, epoch=100))
    assert (list(early.convergence), list(early.capped_epochs)) == ([0, 1, 0], [100, 100, 100])


def test_without_validation_tuning_chooses_on_the_training_rows(made_up):
    result = made_up(tested=True, n_rewire=[0, 10, 20]).drop_vars("validation_accuracy")
    result.test_accuracy.loc[20], result.error.loc[10] = 1.0, 0.0
    assert compare(result, 0, tune="n_rewire").n_rewire.item() == 10


def test_accuracies_one_row_apart_tie_despite_float32(made_up):
    result = made_up(tested=True, arm=["a", "b"])
    correct = 150 + np.arange(20)
    result.test_accuracy[:] = np.float32([correct, correct + np.repeat([1, -1], [15, 5])]) / np.float32(174)
    assert compare(result).p_wilcoxon["b"] == pytest.approx(stats.wilcoxon(np.repeat([1, -1], [15, 5])).pvalue)


def always_a_little_better(made_up):
    result = made_up(24, sampling="resampled", tested=True, arm=["a", "b"])
    result.test_accuracy.loc["a"] = 0.9
    result.test_accuracy.loc["b"] = 0.9 + 0.001 * 1.2 ** np.arange(24)
    return result


def test_resampled_test_rows_take_the_corrected_t_interval(made_up):
    result = always_a_little_better(made_up).assign_coords(fixed_test=False)
    gains = np.diff(result.test_accuracy, axis=0)[0]
    margin = stats.t.ppf(0.975, 23) * gains.std(ddof=1) * np.sqrt(1 / 24 + 0.5)
    row = compare(result).loc["b"]
    assert (row.low, row.high) == pytest.approx((gains.mean() - margin, gains.mean() + margin))
    assert (row.verdict, row.test) == ("no clear difference", "corrected resampled t-test")
    assert np.isnan(row.p_wilcoxon)


@pytest.mark.parametrize(
    "fix_test_rows",
    [
        lambda result: result.assign_coords(fixed_test=True),
        lambda result: result.assign_coords(sampling="fixed"),
        lambda result: result.assign_coords(arm_settings='{"test_file": "test.csv"}'),
        lambda result: result.assign_attrs(data="100 training and 50 test rows (the test file)"),
    ],
)
def test_with_fixed_test_rows_24_wins_in_24_pairs_are_a_clear_difference(made_up, fix_test_rows):
    result = always_a_little_better(made_up)
    reference = stats.ttest_rel(result.test_accuracy.loc["b"], result.test_accuracy.loc["a"])
    row = compare(fix_test_rows(result)).loc["b"]
    assert (row.verdict, row.test) == ("better", "paired t-test")
    assert (row.p, row.low, row.high) == pytest.approx((reference.pvalue, *reference.confidence_interval()))


@pytest.mark.parametrize(("metric", "most"), [("test_accuracy", 1), ("capped_epochs", 1000)])
def test_a_difference_stays_within_what_two_scores_can_differ_by(made_up, metric, most):
    result = made_up(2, target=0.1, tested=True, arm=["a", "b"])
    result.test_accuracy[:], result.converged[:], result.epochs_run[:] = np.eye(2), np.eye(2), 10
    assert compare(result, metric=metric).loc["b", ["low", "high"]].tolist() == [-most, most]


def test_arms_of_unequal_size_get_a_note(made_up):
    result = made_up(arm=["base", "alike", "large", "dead"])
    links = xr.ones_like(result.error) * xr.DataArray([100, 110, 111, 100], dims="arm")
    result = result.assign(links=links, live_links=links.where(result.arm != "dead", 60))
    assert list(compare(result).note) == ["", "111 links against 100", "60 live links against 100"]


def test_the_final_score_is_that_of_the_kept_weights_and_an_epochs_that_of_the_curve(made_up):
    result = made_up(arm=["a", "b"])
    result = result.assign(training_loss=result.error.copy(), training_loss_curve=result.error_curve.copy())
    result.training_loss_curve.loc["b", :, 1000] += 1
    result.training_loss.loc["b"] -= 0.04
    verdicts = [compare(result, metric="training_loss", epoch=epoch).verdict["b"] for epoch in (None, 1000)]
    assert verdicts == ["better", "worse"]
