"""A recipe says how a table's columns became inputs. It is stored with a run, to be applied to new rows."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swjax.tasks.tables.notations import Notation


class Ingredient(NamedTuple):
    """An ingredient is one column that was trained on. It gave one input, or one for each of its `categories`.

    `missing` holds the user's markers of a missing value in that column.
    """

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
        """These are the names of the column's input neurons."""
        if not self.categories:
            return [self.label]
        return [f"{self.label}={category}" for category in self.categories]


class Recipe(NamedTuple):
    """`width` counts all columns of the table, and `targets` are the positions of its targets.

    `classes` are the labels as the user wrote them. A standardised input is kept within ±`limit`. `rows_held_targets`
    is true where the user's own rows held the targets, as those of a file or a data frame do and those of `X` do not.
    `sheet` is the sheet that the user named, or the variable that held the inputs.
    """

    ingredients: Sequence[Ingredient] = ()
    width: int | None = None
    targets: Sequence[int] = ()
    classes: Sequence[Any] | None = None
    limit: float | None = None
    rows_held_targets: bool = False
    sheet: str | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        """These are the names of all input neurons."""
        return tuple(name for ingredient in self.ingredients for name in ingredient.inputs)

    @property
    def names(self) -> list[str]:
        """These are the names of the columns that were trained on, where they had names."""
        return [ingredient.name for ingredient in self.ingredients if ingredient.name]

    def to_json(self) -> dict[str, Any]:
        """An ingredient's empty fields are left out, since a table may have thousands of columns."""
        ingredients = []
        for ingredient in self.ingredients:
            ingredients.append({field: value for field, value in ingredient._asdict().items() if value})
        return self._asdict() | {"ingredients": ingredients, "targets": list(self.targets)}


def recipe_from_json(stored: dict[str, Any]) -> Recipe:
    """This is the inverse of `Recipe.to_json`."""
    ingredients = [Ingredient(**({"name": None} | fields)) for fields in stored.get("ingredients", ())]
    return Recipe(**stored)._replace(ingredients=ingredients)


def recipe_from_names(inputs: Sequence[str], missing: Sequence[str]) -> Recipe:
    """A run in format 1 stored no recipe, but the names of its inputs, such as `colour=red`, tell most of one."""
    categories_of_label: dict[str, list[str]] = {}
    for name in inputs:
        label, equals_sign, category = name.partition("=")
        categories = categories_of_label.setdefault(label, [])
        if equals_sign:
            categories.append(category)

    ingredients = []
    for label, categories in categories_of_label.items():
        if numbered := re.fullmatch(r"column (\d+)", label):
            ingredient = Ingredient(None, int(numbered[1]), _markers_of(numbered[1], missing))
        else:
            ingredient = Ingredient(label, None, _markers_of(label, missing))
        ingredients.append(ingredient._replace(categories=categories or None))
    return Recipe(ingredients)


def _markers_of(column: str, missing: Sequence[str]) -> list[str]:
    """An entry of `missing` is `MARKER` for every column, or `COLUMN:MARKER` for one."""
    markers = []
    for entry in missing:
        reference, _, marker = str(entry).rpartition(":")
        if reference.strip().casefold() in ("", column.casefold()):
            markers.append(marker.strip())
    return markers


def one_hot(codes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The result is [row, category] for the `known` codes. A row whose code is -1, for missing, is all NaN."""
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == known)
