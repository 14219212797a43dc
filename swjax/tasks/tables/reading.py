"""Reads a table from a file, in the format that the file's name gives."""

import io
import re
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.files import check_size, format_suffix, has_suffix, read_bytes, reading
from swjax.tasks.tables.delimited import read_delimited
from swjax.tasks.tables.from_text_rows import table_from_text_rows
from swjax.tasks.tables.layout import SAMPLE_ROWS, Hints, TextRows
from swjax.tasks.tables.table import Table, check_shape
from swjax.tasks.tables.workbooks import read_workbook
from swjax.tasks.variables import has_variables

# A row of LIBSVM is its labels and then pairs such as 3:0.5, perhaps with a query's number and a comment.
_LIBSVM_ROW = re.compile(r"([-+.\d][-+.,\deE]* )*(qid:\d+ )?(\d+:[-+.\deE]+ )+(#.*)?")
_WORKBOOKS = (".xlsx", ".xlsm")


def has_sheets_or_variables(path: Path) -> bool:
    """The setting `sheet` applies to a file whose name gives such a format."""
    return format_suffix(path) in _WORKBOOKS or has_variables(path)


def read_table(path: Path, hints: Hints) -> Table:
    """A file whose name gives no other format is read as delimited text."""
    if hints.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {hints.decimal!r}")
    suffix = format_suffix(path)
    if has_suffix(path, ".parquet", ".pq"):
        return _read_parquet(path)
    if suffix == ".arff":
        from swjax.tasks.tables.arff import read_arff  # This imports SciPy and pandas.

        return read_arff(path)
    if suffix in (".libsvm", ".svmlight"):
        raise _libsvm_refusal(path)
    if suffix in (".xls", ".xlsb", ".ods"):
        raise InputError(f"{path} is a kind of workbook that swjax does not read: save it as .xlsx or CSV")
    if suffix in _WORKBOOKS:
        return table_from_text_rows(path, read_workbook(path, hints), hints)

    text_rows = read_delimited(path, may_be_one_column=hints.is_for_prediction)
    if _is_libsvm(text_rows):
        raise _libsvm_refusal(path)
    return table_from_text_rows(path, text_rows, hints)


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    import pyarrow.parquet

    from swjax.tasks.tables.arrays import table_from_frame

    content = io.BytesIO(read_bytes(path))
    with reading(path):
        metadata = pyarrow.parquet.read_metadata(content)
        check_shape(str(path), metadata.num_rows, metadata.num_columns)
        check_size(path, sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))
        frame = pd.read_parquet(content)
        is_index_a_column = all(frame.index.names)
        frame = frame.reset_index(drop=not is_index_a_column, allow_duplicates=True)
    return table_from_frame(frame, str(path))


def _is_libsvm(text_rows: TextRows) -> bool:
    """LIBSVM's files often have no suffix, and their pairs would pass for the names of categories."""
    if "spaces" not in text_rows.separators and text_rows.separators != "tabs":
        return False
    lines = [" ".join(row.cells) + " " for row in text_rows.rows[:SAMPLE_ROWS] if not row.cells[0].startswith("#")]
    matches = [_LIBSVM_ROW.fullmatch(line) is not None for line in lines]
    # A header above such cells shows that they are something else, such as times of day.
    has_header = bool(lines) and lines[0][0].isalpha()
    return not has_header and sum(matches) > len(matches) / 2


def _libsvm_refusal(path: Path) -> InputError:
    return InputError(
        f"{path} is in the LIBSVM format of index:value pairs, which swjax does not read: save it as CSV, or in Python "
        "pass task=sklearn.datasets.load_svmlight_file(path)"
    )
