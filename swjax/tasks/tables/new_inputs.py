"""Applies a run's recipe to new rows, so that they are read as the training rows were."""

from dataclasses import replace

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import MISSING, factorize, number_label, spelling
from swjax.tasks.tables.columns import check_magnitude, without_markers
from swjax.tasks.tables.matching import matching_columns
from swjax.tasks.tables.notations import Notation, in_notation, is_date_notation, with_numbers
from swjax.tasks.tables.recipe import Ingredient, Recipe, one_hot
from swjax.tasks.tables.table import Column, Table, listed, shown

_TRUTH_VALUES = {"false": 0.0, "true": 1.0}  # A data frame holds as numbers what its CSV holds as these words.
_MISSING_CODE = -1


def inputs_of(table: Table, recipe: Recipe) -> np.ndarray:
    """The result is the unscaled inputs [row, input], with NaN where one is missing."""
    blocks = []
    for ingredient, column in zip(recipe.ingredients, matching_columns(table, recipe), strict=True):
        column = replace(column, name=column.name or ingredient.name)
        if ingredient.categories:
            codes = _category_codes(table, column, ingredient)
            blocks.append(one_hot(codes, np.arange(len(ingredient.categories))))
        else:
            blocks.append(_numbers(table, column, ingredient)[:, None])
    return np.hstack(blocks)


def _numbers(table: Table, column: Column, ingredient: Ingredient) -> np.ndarray:
    column = without_markers(column, ingredient.missing)
    if ingredient.notation:
        column = without_markers(_in_trained_notation(table, column, ingredient.notation), ingredient.missing)
    numbers = column.numbers.copy()
    numbers[column.is_word] = [_TRUTH_VALUES.get(word.casefold(), np.nan) for word in column.words[column.is_word]]
    unread = column.is_word & np.isnan(numbers)
    if unread.any():
        expected = "in the notation that was trained on" if ingredient.notation else "a number"
        raise InputError(f"{table.first_place(unread)}: {shown(column.words[unread][0])} in {column} is not {expected}")
    check_magnitude(table, column)
    return numbers


def _in_trained_notation(table: Table, column: Column, notation: Notation) -> Column:
    """Amounts must have the same unit. Dates may have another format, since they still mean the same."""
    read = in_notation(column, notation)
    if not is_date_notation(notation):
        return read
    is_number = ~np.isnan(column.numbers)
    if is_number.any():
        raise InputError(f"{table.first_place(is_number)}: {column.numbers[is_number][0]:g} in {column} is not a date")
    if not read.is_word.any():
        return read
    read_afresh = with_numbers(column, table.decimal)
    return read_afresh if is_date_notation(read_afresh.notation) else read


def _category_codes(table: Table, column: Column, ingredient: Ingredient) -> np.ndarray:
    """A cell is matched as it is written, then as a number, and then whatever its case and spacing."""
    categories = ingredient.categories or ()
    code_of = {category: code for code, category in enumerate(categories)}
    code_of_spelling = _codes_by_spelling(code_of)
    present = without_markers(column, ingredient.missing).present
    cells, cell_of_row = factorize(column.cells.astype(str).astype(object))
    _, first_rows = np.unique(cell_of_row, return_index=True)

    codes = []
    for cell, row in zip(cells, first_rows, strict=True):
        as_number = number_label(_TRUTH_VALUES.get(cell.casefold(), column.numbers[row]))
        if not present[row]:
            # A word such as NA is missing, unless it was trained on as a category.
            may_be_category = cell in MISSING and column.cells.dtype == object
            codes.append(code_of.get(cell, _MISSING_CODE) if may_be_category else _MISSING_CODE)
        elif cell in code_of:
            codes.append(code_of[cell])
        elif as_number in code_of:
            codes.append(code_of[as_number])
        elif spelling(cell) in code_of_spelling:
            codes.append(code_of_spelling[spelling(cell)])
        else:
            raise InputError(
                f"{table.places[row]}: {shown(cell)} in {column} is not among the categories that were "
                f"trained on, {listed(map(shown, categories))}"
            )
    return np.array(codes)[cell_of_row]


def _codes_by_spelling(code_of: dict[str, int]) -> dict[str, int]:
    """A spelling that several categories share is left out."""
    codes: dict[str, list[int]] = {}
    for category, code in code_of.items():
        codes.setdefault(spelling(category), []).append(code)
    return {spelled: alike[0] for spelled, alike in codes.items() if len(alike) == 1}
