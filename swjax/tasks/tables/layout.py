"""The layout of a file's cells: title rows, header and decimal mark."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import MISSING, is_number, numbers_and_words, spelling, to_number
from swjax.tasks.tables.table import MAX_COLUMNS, Column, Table, listed, shown

_SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


class Grid(NamedTuple):
    """The rows that are not blank, what separates their cells, and what else the summary should say."""

    rows: list[Row]
    separators: str
    notes: list[str]


class Hints(NamedTuple):
    """What is known of a file beforehand.

    `markers` are the user's words for a missing value. `names` is not None for rows to predict from: it holds the
    names of the columns that were trained on.
    """

    header: bool | None = None
    decimal: str | None = None
    markers: Collection[str] = ()
    names: Collection[str] | None = None
    target: str | int | None = None


def table_from_grid(path: Path, grid: Grid, hints: Hints) -> Table:
    """Every row is the header, data, or a title that the summary lists."""
    rows = grid.rows
    if len(rows) < (2 if hints.names is None else 1):
        raise InputError(f"{path} holds no rows of data")
    known = _known_header(rows, hints)
    width = _width(rows[known or 0 :])
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")
    names: Row | None
    if known is not None and _fits(rows[known], width):
        titles, names, body = rows[:known], rows[known], rows[known + 1 :]
    else:
        header = False if len(rows) == 1 else hints.header
        titles, names, body = _sections(path, rows, width, header, MISSING.union(hints.markers))
    if not body:
        raise InputError(f"{path} holds no rows of data")
    for row in body:
        if not _fits(row, width):
            raise InputError(
                f"{path} line {row.line} does not fit the table: it has {len(row.cells)} instead of {width} cells "
                f"between {grid.separators}, starting with {shown(row.cells[0])}"
            )
    decimal = hints.decimal or _decimal_mark(path, body, grid.separators == "semicolons")

    cells = np.fromiter(chain.from_iterable(row.cells[:width] for row in body), object).reshape(-1, width).T
    columns = tuple(
        Column(names.cells[i] if names else None, i + 1, cells[i], *numbers_and_words(cells[i], decimal or "."))
        for i in range(width)
    )
    layout = [grid.separators, f"header on line {names.line}" if names else "no header"]
    if decimal == ",":
        layout.append("decimal commas")
    if titles:
        layout.append(f"skipped line {listed(str(row.line) for row in titles)}")
    places = np.array([f"{path} line {row.line}" for row in body], object)
    note = f"layout: {'; '.join(layout + grid.notes)}"
    return Table(str(path), columns, places, np.zeros(len(body), bool), (note,), decimal, is_text=True)


def _known_header(rows: list[Row], hints: Hints) -> int | None:
    """The index of the first row that holds most of the expected names."""
    if not hints.names or hints.header is False:
        return None
    names = set(map(spelling, hints.names))
    holds_most = (2 * len(names.intersection(map(spelling, row.cells))) > len(names) for row in rows[:_SAMPLE_ROWS])
    return next((i for i, found in enumerate(holds_most) if found), None)


def _width(rows: list[Row]) -> int:
    """The usual number of cells, without the empty ones that a delimiter at each line's end makes."""
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    return next(n for n in range(usual, 0, -1) if any(row.cells[n - 1] for row in rows if len(row.cells) == usual))


def _fits(row: Row, width: int) -> bool:
    return len(row.cells) >= width and not any(row.cells[width:])


def _is_title(row: Row, width: int) -> bool:
    """Whether a row above the data is neither a header nor data. Spreadsheets pad titles to the table's width."""
    filled = [cell for cell in row.cells if cell]
    numbers = sum(map(is_number, filled))
    if not _fits(row, width):
        return len(filled) == 1 or 2 * numbers <= len(filled)
    return 2 * len(filled) <= width and (not numbers or (not is_number(filled[0]) and not any(row.cells[2:])))


def _sections(
    path: Path, rows: list[Row], width: int, header: bool | None, missing: Collection[str]
) -> tuple[list[Row], Row | None, list[Row]]:
    """The title rows, the header if there is one, and the data."""
    sample = [row for row in rows[:_SAMPLE_ROWS] if _fits(row, width)]
    numeric = [i for i in range(width) if _mostly_numbers([row.cells[i] for row in sample[1:]], missing)]
    top = [(i, row) for i, row in enumerate(rows[:_SAMPLE_ROWS]) if not _is_title(row, width)]
    if not top:
        raise InputError(f"{path} has no row that fills most of its {width} columns")
    wordy = 0
    while wordy < len(top) and _fits(top[wordy][1], width) and _has_names(top[wordy][1], numeric, missing):
        wordy += 1
    start, first = top[max(wordy - 1, 0) if header is not False else 0]
    if header is not False and wordy > 1 and top[wordy - 2][1].line == first.line - 1:
        raise InputError(f"{path} lines {first.line - 1} and {first.line} both look like a header: keep only one")
    if not _fits(first, width):
        return rows[:start], None, rows[start:]
    above = rows[start - 1] if start and not wordy else Row(0, [])
    if header is not False and len(above.cells) == width - 1 > 1 and _are_numbered(rows[start:]):
        # R and pandas print no name above the row numbers.
        return rows[: start - 1], Row(above.line, ["", *above.cells]), rows[start:]
    if header and above.line == first.line - 1 and any(above.cells[1:]):
        raise InputError(f"{path} line {above.line} does not name each of the table's {width} columns")
    if header is None:
        header = bool(wordy) or _is_header(path, first, rows[start + 1 :], width, numeric, missing)
    return (rows[:start], first, rows[start + 1 :]) if header else (rows[:start], None, rows[start:])


def _are_numbered(rows: list[Row]) -> bool:
    labels = {row.cells[0] for row in rows}
    return len(labels) == len(rows) and all(map(str.isdigit, labels))


def _mostly_numbers(cells: list[str], missing: Collection[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > sum(cell not in missing for cell in cells)


def _has_names(row: Row, numeric: list[int], missing: Collection[str]) -> bool:
    """Whether the row has mostly words in the columns that hold numbers."""
    cells = [row.cells[i] for i in numeric if row.cells[i] not in missing]
    return 2 * sum(map(is_number, cells)) < len(cells)


def _is_header(
    path: Path, first: Row, rest: list[Row], width: int, numeric: list[int], missing: Collection[str]
) -> bool:
    """Judge a first row that has no plain names above numbers, by whether its words come again below."""
    recurs = []
    for i in set(range(width)).difference(numeric):
        below = [row.cells[i] for row in rest if len(row.cells) > i]
        if first.cells[i] not in missing and 2 * len(set(below)) <= len(below):
            recurs.append(first.cells[i] in below)
    if 2 * sum(recurs) > len(recurs):
        return False
    if not numeric and not any(recurs):
        return True
    cells = [first.cells[i] for i in numeric if first.cells[i] not in missing]
    unlike_data = _is_scale(first, numeric) and not all(
        _is_scale(row, numeric) for row in rest[:3] if _fits(row, width)
    )
    unlike_data = unlike_data or _is_far_off(first, [row for row in rest[:_SAMPLE_ROWS] if _fits(row, width)], numeric)
    if numeric and (any(recurs) or not (recurs or unlike_data)) and all(map(is_number, cells)):
        return False
    raise InputError(
        f"{path} line {first.line} may be a header or data, {shown(' '.join(first.cells))}: "
        "say which with --header=true or --header=false"
    )


def _numbers(row: Row, columns: list[int]) -> np.ndarray:
    """Roughly, since the decimal mark is not known yet."""
    return np.array([to_number(row.cells[i].replace(",", "."), ".") for i in columns]).clip(-1e300, 1e300)


def _is_scale(row: Row, numeric: list[int]) -> bool:
    """Whether the numbers run along the row as years or wavelengths do, in an order that chance would not give."""
    steps = np.diff(_numbers(row, numeric))
    is_ordered = len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())
    return is_ordered and (
        bool((steps == 1).all()) or len(steps) > 6 or (len(steps) > 2 and np.allclose(steps, steps[0]))
    )


def _is_far_off(first: Row, rest: list[Row], numeric: list[int]) -> bool:
    """Whether most of the first row's numbers lie far outside the range of those below them."""
    if len(rest) < 5 or not numeric:
        return False
    top, below = _numbers(first, numeric), np.array([_numbers(row, numeric) for row in rest])
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    return 2 * np.sum(np.maximum(top - high, low - top) > 3 * (high - low)) > len(numeric)


def _decimal_mark(path: Path, body: list[Row], semicolons: bool) -> str | None:
    """The mark under which every number can be read, or None if either will do. 1,234 alone does not tell."""
    if not semicolons and not any("," in "".join(row.cells) for row in body):
        return "."
    evidence: dict[str, str] = {}
    doubt = ""
    for cell, line in {cell: row.line for row in reversed(body) for cell in row.cells}.items():
        point, comma = to_number(cell, "."), to_number(cell, ",")
        if math.isnan(point) != math.isnan(comma):
            evidence["," if math.isnan(point) else "."] = f"{shown(cell)} on line {line}"
        elif point != comma and not math.isnan(point) and ("," in cell or semicolons):
            doubt = f"{shown(cell)} on line {line}"
    if len(evidence) == 2:
        raise InputError(f"{path} has both {evidence['.']} and {evidence[',']}: use one decimal mark, or set --decimal")
    if doubt and not evidence:
        raise InputError(f"{path}: {doubt} may have decimals or thousands; set --decimal=. or --decimal=,")
    return next(iter(evidence), None)
