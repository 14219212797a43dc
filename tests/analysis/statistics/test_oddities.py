"""The counts of trials with no path to an output, and of those whose wiring never changed."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import swjax
from swjax.analysis.run_report import write_report
from swjax.analysis.statistics.summary import format_summary

STORED_RUNS = sorted((Path(__file__).parents[2] / "stored_runs").glob("format_*"))


@pytest.fixture
def result(made_up):
    """A 2-1-1 network. Two static trials and one of SET's have no path, and SET has moved a link in all but two."""
    rules = ["static", "set"]
    result = made_up(4, plasticity=rules)
    result["live_links"] = ("plasticity", "trial"), [[0.0, 0, 2, 2], [2, 2, 2, 0]]
    for name, ends in {"link_source": [0, 2], "link_target": [2, 3]}.items():
        result[name] = ("plasticity", "trial", "link"), np.tile(np.uint16(ends), (2, 4, 1))
        result[f"first_{name}"] = ("plasticity", "trial", "first_link"), np.tile(np.uint16([*ends, 0]), (2, 4, 1))
    result.link_source[1, :2, 0] = 1
    settings = [json.dumps({"layers": "2-1-1", "plasticity": rule}) for rule in rules]
    return result.assign_coords(arm_settings=("plasticity", settings))


def test_they_are_counted_and_stay_in_the_means(result):
    summary = swjax.summarize(result)
    assert summary.no_path.tolist() == [2, 1]
    np.testing.assert_equal(summary.unchanged_wiring.to_numpy(), [np.nan, 2])
    assert summary.error.tolist() == pytest.approx(result.error.mean("trial").values)


def test_the_summary_and_the_page_say_so(result, tmp_path):
    page = write_report(result.drop_vars("error_curve"), tmp_path).paths[0].read_text("utf-8")
    for text in (format_summary(result), page):
        assert "static: 2 of 4 trials have no path to an output" in text
        assert "set: 1 of 4 trials has no path to an output" in text
        assert "set: 2 of 4 trials kept a wiring that never changed" in text


def test_a_comparison_counts_only_its_pairs(result, interrupted):
    note = swjax.compare(interrupted(result, result.trial > 0)).note["set"]
    assert "1 of 3 trials has no path to an output; 2 of 3 trials kept a wiring that never changed" in note
    assert "in the baseline, 1 of 3 trials has no path" in note


def test_a_comparison_at_an_epoch_counts_the_paths_of_that_epoch(result):
    result["live_links_curve"] = xr.where(result.epoch < 100, 2, result.live_links).transpose(..., "epoch")
    assert swjax.compare(result, epoch=30).note["set"] == ""
    assert "1 of 4 trials has no path" in swjax.compare(result, epoch=100).note["set"]


def test_tuning_counts_only_the_compared_half(result):
    summary = swjax.summarize(result.expand_dims(learning_rate=[0.1, 0.2]), tune="learning_rate")
    assert summary.loc["set", ["trials", "no_path", "unchanged_wiring"]].tolist() == [2, 1, 1]


def test_many_arms_share_one_note_and_sound_arms_need_none(made_up):
    result = made_up(4, q=range(6))
    result["live_links"] = xr.ones_like(result.error)
    assert "no path" not in format_summary(result)
    result.live_links[1:, 0] = 0
    assert "In 5 arms: 5 of 20 trials have no path to an output" in format_summary(result)


@pytest.mark.parametrize("run", STORED_RUNS, ids=lambda run: run.name)
def test_older_formats_are_counted_too(run):
    result = swjax.load(run)
    assert swjax.summarize(result).no_path.sum() == (result.io_pairs_joined == 0).sum()
