"""Finds the columns that hold the target again, under other names or in other units."""

import math

import numpy as np

from swjax.tasks.tables.row_order import MIN_ORDERED_ROWS, correlation
from swjax.tasks.tables.table import Column

_CHANCE = 1e-3  # A match counts if luck gives one, in any column of the table, less often than this.
_MIN_ROWS = 4
_LINEAR = 0.99999  # A correlation above this is a change of units.


def copies_of_classes(columns: list[Column], classes: np.ndarray) -> set[int]:
    """The result is the positions of columns that are the classes under other names, or that hold them one-hot."""
    copies = {column.position for column in columns if _renames(column, classes, len(columns))}
    n_classes = classes.max() + 1
    if n_classes <= 2:
        return copies

    class_marked_by = {}
    for column in columns:
        marked_class = classes[np.argmax(column.values == 1)]
        is_member = classes == marked_class
        if np.array_equal(column.values, is_member) and _renames(column, is_member, len(columns)):
            class_marked_by[column.position] = marked_class
    # A column that marks one class is an honest predictor, as feathers are of birds. Marks for all but one are not.
    if len(set(class_marked_by.values())) >= n_classes - 1:
        copies.update(class_marked_by)
    return copies


def _renames(column: Column, classes: np.ndarray, n_columns: int) -> bool:
    """A column renames the classes if each class has one value of its own there, in too many rows to be luck."""
    values, classes = column.values[column.present], classes[column.present].astype(int)
    counts = np.bincount(classes)
    n_classes = int(np.count_nonzero(counts))
    value_of_class = np.zeros(len(counts))
    value_of_class[classes] = values
    if (value_of_class[classes] != values).any() or len(set(value_of_class[counts > 0])) < n_classes:
        return False

    # Of all the ways to arrange the column's values among the rows, n_classes! match the classes.
    log_arrangements = _log_factorial(len(classes)) - sum(_log_factorial(count) for count in counts)
    log_luck = _log_factorial(n_classes) - log_arrangements
    return log_luck < math.log(_CHANCE / n_columns)


def _log_factorial(n: int) -> float:
    return math.lgamma(n + 1)


def copies_of_amounts(columns: list[Column], targets: list[np.ndarray], is_only_input: bool) -> set[int]:
    """The result is the positions of columns that are a target in other units, or on a scale such as its logarithm."""
    copies = set()
    for target in targets:
        sorted_rows = np.argsort(target)
        for column in columns:
            rows = sorted_rows[column.present[sorted_rows]]
            values, amounts = column.values[rows], target[rows]
            if len(rows) < _MIN_ROWS or np.ptp(values) == 0 or np.ptp(amounts) == 0:
                continue
            # A curve through a table's only input is a task in its own right.
            if np.array_equal(values, amounts) or (not is_only_input and _rescales(values, amounts)):
                copies.add(column.position)
    return copies


def _rescales(values: np.ndarray, sorted_amounts: np.ndarray) -> bool:
    """Rescaled values rise, or fall, in exactly those steps in which the amounts rise."""
    steps, amount_steps = np.sign(np.diff(values)), np.sign(np.diff(sorted_amounts))
    if amount_steps.sum() < MIN_ORDERED_ROWS:
        return False
    if np.array_equal(steps, amount_steps) or np.array_equal(steps, -amount_steps):
        return True
    # Rounding makes ties in one column that the other lacks.
    return abs(correlation(values, sorted_amounts)) > _LINEAR
