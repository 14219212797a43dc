import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from swjax.analysis.figures.overview import plot
from swjax.errors import InputError

MAP = {"x": "hidden_clustering", "y": "hidden_path_length"}


@pytest.fixture
def graphs(made_up):
    """60 graphs for each p, trained three times by each optimiser."""
    result = made_up(180, p=[0.1, 1.0], optimizer=["sgd", "adam"])
    result = result.assign_coords(graph=result.trial // 3).drop_vars("d_global")
    measures = np.random.default_rng(1).random((2, 2, 60)).repeat(3, axis=-1)
    return result.assign({name: (("p", "trial"), values) for name, values in zip(MAP.values(), measures, strict=True)})


def test_a_point_for_each_graph_under_their_rank_correlation(graphs):
    result, ax = graphs.sel(optimizer="sgd"), Figure().add_subplot()
    assert plot(result, x="hidden_clustering", ax=ax) is ax.figure
    means = result[["hidden_clustering", "error"]].groupby("graph").mean().transpose("p", ...)
    expected = np.column_stack([means.hidden_clustering.values.ravel(), means.error.values.ravel()])
    np.testing.assert_allclose(np.concatenate([dots.get_offsets() for dots in ax.collections]), expected)
    assert ax.get_title("left").startswith(f"Rank correlation {stats.spearmanr(expected).statistic:z.2f} [")


def test_the_map_holds_binned_means(graphs):
    result = graphs.sel(optimizer="sgd")
    mesh, dots = plot(result, **MAP).axes[0].collections
    x, y, error = (result[name].values.ravel() for name in (*MAP.values(), "error"))
    expected = stats.binned_statistic_2d(x, y, error, bins=len(mesh.get_array())).statistic
    np.testing.assert_allclose(mesh.get_array(), expected.T)
    assert len(dots.get_offsets()) == 120


def test_optimisers_are_never_pooled(graphs):
    assert len(plot(graphs, x="hidden_clustering").axes) == 2
    with pytest.raises(InputError, match=r"one panel, not 2.*'sgd'"):
        plot(graphs, x="hidden_clustering", ax=Figure().add_subplot())


def test_the_default_figure_maps_many_graphs(graphs):
    def has_map(result):
        return any(ax.get_ylabel() == "hidden path length" for ax in plot(result).axes)

    assert has_map(graphs.sel(optimizer="sgd"))
    assert not has_map(graphs.sel(optimizer="sgd", trial=range(30)))


@pytest.mark.parametrize("y", [None, "hidden_path_length"])
@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_measures_that_are_undefined_or_constant_can_be_drawn(graphs, y, value):
    graphs.hidden_clustering[:] = value
    graphs.status[0, 0, :3] = "non_finite"
    figure = plot(graphs.sel(optimizer="sgd"), x="hidden_clustering", y=y)
    figure.draw_without_rendering()
    assert ("undefined for 120 graphs" in figure.axes[0].get_xlabel()) == np.isnan(value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "clusterin"}, "choose from p, optimizer, epoch"),
        ({"y": "hidden_clustering"}, "needs a measure for x"),
        ({"x": "hidden_clustering", "y": "p"}, "y='p' is not in"),
        ({"ax": Figure()}, "one matplotlib Axes"),
        ({"metric": "parameters", "x": "epoch"}, "no curve"),
    ],
)
def test_bad_arguments_are_named(graphs, arguments, message):
    with pytest.raises(InputError, match=message):
        plot(graphs, **arguments)
