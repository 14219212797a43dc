"""An adjacency matrix in cells of text, which is a square unless it has names on both sides."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swjax.graph_files.headers import end_columns
from swjax.graph_files.listing import Direction, Listing, check_limits
from swjax.graph_files.named_matrices import find_named_frame, read_named_matrix
from swjax.graph_files.sheets import (
    WIDEST_PLAIN_LIST,
    Sheet,
    entries_in,
    fault_in,
    is_count,
    is_number,
    without_trailing_blanks,
)
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import shown


class _Frame(NamedTuple):
    """The size of a square matrix, and its names if one side has them."""

    n_nodes: int
    above: Sequence[str] = ()
    beside: Sequence[str] = ()


def read_matrix(sheet: Sheet) -> Listing | None:
    """The links of a sheet that is a matrix, or None for any other. Row i feeds column j unless its entry is 0."""
    if sheet.header:
        return None
    if named_frame := find_named_frame(sheet):
        return read_named_matrix(sheet, named_frame)
    frame = _frame(sheet)
    if frame is None:
        return None
    check_limits(frame.n_nodes)
    names = frame.beside or frame.above
    if len(set(names)) < len(names):
        raise ValueError(f"two rows or columns of the matrix are named {shown(max(names, key=names.count))}")

    targets = []
    n_links = 0
    for row in _body(sheet, frame):
        targets.append(np.flatnonzero(_entries(row, frame)))
        n_links += len(targets[-1])
        check_limits(n_links=n_links // 2)  # A symmetric matrix gives each link twice.
    source = np.repeat(np.arange(frame.n_nodes), [len(fed) for fed in targets])
    return Listing(names or range(frame.n_nodes), source, np.concatenate(targets), Direction.IMPLIED)


def is_adjacency_matrix(sheet: Sheet) -> bool:
    """Whether the sheet is a matrix whose rows and columns share nodes, as those of a table of nodes do not."""
    named_frame = find_named_frame(sheet)
    return bool(named_frame.shared_names) if named_frame else _frame(sheet) is not None


def _frame(sheet: Sheet) -> _Frame | None:
    """The frame that makes the sheet a square of numbers, if there is one."""
    first = next(sheet.rows(), None)
    if first is None:
        return None
    top = without_trailing_blanks(first.cells)
    first_column, width = [], 0
    for row in itertools.islice(sheet.rows(), len(first.cells) + 2):  # A matrix has fewer rows than these.
        first_column.append(row.cells[0])
        width = max(width, len(without_trailing_blanks(row.cells)))
    n_rows = len(first_column)

    ends = end_columns(top)
    if ends and ends.directed:
        return None
    if n_rows == width and all(is_number(cell or "0") for cell in top):
        frame = _Frame(width)
    elif n_rows == width + 1 and len(top) == width and _are_names(top):
        frame = _Frame(width, above=top)
    elif n_rows == width - 1 and _are_names(first_column):
        frame = _Frame(n_rows, beside=first_column)
    else:
        return None
    could_be_list = bool(ends) or width <= WIDEST_PLAIN_LIST
    if frame.n_nodes < 2 or (could_be_list and not _has_usual_entries(sheet, frame)):
        return None
    return frame


def _are_names(cells: Sequence[str]) -> bool:
    """Whether the cells are words, or count up from 0 or 1. Other numbers belong to a matrix that has lost a line."""
    return all(cells) and (not all(map(is_number, cells)) or is_count(cells))


def _has_usual_entries(sheet: Sheet, frame: _Frame) -> bool:
    """Whether a square that could also be an edge list holds only 0 and 1, or has only 0 on its diagonal."""
    try:
        matrix = np.array([_entries(row, frame) for row in _body(sheet, frame)])
    except ValueError:
        return False
    return bool(np.isin(matrix, (0, 1)).all() or (frame.n_nodes > 2 and not matrix.diagonal().any()))


def _body(sheet: Sheet, frame: _Frame) -> Iterator[Row]:
    """The rows that hold entries."""
    return itertools.islice(sheet.rows(), 1 if frame.above else 0, None)


def _entries(row: Row, frame: _Frame) -> np.ndarray:
    """The numbers in one row of the matrix. An empty cell is 0."""
    cells = row.cells[1:] if frame.beside else row.cells
    if len(cells) < frame.n_nodes or any(cells[frame.n_nodes :]):
        raise fault_in(row, f"does not have an entry for each of the matrix's {frame.n_nodes} nodes")
    return entries_in(row, cells[: frame.n_nodes])
