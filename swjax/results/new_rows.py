"""Turns rows to predict from, in any of the forms that users hold them, into a network's unscaled inputs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swjax.errors import InputError
from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.cells import to_number
from swjax.tasks.tables.from_variables import read_new_rows
from swjax.tasks.tables.layout import Hints
from swjax.tasks.tables.new_inputs import inputs_of
from swjax.tasks.tables.recipe import Ingredient, Recipe
from swjax.tasks.tables.table import MAX_MAGNITUDE, Table

_SOURCE = "x"  # Messages call the rows by the name of their argument.
_ONE_HOT_TOLERANCE = 1e-3


def as_inputs(rows: Any, recipe: Recipe) -> np.ndarray:
    """The result is [..., input], with NaN where an input is missing. A single row gives [input]."""
    if isinstance(rows, Table):
        return inputs_of(rows, recipe)
    if isinstance(rows, pd.DataFrame):
        return _from_frame(rows, recipe)
    if isinstance(rows, pd.Series) and _is_the_only_column(rows, recipe):
        return _from_array(rows.to_numpy()[:, None], recipe)
    if isinstance(rows, Mapping | pd.Series):
        holds_columns = any(pd.api.types.is_list_like(value) for _, value in rows.items())
        if holds_columns:
            return _from_frame(_frame(dict(rows)), recipe)
        return _from_frame(_frame([dict(rows)]), recipe)[0]
    if isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        return _from_frame(_frame(rows), recipe)
    is_sparse = hasattr(rows, "toarray")
    return _from_array(rows.toarray() if is_sparse else rows, recipe)


def table_from_variable(path: Path, hints: Hints, recipe: Recipe, image_shape: tuple[int, ...] | None) -> Table:
    """The rows to predict from in a MATLAB or NumPy file. Each image becomes a row."""
    rows, chosen = read_new_rows(path, hints, len(recipe.ingredients))
    if image_shape:
        is_one_image = _long_axes(rows.shape) == _long_axes(image_shape)
        rows = rows.reshape(1, -1) if is_one_image else flatten_images(rows, image_shape, str(path))
    if _are_images(rows, len(recipe.inputs)):
        rows = rows.reshape(len(rows), -1)
    return replace(table_from_frame(rows, str(path)), notes=(chosen.note,))


def flatten_images(images: Any, shape: tuple[int, ...], source: str = _SOURCE) -> Any:
    """One image or many of the shape that was trained on, with each as a row. Flat rows stay as they are."""
    found = tuple(getattr(images, "shape", ()))
    if found == shape:
        return np.asarray(images).ravel()
    has_as_many_pixels = len(found) > 2 and math.prod(found[1:]) == math.prod(shape)
    if has_as_many_pixels and _long_axes(found[1:]) not in (_long_axes(shape), [math.prod(shape)]):
        raise InputError(f"{source} has images of shape {found[1:]}, but the network was trained on {shape}")
    return np.asarray(images).reshape(found[0], math.prod(shape)) if has_as_many_pixels else images


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    """An axis of length 1, such as a single channel, does not change the order of the pixels."""
    return [length for length in shape if length > 1]


def _is_the_only_column(series: pd.Series, recipe: Recipe) -> bool:
    """A series is one row, unless the network takes one column and the series has no entry of that name."""
    return len(recipe.ingredients) == 1 and recipe.inputs[0] not in series.index


def _from_frame(frame: pd.DataFrame, recipe: Recipe) -> np.ndarray:
    if len(frame) == 0:
        return np.zeros((0, len(recipe.inputs)))
    has_categories = any(ingredient.categories for ingredient in recipe.ingredients)
    is_one_hot_already = has_categories and list(frame.columns) == list(recipe.inputs)
    if is_one_hot_already:
        return _from_array(frame, recipe)
    return inputs_of(table_from_frame(frame, _SOURCE), recipe)


def _frame(rows: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(rows)
    except ValueError as error:
        raise InputError(f"{_SOURCE} is not a table: {error}") from None


def _from_array(rows: Any, recipe: Recipe) -> np.ndarray:
    """An array holds either a number for each input, with categories one-hot, or rows as they were trained on."""
    try:
        numbers = np.array(rows, float)
    except (TypeError, ValueError):  # The rows hold words, or have unequal lengths.
        numbers = np.zeros(0)
    if _are_images(numbers, len(recipe.inputs)):
        numbers = numbers.reshape(len(numbers), len(recipe.inputs))
    if _are_inputs(numbers, recipe):
        return _without_markers(numbers, recipe)
    cells = numbers if numbers.size else np.asarray(rows, object)
    is_one_row = cells.ndim == 1 and len(recipe.ingredients) > 1
    if is_one_row:
        return inputs_of(table_from_frame(cells[None], _SOURCE), recipe)[0]
    return inputs_of(table_from_frame(cells, _SOURCE), recipe)


def _are_images(numbers: np.ndarray, n_inputs: int) -> bool:
    """Images [row, height, width, ...] were flattened for training, and so are they here."""
    return numbers.ndim > 2 and numbers.shape[-1] != n_inputs and math.prod(numbers.shape[1:]) == n_inputs


def _are_inputs(numbers: np.ndarray, recipe: Recipe) -> bool:
    """Inputs have one number for each input neuron, and those of categories lie between 0 and 1."""
    n_inputs = len(recipe.inputs)
    if numbers.shape[-1:] != (n_inputs,) or (np.abs(numbers) >= MAX_MAGNITUDE).any():
        return False
    # Raw rows with an id or a target may be as wide, so only strictly one-hot categories tell the two apart.
    may_be_raw = n_inputs <= (recipe.width or 0)
    for ingredient, block in _blocks(numbers, recipe):
        if not ingredient.categories:
            continue
        if ((block < -_ONE_HOT_TOLERANCE) | (block > 1 + _ONE_HOT_TOLERANCE)).any():
            return False
        if may_be_raw and (np.abs(block.sum(axis=-1) - 1) > _ONE_HOT_TOLERANCE).any():
            return False
    return True


def _without_markers(numbers: np.ndarray, recipe: Recipe) -> np.ndarray:
    """A number that marks a missing value in its column becomes NaN."""
    for ingredient, block in _blocks(numbers, recipe):
        if ingredient.missing and not ingredient.categories:
            markers = [to_number(marker, ".") for marker in ingredient.missing]
            block[np.isin(block, markers)] = np.nan
    return numbers


def _blocks(numbers: np.ndarray, recipe: Recipe) -> Iterator[tuple[Ingredient, np.ndarray]]:
    """Each column that was trained on comes with a view of the inputs that it gives."""
    start = 0
    for ingredient in recipe.ingredients:
        end = start + len(ingredient.inputs)
        yield ingredient, numbers[..., start:end]
        start = end
