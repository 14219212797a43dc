"""Loads the result of a run from its folder, and stores it there. This module needs no JAX."""

import hashlib
import json
import os
from pathlib import Path

import xarray as xr

from swjax.errors import InputError
from swjax.results import netcdf
from swjax.results.assembly import assemble
from swjax.results.folder import Folder
from swjax.results.manifest import Manifest


def load(folder: str | os.PathLike) -> xr.Dataset:
    """The result stored in a run's folder, or in a results.nc. Large links and weights are read when first used.

    An unfinished run loads too, with the attribute `partial` set to 1. Where a folder's results.nc is damaged, its
    pieces are read instead.

    Example:
        >>> import swjax, tempfile
        >>> out = tempfile.mkdtemp()
        >>> _ = swjax.sweep(trials=4, epochs=10, out=out)
        >>> load(out).error.shape
        (4,)
    """
    stored = Folder(folder)
    if stored.path.is_file():
        return netcdf.read(stored.path)
    if stored.results.is_file():
        return _load_once_finished(stored)
    manifest = stored.read_manifest()
    if manifest is None:
        raise InputError(f"{folder} holds no swjax run{_runs_below(stored.path)}")
    return assemble(manifest, stored.read_pieces())


def gather(folder: Folder, manifest: Manifest) -> xr.Dataset:
    """The result that the manifest describes. Once every trial of the folder's run is there, it writes results.nc."""
    with folder.exclusive():
        latest = folder.read_manifest() or manifest
        result = assemble(latest, folder.read_pieces())
        if not result.attrs["partial"]:
            _store(folder, result)
            folder.remove_checkpoints()
    if all(json.dumps(latest[part]) == json.dumps(manifest[part]) for part in ("settings", "cells")):
        return result
    return assemble(manifest, folder.read_pieces())  # Another command has changed the run meanwhile.


def _store(folder: Folder, result: xr.Dataset) -> None:
    if folder.has_no_piece_after_results() and netcdf.holds(folder.results, result):
        return  # The command had nothing to train.
    _keep_a_larger_result(folder, result)
    folder.write(folder.results, netcdf.to_bytes(result))


def _load_once_finished(stored: Folder) -> xr.Dataset:
    """Loads a run that has a results.nc. If that file or the pieces are damaged, the other stands in."""
    try:
        manifest = stored.read_manifest()
    except InputError:
        manifest = None
    if manifest is None:
        return netcdf.read(stored.results)

    try:
        result = netcdf.read(stored.results)
    except InputError:
        rebuilt = assemble(manifest, stored.read_pieces())
        if rebuilt.attrs["partial"]:
            raise
        return rebuilt
    extended_since = result.attrs["settings"] != json.dumps(manifest["settings"])
    return assemble(manifest, stored.read_pieces()) if extended_since else result


def _keep_a_larger_result(folder: Folder, result: xr.Dataset) -> None:
    """Renames results.nc if it has arms or trials that the result lacks, as after going back to an earlier command."""
    try:
        before = netcdf.read(folder.results)
    except InputError:
        return
    for name in before["error"].dims:
        labels = set(before[name].values.tolist())
        is_covered = labels <= set(result[name].values.tolist()) if name in result.dims else len(labels) == 1
        if not is_covered:
            digest = hashlib.sha256(before.attrs["settings"].encode()).hexdigest()[:8]
            folder.results.replace(folder.results.with_stem(f"results-{digest}"))
            return


def _runs_below(path: Path) -> str:
    names = sorted(str(manifest.parent) for manifest in path.glob("*/run.json"))
    return f"; choose one of {', '.join(names[:10])}" if names else ""
