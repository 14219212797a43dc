"""How made-up pieces are laid out as a result, and what survives in its file."""

import json

import numpy as np
import pytest
import xarray as xr

import swjax
from swjax.results import netcdf
from swjax.results.assembly import assemble

NAN = np.nan
RULES = ["static", "short", "long"]


def piece(arm, trial, **records):
    """The records of one trial."""
    ending = {"status": int(swjax.Status.OUT_OF_EPOCHS), "epochs_run": 1, "error": 0.1 * (1 + trial) + len(arm)}
    rows = {name: np.array([values]) for name, values in (ending | records).items()}
    return rows | {"arm": np.array([arm.encode()]), "trial": np.array([trial])}


@pytest.fixture(scope="module", params=["assembled", "stored"])
def result(request, tmp_path_factory):
    """The arm with the most rounds has no accuracy."""
    arms = {rule: {"settings": {"plasticity": rule}, "sampling": "fixed", "test_train_ratio": 0.5} for rule in RULES}
    manifest = {"format_version": 4, "versions": {}, "device": "cpu", "data": "", "arms": arms, "cells": RULES}
    manifest |= {"settings": {"epochs": 1, "trials": 2}, "dimensions": [("plasticity", RULES)]}
    pieces = [
        piece("static", 0, training_flops=2.0**53 - 1),
        piece("static", 1),
        piece("short", 0, density_by_round=[1, 0.5], accuracy_by_round=[0.9, 0.8]),
        piece("short", 1, density_by_round=[1, 0.5, 0.25], accuracy_by_round=[0.9, 0.8, 0.7]),
        piece("long", 0, density_by_round=[1, 0.75, 0.5, 0.25]),
        piece("long", 1, density_by_round=[1, 0.75]),
    ]
    assembled = assemble(manifest, pieces)
    if request.param == "assembled":
        return assembled
    path = tmp_path_factory.mktemp("stored") / "results.nc"
    path.write_bytes(netcdf.to_bytes(assembled))
    assert netcdf.holds(path, assembled)
    xr.testing.assert_identical(swjax.load(path), assembled)
    return swjax.load(path)


def test_rounds_have_their_own_dimension_and_end_in_nan(result):
    assert result.accuracy_by_round.dims == ("plasticity", "trial", "round")
    assert result["round"].values.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(result.density_by_round.loc["long"], [[1, 0.75, 0.5, 0.25], [1, 0.75, NAN, NAN]])
    np.testing.assert_array_equal(result.accuracy_by_round.loc["short"], [[0.9, 0.8, NAN, NAN], [0.9, 0.8, 0.7, NAN]])
    assert result.accuracy_by_round.loc[["static", "long"]].isnull().all()


def test_flops_keep_every_digit(result):
    assert result.training_flops.loc["static", 0].item() == 2**53 - 1


def test_a_frame_of_some_variables_holds_no_json(result):
    assert list(result[["error"]].to_dataframe()) == ["error", "sampling", "test_train_ratio"]
    assert "arm_settings" not in result[["error"]].mean("trial").to_pandas()
    assert "arm_settings" not in result.error.to_dataframe()


def test_the_settings_follow_selections_and_reductions(result):
    for derived in (result, result.isel(trial=0), result.std("trial"), result.where(result.trial == 1)):
        assert json.loads(derived.sel(plasticity="long").arm_settings.item())["plasticity"] == "long"


def test_a_selection_of_variables_can_still_be_summarised(result):
    assert swjax.summarize(result[["error"]]).error.tolist() == pytest.approx([6.15, 5.15, 4.15])
