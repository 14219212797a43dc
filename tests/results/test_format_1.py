"""Runs that release 0.1.0 stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from running import assert_same_numbers

import swjax
from swjax.results.assembly import assemble
from swjax.results.extension import check_extends
from swjax.results.folder import Folder

STORED = Path(__file__).parents[1] / "stored_runs"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a copy of a stored run the working directory."""
    return lambda name: monkeypatch.chdir(shutil.copytree(STORED / name, tmp_path / name))


def rerun(**settings):
    return swjax.sweep(config="config.toml", out=".", progress=False, **settings)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["format_1", "format_1_table"])
def test_it_opens_whole_from_its_results_and_from_its_pieces(enter, name):
    enter(name)
    stored, plain = swjax.load("."), xr.load_dataset("results.nc", engine="h5netcdf")
    xr.testing.assert_identical(stored.drop_vars("status"), plain.drop_vars("status"))
    Path("results.nc").unlink()
    xr.testing.assert_identical(swjax.load(".").drop_vars("arm_settings"), stored.drop_vars("arm_settings"))


def test_its_networks_give_its_errors():
    stored, where = swjax.load(STORED / "format_1"), {"n_rewire": 8, "optimizer": "esla", "trial": 1}
    x = np.array([[a, b, c] for c in (0, 1) for b in (0, 1) for a in (0, 1)])
    error = abs(swjax.network(stored, **where)(x)[:, 0] - x.sum(1) % 2).mean()
    assert error == pytest.approx(stored.error.sel(where).item(), rel=1e-4)


def test_it_extends_where_the_definitions_stand(enter):
    enter("format_1")
    stored = swjax.load(".")
    longer = rerun(trials=5)
    assert sum(len(piece["trial"]) for piece in Folder(".").read_pieces()) == 20
    assert_same_numbers(longer[list(stored.data_vars)].isel(trial=slice(4)), stored)
    assert longer.attrs["format_version"] == 2
    assert rerun(trials=4).sizes["trial"] == 4


def test_a_changed_setting_is_named(enter):
    enter("format_1")
    before = contents()
    with pytest.raises(swjax.InputError, match="different run: epochs was 50, and is 51;"):
        rerun(epochs=51)
    assert contents() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "cross_entropy", "data_fingerprint": "0"}, r"\(loss was squared, and is cross_entropy\)"),
        ({"loss": "squared", "init_scale": None}, r"\(init_scale was 0.5, and is unset\)"),
        ({"data_fingerprint": "0"}, "flowers.csv has changed, or the way that swjax reads it"),
    ],
)
def test_a_changed_definition_is_named_and_not_blamed_on_the_data(change, message):
    folder = Folder(STORED / "format_1_table")
    stored = folder.read_manifest()
    (arm,) = stored["arms"].values()
    new = stored | {"format_version": 2, "cells": ["new"], "arms": {"new": {"settings": arm["settings"] | change}}}
    with pytest.raises(swjax.InputError, match=f"an earlier release stored it.*{message}.*still opens"):
        check_extends(stored, new, folder)


def test_a_mistyped_extension_by_that_release_can_be_undone(enter):
    enter("format_1")
    manifest = json.loads(Path("run.json").read_text())
    manifest["settings"]["trials"] = 4000
    Path("run.json").write_text(json.dumps(manifest))
    assert_same_numbers(rerun(), swjax.load(STORED / "format_1"))


def test_a_variable_that_its_pieces_lack_is_nan():
    folder = Folder(STORED / "format_1")
    old, new = folder.read_pieces()
    manifest = folder.read_manifest()
    manifest["settings"]["repeats"] = 2
    result = assemble(manifest, [old, new | {"count": np.ones(len(new["trial"]), np.int32)}])
    assert int(result["count"].isnull().sum()) == len(old["trial"])
    assert result["graph"].values.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("settings", [{}, {"loss": "squared", "trials": 9}])
def test_a_run_on_a_table_is_refused_and_left_untouched(enter, settings):
    enter("format_1_table")
    before = contents()
    with pytest.raises(swjax.InputError, match=r"an earlier release stored it.*still opens"):
        rerun(**settings)
    assert contents() == before
