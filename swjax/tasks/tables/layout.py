"""The cells of a text file or a sheet as they lie there, before any row is known to be a title, the header or data."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

SAMPLE_ROWS = 200  # The layout is judged from this many rows at the top.


class Row(NamedTuple):
    """A row is the cells that start on one line of the file. Lines count from 1."""

    line: int
    cells: Sequence[str]

    def fits(self, width: int) -> bool:
        """A row fits a table if it has a cell for each column, and nothing beyond the last."""
        return len(self.cells) >= width and not any(self.cells[width:])


class TextRows(NamedTuple):
    """These are the rows that are not blank, the name of what separates their cells, and notes for the summary."""

    rows: list[Row]
    separators: str
    notes: list[str]


class Hints(NamedTuple):
    """Hints are what is known of a file before it is read.

    `header`, `decimal`, `target` and `sheet` are the settings of those names, and `markers` are the user's words for a
    missing value. `names` is given only for rows to predict from: it holds the names of the columns that were trained
    on. `trained_sheet` is the sheet or variable of the training file, which a second file may or may not have.
    """

    header: bool | None = None
    decimal: str | None = None
    markers: Collection[str] = ()
    names: Collection[str] | None = None
    target: str | int | None = None
    sheet: str | None = None
    trained_sheet: str | None = None

    @property
    def is_for_prediction(self) -> bool:
        return self.names is not None

    def how_to_choose(self, what: str) -> str:
        """This is the advice for a file with several sheets or variables. A test file has no setting of its own."""
        if self.trained_sheet is None or self.is_for_prediction:
            return f"name {what} with --sheet"
        return f"call {what} {self.trained_sheet!r}, as in the training file"


def table_width(rows: list[Row]) -> int:
    """The width is the usual number of cells in a row, less the empty ones that delimiters at the lines' ends make."""
    # Between equally common lengths the lowest row decides, since titles are at the top.
    lengths = Counter(len(row.cells) for row in reversed(rows))
    usual_length, _ = lengths.most_common(1)[0]
    usual_rows = [row for row in rows if len(row.cells) == usual_length]
    width = usual_length
    while not any(row.cells[width - 1] for row in usual_rows):
        width -= 1
    return width
