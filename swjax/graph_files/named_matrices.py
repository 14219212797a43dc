"""An adjacency matrix with names both above it and beside it. It need not be square, and labels may surround it."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swjax.graph_files.headers import end_columns
from swjax.graph_files.listing import Direction, Listing, Nodes, check_limits
from swjax.graph_files.orientation import do_rows_feed
from swjax.graph_files.sheets import (
    SPREADSHEET_ERROR,
    WIDEST_PLAIN_LIST,
    Sheet,
    entries_in,
    fault_in,
    is_count,
    is_number,
    number_in,
    without_trailing_blanks,
)
from swjax.tasks.tables.cells import MISSING, spelling
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import listed, shown
from swjax.topology.layers import MAX_NEURONS

_MARGIN = 10  # The names are looked for in this many rows and columns.
_TOTALS = ("total", "totals", "grand total", "sum")
_OR_EDGE_LIST = "an edge list names its ends in its header, as node1,node2 or source,target"
_DOUBT = (
    "its labels do not plainly say whether the rows feed the columns; set directed=True if they do, "
    "or write post/pre in the corner if the columns feed the rows"
)


class NamedFrame(NamedTuple):
    """Where a matrix lies in a sheet.

    Attributes:
        top: The rows down to the one that names the columns.
        name_column: The column that names the rows.
        above: The name of each column that has one, by its place.
        beside: The names of the rows.
    """

    top: Sequence[Row]
    name_column: int
    above: dict[int, str]
    beside: Sequence[str]

    @property
    def corner(self) -> str:
        """The cell above the names of the rows."""
        return self.top[-1].cells[self.name_column]

    @property
    def shared_names(self) -> set[str]:
        """The names that both a row and a column have."""
        return set(self.above.values()).intersection(self.beside)


def find_named_frame(sheet: Sheet) -> NamedFrame | None:
    """The frame of the sheet's matrix, or None if the sheet is something else, such as an edge list."""
    top = list(itertools.islice(sheet.rows(), _MARGIN + 1))
    lacks_corner = _lacks_corner(top)
    if lacks_corner:
        top[0] = Row(top[0].line, ["", *top[0].cells])
    places = itertools.product(range(len(top) - 1), range(_MARGIN))
    corner = next(((row, column) for row, column in places if _is_corner(top[row], top[row + 1], column)), None)
    if corner is None:
        return None

    name_row, name_column = corner
    above = {column: name for column, name in enumerate(top[name_row].cells) if name and column > name_column}
    frame = NamedFrame(top[: name_row + 1], name_column, above, beside=())
    names = [_cell(row, name_column) for row in itertools.islice(_body(sheet, frame), MAX_NEURONS + 1)]
    frame = frame._replace(beside=list(filter(None, names)))
    if not frame.beside or _could_be_entries(frame, has_gaps="" in names):
        return None
    return frame if _is_matrix(frame, lacks_corner) else None


def read_named_matrix(sheet: Sheet, frame: NamedFrame) -> Listing:
    """The links of the matrix in this frame. Its nodes are all the names on either side."""
    above = list(frame.above.values())
    _check_names(frame)
    nodes = Nodes()
    node_of_row, node_of_column = nodes.numbers(frame.beside), nodes.numbers(above)

    linked = []
    labels_beside: set[str] = set()
    n_links = 0
    for row in _body(sheet, frame):
        labels_beside.update(row.cells[: frame.name_column])
        _check_nothing_unnamed(row, frame)
        if _cell(row, frame.name_column):
            linked.append(node_of_column[_entries(row, frame) != 0])
            n_links += len(linked[-1])
            check_limits(n_links=n_links // 2)  # A symmetric matrix gives each link twice.
    _check_is_no_table(frame, n_links)
    in_rows, in_columns = np.repeat(node_of_row, list(map(len, linked))), np.concatenate(linked)

    labels_above = {cell for row in frame.top[:-1] for cell in row.cells[frame.name_column + 1 :]}
    labels_in_corner = {cell for row in frame.top for cell in row.cells[: frame.name_column + 1]}
    rows_feed = do_rows_feed(labels_above, labels_beside, labels_in_corner)
    source, target = (in_columns, in_rows) if rows_feed is False else (in_rows, in_columns)
    direction, doubt = (Direction.HINTED, _DOUBT) if rows_feed is None else (Direction.IMPLIED, "")
    return Listing(nodes.names, source, target, direction, _notes(frame, rows_feed), doubt=doubt)


def _lacks_corner(top: Sequence[Row]) -> bool:
    """Whether the first row is one cell short of the others, as when R writes a table."""
    widths = [len(without_trailing_blanks(row.cells)) for row in top]
    return len(top) > 1 and bool(top[0].cells[0]) and 2 <= widths[0] == max(widths[1:]) - 1


def _is_corner(row: Row, next_row: Row, column: int) -> bool:
    """Whether this column of the row has names to its right and a name below it, with numbers between them."""
    named = [place for place, name in enumerate(row.cells) if name and place > column]
    if len(named) < 2 or named[0] != column + 1 or not _cell(next_row, column):
        return False
    cells = (_cell(next_row, place) for place in named)
    return all(is_number(cell) or cell in MISSING or SPREADSHEET_ERROR.fullmatch(cell) for cell in cells)


def _could_be_entries(frame: NamedFrame, has_gaps: bool) -> bool:
    """Whether the names above are numbers that may be a row of the matrix, as where empty cells stand for 0.

    Numbers count as names only in an unbroken first row and first column, with at most titles above them.
    """
    if not all(map(is_number, frame.above.values())):
        return False
    are_titles = all(not any(row.cells[1:]) and not is_number(row.cells[0]) for row in frame.top[:-1])
    return has_gaps or not are_titles or list(frame.above) != list(range(1, len(frame.above) + 1))


def _is_matrix(frame: NamedFrame, lacks_corner: bool) -> bool:
    """Whether the frame is more than chance. Its two sides must share their names, or its corner must be empty."""
    above, beside, corner = list(frame.above.values()), frame.beside, frame.corner
    if is_number(corner) or corner in beside:
        return False
    if len(beside) > 1 and sorted(above) == sorted(beside):
        return True
    # Among words, a number on both sides is more likely an entry than a name.
    is_numbered = all(map(is_number, [*above, *beside]))
    n_shared = sum(is_numbered or not is_number(name) for name in frame.shared_names)
    shares_most_names = 2 * n_shared > min(len(above), len(beside))
    if lacks_corner or any(frame.top[-1].cells[: frame.name_column + 1]):
        return (shares_most_names and len(above) >= WIDEST_PLAIN_LIST) or _names_both_ends(corner)
    return shares_most_names or not any(end_columns(row.cells) for row in frame.top)


def _names_both_ends(corner: str) -> bool:
    """Whether the corner is a label such as "pre/post"."""
    return end_columns(corner.replace("\\", "/").split("/")) is not None


def _check_names(frame: NamedFrame) -> None:
    """Refuses names that repeat, or that may be something else than nodes."""
    above, beside = list(frame.above.values()), frame.beside
    for names in (above, beside):
        [(name, count)] = collections.Counter(names).most_common(1)
        if count > 1:
            raise ValueError(f"two rows or columns of the matrix are named {shown(name)}; {_OR_EDGE_LIST}")
        if names[-1].lower() in _TOTALS:
            raise ValueError(f"the matrix ends with {shown(names[-1])}; remove the totals, or rename that node")

    shared = frame.shared_names
    odd = next((name for name in [*above, *beside] if name not in shared), None)
    if odd is None:
        return
    if len(above) == len(beside) and frame.name_column == 0:
        raise ValueError(
            f"a square matrix has the same names above it and beside it, but {shown(odd)} is not once in each; "
            + _OR_EDGE_LIST
        )
    spellings_beside = {spelling(name): name for name in beside if name not in shared}
    for name in above:
        if name not in shared and (twin := spellings_beside.get(spelling(name))):
            raise ValueError(f"a column is named {shown(name)} and a row {shown(twin)}; write one node in one way")
    if is_count(above) or is_count(beside):
        raise ValueError(
            "a matrix that is not square needs names, since numbers that count its rows or columns do not tell "
            f"which of them are the same node; {_OR_EDGE_LIST}"
        )


def _check_is_no_table(frame: NamedFrame, n_links: int) -> None:
    """Refuses what may be a data frame with its index. Its two sides share no name, and its corner does not tell."""
    if frame.shared_names or _names_both_ends(frame.corner):
        return
    if all(map(is_number, frame.beside)) or n_links == len(frame.beside) * len(frame.above):
        raise ValueError(
            "its rows and columns share no name, so it could be a table with an index; "
            f"a matrix says that it is one with pre/post in its corner, and {_OR_EDGE_LIST}"
        )


def _body(sheet: Sheet, frame: NamedFrame) -> Iterator[Row]:
    """The rows below the names. A large matrix may repeat the names at its foot, and ends there."""
    for row in itertools.islice(sheet.rows(), len(frame.top), None):
        is_foot = all(_cell(row, place) == name for place, name in frame.above.items())
        if is_foot and not _cell(row, frame.name_column):
            return
        yield row


def _entries(row: Row, frame: NamedFrame) -> np.ndarray:
    """The numbers in the named columns of a row."""
    if len(row.cells) <= max(frame.above):
        raise fault_in(row, f"does not have an entry for each of the matrix's {len(frame.above)} columns")
    cells = [row.cells[place] for place in frame.above]
    if not any(cells) and row.cells[frame.name_column] not in frame.above.values():
        raise fault_in(row, "could be a label or a node without links; remove it, or write 0 in one of its cells")
    return entries_in(row, cells)


def _check_nothing_unnamed(row: Row, frame: NamedFrame) -> None:
    """Refuses an entry whose row or column has no name. A row may repeat its name at its end, and ends there."""
    name = _cell(row, frame.name_column)
    for place in range(frame.name_column + 1, len(row.cells)):
        cell = row.cells[place]
        if not cell or (name and place in frame.above):
            continue
        if cell == name and place > max(frame.above):
            return
        if is_number(cell) and number_in(cell) != 0:
            raise fault_in(row, f"has the entry {shown(cell)} in a row or column of the matrix that has no name")


def _notes(frame: NamedFrame, rows_feed: bool | None) -> list[str]:
    """How a matrix was read, unless it is a plain square."""
    above, beside, shared = list(frame.above.values()), frame.beside, frame.shared_names
    one_sided = [shown(name) for name in [*beside, *above] if name not in shared]
    notes = []
    if rows_feed is False:
        notes.append(f"its {len(above):,} columns feed its {len(beside):,} rows, as its labels say")
    elif one_sided or frame.name_column or len(frame.top) > 1:
        notes.append(f"its {len(beside):,} rows feed its {len(above):,} columns")
    if one_sided:
        notes.append(f"only one side names {listed(one_sided, most=3)}")
    return notes


def _cell(row: Row, column: int) -> str:
    """The cell in this column, which is empty if the row ends before it."""
    return row.cells[column] if column < len(row.cells) else ""
