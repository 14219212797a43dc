"""The figures against density: that of the rules, and that of a lottery's rounds."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import swjax
from swjax.analysis.run_report import write_report

NAN = np.nan


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_of_nine_rules_has_its_own_line_against_density(made_up):
    rules = list("abcdefghi")
    result = made_up(3, plasticity=rules, density=[0.3, 0.2, 0.1]).drop_dims("epoch")
    (ax,) = swjax.plot(result).axes
    assert (ax.get_xlabel(), ax.get_xscale(), legend_of(ax)) == ("density", "log", rules)
    assert len({line.get_color() for line in ax.lines}) == 9
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], result.error.mean("trial")[:, ::-1])
    errors = result.error.loc["a", 0.1].values
    band = ax.collections[0].get_paths()[0].vertices
    assert band[band[:, 0] == 0.1, 1].max() == pytest.approx(
        stats.t.interval(0.95, 2, errors.mean(), stats.sem(errors))[1]
    )


@pytest.mark.parametrize(("dimension", "is_shared"), [("n_rewire", True), ("task", False)])
def test_other_settings_get_rows_that_share_their_axis(made_up, dimension, is_shared):
    result = made_up(3, plasticity=["set", "rigl"], density=[0.5, 0.1], **{dimension: [0, 1, 2]}).drop_dims("epoch")
    result.error[:, :, 2] *= 20
    axes = swjax.plot(result).axes
    assert [legend_of(ax) for ax in axes] == [["set", "rigl"]] * 3
    assert (len({(ax.get_yscale(), ax.get_ylim()) for ax in axes}) == 1) == is_shared
    for ax in axes:
        low, high = ax.get_ylim()
        assert all(low < mean < high for line in ax.lines for mean in line.get_ydata())


@pytest.fixture
def lottery(made_up):
    """The first trial has one round fewer than the second. The static arm has none."""
    result = made_up(2, plasticity=["static", "lottery"]).drop_dims("epoch")
    rounds = {"density": [[1, 0.5, 0.2, NAN], [1, 0.5, 0.25, 0.2]], "error": [[1, 2, 5, NAN], [3, 4, 4, 9]]}
    for name, values in rounds.items():
        of_lottery = xr.DataArray(values, dims=("trial", "round")) / (100 if name == "error" else 1)
        result[f"{name}_by_round"] = of_lottery.where(result.plasticity == "lottery")
    return result


def test_one_arm_gives_the_lottery_figure_and_final_tickets_are_averaged_together(lottery):
    for figure in (
        swjax.plot(lottery, x="density_by_round"),
        swjax.plot(lottery.sel(plasticity="lottery"), x="density_by_round", ax=Figure().add_subplot()),
    ):
        (ax,) = figure.axes
        (line,) = ax.lines
        np.testing.assert_allclose(line.get_xydata().T, [[1, 0.5, 0.25, 0.2], [0.02, 0.03, 0.04, 0.07]])
        assert ax.get_xscale() == "log"


def test_the_lowest_of_several_densities_stands_for_its_rule(lottery):
    shorter = lottery.assign(density_by_round=lottery.density_by_round.where(lottery["round"] < 2))
    shorter["error"] = lottery.error / 2
    result = xr.concat([shorter, lottery], xr.DataArray([0.5, 0.2], dims="density", name="density"))
    (line,) = swjax.plot(result, x="density_by_round").axes[0].lines
    assert line.get_xdata()[-1] == 0.2


def test_rounds_can_be_drawn_from_a_partial_run_and_one_trial(lottery, interrupted):
    for result in (interrupted(lottery, lottery.trial == 0), lottery.isel(trial=0)):
        (line,) = swjax.plot(result, x="density_by_round").axes[0].lines
        np.testing.assert_allclose(line.get_xydata().T, [[1, 0.5, 0.2], [0.01, 0.02, 0.05]])


def test_what_has_no_rounds_is_refused(lottery):
    with pytest.raises(swjax.InputError, match="needs an arm that has pruned in rounds"):
        swjax.plot(lottery.sel(plasticity="static"), x="density_by_round")
    with pytest.raises(swjax.InputError, match="'d_global' was not recorded in each round"):
        swjax.plot(lottery, "d_global", x="density_by_round")


def test_the_report_has_the_lottery_figure(lottery, tmp_path):
    assert tmp_path / "rounds.pdf" in write_report(lottery, tmp_path).paths


@pytest.mark.parametrize("finished", [[], [1]])
def test_rows_that_have_not_run_leave_the_shared_axis_alone(made_up, interrupted, finished):
    result = made_up(3, plasticity=["set", "rigl"], density=[0.5, 0.1], q=[1, 2]).drop_dims("epoch")
    first, second = swjax.plot(interrupted(result, result.q.isin(finished))).axes
    assert first.get_ylim() == second.get_ylim()
