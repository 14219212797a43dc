"""An edge list or an adjacency matrix in an Excel workbook."""

import dataclasses
import functools
import itertools
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from swjax.graph_files.edge_lists import read_edge_list, top_header
from swjax.graph_files.listing import Listing
from swjax.graph_files.sheets import Sheet
from swjax.graph_files.text_matrices import is_adjacency_matrix, read_matrix
from swjax.tasks.files import read_archive
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import listed

_TOP_ROWS = 20
_MOST_LISTED = 30


def read_workbook(path: Path, title: str | None) -> Listing:
    """The graph on the sheet with this title, or else on the only sheet that can hold one.

    openpyxl, which pandas reads with, is called directly: it gives one row at a time, so a sheet past the limits is
    refused early.
    """
    import openpyxl

    # openpyxl warns of the styles and rules that it leaves out, which do not touch the values.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(read_archive(path), read_only=True, data_only=True)
        sheets = {worksheet.title: _sheet(worksheet) for worksheet in book.worksheets}
        filled = {name: sheet for name, sheet in sheets.items() if next(sheet.rows(), None)}
        chosen = _only_candidate(filled) if title is None else title
        if chosen not in filled:
            raise ValueError(f"sheet={chosen!r} is not among its sheets with cells: {_listed(filled)}")
        try:
            listing = read_matrix(filled[chosen]) or read_edge_list(filled[chosen])
        except ValueError as fault:
            raise ValueError(f"on the sheet {chosen!r}, {fault}") from None
    listing = dataclasses.replace(listing, title=chosen)
    return listing.with_notes(f"read only the sheet {chosen!r}") if len(filled) > 1 else listing


def _only_candidate(sheets: Mapping[str, Sheet]) -> str:
    """The title of the one sheet that is more than notes, or of an edge list among tables that are not graphs."""
    if not sheets:
        raise ValueError("its sheets have no cells")
    tables = [title for title, sheet in sheets.items() if _has_columns(sheet)] or list(sheets)
    if len(tables) == 1:
        return tables[0]
    edge_lists = [title for title in tables if top_header(sheets[title].rows())]
    others = (sheets[title] for title in tables if title not in edge_lists)
    if len(edge_lists) == 1 and not any(map(is_adjacency_matrix, others)):
        return edge_lists[0]
    raise ValueError(f"several sheets could hold the graph, so set sheet to one of {_listed(tables)}")


def _has_columns(sheet: Sheet) -> bool:
    return any(sum(map(bool, row.cells)) > 1 for row in itertools.islice(sheet.rows(), _TOP_ROWS))


def _listed(titles: Iterable[str]) -> str:
    return listed(map(repr, titles), _MOST_LISTED) or "none"


def _sheet(worksheet: Any) -> Sheet:
    width = worksheet.max_column or 0
    worksheet.reset_dimensions()  # Some programs record too few rows, and openpyxl would stop there.
    return Sheet(functools.partial(_rows, worksheet, width))


def _rows(worksheet: Any, width: int) -> Iterator[Row]:
    """The rows that are not blank, as text, filled with empty cells up to the sheet's width."""
    for line, values in enumerate(worksheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else unicodedata.normalize("NFC", str(value).strip()) for value in values]
        width = max(width, len(cells))  # Some programs record no width.
        if any(cells):
            yield Row(line, [*cells, *itertools.repeat("", width - len(cells))])
