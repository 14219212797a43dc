"""Lays records out as the result, an xarray.Dataset; and writes and loads that. Needs no JAX."""

import collections
import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from swjax.errors import InputError
from swjax.results.folder import Arrays, Folder
from swjax.results.manifest import Manifest, check_version
from swjax.training.marks import marks_until
from swjax.training.status import Status

_LAST_DIMENSION = {
    "initial_gradient_norm": "layer",
    "mask": "mask_byte",
    "weights": "weight",
    "scaling": "scaling_value",
}
_ON_DEMAND = ("mask", "weights", "scaling")


def assemble(manifest: Manifest, pieces: Iterable[Arrays]) -> xr.Dataset:
    """Trials that no piece holds are NaN, with the status "not_run"."""
    dimensions = dict(manifest["dimensions"])
    shape, n_trials = tuple(map(len, dimensions.values())), manifest["settings"]["trials"]
    marks = marks_until(manifest["settings"]["epochs"])
    tables = _fill(manifest["cells"], n_trials, len(marks), pieces)

    status = np.nan_to_num(tables.pop("status")).astype(int)
    complete = bool((status != Status.NOT_RUN).all())
    converged = status == Status.TARGET_REACHED
    finals = {
        name.removesuffix("_curve"): curve[..., -1].copy() for name, curve in tables.items() if name.endswith("_curve")
    }
    tables = (
        finals
        | {
            "epochs_run": tables["epochs_run"],
            "converged": converged if complete else np.where(status == Status.NOT_RUN, np.nan, converged),
            "status": np.array([code.name.lower() for code in Status])[status],
        }
        | tables
    )
    if complete:
        tables["epochs_run"] = tables["epochs_run"].astype(np.int64)

    variables = {
        name: (
            (*dimensions, "trial", _LAST_DIMENSION.get(name, "epoch"))[: len(shape) + table.ndim - 1],
            table.reshape(*shape, *table.shape[1:]),
        )
        for name, table in tables.items()
    }
    coordinates: dict[str, Any] = {**dimensions, "trial": np.arange(n_trials), "epoch": marks}
    if (repeats := manifest["settings"].get("repeats", 1)) > 1:
        coordinates["graph"] = "trial", np.arange(n_trials) // repeats
    if "initial_gradient_norm" in tables:
        coordinates["layer"] = 1 + np.arange(tables["initial_gradient_norm"].shape[-1])
    arms = [manifest["arms"][key] for key in manifest["cells"]]
    described = [
        json.dumps(arm["settings"] | {name: arm.get(name) for name in ("layout", "inputs", "outputs", "encoding")})
        for arm in arms
    ]
    for name in ("sampling", "test_train_ratio"):
        coordinates[name] = tuple(dimensions), np.reshape([arm[name] for arm in arms], shape)
    coordinates["arm_settings"] = tuple(dimensions), np.array(described, object).reshape(shape)
    return xr.Dataset(variables, coordinates, _attributes(manifest) | {"partial": int(not complete)})


def to_bytes(result: xr.Dataset) -> bytes:
    """The content of results.nc. HDF5 cannot recover from a full disk, so it writes to memory."""
    return bytes(result.to_netcdf(engine="h5netcdf", encoding={"status": {"dtype": "S1", "zlib": True}}))


def load(folder: str | os.PathLike) -> xr.Dataset:
    """The result stored in a run's folder, or in a results.nc. Masks and weights are read when first used.

    An unfinished run loads too, with the attribute `partial` set to 1.

    Example:
        >>> import swjax, tempfile
        >>> out = tempfile.mkdtemp()
        >>> _ = swjax.sweep(trials=4, epochs=10, out=out)
        >>> load(out).error.shape
        (4,)
    """
    if Path(folder).is_file():
        return _open(Path(folder))
    stored = Folder(folder)
    manifest = stored.read_manifest()
    if manifest is None:
        if not stored.results.is_file():
            raise InputError(f"{folder} holds no swjax run{_runs_below(stored.path)}")
        return _open(stored.results)
    try:
        result = _open(stored.results)
        if result.attrs["settings"] == json.dumps(manifest["settings"]):
            return result
        result.close()  # The run has been extended since.
    except InputError:
        pass
    return assemble(manifest, stored.read_pieces())


def _open(path: Path) -> xr.Dataset:
    try:
        result = xr.open_dataset(path, engine="h5netcdf")
        for name in result.variables.keys() - _ON_DEMAND:
            result.variables[name].load()
    except (OSError, ValueError, KeyError, RuntimeError) as problem:
        raise InputError(f"cannot read {path} as a swjax result: {' '.join(str(problem).split())}") from None
    if "format_version" not in result.attrs:
        raise InputError(f"{path} is not a swjax result")
    check_version(result.attrs["format_version"], path)
    result["status"] = result["status"].astype(str)
    return result


def _runs_below(path: Path) -> str:
    names = sorted(str(manifest.parent) for manifest in path.glob("*/run.json"))
    return f"; choose one of {', '.join(names[:10])}" if names else ""


def _attributes(manifest: Manifest) -> dict[str, Any]:
    return {
        "format_version": manifest["format_version"],
        "settings": json.dumps(manifest["settings"]),
        "versions": json.dumps(manifest["versions"]),
        "device": manifest["device"],
        "data": manifest["data"],
        "resumable": int(manifest["resumable"]),
    }


def _fill(cells: list[str], n_trials: int, n_marks: int, pieces: Iterable[Arrays]) -> Arrays:
    """Each recorded name as [cell, trial, ...]. Cells with one arm get the same rows."""
    places = collections.defaultdict(list)
    for place, key in enumerate(cells):
        places[key.encode()].append(place)
    grid = len(cells), n_trials
    tables = {name: _blank((*grid, n_marks), np.float32) for name in ("error_curve", "mse_curve")}
    tables |= {name: _blank(grid, np.float32) for name in ("status", "d_global", "d_local", "parameters")}
    tables["epochs_run"] = _blank(grid, np.float64)
    for piece in pieces:
        pairs = [(row, place) for row, key in enumerate(piece["arm"].tolist()) for place in places[key]]
        rows, cell = np.array(pairs, int).reshape(-1, 2).T
        for name in piece.keys() - {"arm", "trial"}:
            values, table = piece[name], tables.get(name)
            if table is None or table.shape[2:] < values.shape[1:]:
                tables[name] = _blank((*grid, *values.shape[1:]), values.dtype)
                if table is not None:
                    tables[name][..., : table.shape[-1]] = table
            tables[name][(cell, piece["trial"][rows], *map(slice, values.shape[1:]))] = values[rows]
    return dict(sorted(tables.items(), key=lambda item: (item[0] in _LAST_DIMENSION, item[0])))


def _blank(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    return np.full(shape, 0 if dtype == np.uint8 else math.nan, dtype)
