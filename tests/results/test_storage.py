import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
import xarray as xr
from running import assert_same_numbers, force_backend, sweep

import swjax
from swjax.results.folder import Folder
from swjax.sweeps.run import pool, workers

pytestmark = pytest.mark.slow


@pytest.fixture
def trained(monkeypatch):
    """The (first epoch, trial count) of each piece that trains."""
    seen, initialize = [], pool.Pool.__init__

    def watched(self, piece, start, state, epoch, device):
        seen.append((epoch, len(piece.trials)))
        initialize(self, piece, start, state, epoch, device)

    monkeypatch.setattr(pool.Pool, "__init__", watched)
    return seen


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stored_result_loads_whole_and_its_config_reruns_it(tmp_path):
    result = sweep(n_rewire=[0, 8], arms={"=a/<b>$é": {}}, out=tmp_path / "a")
    xr.testing.assert_identical(swjax.load(tmp_path / "a"), result)
    assert json.loads(result.attrs["versions"])["numpy"] == np.__version__
    assert_same_numbers(swjax.sweep(config=tmp_path / "a" / "config.toml"), result)
    assert_same_numbers(sweep(n_rewire=[0, 8], arms={"a": {}}), result)


def test_more_trials_and_values_compute_only_what_is_new(tmp_path, trained):
    first = sweep(out=tmp_path)
    sweep(out=tmp_path)
    assert sum(count for _, count in trained) == 16
    wider = sweep(out=tmp_path, trials=40, n_rewire=[3, 8])
    assert sum(count for _, count in trained) == 80
    assert_same_numbers(wider.sel(n_rewire=8, trial=slice(15)), first)
    assert json.loads(wider.arm_settings[1].item())["layout"] == json.loads(first.arm_settings.item())["layout"]
    assert swjax.load(tmp_path).error.shape == (2, 40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": 31}, "epochs was 30, and is 31"),
        ({"seed": 1}, "seed was 0"),
        ({"n_rewire": [8]}, r"n_rewire was \[0, 8\]"),
        ({"trials": 8}, "trials=16"),
    ],
)
def test_a_different_run_is_refused_and_nothing_changes(tmp_path, change, message):
    sweep(n_rewire=[0, 8], out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(swjax.InputError, match=message):
        sweep(**{"n_rewire": [0, 8]} | change, out=tmp_path)
    assert contents(tmp_path) == before


def test_a_changed_data_file_is_refused(tmp_path):
    table, rows = tmp_path / "table.csv", np.random.default_rng(0).random((40, 4))
    settings = {"task": table, "patterns": None, "target": 4, "layers": "3-2-1", "epochs": 5, "out": tmp_path / "run"}
    np.savetxt(table, rows, delimiter=",")
    sweep(**settings)
    np.savetxt(table, rows**2, delimiter=",")
    with pytest.raises(swjax.InputError, match=r"the data of task=.*table.csv has changed"):
        sweep(**settings)


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "results.nc").write_text("precious")
    with pytest.raises(swjax.InputError, match=r"holds results\.nc but no run"):
        sweep(out=tmp_path)
    assert list(contents(tmp_path).values()) == [b"precious"]


def test_a_users_optimizer_resumes_unless_it_computes_something_else(tmp_path, trained):
    first = sweep(optimizer=optax.sgd(2.0), out=tmp_path)
    assert_same_numbers(sweep(optimizer=optax.sgd(2.0), out=tmp_path), first)
    assert sum(count for _, count in trained) == 16
    with pytest.raises(swjax.InputError, match="what optimizer=own computes has changed"):
        sweep(optimizer=optax.sgd(3.0), out=tmp_path)


@pytest.mark.parametrize("name", ["format_1", "format_1_table"])
def test_a_run_of_an_older_format_is_not_resumed(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored_runs" / name, tmp_path / name)
    before = contents(folder)
    with pytest.raises(swjax.InputError, match=r"earlier release stored, in format 1\. It still opens"):
        sweep(out=folder)
    assert contents(folder) == before


def test_damage_anywhere_in_a_piece_is_noticed_or_harmless(tmp_path, monkeypatch):
    force_backend(monkeypatch, "kernel", tile=16)  # All the trials are then in one piece.
    expected = sweep(out=tmp_path)
    (piece,) = (tmp_path / "pieces").iterdir()
    whole, (records,) = piece.read_bytes(), Folder(tmp_path).read_pieces()
    for place in [*range(0, len(whole), 97), *range(len(whole) - 300, len(whole))]:
        piece.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        for read in Folder(tmp_path).read_pieces():
            np.testing.assert_equal(read, records)
    piece.write_bytes(whole[:500])
    (tmp_path / "results.nc").write_bytes(b"")
    with pytest.raises(swjax.InputError, match="rebuilds it from pieces"):
        swjax.load(tmp_path)
    assert_same_numbers(sweep(out=tmp_path), expected)


def test_shards_give_one_result_and_a_partial_run_says_so(tmp_path):
    settings = {"trials": 70, "n_rewire": [3, 8], "out": tmp_path}
    sweep(**settings, shard="1/3")
    partial = swjax.load(tmp_path)
    assert partial.attrs["partial"]
    assert 0 < (partial.status == "not_run").sum() < 140
    np.testing.assert_array_equal(partial.error.isnull(), partial.status == "not_run")
    assert not (tmp_path / "results.nc").exists()
    sweep(**settings, shard="0/2")
    assert_same_numbers(sweep(**settings, shard="1/2"), sweep(**settings | {"out": None}))


@pytest.mark.parametrize("failing_write", [1, 3, 7, 30])
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, trained, failing_write):
    settings = {"optimizer": "esla", "target_mse": 0.01, "trials": 70, "epochs": 40}
    expected, writes = sweep(**settings), iter(range(1, failing_write))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(workers, "CHECKPOINT_SECONDS", 0)
        patch.setattr(pool, "_CHUNK_SECONDS", 1e-9)
        with pytest.raises(swjax.InputError, match="No space left"):
            sweep(**settings, out=tmp_path)
    trained.clear()
    assert_same_numbers(sweep(**settings, out=tmp_path), expected)
    assert any(epoch >= 0 for epoch, _ in trained) == (failing_write > 3)
    assert not (tmp_path / "checkpoints").exists()


def test_a_second_run_on_a_folder_is_turned_away(tmp_path):
    with Folder(tmp_path, "0-of-1").claimed(), pytest.raises(swjax.InputError, match="already running"):
        sweep(out=tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(swjax.InputError, match="format version 99"):
        swjax.load(tmp_path)
    xr.Dataset(attrs={"format_version": 98}).to_netcdf(tmp_path / "results.nc", engine="h5netcdf")
    with pytest.raises(swjax.InputError, match="format version 98"):
        swjax.load(tmp_path)


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("mistake", [{"trials": 4000}, {"n_rewire": [8, 3], "trials": 40}])
def test_an_unfinished_extension_can_be_undone(tmp_path, monkeypatch, trained, mistake):
    earlier, write_piece = sweep(out=tmp_path), Folder.write_piece

    def write_and_stop(folder, name, records):
        write_piece(folder, name, records)
        folder.write_checkpoint("later", records["arm"][:1], np.array([3999]), 5, [])
        raise Interrupted

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write_piece", write_and_stop)
        with pytest.raises(Interrupted):
            sweep(**mistake, out=tmp_path)
    trained.clear()
    xr.testing.assert_identical(sweep(out=tmp_path), earlier)
    xr.testing.assert_identical(swjax.load(tmp_path), earlier)
    assert not trained


@pytest.mark.parametrize("extension", [{"trials": 20}, {"n_rewire": [8, 3]}])
def test_going_back_from_a_finished_extension_loses_nothing(tmp_path, trained, extension):
    earlier, later = sweep(out=tmp_path), sweep(**extension, out=tmp_path)
    assert not list(tmp_path.glob("results-*"))
    trained.clear()
    xr.testing.assert_identical(sweep(out=tmp_path), earlier)
    (kept,) = tmp_path.glob("results-*.nc")
    xr.testing.assert_identical(swjax.load(kept), later)
    xr.testing.assert_identical(sweep(**extension, out=tmp_path), later)
    assert not trained


def test_a_run_that_never_finished_may_ask_for_fewer_trials(tmp_path):
    sweep(trials=70, shard="0/3", out=tmp_path)
    assert not sweep(out=tmp_path).attrs["partial"]
    assert sweep(trials=20, out=tmp_path).sizes["trial"] == 20
    assert sweep(out=tmp_path).sizes["trial"] == 16


def test_a_checkpoint_of_another_version_is_not_resumed(tmp_path):
    folder = Folder(tmp_path)
    with folder.claimed():
        folder.write_checkpoint("a", np.array([b"key"]), np.array([0]), 7, [np.full((1, 2), i) for i in range(12)])
    (checkpoint,) = folder.list_checkpoints(n_trials=1)
    epoch, leaves = folder.read_checkpoint(checkpoint.path, np.array([0]))
    assert (epoch, [leaf[0, 0] for leaf in leaves]) == (7, list(range(12)))

    with np.load(checkpoint.path) as saved:
        unnumbered = {name: saved[name] for name in saved if name not in ("version", "members")}
    np.savez(checkpoint.path, members=len(unnumbered), **unnumbered)
    assert not folder.list_checkpoints(n_trials=1)
    assert folder.read_checkpoint(checkpoint.path, np.array([0])) is None


@pytest.mark.parametrize("kind", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_file_system_without_flock_works(tmp_path, monkeypatch, kind):
    def flock(*_):
        raise OSError(kind, os.strerror(kind))

    monkeypatch.setattr("fcntl.flock", flock)
    with Folder(tmp_path, "0-of-1").claimed(), pytest.raises(swjax.InputError, match="already running"):
        sweep(out=tmp_path)
    assert list(tmp_path.glob(".scratch/*.lock"))
    assert_same_numbers(sweep(out=tmp_path), swjax.load(tmp_path))


def test_without_flock_a_killed_process_frees_its_locks(tmp_path):
    code = f"""
import errno, fcntl, os
def flock(*_): raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = flock
from swjax.results.folder import Folder
folder = Folder({str(tmp_path)!r})
with folder.claimed(), folder.exclusive():
    os.kill(os.getpid(), 9)
"""
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == -9
        assert len(list(tmp_path.glob(".scratch/*.pid"))) == 2


@pytest.mark.parametrize(
    "problem",
    [
        MemoryError(),
        jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.\nBuffers: ..."),
        RuntimeError("can't start new thread"),
    ],
)
def test_running_out_of_memory_is_one_line_and_keeps_finished_trials(tmp_path, monkeypatch, trained, problem):
    def fail(*_):
        raise problem

    sweep(out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(pool.Pool, "advance", fail)
        with pytest.raises(swjax.InputError, match=r"^ran out of memory.*Finished trials are kept.*carries on$"):
            sweep(trials=20, out=tmp_path)
    trained.clear()
    sweep(trials=20, out=tmp_path)
    assert sum(count for _, count in trained) == 4
