"""Runs that earlier releases stored, in formats 1 to 3."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import swjax
from swjax.cli.main import main

STORED = Path(__file__).parents[1] / "stored_runs"
TABLES = ["format_1_table", "format_2_table", "format_3_table"]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a copy of a stored run the working directory."""
    return lambda name: monkeypatch.chdir(shutil.copytree(STORED / name, tmp_path / name))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["format_1", *TABLES])
def test_it_opens_whole_from_its_results_and_from_its_pieces(enter, name):
    enter(name)
    stored, plain = swjax.load("."), xr.load_dataset("results.nc", engine="h5netcdf")
    assert "{" not in stored[["error"]].to_dataframe().to_csv()
    xr.testing.assert_identical(stored.squeeze("json").drop_vars("status"), plain.drop_vars("status"))
    Path("results.nc").unlink()
    stored.attrs.pop("resumable", None)  # Only formats 1 and 2 have this attribute.
    xr.testing.assert_identical(swjax.load(".").drop_vars("arm_settings"), stored.drop_vars("arm_settings"))


def test_its_networks_give_its_errors():
    stored, where = swjax.load(STORED / "format_1"), {"n_rewire": 8, "optimizer": "esla", "trial": 1}
    x = np.array([[a, b, c] for c in (0, 1) for b in (0, 1) for a in (0, 1)])
    error = abs(swjax.network(stored, **where)(x)[:, 0] - x.sum(1) % 2).mean()
    assert error == pytest.approx(stored.error.sel(where).item(), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "arm"), [("format_2_table", {"n_rewire": 4}), ("format_3_table", {"plasticity": "set"})]
)
def test_a_network_gives_its_accuracy_on_the_whole_table(name, arm):
    stored = swjax.load(STORED / name).sel(**arm, trial=[2])
    table = pd.read_csv(STORED / name / "flowers.csv")
    is_right = swjax.network(stored).predict(table) == table.iloc[:, -1]
    expected = (2 * stored.accuracy + stored.validation_accuracy + stored.test_accuracy).item() / 4
    assert is_right.mean() == pytest.approx(expected)


@pytest.mark.parametrize("name", TABLES)
def test_it_reports_and_predicts(enter, name):
    enter(name)
    assert main(["report", "."]) == 0
    assert main(["predict", ".", "flowers.csv", "--out=predicted.csv"]) == 0
    assert "<table" in Path("report/report.html").read_text("utf-8")
    assert pd.read_csv("predicted.csv")["prediction"].notna().sum() == 40


@pytest.mark.parametrize("name", ["format_1", *TABLES])
def test_it_is_not_resumed_and_is_left_untouched(enter, name):
    enter(name)
    before = contents()
    with pytest.raises(swjax.InputError, match=r"an earlier release stored.*still opens"):
        swjax.sweep(config="config.toml", out=".", trials=9, progress=False)
    assert contents() == before
