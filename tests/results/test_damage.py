"""What `load` makes of files that are damaged, large or replaced."""

import json
import pickle
import random
import shutil

import numpy as np
import psutil
import pytest
import xarray as xr
from running import sweep

import swjax
from swjax.results import netcdf

RUN = {"n_rewire": [0, 8], "wiring": ["small_world"]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, sweep(**RUN, out=folder)


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "run")


@pytest.fixture
def expected(original):
    return original[1]


def overwrite(path, content):
    """Damages the first place where the file has this content."""
    whole = path.read_bytes()
    assert content in whole
    path.write_bytes(whole.replace(content, bytes([content[0] ^ 1]) + content[1:], 1))


def open_files(folder):
    return [file.path for file in psutil.Process().open_files() if str(folder) in file.path]


def test_no_damage_to_results_loads_as_something_else(folder, expected):
    path, rng = folder / "results.nc", random.Random(0)
    whole, noticed = path.read_bytes(), 0
    for _ in range(60):
        place, junk = rng.randrange(len(whole)), rng.randbytes(rng.choice([1, 8, 600]))
        overwritten = whole[:place] + junk + whole[place + len(junk) :]
        path.write_bytes(rng.choice([overwritten, overwritten, whole[:place], whole[:place].ljust(len(whole), b"\0")]))
        try:
            xr.testing.assert_identical(swjax.load(path), expected)
        except swjax.InputError as problem:
            assert "rebuilds it from pieces" in str(problem)
            noticed += 1
    assert noticed > 50
    assert not open_files(folder)


@pytest.mark.parametrize("text", [b"small_world", b'"epochs": 30', b"cpu"])
def test_damaged_text_is_noticed_and_the_pieces_stand_in(folder, expected, text):
    overwrite(folder / "results.nc", text)
    with pytest.raises(swjax.InputError, match="is damaged"):
        swjax.load(folder / "results.nc")
    xr.testing.assert_identical(swjax.load(folder), expected)
    sweep(**RUN, out=folder)
    xr.testing.assert_identical(swjax.load(folder / "results.nc"), expected)


def test_xarray_alone_reads_the_file_and_notices_damaged_numbers(folder, expected):
    xr.load_dataset(folder / "results.nc").sel(n_rewire=8).to_netcdf(folder / "copy.nc", engine="h5netcdf")
    np.testing.assert_array_equal(swjax.load(folder / "copy.nc").error, expected.error.sel(n_rewire=8))
    overwrite(folder / "results.nc", expected.error.values.tobytes())
    with pytest.raises(OSError, match="read data"):
        xr.load_dataset(folder / "results.nc")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[:300],
        lambda text: "[]",
        lambda text: "\udcff",
        lambda text: '{"format_version": 1}',
        lambda text: '{"format_version": "two"}',
        lambda text: text.replace('"trials": 16', '"trials": 96'),
        lambda text: json.dumps(json.loads(text) | {"cells": 3}),
    ],
)
def test_an_odd_manifest_blocks_nothing(folder, expected, change):
    manifest = folder / "run.json"
    whole = manifest.read_text()
    manifest.write_text(change(whole), errors="surrogateescape")
    xr.testing.assert_identical(sweep(**RUN, out=folder), expected)

    shutil.rmtree(folder / ".scratch")  # With the spare copy.
    manifest.write_text(change(whole), errors="surrogateescape")
    xr.testing.assert_identical(swjax.load(folder), expected)
    with pytest.raises(swjax.InputError, match=r"run\.json is damaged.*still opens"):
        sweep(**RUN, out=folder)


def test_a_small_result_outlives_its_folder(folder, expected):
    loaded = swjax.load(folder)
    assert not open_files(folder)
    shutil.rmtree(folder)
    xr.testing.assert_identical(loaded, expected)


def test_large_weights_are_read_when_used_unless_the_file_has_changed(folder, expected, monkeypatch):
    monkeypatch.setattr(netcdf, "_READ_AT_ONCE_BYTES", 0)
    path = folder / "results.nc"
    path.write_bytes(netcdf.to_bytes(expected))
    loaded = swjax.load(folder)
    for where in ({"trial": 3}, {"trial": [5, 1, 1], "n_rewire": [1, 0]}, {"weight": slice(None, None, -2)}):
        np.testing.assert_array_equal(loaded.weights.isel(where), expected.weights.isel(where))
    xr.testing.assert_identical(pickle.loads(pickle.dumps(loaded)), expected)
    assert not open_files(folder)

    path.write_bytes(path.read_bytes())
    np.testing.assert_array_equal(loaded.weights.isel(trial=2), expected.weights.isel(trial=2))

    path.write_bytes(netcdf.to_bytes(expected.assign(weights=-expected.weights)))
    with pytest.raises(swjax.InputError, match="changed since it was loaded"):
        loaded.weights.load()


def test_hdf5_never_opens_a_file_whose_checksums_fail(folder, expected, monkeypatch):
    overwrite(folder / "results.nc", expected.weights[1, 0, 0].values.tobytes())
    monkeypatch.setattr(netcdf.h5py, "File", lambda *_: pytest.fail("HDF5 opened the file"))
    with pytest.raises(swjax.InputError, match="a checksum fails"):
        swjax.load(folder / "results.nc")


def test_a_command_with_nothing_to_train_leaves_whole_results_alone(folder, monkeypatch):
    sweep(**RUN, out=folder)  # Copying has changed the times of the files.
    monkeypatch.setattr(netcdf, "to_bytes", lambda _: pytest.fail("results.nc was written again"))
    assert not sweep(**RUN, out=folder).attrs["partial"]
