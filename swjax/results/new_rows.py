"""Rows to predict from, in any of the forms that users hold them, as a network's unscaled inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from swjax.errors import InputError
from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.cells import to_number
from swjax.tasks.tables.recipe import Recipe, inputs_of
from swjax.tasks.tables.table import MAX_MAGNITUDE, Table

_SOURCE = "x"


def as_inputs(rows: Any, recipe: Recipe) -> np.ndarray:
    """[..., input], NaN where missing. One row gives [input]."""
    if isinstance(rows, Table):
        return inputs_of(rows, recipe)
    if isinstance(rows, pd.Series) and len(recipe.ingredients) == 1 and recipe.inputs[0] not in rows.index:
        rows = rows.to_numpy()[:, None]  # the one column, not one row
    if isinstance(rows, Mapping | pd.Series):
        if not any(pd.api.types.is_list_like(value) for _, value in rows.items()):
            return as_inputs([dict(rows)], recipe)[0]
        rows = _frame(dict(rows))
    elif isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        rows = _frame(rows)
    if isinstance(rows, pd.DataFrame):
        if not len(rows):
            return np.zeros((0, len(recipe.inputs)))
        if list(rows.columns) != list(recipe.inputs) or not any(each.categories for each in recipe.ingredients):
            return inputs_of(table_from_frame(rows, _SOURCE), recipe)
    return _by_position(rows.toarray() if hasattr(rows, "toarray") else rows, recipe)


def _frame(rows: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(rows)
    except ValueError as error:
        raise InputError(f"{_SOURCE} is not a table: {error}") from None


def _by_position(rows: Any, recipe: Recipe) -> np.ndarray:
    """Numbers with one for each input, categories being one-hot; or else raw rows."""
    try:
        numbers = np.array(rows, float)
    except (TypeError, ValueError):  # words, or rows of unequal lengths
        numbers = np.zeros(0)
    if _are_inputs(numbers, recipe):
        return _without_markers(numbers, recipe)
    cells = numbers if numbers.size else np.asarray(rows, object)
    if cells.ndim == 1 and len(recipe.ingredients) > 1:
        return inputs_of(table_from_frame(cells[None], _SOURCE), recipe)[0]
    return inputs_of(table_from_frame(cells, _SOURCE), recipe)


def _are_inputs(numbers: np.ndarray, recipe: Recipe) -> bool:
    is_category = np.array([bool(each.categories) for each in recipe.ingredients for _ in each.inputs])
    if numbers.shape[-1:] != is_category.shape or (np.abs(numbers) >= MAX_MAGNITUDE).any():
        return False
    return not (np.abs(numbers[..., is_category] - 0.5) > 0.501).any()


def _without_markers(numbers: np.ndarray, recipe: Recipe) -> np.ndarray:
    index = 0
    for ingredient in recipe.ingredients:
        if not ingredient.categories:
            markers = [to_number(marker, ".") for marker in ingredient.missing]
            numbers[..., index] = np.where(np.isin(numbers[..., index], markers), np.nan, numbers[..., index])
        index += len(ingredient.inputs)
    return numbers
