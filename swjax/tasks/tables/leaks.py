"""Inputs that give the target away, so that a network would score well without learning anything."""

import math
from collections.abc import Collection
from itertools import chain

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.identifiers import why_identifier
from swjax.tasks.tables.table import Column, Table, listed
from swjax.tasks.tables.targets import Targets

_CHANCE = 1e-3  # that some column of a table copies the target by luck
_MIN_ORDERED_ROWS = 12


def refuse_leaks(table: Table, columns: list[Column], targets: Targets, kept: Collection[int]) -> None:
    """Names every such column at once. Only the rows that are split at random are judged."""
    rows = ~table.held_out
    suspects = [column.take(rows) for column in columns if column.position not in kept]
    classes = None if targets.classes is None else targets.classes[rows]
    goals = list(targets.y[rows].T) if classes is None else [classes]
    copies = _class_copies(suspects, classes) if classes is not None else _amount_copies(suspects, goals, len(columns))
    reasons = {}
    for column in suspects:
        if column.position in copies:
            reason = "is a copy of the target"
        elif not column.categorical and (why := why_identifier(column)):
            reason = f"looks like an id ({why})"
        elif any(_leaks_by_order(column, goal, classes is not None, len(columns) == 1) for goal in goals):
            reason = "looks like an id (it follows the row order, and so does the target)"
        else:
            continue
        reasons[table.reference(column)] = f"{column} {reason}"
    if reasons:
        raise InputError(
            f"{table.source}: {listed(reasons.values(), 20)}, which can give the answer away: give "
            f"--drop={','.join(reasons)}, or --keep to train on {'it' if len(reasons) == 1 else 'them'} all the same"
            + ("" if copies else "; a column of subjects goes in --group")
        )


def _class_copies(columns: list[Column], classes: np.ndarray) -> set[int]:
    """The positions of columns that are the classes under other names, or that hold them one-hot."""
    copies = {column.position for column in columns if _renames(column, classes, len(columns))}
    # One column that marks one class is an honest predictor, as feathers are of birds.
    n_classes = classes.max() + 1
    marks = {}
    for column in columns if n_classes > 2 else ():
        marked = classes[np.argmax(column.values == 1)]
        if np.array_equal(column.values, classes == marked) and _renames(column, classes == marked, len(columns)):
            marks[column.position] = marked
    return copies | set(marks) if len(set(marks.values())) >= n_classes - 1 else copies


def _renames(column: Column, classes: np.ndarray, n_columns: int) -> bool:
    values, classes = column.values[column.present], classes[column.present].astype(int)
    counts = np.bincount(classes)
    names = np.zeros(len(counts))
    names[classes] = values
    if (names[classes] != values).any() or len(set(names[counts > 0])) < np.count_nonzero(counts):
        return False
    log_arrangements = math.lgamma(len(classes) + 1) - sum(math.lgamma(count + 1) for count in counts)
    return log_arrangements - math.lgamma(np.count_nonzero(counts) + 1) > math.log(n_columns / _CHANCE)


def _amount_copies(columns: list[Column], goals: list[np.ndarray], n_inputs: int) -> set[int]:
    """The positions of columns that are a target in other units, or on another scale such as its logarithm."""
    copies = set()
    for goal in goals:
        order = np.argsort(goal)
        for column in columns:
            present = order[column.present[order]]
            values, amounts = column.values[present], goal[present]
            if len(present) < 4 or np.ptp(values) == 0 or np.ptp(amounts) == 0:
                continue
            # A curve through a table's only input is a task in its own right.
            if np.array_equal(values, amounts) or (n_inputs > 1 and _rescales(values, amounts)):
                copies.add(column.position)
    return copies


def _rescales(values: np.ndarray, sorted_amounts: np.ndarray) -> bool:
    steps, amount_steps = np.sign(np.diff(values)), np.sign(np.diff(sorted_amounts))
    if amount_steps.sum() < _MIN_ORDERED_ROWS:
        return False
    if np.array_equal(steps, amount_steps) or np.array_equal(steps, -amount_steps):
        return True
    return abs(_correlation(values, sorted_amounts)) > 0.99999  # rounding makes ties in one that the other lacks


def _leaks_by_order(column: Column, goal: np.ndarray, are_classes: bool, is_only_input: bool) -> bool:
    """Whether the column runs with the rows, and the rows are sorted by the target."""
    rows = column.is_word if column.is_word.any() else column.present
    values, goal = column.vocabulary[1] if column.is_word.any() else column.numbers[rows], goal[rows]
    if len(values) < _MIN_ORDERED_ROWS or np.count_nonzero(np.diff(values)) < 2:
        return False
    if not (_one_way_share(values) >= 0.9 or (are_classes and _rises_in_each_class(values, goal))):
        return False
    is_serial = (values == np.round(values)).all() and 5 * len(np.unique(values)) >= len(values)
    if is_only_input and not is_serial:
        return False
    if not are_classes:
        # A series with a trend rises on the whole. A sorted target rises in every step.
        return _one_way_share(goal) >= 0.99 and _roughness(values, goal, are_classes) <= 0.25
    # Where a table is sorted by a strong measurement, the classes still mingle at their borders.
    return _roughness(values, goal, are_classes) <= (0.25 if is_serial else 0.05)


def _one_way_share(values: np.ndarray) -> float:
    """Of the steps from row to row that change the value, the share that go the usual way."""
    steps = np.diff(values)
    up, down = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return max(up, down) / max(up + down, 1)


def _rises_in_each_class(values: np.ndarray, classes: np.ndarray) -> bool:
    """Or falls. This finds an id that is only roughly in order."""
    members = (np.flatnonzero(classes == each) for each in np.flatnonzero(np.bincount(classes) >= _MIN_ORDERED_ROWS))
    first = next(members, None)
    return first is not None and all(abs(_correlation(values[rows], rows)) > 0.9 for rows in chain([first], members))


def _roughness(values: np.ndarray, goal: np.ndarray, are_classes: bool) -> float:
    """How much the target differs between rows that are neighbours in `values`: 0 at least, and 1 by chance."""
    shuffled = np.random.default_rng(0).permutation(len(values))  # or the row order would settle the ties
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    if are_classes:
        counts = np.bincount(goal)
        observed, least = np.count_nonzero(np.diff(goal[order])), np.count_nonzero(counts) - 1
        by_chance = len(goal) - np.sum(counts**2) / len(goal)
    else:
        ranks = np.searchsorted(np.sort(goal), goal)
        observed, least = np.abs(np.diff(ranks[order])).sum(), np.ptp(ranks)
        by_chance = np.abs(np.diff(ranks[shuffled])).sum()
    return (observed - least) / (by_chance - least) if by_chance - least >= 4 else 1.0


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(np.sum(a * b) / max(math.sqrt(np.sum(a * a) * np.sum(b * b)), 1e-300))
