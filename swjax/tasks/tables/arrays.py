"""A data frame, or arrays `(X, y)`, as a table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swjax.errors import InputError
from swjax.tasks.tables.cells import numbers_and_words
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, is_one_hot, with_test_rows

# What follows X and y in the name of each pair, by the number of arrays.
SUFFIXES = {2: ("",), 4: ("_train", "_test"), 6: ("_train", "_val", "_test")}


class Pair(NamedTuple):
    """A user's inputs and targets for one part, with their names in messages and any file that held them.

    `image_shape` is that of each row of X before it was flattened.
    """

    x: Any
    y: Any
    x_name: str
    y_name: str
    file: str | None = None
    image_shape: tuple[int, ...] | None = None

    @property
    def is_autoencoder(self) -> bool:
        """The targets are the inputs themselves."""
        are_arrays = isinstance(self.x, np.ndarray) and isinstance(self.y, np.ndarray)
        return self.y is self.x or (are_arrays and self.x.dtype != object and np.array_equal(self.x, self.y))


def pairs_of(arrays: tuple[Any, ...]) -> list[Pair]:
    """Return two, four or six arrays as pairs."""
    parts = zip(arrays[::2], arrays[1::2], SUFFIXES[len(arrays)], strict=True)
    return [Pair(x, y, f"X{suffix}", f"y{suffix}") for x, y, suffix in parts]


def flattened(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs with each image [height, width], with channels or not, as a row."""
    flat_pairs = [_flattened(pair) for pair in pairs]
    for pair, flat in zip(pairs, flat_pairs, strict=True):
        if flat.image_shape != flat_pairs[0].image_shape:
            raise InputError(
                f"{pair.x_name} has shape {np.shape(pair.x)}, but {pairs[0].x_name} has {np.shape(pairs[0].x)}"
                + _order_hint(pairs)
            )
    return flat_pairs


def _flattened(pair: Pair) -> Pair:
    x, y = pair.x, pair.y
    if hasattr(x, "__array__") and not isinstance(x, pd.DataFrame | pd.Series | np.ma.MaskedArray):
        x = np.asarray(x)  # It may be an array of JAX or PyTorch.
    if not (isinstance(x, np.ndarray) and x.ndim in (3, 4)):
        return pair._replace(x=x, y=x if y is pair.x else y)
    flat_shape = len(x), math.prod(x.shape[1:])
    if getattr(y, "shape", None) == x.shape:  # The targets are images too.
        y = np.asanyarray(y).reshape(flat_shape)
    return pair._replace(x=x.reshape(flat_shape), y=y, image_shape=x.shape[1:])


def table_from_frame(values: Any, source: str) -> Table:
    """Return a frame as a table. Its labels are all names, even 0, 1, 2, so that none is taken for a position."""
    frame = _frame(values, source)
    return _table(source, _columns(frame, source, 1, named=isinstance(values, pd.DataFrame)))


def table_from_pairs(pairs: Sequence[Pair], problem: str | None) -> tuple[Table, list[int]]:
    """Return one table of all pairs, and the positions of its targets. All pairs but the first are held out."""
    try:
        (table, positions), *held_out = [_table_from_pair(pair, problem) for pair in pairs]
    except InputError as error:
        raise InputError(f"{error}{_order_hint(pairs)}") from None
    for other, _ in held_out:
        if len(positions) == 1:  # The name of y_test need not be that of y_train.
            other = other.with_columns([replace(other.columns[-1], name=table.columns[-1].name)])
        table = with_test_rows(table, other)
    return table, positions


def _order_hint(pairs: Sequence[Pair]) -> str:
    """Remind the user of the order of a ready split, since scikit-learn's train_test_split returns another."""
    if len(pairs) == 1 or pairs[0].file:
        return ""
    names = ", ".join(f"{pair.x_name}, {pair.y_name}" for pair in pairs)
    return f"; a ready split is ({names})"


def _table_from_pair(pair: Pair, problem: str | None) -> tuple[Table, list[int]]:
    """Return the columns of X and then those of y, and the positions of y's. One-hot targets become one column."""
    x_name, y_name = pair.x_name, pair.y_name
    source = pair.file or f"({x_name}, {y_name})"
    inputs, targets = _frame(pair.x, x_name), _frame(pair.y, y_name)
    if len(inputs) != len(targets):
        raise InputError(f"{x_name} has {len(inputs)} rows, but {y_name} has {len(targets)}")
    if _are_in_different_orders(pair.x, pair.y):
        raise InputError(
            f"{x_name} and {y_name} have the same index in different orders: pass {y_name}.loc[{x_name}.index]"
        )
    columns = _columns(inputs, source, 1, named=list(inputs.columns) != list(range(inputs.shape[1])))
    target_columns = _columns(targets, source, len(columns) + 1, named=any(isinstance(name, str) for name in targets))
    if len(target_columns) > 1 and problem != "regression":
        target_columns = _merge_one_hot(target_columns, problem)
    stem = y_name if pair.file else "y"
    for number, column in enumerate(target_columns, 1):
        usual_name = stem if len(target_columns) == 1 else f"{stem}{number}"
        columns.append(replace(column, name=column.name or usual_name))
    table = replace(_table(source, columns), is_joined_from_arrays=True)
    return table, [column.position for column in target_columns]


def _are_in_different_orders(x: Any, y: Any) -> bool:
    if not all(isinstance(each, pd.Series | pd.DataFrame) for each in (x, y)):
        return False
    return not x.index.equals(y.index) and bool(x.index.isin(y.index).all())


def _table(source: str, columns: list[Column]) -> Table:
    n_rows = len(columns[0].cells)
    places = np.array([f"{source} row {row + 1}" for row in range(n_rows)], object)
    return Table(source, tuple(columns), places, np.zeros(n_rows, bool))


def _frame(values: Any, name: str) -> pd.DataFrame:
    if np.prod(getattr(values, "shape", 0), dtype=float) > MAX_VALUES:
        raise InputError(
            f"{name} has shape {values.shape}, over the limit of {MAX_VALUES:,} values. Only a NumPy array of "
            "numbers may be larger, without drop, categorical, missing or group"
        )
    if hasattr(values, "toarray"):  # It is a SciPy sparse matrix.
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
    """Return one column of classes if the columns are one-hot, and otherwise the columns as they are."""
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
