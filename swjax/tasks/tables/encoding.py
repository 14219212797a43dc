"""Turns a table's columns into the numbers that a network learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables import columns as cell_types
from swjax.tasks.tables.copies import unexplained_copies
from swjax.tasks.tables.groups import merged
from swjax.tasks.tables.leaks import refuse_leaks
from swjax.tasks.tables.notations import described, is_date_notation, with_numbers
from swjax.tasks.tables.recipe import Ingredient, Recipe, one_hot
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, listed, shown
from swjax.tasks.tables.targets import Targets, encode_targets
from swjax.tasks.tables.totals import without_totals

MIN_ROWS = 4  # Two rows are trained on, one validates and one tests.


class Choices(NamedTuple):
    """The choices are what the user said about the columns, in the settings of the same names."""

    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    missing: Sequence[str] = ()
    problem: str | None = None
    n_outputs: int | None = None
    group: str | int | None = None


class Dates(NamedTuple):
    """A table's date column is the one that the rows are in order of, or else the first.

    `values` holds each row's days since 1970, and NaN where the date is missing. `in_order` says whether they rise, or
    fall, from row to row. The rows of a separate test file have no say in that, and a constant column is not in order.
    """

    column: str
    values: np.ndarray
    in_order: bool


class Examples(NamedTuple):
    """`x` holds the unscaled inputs [row, input], with NaN where missing. `held_out` marks a test file's rows.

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
    row_numbers: np.ndarray | None = None


class _Roles(NamedTuple):
    """Each role lists the positions of its columns. `inputs` are those with no other role."""

    targets: list[int]
    inputs: list[int]
    group: list[int]
    dropped: list[int]
    kept: list[int]
    categorical: list[int]
    empty: list[int]


def encode(table: Table, target_positions: Sequence[int], choices: Choices) -> Examples:
    """Every column that has no other role becomes one input, or one for each of its categories."""
    roles = _roles(table, target_positions, choices)
    markers = cell_types.missing_markers(table, choices.missing)
    table = table.with_columns(_typed(table, column, roles, markers, choices.problem) for column in table.columns)
    table = without_totals(table, roles.kept)
    table = _labelled_rows(table, roles, markers)
    roles = _without_empty_inputs(table, roles)
    _check_columns(table, roles, choices.problem)
    targets = encode_targets(table, table.at(roles.targets), choices.problem, choices.n_outputs)
    refuse_leaks(table, table.at(roles.inputs), targets, roles.kept)

    copies = unexplained_copies([column.values for column in table.at(roles.inputs)], targets.y, targets.classes)
    if copies is not None:
        copies_a_test_row = ~table.held_out & np.isin(copies, copies[table.held_out])
        if copies_a_test_row.any():
            table = table.without(copies_a_test_row, "from training as copies of test rows")
            copies = copies[~copies_a_test_row]
            _check_enough(table, "that are not copies of test rows")
            targets = encode_targets(table, table.at(roles.targets), targets.problem, choices.n_outputs)
    groups = _groups(table, roles, copies)

    x, ingredients = _inputs(table, table.at(roles.inputs), markers)
    recipe = Recipe(
        ingredients,
        width=len(table.columns),
        targets=roles.targets,
        classes=targets.labels,
        rows_held_targets=not table.is_joined_from_arrays,
    )
    summary = (
        f"{table.source}: {len(x)} rows, {x.shape[1]} inputs",
        targets.summary,
        *_summary_of_columns(table, roles, copies),
        *table.notes,
    )
    return Examples(
        table.source, x, targets, table.held_out, groups, recipe, summary, _dates(table, roles), table.row_numbers
    )


def _roles(table: Table, targets: Sequence[int], choices: Choices) -> _Roles:
    dropped = _positions(table, choices.drop, "drop")
    kept = _positions(table, choices.keep, "keep")
    categorical = _positions(table, choices.categorical, "categorical")
    group = [] if choices.group is None else _positions(table, [choices.group], "group")
    if clash := set(dropped) & {*kept, *targets}:
        raise InputError(f"--drop names {table.at(clash)[0]}, which --target or --keep names too")
    if clash := set(group) & set(targets):
        raise InputError(f"--group names {table.at(clash)[0]}, which is the target")
    unused = {*targets, *dropped, *set(group).difference(kept)}
    inputs = [column.position for column in table.columns if column.position not in unused]
    return _Roles(list(targets), inputs, group, dropped, kept, categorical, empty=[])


def _positions(table: Table, references: Sequence[str | int], setting: str) -> list[int]:
    return sorted({table.find(reference, setting).position for reference in references})


def _without_empty_inputs(table: Table, roles: _Roles) -> _Roles:
    """A column that is empty outside the test file teaches nothing."""
    empty = [column.position for column in table.at(roles.inputs) if not column.present[~table.held_out].any()]
    return roles._replace(inputs=sorted(set(roles.inputs) - set(empty)), empty=empty)


def _typed(table: Table, column: Column, roles: _Roles, markers: dict[int, list[str]], problem: str | None) -> Column:
    """The column's cells become what its role makes them: categories, class codes, or numbers where they can be."""
    position = column.position
    if column.categorical or position in roles.categorical:
        column = cell_types.as_categories(column)
    elif position in roles.targets and problem == "classification":
        return cell_types.without_markers(cell_types.as_codes(column), markers[position])
    column = cell_types.without_markers(column, markers[position])
    if column.categorical or position in roles.dropped or position in roles.group or not column.is_word.any():
        return column
    # A marker such as -1 also stands for the amount "-1 kg", which is a number only now.
    return cell_types.without_markers(with_numbers(column, table.decimal), markers[position])


def _labelled_rows(table: Table, roles: _Roles, markers: dict[int, list[str]]) -> Table:
    targets = table.at(roles.targets)
    for target in targets:
        cell_types.check_missing_class(table, target, markers[target.position])
    unlabelled = ~np.all([target.present for target in targets], axis=0)
    if table.held_out.any() and unlabelled[table.held_out].all():
        raise InputError(f"{table.first_place(table.held_out)}: the test set has no row with a target")
    table = table.without(unlabelled, "for lack of a target")
    _check_enough(table, "with a target")
    return table


def _check_enough(table: Table, condition: str) -> None:
    n_rows = np.sum(~table.held_out)
    if n_rows < MIN_ROWS:
        raise InputError(f"{table.source} has {n_rows} rows {condition}, and a split needs at least {MIN_ROWS}")


def _check_columns(table: Table, roles: _Roles, problem: str | None) -> None:
    if not roles.inputs:
        raise InputError(f"{table.source} has no column left to use as an input")
    for column in table.at(roles.targets + roles.inputs):
        cell_types.check_magnitude(table, column)
        if column.is_word.any() and not column.categorical:
            if problem is None or column.position not in roles.targets:
                cell_types.check_categories(table, column)
            cell_types.check_spellings(table, column)


def _groups(table: Table, roles: _Roles, copies: np.ndarray | None) -> np.ndarray | None:
    """Rows belong together if they have one subject, or are copies of each other."""
    if not roles.group:
        return copies
    subjects = _subjects(table, table.at(roles.group)[0])
    return subjects if copies is None else merged(subjects, copies)


def _subjects(table: Table, column: Column) -> np.ndarray:
    """The result numbers each row's subject, by the column that `group` names."""
    if not column.categorical:
        cell_types.check_spellings(table, column)
    names, groups = cell_types.as_categories(column).categories
    if (groups < 0).any():
        raise InputError(f"{table.first_place(groups < 0)} has no value in {column}, which --group names")
    shared = table.held_out & np.isin(groups, groups[~table.held_out])
    if shared.any():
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
    for dates in found:
        if dates.in_order:
            return dates
    return found[0] if found else None


def _is_in_order(days: np.ndarray) -> bool:
    steps = np.diff(days[~np.isnan(days)])
    rises, falls = (steps > 0).any(), (steps < 0).any()
    return bool(rises != falls)


def _inputs(table: Table, columns: list[Column], markers: dict[int, list[str]]) -> tuple[np.ndarray, list[Ingredient]]:
    """The result is the inputs [row, input], and how each column gave its share of them."""
    blocks, ingredients, n_inputs = [], [], 0
    for column in columns:
        ingredient = Ingredient(column.name, column.position, markers[column.position], column.notation)
        if not column.has_categories:
            n_inputs += 1
            blocks.append(column.numbers[:, None])
            ingredients.append(ingredient)
            continue
        categories, codes = column.categories
        # A category that only the test file has gets no input.
        known = np.unique(codes[~table.held_out & (codes >= 0)])
        n_inputs += len(known)
        if n_inputs * len(codes) > MAX_VALUES:
            raise InputError(
                f"{table.source}: the {len(known):,} categories of {column} take rows × inputs over the limit of "
                f"{MAX_VALUES:,}: --drop it"
            )
        blocks.append(one_hot(codes, known))
        ingredients.append(ingredient._replace(categories=[categories[code] for code in known]))
    return np.hstack(blocks), ingredients


def _summary_of_columns(table: Table, roles: _Roles, copies: np.ndarray | None) -> list[str]:
    """Each topic that has something to say gets one line."""
    inputs = table.at(roles.inputs)
    used = table.at(roles.inputs + roles.targets)
    with_gaps = [column for column in inputs if not column.present.all()]
    n_copies = 0 if copies is None else len(copies) - len(np.unique(copies))
    facts = {
        "categorical": listed(str(column) for column in inputs if column.has_categories),
        "read as numbers": listed(f"{column} ({described(column.notation)})" for column in used if column.notation),
        "missing values": listed(f"{np.sum(~column.present)} in {column}" for column in with_gaps) or "none",
        "dropped": listed(map(str, table.at(roles.dropped))),
        "left out as empty": listed(map(str, table.at(roles.empty))),
        "rows kept together by": listed(map(str, table.at(roles.group))),
        "copies kept with their rows": n_copies,
    }
    return [f"{topic}: {fact}" for topic, fact in facts.items() if fact]
