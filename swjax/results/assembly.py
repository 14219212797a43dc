"""Lays the records of trials out as the result, an xarray.Dataset."""

import collections
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from swjax.results.folder import Arrays
from swjax.results.manifest import Manifest
from swjax.training.marks import marks_until
from swjax.training.status import Status

# For the variables with several values a trial, curves aside.
_LAST_DIMENSION = {
    "initial_gradient_norm": "layer",
    "input_influence": "input",
    "link_source": "link",
    "link_target": "link",
    "first_link_source": "first_link",
    "first_link_target": "first_link",
    "mask": "mask_byte",  # Formats 1 and 2 have this instead of the links.
    "row_part": "row",
    "weights": "weight",
    "scaling": "scaling_value",
}
# `arm_settings` ends in this dimension, of length 1. No variable has it, so xarray leaves that long text out of a
# selection of variables, and thus out of its frames. As a data variable it would break `result.std("trial")`.
JSON_DIMENSION = "json"


def assemble(manifest: Manifest, pieces: Iterable[Arrays]) -> xr.Dataset:
    """Builds the result. Trials that no piece holds are NaN, with the status "not_run"."""
    dimensions = dict(manifest["dimensions"])
    shape = tuple(map(len, dimensions.values()))
    marks = marks_until(manifest["settings"]["epochs"])
    tables = _fill(manifest["cells"], manifest["settings"]["trials"], len(marks), pieces)
    _complete_static_arms(tables)
    n_rounds = _equalize_rounds(tables)
    status = np.nan_to_num(tables.pop("status")).astype(int)
    endings = _endings(status, tables.pop("epochs_run"))

    variables = {}
    for name, table in (_last_points(tables) | endings | tables).items():
        trial_dimensions = ("trial", _last_dimension(name))[: table.ndim - 1]
        variables[name] = (*dimensions, *trial_dimensions), table.reshape(*shape, *table.shape[1:])

    coordinates: dict[str, Any] = dimensions | _trial_coordinates(manifest) | {"epoch": marks}
    if "initial_gradient_norm" in tables:
        coordinates["layer"] = 1 + np.arange(tables["initial_gradient_norm"].shape[-1])
    if n_rounds:
        coordinates["round"] = np.arange(n_rounds)
    for name, of_cells in _arm_coordinates(manifest).items():
        coordinates[name] = tuple(dimensions), of_cells.reshape(shape)
    result = xr.Dataset(variables, coordinates, _attributes(manifest, partial=Status.NOT_RUN in status))
    return with_json_dimension(result)


def with_json_dimension(result: xr.Dataset) -> xr.Dataset:
    """The result with `arm_settings` along its own last dimension, which older files lack."""
    settings = result["arm_settings"].variable
    if JSON_DIMENSION in settings.dims:
        return result
    return result.assign_coords(arm_settings=((*settings.dims, JSON_DIMENSION), settings.values[..., None]))


def _last_dimension(name: str) -> str:
    """The dimension of a variable that has several values a trial."""
    return "round" if name.endswith("_by_round") else _LAST_DIMENSION.get(name, "epoch")


def _equalize_rounds(tables: Arrays) -> int:
    """Pads the variables along `round` to one length, and returns it. The arm with most rounds may lack a score."""
    by_round = {name: table for name, table in tables.items() if table.ndim == 3 and _last_dimension(name) == "round"}
    n_rounds = max((table.shape[-1] for table in by_round.values()), default=0)
    for name, table in by_round.items():
        padding = (0, 0), (0, 0), (0, n_rounds - table.shape[-1])
        tables[name] = np.pad(table, padding, constant_values=np.nan)
    return n_rounds


def _last_points(tables: Arrays) -> Arrays:
    """The end of each curve. It is the final score in formats 1 and 2, whose pieces hold no other."""
    return {name: curve[..., -1].copy() for name, curve in _curves(tables).items()}


def _curves(tables: Arrays) -> Arrays:
    """The curves [cell, trial, epoch], by the name of what they follow."""
    return {
        name.removesuffix("_curve"): table
        for name, table in tables.items()
        if name.endswith("_curve") and table.ndim == 3
    }


def _complete_static_arms(tables: Arrays) -> None:
    """Gives a wiring that never changed the first links and the curves that are recorded only of one that does."""
    for name, curve in _curves(tables).items():
        if name in tables:
            lacks_curve = np.isnan(curve).all(axis=-1)
            curve[lacks_curve] = tables[name][lacks_curve, None]
    if "first_link_target" not in tables:
        return
    is_static = ~tables["first_link_target"].any(axis=-1)
    for name in ("link_source", "link_target"):
        links = tables[name][is_static]
        if len(links):
            first_links = _with_room_for(links, tables[f"first_{name}"], is_static.shape)
            first_links[is_static, : links.shape[-1]] = links
            tables[f"first_{name}"] = first_links


def _endings(status: np.ndarray, epochs_run: np.ndarray) -> Arrays:
    """How each trial ended, as whole numbers and booleans unless they must hold NaN."""
    not_run = status == Status.NOT_RUN
    converged = status == Status.TARGET_REACHED
    return {
        "epochs_run": epochs_run if not_run.any() else epochs_run.astype(np.int64),
        "converged": np.where(not_run, np.nan, converged) if not_run.any() else converged,
        "status": np.array([code.name.lower() for code in Status])[status],
    }


def _trial_coordinates(manifest: Manifest) -> dict[str, Any]:
    trials = np.arange(manifest["settings"]["trials"])
    repeats = manifest["settings"].get("repeats") or 1
    return {"trial": trials, "graph": ("trial", trials // repeats)} if repeats > 1 else {"trial": trials}


def arm_settings(arm: dict[str, Any]) -> dict[str, Any]:
    """What a result says of an arm of the manifest: its settings, and all else that its networks need."""
    beside_settings = ("layout", "inputs", "outputs", "encoding", "image_shape", "rows", "node_names")
    kind = {"kind": arm["kind"]} if "kind" in arm else {}  # Formats 1 to 3 lack it.
    return arm["settings"] | {name: arm.get(name) for name in beside_settings} | kind


def _arm_coordinates(manifest: Manifest) -> Arrays:
    arms = [manifest["arms"][key] for key in manifest["cells"]]
    fixed_test = {"fixed_test": np.array([arm["fixed_test"] for arm in arms])} if "fixed_test" in arms[0] else {}
    return fixed_test | {
        "sampling": np.array([arm["sampling"] for arm in arms]),
        "test_train_ratio": np.array([arm["test_train_ratio"] for arm in arms]),
        "arm_settings": np.array([json.dumps(arm_settings(arm)) for arm in arms], object),
    }


def _attributes(manifest: Manifest, partial: bool) -> dict[str, Any]:
    return {
        "format_version": manifest["format_version"],
        "settings": json.dumps(manifest["settings"]),
        "versions": json.dumps(manifest["versions"]),
        "device": manifest["device"],
        "data": manifest["data"],
        "partial": int(partial),
    }


def _fill(cells: list[str], n_trials: int, n_marks: int, pieces: Iterable[Arrays]) -> Arrays:
    """Gives each recorded variable as [cell, trial, ...]. Cells with one arm get the same rows."""
    cells_of_arm = collections.defaultdict(list)
    for cell, key in enumerate(cells):
        cells_of_arm[key.encode()].append(cell)

    grid = len(cells), n_trials
    tables = {name: _blank((*grid, n_marks), np.float32) for name in ("error_curve", "mse_curve")}
    tables |= {name: _blank(grid, np.float32) for name in ("status", "d_global", "d_local", "parameters")}
    tables["epochs_run"] = _blank(grid, np.float64)
    for piece in pieces:
        # A folder keeps the arms and trials of an extension that was undone.
        wanted_rows = np.flatnonzero(piece["trial"] < n_trials)
        placements = [(row, cell) for row in wanted_rows for cell in cells_of_arm[piece["arm"][row]]]
        if not placements:
            continue
        rows, row_cells = np.array(placements).T
        for name in piece.keys() - {"arm", "trial"}:
            values = piece[name][rows]
            tables[name] = _with_room_for(values, tables.get(name), grid)
            columns = map(slice, values.shape[1:])
            tables[name][row_cells, piece["trial"][rows], *columns] = values
    return {name: tables[name] for name in sorted(tables, key=lambda name: (name in _LAST_DIMENSION, name))}


def _with_room_for(values: np.ndarray, table: np.ndarray | None, grid: tuple[int, ...]) -> np.ndarray:
    """The table, widened if need be, since arms may differ in their numbers of layers, neurons and links."""
    if table is not None and table.shape[2:] >= values.shape[1:]:
        return table
    wider = _blank((*grid, *values.shape[1:]), values.dtype)
    if table is not None:
        wider[..., : table.shape[-1]] = table
    return wider


def _blank(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty table, which holds 0 for a wiring and NaN for all else."""
    if np.issubdtype(dtype, np.unsignedinteger):
        return np.zeros(shape, dtype)
    return np.full(shape, np.nan, np.result_type(dtype, np.float32))
