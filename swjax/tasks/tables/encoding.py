"""From a table's columns to the numbers that a network learns from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables import columns as typed
from swjax.tasks.tables.copies import unexplained_copies
from swjax.tasks.tables.groups import merged
from swjax.tasks.tables.leaks import refuse_leaks
from swjax.tasks.tables.notations import described, is_date_notation, with_numbers
from swjax.tasks.tables.recipe import Ingredient, Recipe, one_hot
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, listed, shown
from swjax.tasks.tables.targets import Targets, encode_targets
from swjax.tasks.tables.totals import without_totals

MIN_ROWS = 4  # two to train on, one to validate and one to test


class Choices(NamedTuple):
    """What the user said about the columns."""

    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    missing: Sequence[str] = ()
    problem: str | None = None
    n_outputs: int | None = None
    group: str | int | None = None


class Dates(NamedTuple):
    """The table's date column: the one that the rows are in order of, or else the first.

    `values` holds each row's days since 1970, and NaN where the date is missing. `in_order` says whether they rise, or
    fall, from row to row. The rows of a separate test file have no say in that, and a constant column is not in order.
    """

    column: str
    values: np.ndarray
    in_order: bool


class Examples(NamedTuple):
    """Unscaled inputs `x` [row, input], NaN where missing. `held_out` marks the rows of a separate test file.

    Rows with the same number in `groups` belong in the same part of a split.
    """

    source: str
    x: np.ndarray
    targets: Targets
    held_out: np.ndarray
    groups: np.ndarray | None
    recipe: Recipe
    summary: tuple[str, ...]
    dates: Dates | None = None


class _Roles(NamedTuple):
    """Positions of columns. `inputs` are those with no other role."""

    targets: list[int]
    inputs: list[int]
    group: list[int]
    dropped: list[int]
    kept: list[int]
    categorical: list[int]


def encode(table: Table, target_positions: Sequence[int], choices: Choices) -> Examples:
    """Every column that has no other role becomes one input, or one for each of its categories."""
    roles = _roles(table, target_positions, choices)
    markers = typed.missing_markers(table, choices.missing)
    table = table.with_columns(_typed(table, column, roles, markers, choices.problem) for column in table.columns)
    table = _labelled_rows(without_totals(table, roles.kept), roles, markers)
    empty = [column.position for column in table.at(roles.inputs) if not column.present[~table.held_out].any()]
    roles = roles._replace(inputs=sorted(set(roles.inputs).difference(empty)))
    _check_columns(table, roles, choices.problem)
    targets = encode_targets(table, table.at(roles.targets), choices.problem, choices.n_outputs)
    refuse_leaks(table, table.at(roles.inputs), targets, roles.kept)

    copies = unexplained_copies([column.values for column in table.at(roles.inputs)], targets.y, targets.classes)
    if copies is not None and (tested := ~table.held_out & np.isin(copies, copies[table.held_out])).any():
        table, copies = table.without(tested, "from training as copies of test rows"), copies[~tested]
        _check_enough(table, "that are not copies of test rows")
        targets = encode_targets(table, table.at(roles.targets), targets.problem, choices.n_outputs)
    groups = _subjects(table, table.at(roles.group)[0]) if roles.group else None
    if copies is not None:
        groups = copies if groups is None else merged(groups, copies)

    columns = table.at(roles.inputs)
    x, ingredients = _inputs(table, columns, markers)
    recipe = Recipe(ingredients, len(table.columns), roles.targets, targets.labels)
    gaps = [(column, np.sum(~column.present)) for column in columns]
    notated = table.at(roles.inputs + roles.targets)
    facts: dict[str, Any] = {
        "categorical": listed(str(column) for column in columns if column.has_categories),
        "read as numbers": listed(f"{each} ({described(each.notation)})" for each in notated if each.notation),
        "missing values": listed(f"{count} in {column}" for column, count in gaps if count) or "none",
        "dropped": listed(map(str, table.at(roles.dropped))),
        "left out as empty": listed(map(str, table.at(empty))),
        "rows kept together by": listed(map(str, table.at(roles.group))),
        "copies kept with their rows": copies is not None and len(copies) - len(np.unique(copies)),
    }
    summary = (
        f"{table.source}: {len(x)} rows, {x.shape[1]} inputs",
        targets.summary,
        *(f"{topic}: {fact}" for topic, fact in facts.items() if fact),
        *table.notes,
    )
    return Examples(table.source, x, targets, table.held_out, groups, recipe, summary, _dates(table, roles))


def _roles(table: Table, targets: Sequence[int], choices: Choices) -> _Roles:
    dropped, kept, categorical = (
        sorted({table.find(reference, setting).position for reference in getattr(choices, setting)})
        for setting in ("drop", "keep", "categorical")
    )
    group = [] if choices.group is None else [table.find(choices.group, "group").position]
    if clash := set(dropped) & {*kept, *targets}:
        raise InputError(f"--drop names {table.at(clash)[0]}, which --target or --keep names too")
    if clash := set(group) & set(targets):
        raise InputError(f"--group names {table.at(clash)[0]}, which is the target")
    unused = {*targets, *dropped, *set(group).difference(kept)}
    inputs = [column.position for column in table.columns if column.position not in unused]
    return _Roles(list(targets), inputs, group, dropped, kept, categorical)


def _typed(table: Table, column: Column, roles: _Roles, markers: dict[int, list[str]], problem: str | None) -> Column:
    position = column.position
    if column.categorical or position in roles.categorical:
        column = typed.as_categories(column)
    elif position in roles.targets and problem == "classification":
        return typed.without_markers(typed.as_codes(column), markers[position])
    column = typed.without_markers(column, markers[position])
    if column.categorical or position in roles.dropped or position in roles.group or not column.is_word.any():
        return column
    return typed.without_markers(with_numbers(column, table.decimal), markers[position])


def _labelled_rows(table: Table, roles: _Roles, markers: dict[int, list[str]]) -> Table:
    targets = table.at(roles.targets)
    for target in targets:
        typed.check_missing_class(table, target, markers[target.position])
    unlabelled = ~np.all([target.present for target in targets], axis=0)
    if table.held_out.any() and unlabelled[table.held_out].all():
        raise InputError(f"{table.first_place(table.held_out)}: the test set has no row with a target")
    table = table.without(unlabelled, "for lack of a target")
    _check_enough(table, "with a target")
    return table


def _check_enough(table: Table, condition: str) -> None:
    if (n := np.sum(~table.held_out)) < MIN_ROWS:
        raise InputError(f"{table.source} has {n} rows {condition}, and a split needs at least {MIN_ROWS}")


def _check_columns(table: Table, roles: _Roles, problem: str | None) -> None:
    if not roles.inputs:
        raise InputError(f"{table.source} has no column left to use as an input")
    for column in table.at(roles.targets + roles.inputs):
        typed.check_magnitude(table, column)
        if column.is_word.any() and not column.categorical:
            if problem is None or column.position not in roles.targets:
                typed.check_categories(table, column)
            typed.check_spellings(table, column)


def _subjects(table: Table, column: Column) -> np.ndarray:
    """Each row's group, by the column that `group` names."""
    if not column.categorical:
        typed.check_spellings(table, column)
    names, groups = typed.as_categories(column).categories
    if (groups < 0).any():
        raise InputError(f"{table.first_place(groups < 0)} has no value in {column}, which --group names")
    if (shared := table.held_out & np.isin(groups, groups[~table.held_out])).any():
        name = shown(names[groups[shared][0]])
        raise InputError(f"{table.first_place(shared)}: {name} in {column} has both training and test rows")
    return groups


def _dates(table: Table, roles: _Roles) -> Dates | None:
    """Any column but a target may date the rows, also one that is no input."""
    found = []
    for column in table.columns:
        if column.position in roles.targets:
            continue
        if column.notation is None and column.is_word.any():
            column = with_numbers(column, table.decimal)
        if is_date_notation(column.notation):
            found.append(Dates(column.label, column.numbers, _is_in_order(column.numbers[~table.held_out])))
    ordered = [dates for dates in found if dates.in_order]
    return next(iter(ordered or found), None)


def _is_in_order(days: np.ndarray) -> bool:
    steps = np.diff(days[~np.isnan(days)])
    rises, falls = (steps > 0).any(), (steps < 0).any()
    return bool(rises != falls)


def _inputs(table: Table, columns: list[Column], markers: dict[int, list[str]]) -> tuple[np.ndarray, list[Ingredient]]:
    blocks, ingredients, n_inputs = [], [], 0
    for column in columns:
        ingredient = Ingredient(column.name, column.position, markers[column.position], column.notation)
        n_inputs += 1
        if not column.has_categories:
            blocks.append(column.numbers[:, None])
            ingredients.append(ingredient)
            continue
        categories, codes = column.categories
        known = np.unique(codes[~table.held_out & (codes >= 0)])  # one seen only in the test file gets no neuron
        n_inputs += len(known) - 1
        if n_inputs * len(codes) > MAX_VALUES:
            raise InputError(
                f"{table.source}: the {len(known):,} categories of {column} take rows × inputs over the limit of "
                f"{MAX_VALUES:,}: --drop it"
            )
        blocks.append(one_hot(codes, known))
        ingredients.append(ingredient._replace(categories=[categories[code] for code in known]))
    return np.hstack(blocks), ingredients
