"""Writes and reads results.nc. A file is checked before HDF5 opens it, and no file stays open.

HDF5 is given Python's file objects, never paths, so that it takes no lock, which some file systems refuse.
"""

import contextlib
import io
import os
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
import xarray as xr
from xarray.core import indexing

from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.results.assembly import with_json_dimension
from swjax.results.checksums import Checksums
from swjax.results.manifest import check_version

# Formats 1 and 2 have `mask` in place of the links.
_ON_DEMAND = (
    "link_source",
    "link_target",
    "first_link_source",
    "first_link_target",
    "weights",
    "scaling",
    "row_part",
    "mask",
)
_READ_AT_ONCE_BYTES = 2**25
_CHUNK_VALUES = 2**16
# This empty group says that checksums follow the file. A copy that xarray writes has neither.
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
    """The result in a file. Large links and weights stay on disk until they are used."""
    with _reporting_damage(f"{path} is damaged, or is not a swjax result"), path.open("rb") as file:
        checksums = _check(file, path)
        with xr.open_dataset(file, engine="h5netcdf") as opened:
            variables: dict[Hashable, xr.Variable] = {}
            for name, variable in opened.variables.items():
                if name in _ON_DEMAND and variable.nbytes > _READ_AT_ONCE_BYTES:
                    stored = _StoredArray(path.resolve(), str(name), variable, checksums, _stamp(file))
                    variables[name] = xr.Variable(variable.dims, _read_when_used(stored))
                else:
                    variables[name] = variable.load()
        result = xr.Dataset(variables, attrs=opened.attrs).set_coords(list(opened.coords))
        result["status"] = result["status"].astype(str)
    return with_json_dimension(result) if "arm_settings" in result.coords else result


def holds(path: Path, result: xr.Dataset) -> bool:
    """Whether a file is whole, and has the attributes and the arms of this result. It is much quicker than `read`."""
    try:
        with _reporting_damage(f"{path} is damaged"), path.open("rb") as file:
            _check(file, path)
            with h5py.File(file) as stored:
                attributes = {name: np.ravel(stored.attrs[name])[0] for name in result.attrs}
                arms = stored["arm_settings"].asstr()[()]
    except InputError:
        return False
    return attributes == result.attrs and np.array_equal(arms, result["arm_settings"].values)


def _check(file: BinaryIO, path: Path) -> Checksums:
    """Refuses a file that is damaged, or is not a result that we can read. Returns its checksums."""
    checksums = Checksums.appended_to(file)
    if checksums and not checksums.hold_for(file):
        raise ValueError("a checksum fails")

    with h5py.File(file) as opened:  # h5netcdf would print a traceback on damaged attributes.
        attributes = dict(opened.attrs)
        if _HAS_CHECKSUMS in opened and not checksums:
            raise ValueError("its checksums are gone")
    if "format_version" not in attributes:
        raise InputError(f"{path} is not a swjax result")
    check_version(np.ravel(attributes["format_version"])[0], path)

    checksums = checksums or Checksums.of(file)  # For format 1, or a user's copy, these notice a later change.
    file.seek(0)
    return checksums


def _stamp(file: BinaryIO) -> tuple[int, ...]:
    """Numbers that change when a file is written or replaced."""
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _StoredArray(xr.backends.BackendArray):
    """A variable that stays on disk. Each read opens the file, and checks it again only if it has been touched."""

    def __init__(self, path: Path, name: str, like: xr.Variable, checksums: Checksums, stamp: tuple[int, ...]) -> None:
        self._path, self._name = path, name
        self._checksums, self._stamp = checksums, stamp
        self.shape, self.dtype = like.shape, like.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        complaint = f"{self._path} is damaged, or has changed since it was loaded"
        with _reporting_damage(complaint), self._path.open("rb") as file:
            stamp = _stamp(file)
            if stamp != self._stamp and not self._checksums.hold_for(file):
                raise ValueError("a checksum fails")
            self._stamp = stamp
            with h5py.File(file) as opened:
                return opened[self._name][key]


def _read_when_used(stored: _StoredArray) -> Any:
    """Wraps an array as xarray's readers do, so that it can be sliced, cached and assigned to."""
    lazy: Any = indexing.LazilyIndexedArray(stored)
    return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))


@contextlib.contextmanager
def _reporting_damage(complaint: str) -> Iterator[None]:
    """Turns the errors that a damaged file raises into one line."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError, OverflowError) as problem:
        cause = " ".join(str(problem).split())
        raise InputError(
            f"{complaint} ({cause}); the command that made the run rebuilds it from pieces/, "
            "and without the file swjax.load reads those"
        ) from None


def _chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Chunks hold whole rows where those fit, so that one trial takes one read."""
    chunk: list[int] = []
    room = _CHUNK_VALUES
    for size in reversed(shape):
        n_chunks = ceil_div(size, room)
        chunk_size = ceil_div(size, n_chunks)  # HDF5 pads the last chunk, so equal chunks waste least.
        chunk.insert(0, chunk_size)
        room //= chunk_size
    return tuple(chunk)
