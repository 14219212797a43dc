"""A run's folder. Every file appears whole or not at all, and none holds a pickle; docs/format.md has the layout."""

import collections
import contextlib
import io
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from swjax.errors import InputError
from swjax.results import locks
from swjax.results.drafts import replacing
from swjax.results.manifest import Manifest, from_json, to_json

Arrays = dict[str, np.ndarray]

CHECKPOINT_VERSION = 3  # Raise it when the trainer's state changes its meaning. Other checkpoints are ignored.


class Checkpoint(NamedTuple):
    """Row i of the file at `path` is trial `trials[i]` of the arm whose key is `arms[i]`."""

    path: Path
    arms: np.ndarray
    trials: np.ndarray


class Folder:
    """The files of one run. `writer` tells apart the processes that share the folder."""

    def __init__(self, path: str | os.PathLike, writer: str = "reader") -> None:
        self.path, self._writer = Path(path).expanduser(), writer
        self.results = self.path / "results.nc"
        self.config = self.path / "config.toml"
        self.figure = self.path / "figure.png"
        self._manifest = self.path / "run.json"
        self._pieces = self.path / "pieces"
        self._checkpoints = self.path / "checkpoints"
        self._scratch = self.path / ".scratch"
        self._spare_manifest = self._scratch / "run.json"

    def read_manifest(self) -> Manifest | None:
        """The run's manifest, or None for a folder that holds no run yet."""
        if not self._manifest.is_file():
            return None
        for path in (self._manifest, self._spare_manifest):
            with contextlib.suppress(OSError):
                if manifest := from_json(path.read_bytes(), self.path):
                    return manifest
        advice = "swjax.load still opens results.nc; to train, " if self.results.is_file() else ""
        raise InputError(f"{self._manifest} is damaged, or is not swjax's; {advice}choose another folder for out")

    def check_unused(self) -> None:
        """Refuses a folder without a run in which we would overwrite something."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"out={self.path} is a file, not a folder")
        for path in (self.results, self.config, self.figure, self._pieces, self._checkpoints):
            if path.exists() and not self._manifest.exists():  # Another process may be just starting the run.
                raise InputError(f"{self.path} holds {path.name} but no run to resume; choose another folder for out")

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps out any other process with the same share. The lock is freed if this one dies."""
        drafts = self._scratch / self._writer
        with self._reporting_failure():
            drafts.mkdir(parents=True, exist_ok=True)
            try:
                lock = locks.acquire(self._scratch / f"{self._writer}.lock", wait=False)
            except filelock.Timeout:
                raise InputError(f"another process is already running this sweep in {self.path}") from None
        with lock:
            for leftover in drafts.iterdir():
                leftover.unlink(missing_ok=True)
            yield

    def exclusive(self) -> contextlib.AbstractContextManager:
        """A lock that one process holds at a time, to change the manifest or to write the results."""
        with self._reporting_failure():
            return locks.acquire(self._scratch / "folder.lock", wait=True)

    def write_manifest(self, manifest: Manifest, config: str) -> None:
        """Writes run.json, its spare copy, and the config that reruns the sweep."""
        content = to_json(manifest)
        self.write(self._spare_manifest, content)
        self.write(self._manifest, content)
        self.write(self.config, config.encode())

    def write_piece(self, name: str, records: Arrays) -> None:
        """Stores finished trials, and removes their checkpoint."""
        self._write_arrays(self._pieces / f"{name}.npz", records)
        (self._checkpoints / f"{name}.npz").unlink(missing_ok=True)

    def read_pieces(self) -> Iterator[Arrays]:
        """The records of each piece that is whole. The trials of a damaged one count as not run."""
        return filter(None, map(_read_arrays, sorted(self._pieces.glob("*.npz"))))

    def has_no_piece_after_results(self) -> bool:
        """Whether results.nc exists, and no piece has been written since."""
        return _is_newer(self.results, than=self._pieces)

    def has_current_figure(self) -> bool:
        """Whether figure.png exists, and was drawn after results.nc was written."""
        return _is_newer(self.figure, than=self.results)

    def finished_trials(self, n_trials: int) -> dict[str, np.ndarray]:
        """For each arm's key, which of the first `n_trials` trials are in a piece."""
        finished: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(n_trials, bool))
        for records in self.read_pieces():
            for key in np.unique(records["arm"]):
                trials = records["trial"][records["arm"] == key]
                finished[key.decode()][trials[trials < n_trials]] = True
        return dict(finished)

    def write_checkpoint(self, name: str, arms: np.ndarray, trials: np.ndarray, epoch: int, leaves: list) -> None:
        """Stores the state of trials that are still in training. Each leaf has a row for each trial."""
        header = {"version": np.array(CHECKPOINT_VERSION), "arm": arms, "trial": trials, "epoch": np.array(epoch)}
        state = {f"state_{i}": leaf for i, leaf in enumerate(leaves)}
        self._write_arrays(self._checkpoints / f"{name}.npz", header | state)

    def list_checkpoints(self, n_trials: int) -> list[Checkpoint]:
        """The checkpoints that a run of `n_trials` trials can resume, the furthest first."""
        found, epochs = [], {}
        for path in sorted(self._checkpoints.glob("*.npz")):
            saved = _read_checkpoint(path)
            if saved and saved["trial"].max() < n_trials:
                found.append(Checkpoint(path, saved["arm"], saved["trial"]))
                epochs[path] = int(saved["epoch"])
        return sorted(found, key=lambda checkpoint: -epochs[checkpoint.path])

    def read_checkpoint(self, path: Path, rows: np.ndarray) -> tuple[int, list[np.ndarray]] | None:
        """The epoch and these rows of the state, or None if the checkpoint cannot be used."""
        saved = _read_checkpoint(path)
        if saved is None:
            return None
        leaves = [leaf[rows] for name, leaf in saved.items() if name.startswith("state_")]
        return int(saved["epoch"]), leaves

    def remove_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints, ignore_errors=True)

    def write(self, path: Path, content: bytes) -> None:
        """Writes a file whole or not at all, through a draft that is then renamed.

        The content must not be a view of a BytesIO: after a failed write, freeing one crashes Python 3.12.0 and 3.12.1.
        """
        draft = self._scratch / self._writer / secrets.token_hex(8)
        with self._reporting_failure():
            path.parent.mkdir(exist_ok=True)
            with replacing(path, draft) as file:
                file.write(content)

    def _write_arrays(self, path: Path, arrays: Arrays) -> None:
        content = io.BytesIO()
        # The checksums of a zip file leave out its list of members, so we count them.
        np.savez(content, allow_pickle=False, members=len(arrays), **arrays)
        self.write(path, content.getvalue())

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as problem:
            message = (
                f"cannot write to {self.path}: {problem.strerror}; once that is mended, the same command carries on"
            )
            raise InputError(message) from problem


def _is_newer(path: Path, than: Path) -> bool:
    """Whether both exist, and the first was changed later."""
    try:
        return path.stat().st_mtime_ns > than.stat().st_mtime_ns
    except OSError:
        return False


def _read_checkpoint(path: Path) -> Arrays | None:
    saved = _read_arrays(path)
    return saved if saved and saved.get("version") == CHECKPOINT_VERSION else None


def _read_arrays(path: Path) -> Arrays | None:
    """The arrays in an .npz file, or None if it is cut short or fails its checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
        arrays = {name: np.load(io.BytesIO(content)) for name, content in members.items()}
    except (zipfile.BadZipFile, OSError, ValueError, EOFError, RuntimeError):
        return None
    return arrays if arrays.pop("members", None) == len(arrays) else None
