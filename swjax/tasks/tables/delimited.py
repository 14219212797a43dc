"""Cutting text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.cells import is_number
from swjax.tasks.tables.layout import Grid, Row

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
# In order of preference. Two or more spaces come before one, since aligned names may hold a space.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "  ": "aligned spaces", " ": "spaces"}
_GAP = re.compile(r"[ \t]{2,}|\t")


def read_delimited(path: Path, may_be_one_column: bool) -> Grid:
    """Every line is in a row, or is counted in the grid's notes."""
    text = read_text(path)
    delimiter = _delimiter(path, text)
    if delimiter is None and not may_be_one_column:
        raise InputError(f"{path} is not a table: most lines have no commas, semicolons, tabs or spaces between cells")
    delimiter = delimiter or "\t"
    rows = list(_rows(path, text, delimiter))
    if rows and "\n" in rows[-1].cells[-1] and text.count('"') % 2:
        raise InputError(f"{path} line {rows[-1].line} opens a quotation mark that is never closed")
    n_other = text.rstrip().count("\n") + 1 - len(rows)
    notes = [f"{n_other} of its lines blank or within a quoted cell"] if n_other else []
    return Grid(rows, _DELIMITERS[delimiter], notes)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank."""
    if " " in delimiter:
        text = "\n".join(line.strip() for line in text.split("\n"))
        text, delimiter = (_GAP.sub("\t", text), "\t") if delimiter == "  " else (text.replace("\t", " "), " ")
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _are_rows(lines[line - 1 : reader.line_num], delimiter, len(cells)):
                raise InputError(
                    f"{path} line {line} opens a quotation mark that takes in the rows up to line {reader.line_num}: "
                    "remove the mark, or write out what it stands for"
                )
            if any(stripped := tuple(map(str.strip, cells))):  # the garbage collector passes over tuples of text
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} line {line}: {error}; is a quotation mark left open?") from None


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that quotation marks join are whole rows, rather than the lines of one cell."""
    widths = [line.count(delimiter) + 1 for line in lines if line.strip()]
    return width > 1 and 2 * sum(each >= width for each in widths) > len(widths)


def _delimiter(path: Path, text: str) -> str | None:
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
    return min(scores, key=scores.__getitem__, default=None)


def _cut(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return re.split(" +", line.strip())  # tabs stay, so that a tabbed table is not cut at its spaces as well
    return _GAP.split(line.strip()) if delimiter == "  " else line.split(delimiter)


def _is_uncut(cell: str) -> bool:
    """Whether the cell looks like several cells."""
    return not is_number(cell) and bool(re.search(r"[\t;,|]|\d +[-\d]|  ", cell))
