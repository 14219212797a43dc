"""Reads the cells of one sheet of an Excel workbook."""

import unicodedata
import warnings
from pathlib import Path

import numpy as np

from swjax.tasks.files import read_archive, reading
from swjax.tasks.tables.cells import spelling
from swjax.tasks.tables.layout import Grid, Hints, Row
from swjax.tasks.tables.table import check_shape, listed, shown

_TOP_ROWS = 20  # A sheet's header is looked for among this many rows.


def read_workbook(path: Path, hints: Hints) -> Grid:
    """The sheet that is read is the first whose header names a column that is needed, or else the largest."""
    needed = {spelling(name) for name in hints.names or [str(hints.target)]}
    with reading(path):
        sheets = _read_sheets(path)
        title = _choose_sheet(sheets, needed)

    rows = []
    for line, values in enumerate(sheets[title], 1):
        cells = [_as_text(value, hints.decimal or ".") for value in values]
        if any(cells):
            rows.append(Row(line, cells))
    other_titles = listed(shown(other) for other in sheets if other != title)
    notes = [f"other sheets left unread: {other_titles}"] if other_titles else []
    return Grid(rows, f"sheet {shown(title)}", notes)


def _read_sheets(path: Path) -> dict[str, np.ndarray]:
    """The result holds each sheet's values [row, column] under its title."""
    import pandas as pd

    content = read_archive(path)
    sheets = {}
    # openpyxl warns of the styles and rules that it leaves out, which do not touch the values.
    with warnings.catch_warnings(action="ignore", category=UserWarning), pd.ExcelFile(content, "openpyxl") as workbook:
        for sheet in workbook.book.worksheets:
            check_shape(str(path), sheet.max_row or 0, sheet.max_column or 0)
            frame = pd.read_excel(workbook, sheet.title, header=None, dtype=object, na_filter=False)
            sheets[sheet.title] = frame.to_numpy()
    return sheets


def _choose_sheet(sheets: dict[str, np.ndarray], needed: set[str]) -> str:
    for title, values in sheets.items():
        if not needed.isdisjoint(_likely_header(values)):
            return title
    return max(sheets, key=lambda title: sheets[title].size)


def _likely_header(values: np.ndarray) -> list[str]:
    """The result is the top row with the most words, so a sheet that only lists the columns is not taken for them."""
    top_rows = [[spelling(value) for value in row if isinstance(value, str) and value] for row in values[:_TOP_ROWS]]
    return max(top_rows, key=len, default=[])


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    return unicodedata.normalize("NFC", str(value).strip())
