"""A table from a file of any kind: delimited text, a workbook or Parquet."""

import io
import unicodedata
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from swjax.errors import InputError
from swjax.tasks.files import check_size, has_suffix, read_bytes, reading
from swjax.tasks.tables.cells import spelling
from swjax.tasks.tables.delimited import read_delimited
from swjax.tasks.tables.layout import Grid, Hints, Row, table_from_grid
from swjax.tasks.tables.table import MAX_COLUMNS, MAX_VALUES, Table, listed, shown

_TOP_ROWS = 20


def read_table(path: Path, hints: Hints) -> Table:
    """The file's name says what kind it is."""
    if hints.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {hints.decimal!r}")
    if has_suffix(path, ".parquet", ".pq"):
        return _read_parquet(path)
    if path.suffix.lower() in (".xls", ".xlsb", ".ods"):
        raise InputError(f"{path} is a kind of workbook that swjax does not read: save it as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return table_from_grid(path, _read_workbook(path, hints), hints)
    return table_from_grid(path, read_delimited(path, may_be_one_column=hints.names is not None), hints)


def _read_workbook(path: Path, hints: Hints) -> Grid:
    """The first sheet that names a column that is needed, or else the largest."""
    import pandas as pd

    content = io.BytesIO(read_bytes(path))
    needed = set(map(spelling, hints.names or [str(hints.target)]))
    sheets = {}
    # openpyxl warns of the styles and rules that it leaves out, which do not touch the values.
    with reading(path), warnings.catch_warnings(action="ignore", category=UserWarning):
        check_size(path, sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
        with pd.ExcelFile(content, engine="openpyxl") as book:
            for sheet in book.book.worksheets:
                _check_shape(path, sheet.max_row or 0, sheet.max_column or 0)
                sheets[sheet.title] = pd.read_excel(
                    book, sheet.title, header=None, dtype=object, na_filter=False
                ).values
        named = [title for title, cells in sheets.items() if _names_any(cells, needed)]
        title = named[0] if named else max(sheets, key=lambda each: sheets[each].size)
    decimal = hints.decimal or "."
    rows = [Row(line, [_as_text(cell, decimal) for cell in cells]) for line, cells in enumerate(sheets[title], 1)]
    others = listed(shown(other) for other in sheets if other != title)
    notes = [f"other sheets left unread: {others}"] if others else []
    return Grid([row for row in rows if any(row.cells)], f"sheet {shown(title)}", notes)


def _names_any(cells: np.ndarray, names: set[str]) -> bool:
    """Whether the wordiest row near the top has one of the names. A list of the columns has them further down."""
    tops = ([spelling(cell) for cell in row if isinstance(cell, str) and cell] for row in cells[:_TOP_ROWS])
    header = max(tops, key=len, default=[])
    return not names.isdisjoint(header)


def _as_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(cell).replace(".", decimal)
    return unicodedata.normalize("NFC", str(cell).strip())


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    import pyarrow.parquet

    from swjax.tasks.tables.arrays import table_from_frame

    content = io.BytesIO(read_bytes(path))
    with reading(path):
        metadata = pyarrow.parquet.read_metadata(content)
        _check_shape(path, metadata.num_rows, metadata.num_columns)
        check_size(path, sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))
        frame = pd.read_parquet(content)
        frame = frame.reset_index(drop=not all(frame.index.names), allow_duplicates=True)  # a named index is a column
    return table_from_frame(frame, str(path))


def _check_shape(path: Path, n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_VALUES:
        raise InputError(
            f"{path} has {n_rows:,} rows and {n_columns:,} columns, over the limit of {MAX_COLUMNS:,} columns or "
            f"{MAX_VALUES:,} values"
        )
