"""Arrays and data frames `(X, y)` as a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swjax.errors import InputError
from swjax.tasks.tables.cells import numbers_and_words
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, is_one_hot

_SOURCE = "(X, y)"


def table_from_arrays(x: Any, y: Any, problem: str | None) -> tuple[Table, list[int]]:
    """The columns of X and then those of y, and the positions of y's. One-hot targets become one column."""
    inputs, targets = _frame(x, "X"), _frame(y, "y")
    if len(inputs) != len(targets):
        raise InputError(f"X has {len(inputs)} rows, but y has {len(targets)}")
    labelled = all(isinstance(each, pd.Series | pd.DataFrame) for each in (x, y))
    if labelled and not x.index.equals(y.index) and x.index.isin(y.index).all():
        raise InputError("X and y have the same index in different orders: pass y.loc[X.index]")
    columns, target_columns = _columns(inputs, 1), _columns(targets, inputs.shape[1] + 1)
    if len(target_columns) > 1 and problem != "regression":
        target_columns = _merge_one_hot(target_columns, problem)
    for i, column in enumerate(target_columns):
        columns.append(replace(column, name=column.name or ("y" if len(target_columns) == 1 else f"y{i + 1}")))
    places = np.array([f"{_SOURCE} row {row + 1}" for row in range(len(inputs))], object)
    table = Table(_SOURCE, tuple(columns), places, np.zeros(len(inputs), bool))
    return table, [column.position for column in target_columns]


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


def _columns(frame: pd.DataFrame, first_position: int) -> list[Column]:
    columns = []
    for position, (name, series) in enumerate(frame.items(), first_position):
        if series.dtype.kind in "cmM" or (series.dtype == object and series.map(pd.api.types.is_list_like).any()):
            raise InputError(f"{_SOURCE}: column {position} must hold one real number or label in each row")
        if series.dtype.kind in "biuf":
            numbers, words = series.to_numpy(float, na_value=np.nan), np.full(len(series), "", object)
        else:
            cells = ["" if absent else str(cell).strip() for cell, absent in zip(series, series.isna(), strict=True)]
            numbers, words = numbers_and_words(cells, ".")
        categorical = isinstance(series.dtype, pd.CategoricalDtype)
        columns.append(Column(name if isinstance(name, str) else None, position, numbers, words, categorical))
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
    classes = np.where(present, y.argmax(axis=1), np.nan)
    words = np.full(len(y), "", object)
    if all(column.name for column in columns):
        words[present] = np.array([column.name for column in columns], object)[y[present].argmax(axis=1)]
        classes[:] = np.nan
    return [Column(None, columns[0].position, classes, words, categorical=True)]
