"""Reads the cells of one sheet of an Excel workbook."""

import unicodedata
import warnings
from pathlib import Path

import numpy as np

from swjax.errors import InputError
from swjax.tasks.files import read_archive, reading
from swjax.tasks.tables.cells import spelling
from swjax.tasks.tables.layout import Hints, Row, TextRows
from swjax.tasks.tables.table import check_shape, listed, shown

_TOP_ROWS = 20  # A sheet's header is looked for among this many rows.


def read_workbook(path: Path, hints: Hints) -> TextRows:
    """Unless a sheet is named, it is the first whose header names a column that is needed, or else the largest."""
    with reading(path):
        sheets = _read_sheets(path)
        title = _choose_sheet(path, sheets, hints)

    rows = []
    for line, values in enumerate(sheets[title], 1):
        cells = [_as_text(value, hints.decimal or ".") for value in values]
        if any(cells):
            rows.append(Row(line, cells))
    other_titles = listed(shown(other) for other in sheets if other != title)
    notes = [f"other sheets left unread: {other_titles}"] if other_titles else []
    return TextRows(rows, f"sheet {shown(title)}", notes)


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


def _choose_sheet(path: Path, sheets: dict[str, np.ndarray], hints: Hints) -> str:
    named = hints.sheet or hints.trained_sheet
    if named is not None and named in sheets:
        return named
    if hints.sheet is not None:
        raise InputError(f"--sheet: {path} has no sheet {shown(hints.sheet)}; it has {listed(map(shown, sheets), 20)}")

    needed = {spelling(name) for name in hints.names or [str(hints.target)]}
    fitting = [title for title, values in sheets.items() if not needed.isdisjoint(_likely_header(values))]
    candidates = fitting or [title for title, values in sheets.items() if values.size]
    if named is not None and len(candidates) > 1:  # Someone who had to name a sheet once has several alike.
        raise InputError(
            f"{path} has no sheet {shown(named)}, but {listed(map(shown, candidates), 20)}: "
            + hints.how_to_choose("the sheet to read")
        )
    return fitting[0] if fitting else max(sheets, key=lambda title: sheets[title].size)


def _likely_header(values: np.ndarray) -> list[str]:
    """The result is the top row with the most words, so a sheet that only lists the columns is not taken for them."""
    top_rows = [[spelling(value) for value in row if isinstance(value, str) and value] for row in values[:_TOP_ROWS]]
    return max(top_rows, key=len, default=[])


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    return unicodedata.normalize("NFC", str(value).strip())
