"""An adjacency matrix in cells of text, with names above it, beside it, both or neither."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swjax.graph_files.headers import end_columns
from swjax.graph_files.listing import Direction, Listing, check_limits
from swjax.graph_files.sheets import Sheet, fault_in, is_number, number_in, without_trailing_blanks
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import shown

_WIDEST_PLAIN_LIST = 3  # An edge list without a header has two names and a weight.


class _Frame(NamedTuple):
    """The size of a matrix, and the names around it. A side without names has an empty list."""

    n_nodes: int
    above: Sequence[str] = ()
    beside: Sequence[str] = ()


def read_matrix(sheet: Sheet) -> Listing | None:
    """The links of a sheet that is a matrix, or None for any other. Row i feeds column j unless its entry is 0."""
    frame = None if sheet.header else _frame(sheet)
    if frame is None:
        return None
    check_limits(frame.n_nodes)
    names = frame.beside or frame.above
    if len(set(names)) < len(names):
        raise ValueError(f"two rows or columns of the matrix are named {shown(max(names, key=names.count))}")
    number_of = {name: number for number, name in enumerate(names)}
    node_of_column = np.array([number_of[name] for name in frame.above] or range(frame.n_nodes), np.int32)

    targets = []
    n_links = 0
    for row in _body(sheet, frame):
        targets.append(node_of_column[_entries(row, frame) != 0])
        n_links += len(targets[-1])
        check_limits(n_links=n_links // 2)  # A symmetric matrix gives each link twice.
    source = np.repeat(np.arange(frame.n_nodes), [len(fed) for fed in targets])
    return Listing(names or range(frame.n_nodes), source, np.concatenate(targets), Direction.IMPLIED)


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
    n_rows, beside = len(first_column), first_column[1:]

    if _names_both_sides(top, beside, width):
        return _Frame(len(beside), top[-len(beside) :], beside)
    ends = end_columns(top)
    if ends and ends.directed:
        return None
    if n_rows == len(top) > 2 and not top[0] and not ends and all(beside):
        odd = next(name for name in [*top[1:], *beside] if (top.count(name), beside.count(name)) != (1, 1))
        raise ValueError(
            f"a matrix has the same names above it and beside it, but {shown(odd)} is not once in each; "
            "an edge list names its ends in its header, as node1,node2 or source,target"
        )
    if n_rows == width and all(is_number(cell or "0") for cell in top):
        frame = _Frame(width)
    elif n_rows == width + 1 and len(top) == width and _are_names(top):
        frame = _Frame(width, above=top)
    elif n_rows == width - 1 and _are_names(first_column):
        frame = _Frame(n_rows, beside=first_column)
    else:
        return None
    could_be_list = bool(ends) or width <= _WIDEST_PLAIN_LIST
    if frame.n_nodes < 2 or (could_be_list and not _has_usual_entries(sheet, frame)):
        return None
    return frame


def _names_both_sides(top: Sequence[str], beside: Sequence[str], width: int) -> bool:
    """Whether the first row and the first column hold the same names. The corner between them may be missing."""
    n = len(beside)
    if n < 2 or len(top) not in (n, n + 1) or sorted(top[-n:]) != sorted(beside):
        return False
    if len(top) == n:
        return width > n
    # In a bare matrix or a short edge list they may match by chance, but then the corner is a number or a node.
    return not is_number(top[0]) and top[0] not in beside


def _are_names(cells: Sequence[str]) -> bool:
    """Whether the cells are words, or count up from 0 or 1. Other numbers belong to a matrix that has lost a line."""
    numbers = [number_in(cell) for cell in cells]
    counts = list(range(len(cells))), list(range(1, len(cells) + 1))
    return all(cells) and (not all(map(is_number, cells)) or numbers in counts)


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
    cells = cells[: frame.n_nodes]
    value_of = {cell: number_in(cell or "0") for cell in set(cells)}
    values = np.fromiter(map(value_of.__getitem__, cells), float)
    if not np.isfinite(values).all():
        odd = cells[int(np.argmin(np.isfinite(values)))]
        raise fault_in(row, f"has the entry {shown(odd)}, which is not a number; write 0 for no link")
    return values
