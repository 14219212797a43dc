"""How a table's raw rows became inputs. It is stored with a run, and applied again to rows to predict from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import MISSING, factorize, number_label, spelling
from swjax.tasks.tables.columns import check_magnitude, without_markers
from swjax.tasks.tables.notations import Notation, in_notation, with_numbers
from swjax.tasks.tables.table import Column, Table, listed, shown

_TRUTH_VALUES = {"false": 0.0, "true": 1.0}  # a frame holds as numbers what its CSV holds as words


class Ingredient(NamedTuple):
    """One column that was trained on. It gave one input, or one for each of its `categories`."""

    name: str | None
    position: int | None
    missing: Sequence[str] = ()
    notation: Notation | None = None
    categories: Sequence[str] | None = None

    @property
    def label(self) -> str:
        return self.name or f"column {self.position}"

    @property
    def inputs(self) -> list[str]:
        return [f"{self.label}={category}" for category in self.categories or ()] or [self.label]


class Recipe(NamedTuple):
    """`width` counts all columns of the table, and `targets` are the positions of its targets.

    `classes` are the labels as the user wrote them. A standardised input is kept within ±`limit`.
    """

    ingredients: Sequence[Ingredient] = ()
    width: int | None = None
    targets: Sequence[int] = ()
    classes: Sequence[Any] | None = None
    limit: float | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for ingredient in self.ingredients for name in ingredient.inputs)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.ingredients if each.name]

    def to_json(self) -> dict[str, Any]:
        ingredients = [{key: value for key, value in each._asdict().items() if value} for each in self.ingredients]
        return self._asdict() | {"ingredients": ingredients, "targets": list(self.targets)}


def recipe_from_json(stored: dict[str, Any]) -> Recipe:
    ingredients = [Ingredient(**{"name": None} | each) for each in stored.get("ingredients", ())]
    return Recipe(**stored)._replace(ingredients=ingredients)


def recipe_from_names(inputs: Sequence[str], missing: Sequence[str]) -> Recipe:
    """As much as the names of the inputs tell, such as `colour=red`, for a run that stored no recipe."""
    columns: dict[str, list[str]] = {}
    for name in inputs:
        label, has_category, category = name.partition("=")
        columns.setdefault(label, []).extend([category] if has_category else [])
    ingredients = []
    for label, categories in columns.items():
        numbered = re.fullmatch(r"column (\d+)", label)
        references = ("", numbered[1] if numbered else label.casefold())
        entries = [str(entry).rpartition(":") for entry in missing]
        markers = [marker.strip() for reference, _, marker in entries if reference.strip().casefold() in references]
        position = int(numbered[1]) if numbered else None
        ingredients.append(Ingredient(None if numbered else label, position, markers, None, categories or None))
    return Recipe(ingredients)


def one_hot(codes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """[row, category], and NaN in a row whose code is -1."""
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == known)


def inputs_of(table: Table, recipe: Recipe) -> np.ndarray:
    """The unscaled inputs [row, input] of new rows, NaN where missing."""
    blocks = []
    for ingredient, column in zip(recipe.ingredients, _matching_columns(table, recipe), strict=True):
        column = replace(column, name=column.name or ingredient.name)
        if ingredient.categories:
            blocks.append(one_hot(_category_codes(table, column, ingredient), np.arange(len(ingredient.categories))))
        else:
            blocks.append(_numbers(table, column, ingredient)[:, None])
    return np.hstack(blocks)


def _matching_columns(table: Table, recipe: Recipe) -> list[Column]:
    """By name where both sides have names, and otherwise by position."""
    columns = list(table.columns)
    has_names = any(column.name for column in columns)
    is_numbered = {column.name for column in columns} == set(map(str, range(len(columns))))  # pandas' own labels
    absent = [name for name in recipe.names if not table.named(name)]
    if recipe.names and not absent:
        return _by_name(table, recipe)
    if absent and has_names and not is_numbered:
        raise InputError(f"{table.source} has no column {listed(map(shown, absent))}, which the network needs")

    if is_numbered:
        columns.sort(key=lambda column: int(column.name or 0))
    positions = [each.position or 0 for each in recipe.ingredients]
    if len(columns) == len(positions):
        return columns
    if len(columns) == recipe.width and table.is_text:
        return [columns[position - 1] for position in positions]
    if recipe.width and len(columns) == recipe.width - len(recipe.targets):
        return [columns[position - 1 - sum(target < position for target in recipe.targets)] for position in positions]
    labels = listed(shown(each.name) if each.name else each.label for each in recipe.ingredients)
    raise InputError(f"{table.source} has {len(columns)} columns, but the network takes {len(positions)}: {labels}")


def _by_name(table: Table, recipe: Recipe) -> list[Column]:
    """Columns that share a name, or have a blank one, are taken in their order."""
    names = [each.name or "" for each in recipe.ingredients]
    for name, needed in Counter(names).items():
        if (found := len(table.named(name))) != needed:
            raise InputError(f"{table.source} has {found} columns named {shown(name)}, but the network takes {needed}")
    namesakes = {name: iter(table.named(name)) for name in names}
    return [next(namesakes[name]) for name in names]


def _numbers(table: Table, column: Column, ingredient: Ingredient) -> np.ndarray:
    column = without_markers(column, ingredient.missing)
    if ingredient.notation:
        if "date" in ingredient.notation and (bare := ~np.isnan(column.numbers)).any():
            raise InputError(f"{table.first_place(bare)}: {column.numbers[bare][0]:g} in {column} is not a date")
        read = in_notation(column, ingredient.notation)
        if read.is_word.any() and "date" in ingredient.notation:  # unlike a unit, another format means the same
            own = with_numbers(column, table.decimal)
            read = own if "date" in (own.notation or ()) else read
        column = without_markers(read, ingredient.missing)
    numbers = column.numbers.copy()
    numbers[column.is_word] = [_TRUTH_VALUES.get(word.casefold(), np.nan) for word in column.words[column.is_word]]
    if (unread := column.is_word & np.isnan(numbers)).any():
        expected = "in the notation that was trained on" if ingredient.notation else "a number"
        raise InputError(f"{table.first_place(unread)}: {shown(column.words[unread][0])} in {column} is not {expected}")
    check_magnitude(table, column)
    return numbers


def _category_codes(table: Table, column: Column, ingredient: Ingredient) -> np.ndarray:
    """A cell is matched as it is written, then as a number, and then whatever its case and spacing."""
    categories = ingredient.categories or ()
    exact = {category: code for code, category in enumerate(categories)}
    loose: dict[str, int | None] = {}
    for category, code in exact.items():
        loose[spelling(category)] = None if spelling(category) in loose else code
    present = without_markers(column, ingredient.missing).present
    cells, rows = factorize(column.cells.astype(str).astype(object))
    codes = []
    for i, (cell, row) in enumerate(zip(cells, np.unique(rows, return_index=True)[1], strict=True)):
        number = number_label(_TRUTH_VALUES.get(cell.casefold(), column.numbers[row]))
        if not present[row]:
            codes.append(exact.get(cell, -1) if cell in MISSING and column.cells.dtype == object else -1)
        elif (match := exact.get(cell, exact.get(number, loose.get(spelling(cell))))) is not None:
            codes.append(match)
        else:
            raise InputError(
                f"{table.first_place(rows == i)}: {shown(cell)} in {column} is not among the categories that were "
                f"trained on, {listed(map(shown, categories))}"
            )
    return np.array(codes)[rows]
