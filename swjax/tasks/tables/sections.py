"""Divides a file's rows into titles, a header and data."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from swjax.errors import InputError
from swjax.tasks.tables.cells import MISSING, is_number, spelling
from swjax.tasks.tables.first_row import is_header
from swjax.tasks.tables.layout import SAMPLE_ROWS, Hints, Row, table_width
from swjax.tasks.tables.table import MAX_COLUMNS


class Sections(NamedTuple):
    """Every row of a file is in one of these sections. `width` is the number of columns."""

    titles: list[Row]
    header: Row | None
    data: list[Row]
    width: int


def find_sections(path: Path, rows: list[Row], hints: Hints) -> Sections:
    """The header is the row with the expected names. Where none are expected or found, the cells must tell."""
    header_index = _index_of_expected_names(rows, hints)
    width = table_width(rows if header_index is None else rows[header_index:])
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")
    if header_index is not None and rows[header_index].fits(width):
        return _with_header(rows, header_index, width)
    has_header = False if len(rows) == 1 else hints.header
    return _sections_by_content(path, rows, width, has_header, MISSING.union(hints.markers))


def _with_header(rows: list[Row], header_index: int, width: int) -> Sections:
    return Sections(rows[:header_index], rows[header_index], rows[header_index + 1 :], width)


def _without_header(rows: list[Row], data_index: int, width: int) -> Sections:
    return Sections(rows[:data_index], None, rows[data_index:], width)


def _index_of_expected_names(rows: list[Row], hints: Hints) -> int | None:
    """The result is the index of the first row that holds most of the expected names, if any row does."""
    if not hints.names or hints.header is False:
        return None
    expected = {spelling(name) for name in hints.names}
    for index, row in enumerate(rows[:SAMPLE_ROWS]):
        found = expected & {spelling(cell) for cell in row.cells}
        if len(found) > len(expected) / 2:
            return index
    return None


def _sections_by_content(
    path: Path, rows: list[Row], width: int, has_header: bool | None, missing: Collection[str]
) -> Sections:
    """A header shows itself by its words above columns of numbers. `has_header` is None unless the user has said."""
    sample = rows[:SAMPLE_ROWS]
    untitled = [index for index, row in enumerate(sample) if not _is_title(row, width)]
    if not untitled:
        raise InputError(f"{path} has no row that fills most of its {width} columns")
    start = untitled[0]
    if has_header is False or not rows[start].fits(width):
        return _without_header(rows, start, width)

    numeric_columns = _numeric_columns(sample, width, missing)
    rows_of_names = []
    for index in untitled:
        if not (rows[index].fits(width) and _has_names(rows[index], numeric_columns, missing)):
            break
        rows_of_names.append(index)
    if rows_of_names:
        _refuse_two_headers(path, [rows[index] for index in rows_of_names])
        return _with_header(rows, rows_of_names[-1], width)

    if start > 0:
        above = rows[start - 1]
        if _is_header_over_row_numbers(above, rows[start:], width):
            return Sections(rows[: start - 1], Row(above.line, ["", *above.cells]), rows[start:], width)
        # The header that the user speaks of is then this short row, and the first row of data must not stand in for it.
        if has_header and above.line == rows[start].line - 1 and any(above.cells[1:]):
            raise InputError(f"{path} line {above.line} does not name each of the table's {width} columns")

    if has_header or is_header(path, rows[start], rows[start + 1 :], width, numeric_columns, missing):
        return _with_header(rows, start, width)
    return _without_header(rows, start, width)


def _is_title(row: Row, width: int) -> bool:
    """A title is a row above the data that is neither a header nor data, such as "Iris flowers" or "Rows,150"."""
    filled = [cell for cell in row.cells if cell]
    n_numbers = sum(is_number(cell) for cell in filled)
    if not row.fits(width):
        return len(filled) == 1 or n_numbers <= len(filled) / 2

    # Spreadsheets pad a title with empty cells to the table's width.
    if len(filled) > width / 2:
        return False
    is_label_and_value = not is_number(filled[0]) and not any(row.cells[2:])
    return n_numbers == 0 or is_label_and_value


def _numeric_columns(sample: list[Row], width: int, missing: Collection[str]) -> list[int]:
    """The result is the indices of the columns that hold mostly numbers below the first row."""
    rows = [row for row in sample if row.fits(width)][1:]
    numeric_columns = []
    for column in range(width):
        n_numbers = sum(is_number(row.cells[column]) for row in rows)
        n_present = sum(row.cells[column] not in missing for row in rows)
        if n_numbers > n_present / 2:
            numeric_columns.append(column)
    return numeric_columns


def _has_names(row: Row, numeric_columns: list[int], missing: Collection[str]) -> bool:
    """A row has names if it holds mostly words in the columns of numbers."""
    cells = [row.cells[column] for column in numeric_columns if row.cells[column] not in missing]
    n_numbers = sum(is_number(cell) for cell in cells)
    return n_numbers < len(cells) / 2


def _refuse_two_headers(path: Path, rows_of_names: list[Row]) -> None:
    """The last row of names is the header. An earlier one passes as a title only if a line lies between them."""
    if len(rows_of_names) < 2:
        return
    upper, lower = rows_of_names[-2:]
    if lower.line == upper.line + 1:
        raise InputError(f"{path} lines {upper.line} and {lower.line} both look like a header: keep only one")


def _is_header_over_row_numbers(above: Row, data: list[Row], width: int) -> bool:
    """R and pandas print no name above their row numbers, so their header is one cell short."""
    if width < 3 or len(above.cells) != width - 1:
        return False
    first_cells = {row.cells[0] for row in data}
    return len(first_cells) == len(data) and all(cell.isdigit() for cell in first_cells)
