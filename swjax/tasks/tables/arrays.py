"""A data frame, or arrays `(X, y)`, as a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swjax.errors import InputError
from swjax.tasks.tables.cells import numbers_and_words
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, is_one_hot


def table_from_frame(values: Any, source: str) -> Table:
    """A frame's labels are all names, even 0, 1, 2, so that a setting cannot take one for another's position."""
    frame = _frame(values, source)
    return _table(source, _columns(frame, source, 1, named=isinstance(values, pd.DataFrame)))


def table_from_arrays(x: Any, y: Any, problem: str | None, suffix: str = "") -> tuple[Table, list[int]]:
    """The columns of X and then those of y, and the positions of y's. One-hot targets become one column."""
    x_name, y_name = f"X{suffix}", f"y{suffix}"
    source = f"({x_name}, {y_name})"
    inputs, targets = _frame(x, x_name), _frame(y, y_name)
    if len(inputs) != len(targets):
        raise InputError(f"{x_name} has {len(inputs)} rows, but {y_name} has {len(targets)}")
    labelled = all(isinstance(each, pd.Series | pd.DataFrame) for each in (x, y))
    if labelled and not x.index.equals(y.index) and x.index.isin(y.index).all():
        raise InputError(
            f"{x_name} and {y_name} have the same index in different orders: pass {y_name}.loc[{x_name}.index]"
        )
    columns = _columns(inputs, source, 1, named=list(inputs.columns) != list(range(inputs.shape[1])))
    target_columns = _columns(targets, source, len(columns) + 1, named=any(isinstance(name, str) for name in targets))
    if len(target_columns) > 1 and problem != "regression":
        target_columns = _merge_one_hot(target_columns, problem)
    for i, column in enumerate(target_columns):
        columns.append(replace(column, name=column.name or ("y" if len(target_columns) == 1 else f"y{i + 1}")))
    return _table(source, columns), [column.position for column in target_columns]


def _table(source: str, columns: list[Column]) -> Table:
    n_rows = len(columns[0].cells)
    places = np.array([f"{source} row {row + 1}" for row in range(n_rows)], object)
    return Table(source, tuple(columns), places, np.zeros(n_rows, bool))


def _frame(values: Any, name: str) -> pd.DataFrame:
    if np.prod(getattr(values, "shape", 0), dtype=float) > MAX_VALUES:
        raise InputError(f"{name} has shape {values.shape}, over the limit of {MAX_VALUES:,} values")
    if hasattr(values, "toarray"):  # a SciPy sparse matrix
        values = values.toarray()
    if not isinstance(values, pd.DataFrame | pd.Series | np.ndarray):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if values.ndim not in (1, 2) or 0 in values.shape:
        raise InputError(
            f"{name} must be an array of [row] or [row, column] with some values, not shape {values.shape}"
        )
    return pd.DataFrame(values).infer_objects()


def _columns(frame: pd.DataFrame, source: str, first_position: int, named: bool) -> list[Column]:
    columns = []
    for position, (name, series) in enumerate(frame.items(), first_position):
        categorical = isinstance(series.dtype, pd.CategoricalDtype)
        if categorical and series.notna().all():
            series = series.astype(series.dtype.categories.dtype)
        if series.dtype.kind == "m":
            series = series.dt.total_seconds()
        if series.dtype.kind == "c" or (series.dtype == object and series.map(pd.api.types.is_list_like).any()):
            raise InputError(f"{source}: column {position} must hold one real number or label in each row")
        if series.dtype.kind in "biuf":
            numbers, words = series.to_numpy(float, na_value=np.nan), np.full(len(series), "", object)
            cells = numbers if series.hasnans else np.asarray(series, getattr(series.dtype, "numpy_dtype", None))
        else:
            present = series.notna().to_numpy()
            cells = np.full(len(series), "", object)
            cells[present] = [str(cell).strip() for cell in series[present]]
            numbers, words = numbers_and_words(cells, ".")
        columns.append(Column(str(name).strip() if named else None, position, cells, numbers, words, categorical))
    return columns


def _merge_one_hot(columns: list[Column], problem: str | None) -> list[Column]:
    y = np.stack([column.numbers for column in columns], axis=1)
    present = ~np.isnan(y).any(axis=1)
    if not (present.any() and is_one_hot(y[present])):
        if problem == "classification" or np.isin(y[present], (0, 1)).all():
            raise InputError(
                "y has several columns but not exactly one 1 in each row: give one class for each row, "
                "or numbers with problem='regression'"
            )
        return columns
    cells = y.argmax(axis=1)
    numbers, words = np.where(present, cells, np.nan), np.full(len(y), "", object)
    if all(column.name for column in columns):
        words[present] = np.array([column.name for column in columns], object)[cells[present]]
        cells, numbers = words, np.full(len(y), np.nan)
    return [Column(None, columns[0].position, cells, numbers, words, categorical=True)]
