"""Adjacency matrices in the files of NumPy, SciPy and MATLAB. Row i feeds column j where the entry is not 0."""

import dataclasses
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from swjax.graph_files.listing import Direction, Listing, check_limits
from swjax.tasks.files import read_archive, read_bytes
from swjax.tasks.tables.table import listed
from swjax.tasks.variables import Variables, read_variables

_MOST_LISTED = 30


def read_npy(path: Path) -> Listing:
    """The graph of the array in a `.npy` file."""
    return _listing(np.lib.format.read_array(io.BytesIO(read_bytes(path))))


def read_npz(path: Path, variable: str | None) -> Listing:
    """The graph of the sparse matrix that SciPy saved, or of an array that NumPy saved."""
    content = read_archive(path)
    with np.load(content, allow_pickle=False) as archive:  # This unpacks only what is asked for.
        shape = archive["shape"] if {"format", "shape"} <= set(archive) else None
    if shape is None:
        return _listing_of_variable(read_variables(path), variable)
    if variable is not None:
        raise ValueError(f"sheet={variable!r} is set, but it holds one sparse matrix and no variables")
    _check_shape(tuple(shape.tolist()))
    content.seek(0)
    return _listing(scipy.sparse.load_npz(content))


def read_mat(path: Path, variable: str | None) -> Listing:
    """The graph of a matrix in a MATLAB file. A field of a struct has a name such as "Problem.A"."""
    return _listing_of_variable(read_variables(path), variable)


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


def _listing_of_variable(variables: Variables, variable: str | None) -> Listing:
    """The links of one of a file's arrays of numbers."""
    arrays = {name: array for name, array in variables.items() if array is not None and array.dtype.kind in "biufc"}
    name = _chosen({name: array.shape for name, array in arrays.items()}, variable)
    listing = dataclasses.replace(_listing(arrays[name]), title=name)
    return listing.with_notes(f"read only the variable {name!r}") if len(variables) > 1 else listing


def _chosen(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    """The array that the user named, or else the only square matrix in the file or in the struct of that name."""
    if variable and variable in shapes:
        return variable
    prefix = "" if variable is None else f"{variable}."
    within = {name: shape for name, shape in shapes.items() if name.startswith(prefix)}
    squares = [name for name, shape in within.items() if len(shape) == 2 and shape[0] == shape[1] > 1]
    if len(squares) == 1:
        return squares[0]
    found = listed((f"{name} {shapes[name]}" for name in squares or shapes), _MOST_LISTED) or "no array of numbers"
    if squares:
        raise ValueError(f"it does not hold exactly one square matrix, so set sheet to one of {found}")
    wanted = "square matrix" if variable is None else f"square matrix for sheet={variable!r}"
    raise ValueError(f"it has no {wanted}; it holds {found}")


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
