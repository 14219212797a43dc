"""The figures and the summary of wirings that learn."""

import json

import numpy as np
import pytest
import xarray as xr

import swjax
from swjax.analysis.figures.wiring_changes import curve_figures, degree_figures, pixel_figures
from swjax.analysis.run_report import write_report
from swjax.analysis.statistics.summary import format_summary


@pytest.fixture
def result(made_up):
    """A 4-2-1 network on images of 2 × 2 pixels. Pruning cuts the links from the lower row."""
    result = made_up(3, plasticity=["prune", "static"])
    settings = {"layers": "4-2-1", "image_shape": [2, 2]}
    wirings = {
        "first_link_source": [[0, 1, 2, 3, 4, 5], [0] * 6],
        "first_link_target": [[4, 5, 4, 4, 6, 6], [0] * 6],
        "link_source": [[0, 1, 4, 5, 0], [0, 2, 3, 4, 5]],
        "link_target": [[4, 5, 6, 6, 0], [4, 4, 5, 6, 6]],
    }
    for name, ends in wirings.items():
        slots = xr.DataArray(np.uint16(ends), dims=("plasticity", name.rpartition("_")[0]))
        result[name] = slots.expand_dims(trial=3, axis=1)
    result["links"] = result["live_links"] = xr.ones_like(result.error) * xr.DataArray([4, 5], dims="plasticity")
    falling = xr.ones_like(result.error_curve) * xr.where(result.epoch < 10, 6, 4)
    result["links_curve"] = falling.where(result.plasticity == "prune")
    result["hub"], result["hub_curve"] = result.error, result.error_curve
    result = result.assign_attrs(settings=json.dumps({"track": ["hub"]}))
    return result.assign_coords(arm_settings=json.dumps(settings))


def test_a_static_arm_is_level_and_tracked_numbers_get_a_panel(result):
    panels = {ax.get_title("left"): ax for ax in next(curve_figures(result)).axes}
    pruned, static = (line.get_ydata().tolist() for line in panels["Links"].lines)
    assert (pruned, static) == ([6, 6, 6, 4, 4, 4, 4, 4], [5] * 8)
    assert panels["Hub"].lines[0].get_ydata() == pytest.approx(result.hub_curve[0].mean("trial").values)
    assert "Clustering" not in panels


def test_the_degrees_are_those_of_the_hidden_neurons(result):
    (ax,) = next(degree_figures(result)).axes
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 1, 0.5, 0.5, 0], [1, 1, 0]]


def test_each_pixel_shows_its_links_before_and_after(result):
    images = [ax.images[0].get_array().tolist() for ax in next(pixel_figures(result)).axes if ax.images]
    assert images == [[[1, 1], [1, 1]], [[1, 0], [1, 1]], [[1, 1], [0, 0]], [[1, 0], [1, 1]]]


def with_influence(result):
    """The last pixel has three times the influence of the first. One trial overflowed, and one has no influence."""
    influence = xr.DataArray([1.0, 0, 0, 3], dims="input") * xr.DataArray([5, np.inf, 0], dims="trial")
    return result.assign(input_influence=influence.expand_dims(plasticity=2))


def test_influence_is_drawn_below_the_links_as_each_pixels_share(result):
    panels = [ax for ax in next(pixel_figures(with_influence(result))).axes if ax.images]
    assert [ax.get_ylabel() for ax in panels[::2]] == ["first links", "kept links", "influence"]
    assert panels[-1].images[0].get_array().tolist() == [[0.25, 0], [0, 0.75]]
    assert panels[-1].get_xlabel() == "from 1 of 3 trials"


def test_a_tuned_report_draws_the_chosen_cells_and_no_others(result, tmp_path, monkeypatch):
    rates = [0.01 * step for step in range(1, 11)]
    result = with_influence(result).assign(clustering=result.d_global, path_length=result.d_global)
    result = result.expand_dims(learning_rate=rates).copy(deep=True)
    result["clustering"] = result.clustering * result.learning_rate
    result.error.loc[0.1, "prune"] = result.error.loc[0.02, "static"] = 0.001
    result.link_source.loc[0.1, "prune"] = [2, 3, 4, 5, 0]
    figures = {}

    def keep(figure, folder, name):
        figures[name] = figure
        (folder / name).touch()
        return folder / name, folder / name

    monkeypatch.setattr("swjax.analysis.run_report.save_figure", keep)
    monkeypatch.setattr("swjax.analysis.run_report.MIN_MAPPED_GRAPHS", 2)
    write_report(result, tmp_path, tune="learning_rate")
    assert set(figures) == {"overview", "differences", "wiring", "degrees", "pixels", "structure", "tuning"}
    panels = figures["pixels"].axes
    assert [ax.get_title() for ax in panels[:2]] == ["prune\nlearning_rate=0.1", "static\nlearning_rate=0.02"]
    assert panels[2].images[0].get_array().tolist() == [[0, 0], [1, 1]]
    assert figures["structure"].axes[2].get_title("left").endswith("of 2 graphs")


def test_a_report_says_when_it_leaves_figures_out(result, tmp_path, monkeypatch):
    monkeypatch.setattr("swjax.analysis.run_report.MAX_OVERVIEW_FIGURES", 1)
    page = write_report(result.expand_dims(l2=[0, 1]), tmp_path).paths[0]
    assert "some arms are not in them" in page.read_text("utf-8")


def test_the_report_has_these_figures_even_for_a_partial_run(result, tmp_path):
    result["error"][0, 2] = np.nan
    names = {path.name for path in write_report(result, tmp_path).paths}
    assert {"wiring.png", "degrees.png", "pixels.png"} <= names
    assert "live links" in format_summary(result)


def test_wirings_that_never_change_get_none(made_up):
    result = made_up(n_rewire=[0, 5])
    assert not [figure for draw in (curve_figures, degree_figures, pixel_figures) for figure in draw(result)]


@pytest.mark.parametrize(("dimension", "usual"), [("plasticity", "static"), ("control", "none")])
def test_the_default_baseline(made_up, dimension, usual):
    result = made_up(density=[0.1, 1.0], **{dimension: ["other", usual]})
    assert set(swjax.compare(result).index.get_level_values(dimension)) == {"other"}


@pytest.mark.parametrize(("controls", "is_suggested"), [(["none", "random"], True), (["none", "empty"], False)])
def test_an_empty_arm_is_suggested_for_a_users_graph_that_lacks_one(made_up, controls, is_suggested):
    settings = [json.dumps({"ends": "all", "control": control}) for control in controls]
    result = made_up(control=controls).assign_coords(arm_settings=("control", settings))
    assert ("control=none,empty" in format_summary(result)) == is_suggested
