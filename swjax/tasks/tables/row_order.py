"""Finds a column that follows the order of the rows, in a table that is sorted by its target."""

import math

import numpy as np

from swjax.tasks.tables.table import Column

MIN_ORDERED_ROWS = 12  # Fewer rows may be in order by chance.

_MOSTLY_ONE_WAY = 0.9
_SORTED = 0.99
_CORRELATED = 0.9
_SMOOTH = 0.25
_VERY_SMOOTH = 0.05
_MIN_ROOM_FOR_CHANCE = 4  # With less between the least roughness and that of chance, the two cannot be told apart.


def leaks_by_order(column: Column, target: np.ndarray, are_classes: bool, is_only_input: bool) -> bool:
    """The column leaks if it rises or falls with the rows, and rows that are neighbours in it have like targets."""
    if column.is_word.any():
        _, values = column.vocabulary  # Words count by the order in which they first come.
        target = target[column.is_word]
    else:
        values, target = column.numbers[column.present], target[column.present]
    if len(values) < MIN_ORDERED_ROWS or np.count_nonzero(np.diff(values)) < 2:
        return False
    follows_rows = _one_way_share(values) >= _MOSTLY_ONE_WAY or (are_classes and _follows_each_class(values, target))
    if not follows_rows:
        return False

    is_serial_number = (values == np.round(values)).all() and len(np.unique(values)) >= len(values) / 5
    if is_only_input and not is_serial_number:
        return False
    if not are_classes:
        # A series with a trend rises on the whole, but a sorted target rises in every step.
        return _one_way_share(target) >= _SORTED and _roughness(values, target, are_classes) <= _SMOOTH
    # Where a table is sorted by a strong measurement, the classes still mingle at their borders.
    return _roughness(values, target, are_classes) <= (_SMOOTH if is_serial_number else _VERY_SMOOTH)


def _one_way_share(values: np.ndarray) -> float:
    """Of the steps from row to row that change the value, this share goes the usual way."""
    steps = np.diff(values)
    n_up, n_down = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return max(n_up, n_down) / max(n_up + n_down, 1)


def _follows_each_class(values: np.ndarray, classes: np.ndarray) -> bool:
    """An id that is only roughly in order still rises or falls with the rows of every large class."""
    large_classes = np.flatnonzero(np.bincount(classes) >= MIN_ORDERED_ROWS)
    for large_class in large_classes:
        rows = np.flatnonzero(classes == large_class)
        if abs(correlation(values[rows], rows)) <= _CORRELATED:
            return False
    return len(large_classes) > 0


def _roughness(values: np.ndarray, target: np.ndarray, are_classes: bool) -> float:
    """Roughness is how much the target differs between neighbours in `values`. It is 0 at least, and 1 by chance."""
    # The rows are shuffled first, or their order would settle the ties.
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    if are_classes:
        counts = np.bincount(target)
        observed = np.count_nonzero(np.diff(target[order]))
        least = np.count_nonzero(counts) - 1
        by_chance = len(target) - np.sum(counts**2) / len(target)
    else:
        ranks = np.searchsorted(np.sort(target), target)
        observed = np.abs(np.diff(ranks[order])).sum()
        least = np.ptp(ranks)
        by_chance = np.abs(np.diff(ranks[shuffled])).sum()
    if by_chance - least < _MIN_ROOM_FOR_CHANCE:
        return 1.0
    return (observed - least) / (by_chance - least)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """This is Pearson's correlation, but 0 rather than NaN where either array is constant."""
    a, b = a - a.mean(), b - b.mean()
    spread = math.sqrt(np.sum(a * a) * np.sum(b * b))
    return float(np.sum(a * b) / spread) if spread else 0.0
