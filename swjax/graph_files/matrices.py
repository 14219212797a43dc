"""Adjacency matrices in the files of NumPy, SciPy and MATLAB. Row i feeds column j where the entry is not 0."""

import io
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from swjax.graph_files.listing import Direction, Listing, check_limits
from swjax.tasks.files import check_size, read_archive, read_bytes
from swjax.tasks.tables.table import listed

_MATLAB_NON_NUMBERS = ("char", "cell", "struct", "object")


def read_npy(path: Path) -> Listing:
    """The graph of the array in a `.npy` file."""
    return _listing(np.lib.format.read_array(io.BytesIO(read_bytes(path))))


def read_npz(path: Path) -> Listing:
    """The graph of the sparse matrix that SciPy saved, or of the one square array that NumPy saved."""
    content = read_archive(path)
    with np.load(content) as arrays:
        if not {"format", "shape"} <= set(arrays):
            return _listing(arrays[_only_square({name: array.shape for name, array in arrays.items()})])
        _check_shape(tuple(arrays["shape"].tolist()))
    content.seek(0)
    return _listing(scipy.sparse.load_npz(content))


def read_mat(path: Path) -> Listing:
    """The graph of the one square matrix in a MATLAB file."""
    content = read_bytes(path)
    variables = scipy.io.whosmat(io.BytesIO(content))
    shapes = {name: shape for name, shape, kind in variables if kind not in _MATLAB_NON_NUMBERS}
    name = _only_square(shapes)
    _check_shape(shapes[name])
    if (name, shapes[name], "sparse") not in variables and (name, shapes[name], "logical") not in variables:
        check_size(path, shapes[name][0] ** 2)  # A compressed matrix unpacks to at least a byte an entry.
    return _listing(scipy.io.loadmat(io.BytesIO(content), variable_names=[name], spmatrix=False)[name])


def read_matrix_market(path: Path) -> Listing:
    """The graph of the matrix in a Matrix Market file."""
    content = read_bytes(path).rstrip() + b"\n"  # SciPy's reader can crash on a last line that has no end.
    if b"\0" in content:  # It can crash on this too.
        raise ValueError("it is not plain text")
    n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    _check_shape((n_rows, n_columns))
    if n_entries > len(content):
        raise ValueError(f"it is too short for the {n_entries:,} entries that it announces")
    return _listing(scipy.io.mmread(io.BytesIO(content), spmatrix=False))


def _only_square(shapes: dict[str, tuple[int, ...]]) -> str:
    """The name of the one array that is a square matrix."""
    squares = [name for name, shape in shapes.items() if len(shape) == 2 and shape[0] == shape[1] > 1]
    if len(squares) != 1:
        found = listed(f"{name} {shape}" for name, shape in shapes.items()) or "no array of numbers"
        raise ValueError(f"it must hold exactly one square matrix, but it holds {found}")
    return squares[0]


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"an adjacency matrix is square, but this has the shape {shape}")
    check_limits(n_nodes=shape[0])


def _listing(matrix: np.ndarray | scipy.sparse.sparray) -> Listing:
    """The links of a matrix. Its nodes are named by the numbers from 0."""
    _check_shape(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"an adjacency matrix holds real numbers, not {matrix.dtype}")
    values = matrix if isinstance(matrix, np.ndarray) else matrix.tocoo().data
    check_limits(n_links=int(np.count_nonzero(values)) // 2)  # A symmetric matrix gives each link twice.
    if not np.isfinite(values).all():
        raise ValueError("an entry is NaN or infinite; write 0 for no link")
    source, target = matrix.nonzero()
    return Listing(range(matrix.shape[0]), source, target, Direction.IMPLIED)
