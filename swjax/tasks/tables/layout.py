"""A text table's layout: its delimiter, title rows, header and decimal mark."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.cells import MISSING, is_number, numbers_and_words, to_number
from swjax.tasks.tables.table import Column, Table, listed, shown

MAX_COLUMNS = 20_000
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
# In order of preference. Two or more spaces come before one, since aligned names may hold a space.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "  ": "aligned spaces", " ": "spaces"}
_GAP = re.compile(r"[ \t]{2,}|\t")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(path: Path, header: bool | None, decimal: str | None, markers: Collection[str] = ()) -> Table:
    """The cells of a delimited file. `markers` are the user's words for a missing value."""
    text = read_text(path)
    delimiter = _delimiter(path, text)
    rows = list(_rows(path, text, delimiter))
    if len(rows) < 2:
        raise InputError(f"{path} holds no rows of data")
    if "\n" in rows[-1].cells[-1] and text.count('"') % 2:
        raise InputError(f"{path} line {rows[-1].line} opens a quotation mark that is never closed")
    width = _width(rows)
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")
    titles, names, body = _sections(path, rows, width, header, MISSING.union(markers))
    if not body:
        raise InputError(f"{path} holds no rows of data")
    for row in body:
        if not _fits(row, width):
            raise InputError(
                f"{path} line {row.line} does not fit the table: it has {len(row.cells)} instead of {width} cells "
                f"between {_DELIMITERS[delimiter]}, starting with {shown(row.cells[0])}"
            )
    decimal = decimal or _decimal_mark(path, body, delimiter)

    columns = tuple(
        Column(names.cells[i] if names else None, i + 1, *numbers_and_words([row.cells[i] for row in body], decimal))
        for i in range(width)
    )
    layout = [_DELIMITERS[delimiter], f"header on line {names.line}" if names else "no header"]
    if decimal == ",":
        layout.append("decimal commas")
    if titles:
        layout.append(f"skipped line {listed(str(row.line) for row in titles)}")
    places = np.array([f"{path} line {row.line}" for row in body], object)
    return Table(str(path), columns, places, np.zeros(len(body), bool), (f"layout: {'; '.join(layout)}",))


def _rows(path: Path, text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that are not blank."""
    if " " in delimiter:
        text = "\n".join(line.strip() for line in text.split("\n"))
        text, delimiter = (_GAP.sub("\t", text), "\t") if delimiter == "  " else (text.replace("\t", " "), " ")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} line {line}: {error}; is a quotation mark left open?") from None


def _delimiter(path: Path, text: str) -> str:
    """Of the delimiters that cut most lines into equally many cells, the one that leaves the fewest faults."""
    sample = re.sub(r'"[^"]*"', "x", text[:_SAMPLE_CHARACTERS])
    lines = list(islice((line for line in sample.split("\n") if line.strip()), _SAMPLE_ROWS))
    if not lines:
        raise InputError(f"{path} is empty")
    scores = {}
    for delimiter in _DELIMITERS:
        rows = [_cut(line, delimiter) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() >= len(rows):
            cells = [cell.strip(" ") for row in rows for cell in row]
            faults = len(rows) - max(widths.values()) + sum(map(_is_uncut, cells))
            scores[delimiter] = (faults, -sum(map(is_number, cells)))
    if not scores:
        raise InputError(f"{path} is not a table: most lines have no commas, semicolons, tabs or spaces between cells")
    return min(scores, key=scores.__getitem__)


def _cut(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return re.split(" +", line.strip())  # tabs stay, so that a tabbed table is not cut at its spaces as well
    return _GAP.split(line.strip()) if delimiter == "  " else line.split(delimiter)


def _is_uncut(cell: str) -> bool:
    """Whether the cell looks like several cells."""
    return not is_number(cell) and bool(re.search(r"[\t;,|]|\d +[-\d]|  ", cell))


def _width(rows: list[_Row]) -> int:
    """The usual number of cells, without the empty ones that a delimiter at each line's end makes."""
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    return next(n for n in range(usual, 0, -1) if any(row.cells[n - 1] for row in rows if len(row.cells) == usual))


def _fits(row: _Row, width: int) -> bool:
    return len(row.cells) >= width and not any(row.cells[width:])


def _is_title(row: _Row, width: int) -> bool:
    """Whether a row above the data is neither a header nor data. Spreadsheets pad titles to the table's width."""
    filled = [cell for cell in row.cells if cell]
    numbers = sum(map(is_number, filled))
    if not _fits(row, width):
        return len(filled) == 1 or 2 * numbers <= len(filled)
    return 2 * len(filled) <= width and (not numbers or (not is_number(filled[0]) and not any(row.cells[2:])))


def _sections(
    path: Path, rows: list[_Row], width: int, header: bool | None, missing: Collection[str]
) -> tuple[list[_Row], _Row | None, list[_Row]]:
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
    above = rows[start - 1] if start and not wordy else _Row(0, [])
    if header is not False and len(above.cells) == width - 1 > 1 and _are_numbered(rows[start:]):
        # R and pandas print no name above the row numbers.
        return rows[: start - 1], _Row(above.line, ["", *above.cells]), rows[start:]
    if header and above.line == first.line - 1 and any(above.cells[1:]):
        raise InputError(f"{path} line {above.line} does not name each of the table's {width} columns")
    if header is None:
        header = bool(wordy) or _is_header(path, first, rows[start + 1 :], width, numeric, missing)
    return (rows[:start], first, rows[start + 1 :]) if header else (rows[:start], None, rows[start:])


def _are_numbered(rows: list[_Row]) -> bool:
    labels = {row.cells[0] for row in rows}
    return len(labels) == len(rows) and all(map(str.isdigit, labels))


def _mostly_numbers(cells: list[str], missing: Collection[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > sum(cell not in missing for cell in cells)


def _has_names(row: _Row, numeric: list[int], missing: Collection[str]) -> bool:
    """Whether the row has mostly words in the columns that hold numbers."""
    cells = [row.cells[i] for i in numeric if row.cells[i] not in missing]
    return 2 * sum(map(is_number, cells)) < len(cells)


def _is_header(
    path: Path, first: _Row, rest: list[_Row], width: int, numeric: list[int], missing: Collection[str]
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
    numbered = len(cells) > 2 and all(map(str.isdigit, cells))
    numbered = numbered and all(to_number(b, ".") - to_number(a, ".") == 1 for a, b in pairwise(cells))
    if numeric and (any(recurs) or not (recurs or numbered)) and all(map(is_number, cells)):
        return False
    raise InputError(
        f"{path} line {first.line} may be a header or data, {shown(' '.join(first.cells))}: "
        "say which with --header=true or --header=false"
    )


def _decimal_mark(path: Path, body: list[_Row], delimiter: str) -> str:
    """The mark under which every number can be read. 1,234 alone does not tell."""
    if delimiter != ";" and not any("," in cell for row in body for cell in row.cells):
        return "."
    evidence: dict[str, str] = {}
    doubt = ""
    for cell, line in {cell: row.line for row in reversed(body) for cell in row.cells}.items():
        point, comma = to_number(cell, "."), to_number(cell, ",")
        if math.isnan(point) != math.isnan(comma):
            evidence["," if math.isnan(point) else "."] = f"{shown(cell)} on line {line}"
        elif point != comma and not math.isnan(point) and ("," in cell or delimiter == ";"):
            doubt = f"{shown(cell)} on line {line}"
    if len(evidence) == 2:
        raise InputError(f"{path} has both {evidence['.']} and {evidence[',']}: use one decimal mark, or set --decimal")
    if doubt and not evidence:
        raise InputError(f"{path}: {doubt} may have decimals or thousands; set --decimal=. or --decimal=,")
    return next(iter(evidence), ".")
