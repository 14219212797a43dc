"""An edge list or an adjacency matrix in an Excel workbook."""

import functools
import itertools
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from swjax.graph_files.edge_lists import read_edge_list, top_header
from swjax.graph_files.listing import Listing
from swjax.graph_files.sheets import Sheet
from swjax.graph_files.text_matrices import read_matrix
from swjax.tasks.files import read_archive
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import listed, shown


def read_workbook(path: Path) -> Listing:
    """The graph on the only sheet that has cells, or on the only one whose header names the ends of links.

    openpyxl, which pandas reads with, is called directly: it gives one row at a time, so a sheet past the limits is
    refused early.
    """
    import openpyxl

    # openpyxl warns of the styles and rules that it leaves out, which do not touch the values.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(read_archive(path), read_only=True, data_only=True)
        sheets = {worksheet.title: _sheet(worksheet) for worksheet in book.worksheets}
        filled = [title for title, sheet in sheets.items() if next(sheet.rows(), None)]
        candidates = filled if len(filled) == 1 else [title for title in filled if top_header(sheets[title].rows())]
        if len(candidates) != 1:
            raise ValueError(f"one sheet must hold the graph, but those with cells are: {listed(filled) or 'none'}")
        sheet = sheets[candidates[0]]
        listing = read_matrix(sheet) or read_edge_list(sheet)
    others = listed(shown(title) for title in filled if title != candidates[0])
    return listing.with_notes(f"left unread the sheets {others}") if others else listing


def _sheet(worksheet: Any) -> Sheet:
    width = worksheet.max_column or 0
    worksheet.reset_dimensions()  # Some programs record too few rows, and openpyxl would stop there.
    return Sheet(functools.partial(_rows, worksheet, width))


def _rows(worksheet: Any, width: int) -> Iterator[Row]:
    """The rows that are not blank, as text, filled with empty cells up to the sheet's width."""
    for line, values in enumerate(worksheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else unicodedata.normalize("NFC", str(value).strip()) for value in values]
        if any(cells):
            yield Row(line, [*cells, *itertools.repeat("", width - len(cells))])
