import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from swjax.analysis.figures.overview import overview_figures, plot
from swjax.analysis.statistics.comparison import compare


def titles(figure):
    figure.draw_without_rendering()
    return [title for ax in figure.axes if (title := ax.get_title("left"))]


def test_a_rewiring_sweep_shows_curves_final_error_and_d_global(made_up):
    result = made_up(n_rewire=[300, 0, 5, 40])
    before = dict(mpl.rcParams.copy())
    figure = plot(result)
    curves, final, length = figure.axes
    means = result.sortby("n_rewire").mean("trial")
    np.testing.assert_allclose([line.get_ydata() for line in curves.lines], means.error_curve)
    np.testing.assert_allclose(final.lines[0].get_xydata().T, [[0, 5, 40, 300], means.error])
    np.testing.assert_allclose(length.lines[0].get_ydata(), means.d_global)
    assert final.get_xscale() == "symlog"
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert dict(mpl.rcParams.copy()) == before


def test_two_numeric_settings_get_a_heat_map(made_up):
    result = made_up(q=[1.1, 1.5, 2.0], temperature=[1, 2])
    np.testing.assert_allclose(plot(result).axes[2].images[0].get_array(), result.error.mean("trial").T)


def test_the_convergence_curve_counts_failed_trials(made_up):
    result = made_up(target=0.1)
    epochs, shares = plot(result).axes[-1].lines[0].get_data()
    np.testing.assert_allclose(shares, [(result.converged & (result.epochs_run <= epoch)).mean() for epoch in epochs])
    assert epochs[-1] == 1000


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"trial": 0, "q": 0}, ["Learning curves", "Final training error"]),
        ({"q": 0, "arm": [0]}, ["Learning curve", "Final training error"]),
        ({"arm": 0, "epoch": [0]}, ["Learning curves, 8 of 30 arms", "Final training error"]),
        ({"epoch": 2}, ["Final training error"]),
    ],
)
def test_selections_can_be_drawn(made_up, selection, expected):
    assert titles(plot(made_up(5, q=np.linspace(1, 2, 30), arm=["a", "b"]).isel(selection))) == expected


def test_rows_that_do_not_fit_go_to_further_figures(made_up):
    figures = list(overview_figures(made_up(3, task=list("abcdefg"))))
    assert [figure.get_suptitle().split(".")[0] for figure in figures] == ["Rows 1 to 6 of 7", "Rows 7 to 7 of 7"]


@pytest.mark.parametrize("finished", [0, 1])
def test_a_partial_run_is_marked_even_when_nothing_has_run(made_up, interrupted, finished):
    result = made_up(target=0.1, n_rewire=[0, 5, 100], q=[1, 2])
    figure = plot(interrupted(result, (result.trial < finished) & (result.q == 1)))
    assert "Connectivity length" in titles(figure)
    assert figure.get_supxlabel().startswith("PARTIAL RUN")


def test_one_diverged_trial_can_be_drawn(made_up):
    result = made_up(1)
    result.error[0] = 3e38
    figure = plot(result)
    assert titles(figure) == ["Learning curve", "Final training error"]
    assert figure.axes[1].get_xlabel() == "training error (without 1 that diverged)"


def test_labels_stay_plain(made_up):
    figure = plot(made_up(arm=["_hidden", r"$\nonsense{$"], task=["$^$", "b"]))
    figure.draw_without_rendering()  # raises on bad mathematics
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["_hidden", r"\$\nonsense{\$"]


def test_the_best_curve_is_chosen_on_validation_rows_among_arms_that_do_not_diverge(made_up):
    result = made_up(tested=True, q=[1, 2, 3], optimizer=["esla", "hls"])
    result.test_accuracy.loc[1] = result.validation_accuracy.loc[3] = 1.0
    result.validation_accuracy.loc[2] = 0.99
    result.status.loc[3] = "non_finite"
    legend = plot(result).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()[:2]] == ["esla, at 2", "hls, at 2"]


def test_the_kept_epoch_is_marked_on_a_curve_that_goes_on(made_up):
    result = made_up(3)
    assert plot(result.assign(kept_epoch=result.epochs_run)).axes[0].get_legend() is None
    curves = plot(result.assign(kept_epoch=("trial", [10, 30, 100]))).axes[0]
    np.testing.assert_allclose(curves.collections[1].get_offsets(), [[30, result.error_curve.sel(epoch=30).mean()]])


def test_a_short_run_over_densities_is_shown_close_up_at_the_lowest(made_up):
    result = made_up(tested=True, density=[1, 0.02], wiring=["a", "b", "c"]).isel(epoch=range(4))
    result.test_accuracy_curve[:] = [0.1, 0.93, 0.95, 0.96]
    final, curves = plot(result).axes
    assert (curves.get_title("left"), final.get_xlabel()) == ("Learning at density 0.02", "density")
    assert 0.9 < curves.get_ylim()[0] < 0.93


def test_a_curve_ends_where_it_blows_up_although_the_kept_weights_are_sound(made_up):
    result = made_up(3)
    result.error_curve.loc[0, 1000] = 1e30
    assert np.isnan(plot(result).axes[0].lines[0].get_ydata()).tolist() == [False] * 7 + [True]


def test_figures_name_the_tuned_value_that_the_comparison_uses(made_up):
    result = made_up(target=0.1, q=[1, 2, 3], optimizer=["rprop", "esla"])
    # q = 1 has the least error, q = 2 is fastest in the trials that choose, and q = 3 over all the trials.
    result.error.loc[1], result.converged[:] = 0.0, True
    result.epochs_run[:] = np.tile([[100, 100], [10, 500], [20, 20]], 10)[:, None]
    assert compare(result, tune="q").q.item() == 2
    for figure, name in ((plot(result), "esla, at 2"), (plot(result, tune="q"), "esla, q=2")):
        assert figure.axes[0].get_legend().get_texts()[1].get_text() == name


def test_an_arm_that_blew_up_is_a_cross_and_leaves_the_scale_alone(made_up):
    result = made_up(q=[1, 2, 3])
    result.error.loc[3, 0] = 1e30
    final = plot(result).axes[1]
    assert final.get_ylim()[1] < 1
    assert final.collections[-1].get_offsets().tolist() == [[3, 1]]
    assert plot(result, ax=Figure().add_subplot()).axes[0].get_xlabel() == "q (× diverged)"


@pytest.mark.parametrize(("x", "label"), [(None, "q"), ("kick", "kick"), ("epoch", "epoch")])
def test_one_panel_can_be_drawn_on_the_users_axes(made_up, x, label):
    figure = Figure()
    ax = figure.subfigures(2)[0].add_subplot()
    assert plot(made_up(q=[1, 2, 3], kick=[0, 1]), x=x, ax=ax) is figure
    assert (figure.axes, ax.get_xlabel()) == ([ax], label)
