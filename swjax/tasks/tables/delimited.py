"""Cutting text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.cells import is_number
from swjax.tasks.tables.layout import Row, TextRows

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
_BLOCK_CHARACTERS = 1_000_000
# In order of preference. Two or more spaces come before one, since aligned names may hold a space.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "  ": "aligned spaces", " ": "spaces"}
_GAP = re.compile(r"[ \t]{2,}|\t")


def read_delimited(path: Path, may_be_one_column: bool) -> TextRows:
    """The cells of a text file. Every line is in a row, or is counted in the rows' notes."""
    text = read_text(path)
    delimiter = find_delimiter(path, text)
    if delimiter is None and not may_be_one_column:
        raise InputError(f"{path} is not a table: most lines have no commas, semicolons, tabs or spaces between cells")
    delimiter = delimiter or "\t"
    rows = list(split_rows(path, text, delimiter))
    n_other = text.rstrip().count("\n") + 1 - len(rows)
    notes = [f"{n_other} of its lines blank or within a quoted cell"] if n_other else []
    return TextRows(rows, _DELIMITERS[delimiter], notes)


def split_rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank. They come one at a time, so that a reader can stop early in a large file."""
    separator = "\t" if delimiter == "  " else delimiter
    lines = chain.from_iterable(io.StringIO(_with_plain_gaps(block, delimiter)) for block in _blocks(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    n_lines = text.count("\n") + (not text.endswith("\n"))
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _joins_rows(cells, separator):
                raise InputError(
                    f"{path} line {line} opens a quotation mark that takes in the rows up to line {reader.line_num}: "
                    "remove the mark, or write out what it stands for"
                )
            stripped = tuple(map(str.strip, cells))  # A tuple of text costs the garbage collector nothing.
            if any(stripped):
                if reader.line_num == n_lines and "\n" in stripped[-1] and text.count('"') % 2:
                    raise InputError(f"{path} line {line} opens a quotation mark that is never closed")
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} line {line}: {error}; is a quotation mark left open?") from None


def _blocks(text: str) -> Iterator[str]:
    """The text in pieces of whole lines."""
    start = 0
    while start < len(text):
        line_end = text.find("\n", start + _BLOCK_CHARACTERS)
        stop = len(text) if line_end < 0 else line_end + 1
        yield text[start:stop]
        start = stop


def _with_plain_gaps(text: str, delimiter: str) -> str:
    """The text with the gaps between cells as `csv` can read them: a tab for aligned columns, and spaces otherwise."""
    if " " not in delimiter:
        return text
    text = "\n".join(map(str.strip, text.split("\n")))
    return _GAP.sub("\t", text) if delimiter == "  " else text.replace("\t", " ")


def _joins_rows(cells: list[str], separator: str) -> bool:
    """Whether the lines that quotation marks join are whole rows, rather than the lines of one cell."""
    lines = separator.join(cells).split("\n")
    widths = [line.count(separator) + 1 for line in lines if line.strip()]
    return len(cells) > 1 and 2 * sum(width >= len(cells) for width in widths) > len(widths)


def find_delimiter(path: Path, text: str) -> str | None:
    """The delimiter that leaves the fewest faults, among those that cut most lines. None if none does."""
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
            n_odd_rows = len(rows) - max(widths.values())
            n_faults = n_odd_rows + sum(map(_is_uncut, cells))
            scores[delimiter] = (n_faults, -sum(map(is_number, cells)))  # More numbers break a tie.
    return min(scores, key=scores.__getitem__, default=None)


def _cut(line: str, delimiter: str) -> list[str]:
    """The cells of a line that has no quotation marks."""
    if delimiter == " ":
        return re.split(" +", line.strip())  # tabs stay, so that a tabbed table is not cut at its spaces as well
    return _GAP.split(line.strip()) if delimiter == "  " else line.split(delimiter)


def _is_uncut(cell: str) -> bool:
    """Whether the cell looks like several cells."""
    return not is_number(cell) and bool(re.search(r"[\t;,|]|\d +[-\d]|  ", cell))
