"""Finds, among the columns of new rows, those that a network was trained on."""

from collections import Counter
from itertools import pairwise

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.recipe import Recipe
from swjax.tasks.tables.table import Column, Table, listed, shown


def matching_columns(table: Table, recipe: Recipe) -> list[Column]:
    """The result has a column for each ingredient: by name where both sides have names, and otherwise by position."""
    absent = [name for name in recipe.names if not table.named(name)]
    if recipe.names and not absent:
        return _by_name(table, recipe)

    columns = list(table.columns)
    has_default_labels = {column.name for column in columns} == {str(index) for index in range(len(columns))}
    if has_default_labels:  # pandas labels a frame's columns 0, 1, 2 where they have no names.
        columns.sort(key=lambda column: int(column.name or 0))
    elif absent and any(column.name for column in columns):
        raise InputError(f"{table.source} has no column {listed(map(shown, absent))}, which the network needs")
    return _by_position(table, columns, recipe)


def _by_name(table: Table, recipe: Recipe) -> list[Column]:
    """Columns that share a name, or have a blank one, are taken in their order."""
    names = [ingredient.name or "" for ingredient in recipe.ingredients]
    for name, n_needed in Counter(names).items():
        n_found = len(table.named(name))
        if n_found != n_needed:
            raise InputError(
                f"{table.source} has {n_found} columns named {shown(name)}, but the network takes {n_needed}"
            )
    namesakes = {name: iter(table.named(name)) for name in names}
    return [next(namesakes[name]) for name in names]


def _by_position(table: Table, columns: list[Column], recipe: Recipe) -> list[Column]:
    """New rows hold the inputs in their order, and may hold any of the training table's other columns among them.

    Only their width tells which. That is enough if they hold none of the others or all, or if the others all stood
    side by side. Otherwise the inputs could be in several places, and a wrong choice would shift them without a sign.
    """
    inputs = [ingredient.position or 0 for ingredient in recipe.ingredients]
    if len(columns) == len(inputs):
        return columns

    # These are the positions in the training table of all the columns that the new rows may hold.
    positions = list(range(1, (recipe.width or 0) + 1))
    if not _may_hold_targets(table, columns, recipe):
        positions = [position for position in positions if position not in recipe.targets]
    labels = listed(shown(each.name) if each.name else each.label for each in recipe.ingredients)
    if not len(inputs) < len(columns) <= len(positions):
        raise InputError(f"{table.source} has {len(columns)} columns, but the network takes {len(inputs)}: {labels}")

    others = sorted(set(positions) - set(inputs))
    n_lacking = len(positions) - len(columns)
    if n_lacking and not _are_side_by_side(others, positions):
        raise InputError(
            f"{table.source} has {len(columns)} columns without the names that were trained on, and nothing tells "
            f"which of the training table's unused columns ({listed(map(str, others))}) are among them: give only "
            f"the {len(inputs)} that the network takes ({labels}), as swjax predict does with --drop=NUMBER, "
            f"or all {len(positions)}"
        )
    lacking = set(others[:n_lacking])
    column_at = dict(zip((position for position in positions if position not in lacking), columns, strict=True))
    return [column_at[position] for position in inputs]


def _are_side_by_side(some: list[int], positions: list[int]) -> bool:
    index_of = {position: index for index, position in enumerate(positions)}
    return all(index_of[right] == index_of[left] + 1 for left, right in pairwise(some))


def _may_hold_targets(table: Table, columns: list[Column], recipe: Recipe) -> bool:
    """A file may always hold the targets, and an array if the training rows did, unless its values rule that out."""
    if not (table.is_text or recipe.rows_held_targets):
        return False
    if not recipe.classes or not recipe.width or len(columns) != recipe.width - 1:
        return True

    # The rows lack one column. If it is not the target, the target is in its own place or one to the left of it.
    (target,) = recipe.targets
    inputs = {ingredient.position for ingredient in recipe.ingredients}
    unused = [position for position in range(1, recipe.width + 1) if position != target and position not in inputs]
    places = {target - 1 if lacking < target else target for lacking in unused}
    return any(_may_be_classes(columns[place - 1], len(recipe.classes)) for place in places)


def _may_be_classes(column: Column, n_classes: int) -> bool:
    """The bound leaves room for placeholders and for classes that were not trained on."""
    return len(np.unique(column.values[column.present])) <= 2 * n_classes
