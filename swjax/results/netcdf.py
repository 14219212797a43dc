"""Writes and reads results.nc. Damage is an error, and no file stays open."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.core import indexing

from swjax.errors import InputError
from swjax.results.checksums import CheckedFile, Checksums, MismatchError
from swjax.results.manifest import check_version

_ON_DEMAND = ("mask", "weights", "scaling")
_READ_AT_ONCE_BYTES = 2**25
_CHUNK_VALUES = 2**16
# An empty group, which says that checksums follow the file. A copy that xarray writes has neither.
_HAS_CHECKSUMS = "checksums_follow"


def to_bytes(result: xr.Dataset) -> bytes:
    """The content of results.nc. HDF5 cannot recover from a full disk, so it writes to memory."""
    encoding: dict[Any, dict[str, Any]] = {
        name: {"fletcher32": True, "chunksizes": _chunk_shape(variable.shape)}
        for name, variable in result.variables.items()
        if variable.dtype.kind in "biuf" and variable.ndim and variable.size
    }
    encoding["status"] = {"dtype": "S1", "zlib": True}
    content = io.BytesIO()
    result.to_netcdf(content, engine="h5netcdf", encoding=encoding)  # type: ignore[call-overload]
    with h5py.File(content, "r+") as file:
        file.create_group(_HAS_CHECKSUMS)
    content.write(Checksums.of(content).to_bytes())
    return content.getvalue()


def read(path: Path) -> xr.Dataset:
    """Large masks and weights stay on disk until they are used."""
    with _reporting_damage(f"{path} is damaged, or is not a swjax result"):
        checksums = _checksums_of(path)
        with CheckedFile(path, checksums) as checked:
            _check_format(checked, path)
            with xr.open_dataset(checked, engine="h5netcdf") as opened:
                variables = {}
                for name, variable in opened.variables.items():
                    is_large = name in _ON_DEMAND and variable.nbytes > _READ_AT_ONCE_BYTES
                    variables[name] = _on_demand(path, checksums, str(name), variable) if is_large else variable.load()
        result = xr.Dataset(variables, attrs=opened.attrs).set_coords(list(opened.coords))
        result["status"] = result["status"].astype(str)
    return result


def _check_format(checked: CheckedFile, path: Path) -> None:
    """With h5py, since h5netcdf prints a traceback of its own if it meets damage among the attributes."""
    with h5py.File(checked) as file:
        attributes = dict(file.attrs)
    if "format_version" not in attributes:
        raise InputError(f"{path} is not a swjax result")
    check_version(np.ravel(attributes["format_version"])[0], path)
    checked.seek(0)


def _on_demand(path: Path, checksums: Checksums, name: str, like: xr.Variable) -> xr.Variable:
    lazy: Any = indexing.LazilyIndexedArray(_StoredArray(path.resolve(), checksums, name, like))
    return xr.Variable(like.dims, indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy)))


def _checksums_of(path: Path) -> Checksums:
    with path.open("rb") as content:
        if appended := Checksums.appended_to(content):
            return appended
        with h5py.File(content) as file:
            if _HAS_CHECKSUMS in file:
                raise MismatchError("its checksums are gone")
        return Checksums.of(content)  # For format 1, or a user's copy, these at least notice a later change.


class _StoredArray(xr.backends.BackendArray):
    """Opens the file for each read."""

    def __init__(self, path: Path, checksums: Checksums, name: str, like: xr.Variable) -> None:
        self._path, self._checksums, self._name = path, checksums, name
        self.shape, self.dtype = like.shape, like.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        with (
            _reporting_damage(f"{self._path} is damaged, or has changed since it was loaded"),
            CheckedFile(self._path, self._checksums) as checked,
            h5py.File(checked) as file,
        ):
            return file[self._name][key]


@contextlib.contextmanager
def _reporting_damage(complaint: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (MismatchError, OSError, ValueError, KeyError, RuntimeError, OverflowError) as problem:
        cause = " ".join(str(problem).split())
        raise InputError(
            f"{complaint} ({cause}); the command that made the run rebuilds it from pieces/, "
            "and without the file swjax.load reads those"
        ) from None


def _chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Whole rows where they fit, so that one trial is one read. HDF5 pads the last chunk, so the parts are equal."""
    chunk: list[int] = []
    room = _CHUNK_VALUES
    for size in reversed(shape):
        n_parts = -(-size // room)
        chunk.insert(0, -(-size // n_parts))
        room //= chunk[0]
    return tuple(chunk)
