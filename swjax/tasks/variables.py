"""The named arrays in a MATLAB `.mat` or a NumPy `.npz` file. Nothing is ever unpickled."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from swjax.errors import InputError
from swjax.tasks import files
from swjax.tasks.binary_formats import refuse_known_format

# Each value is an array or a sparse matrix. It is None for an object that only Python or MATLAB could rebuild.
Variables = dict[str, Any]

_MATLAB_HEADER_BYTES, _MATLAB_TAG_BYTES = 128, 8
_MATLAB_COMPRESSED = 15  # This is the type in the tag of a compressed variable.


def has_variables(path: Path) -> bool:
    """Say whether the file's name gives one of the two formats."""
    return files.format_suffix(path) in (".mat", ".npz")


def read_variables(path: Path) -> Variables:
    """Return the file's variables. MATLAB's lose their axes of length 1, so that rows and columns are both vectors."""
    return _read_matlab(path) if files.format_suffix(path) == ".mat" else _read_numpy(path)


def _read_numpy(path: Path) -> Variables:
    with files.reading(path, "NumPy's .npz"), np.load(files.read_archive(path), allow_pickle=False) as archive:
        return {name: _numpy_array(archive, name) for name in archive}


def _numpy_array(archive: np.lib.npyio.NpzFile, name: str) -> np.ndarray | None:
    try:
        array = np.asarray(archive[name])
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise
    return np.strings.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array


def _read_matlab(path: Path) -> Variables:
    import scipy.io

    content = files.read_bytes(path)
    is_version_5 = content.startswith(b"MATLAB 5.0")  # This is also what -v6 and -v7 write.
    if not is_version_5:
        refuse_known_format(path, content)
    if content.startswith(b"# Created by Octave"):
        raise InputError(f"{path} is in Octave's text format: save it with save('-v7', ...)")
    with files.reading(path, "MATLAB"):
        _check_unpacked_size(path, content)
        loaded = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True, spmatrix=False)
        return dict(_matlab_arrays(loaded))


def _matlab_arrays(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each variable with its name. A struct's fields are named as in MATLAB, such as `data.X`."""
    from scipy.io.matlab import MatlabOpaque

    for name, value in fields.items():
        if name.startswith("__"):  # SciPy adds these, such as the file's header.
            continue
        if isinstance(value, dict):
            yield from _matlab_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, MatlabOpaque | list):  # It is a table or the like, or an array of structs.
            yield prefix + name, None
        else:
            yield prefix + name, value if hasattr(value, "shape") else np.asarray(value)


def _check_unpacked_size(path: Path, content: bytes) -> None:
    """SciPy unpacks a variable without a bound, and cannot tell the size of a struct or a cell array beforehand."""
    tag = struct.Struct("<II" if content[126:128] == b"IM" else ">II")  # The header ends in a mark of the byte order.
    start, n_unpacked = _MATLAB_HEADER_BYTES, 0
    while content[126:128] in (b"IM", b"MI") and start < len(content):
        kind, n_bytes = tag.unpack_from(content, start)
        start += _MATLAB_TAG_BYTES
        variable = content[start : start + n_bytes]
        if kind == _MATLAB_COMPRESSED:
            variable = zlib.decompressobj().decompress(variable, files.MAX_FILE_BYTES + 1)
        n_unpacked += len(variable)
        files.check_size(path, n_unpacked)
        start += n_bytes
