"""`Sheet`: the cells of a text file or a workbook, which may be an edge list or an adjacency matrix."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swjax.graph_files.listing import Direction
from swjax.tasks.tables.cells import to_number
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import shown

SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)")
WIDEST_PLAIN_LIST = 3  # An edge list without a header has two names and a weight.


class Sheet(NamedTuple):
    """Rows of cells, and what the comments around them have told.

    Attributes:
        rows: Gives the rows that are not blank, from the top, each time that it is called.
        header: The titles of the columns, if a comment or the kind of file gives them. The rows then are all links.
        direction: What the comments say about directions.
        two_sided: Whether the two columns name separate sets of nodes, so that equal names are different nodes.
    """

    rows: Callable[[], Iterator[Row]]
    header: Sequence[str] = ()
    direction: Direction = Direction.UNSTATED
    two_sided: bool = False


def fault_in(row: Row, fault: str) -> ValueError:
    """The error that names a line and says what is wrong with it."""
    return ValueError(f"line {row.line}, {shown(' '.join(row.cells).strip())}, {fault}")


def without_trailing_blanks(cells: Sequence[str]) -> Sequence[str]:
    """The cells up to the last one that is not empty."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]


@functools.lru_cache(maxsize=4096)  # Weights repeat.
def number_in(cell: str) -> float:
    """The number that a cell spells with either decimal mark, or as true or false. Anything else is NaN.

    Example:
        >>> number_in("0,5"), number_in("TRUE"), number_in("AVAL")
        (0.5, 1.0, nan)
    """
    if cell.lower() in ("true", "false"):
        return float(cell.lower() == "true")
    number = to_number(cell, ".")
    return to_number(cell, ",") if math.isnan(number) else number


def is_number(cell: str) -> bool:
    """Whether `number_in` finds a number in the cell."""
    return not math.isnan(number_in(cell))


def is_count(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    numbers = [number_in(cell) for cell in cells]
    return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def entries_in(row: Row, cells: Sequence[str]) -> np.ndarray:
    """The numbers in these cells of a matrix's row. An empty cell is 0."""
    value_of = {cell: number_in(cell or "0") for cell in set(cells)}
    values = np.fromiter(map(value_of.__getitem__, cells), float)
    if not np.isfinite(values).all():
        odd = cells[int(np.argmin(np.isfinite(values)))]
        raise fault_in(row, f"has the entry {shown(odd)}, which is not a number; write 0 for no link")
    return values
