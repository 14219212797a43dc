"""Rows that sum up other rows, as spreadsheets have."""

from collections.abc import Collection

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.table import MAX_MAGNITUDE, Column, Table

_TOLERANCE = 1e-3  # the cells may have been rounded after they were summed
_MIN_TERMS = 3
_MIN_WHOLE_SUM = 20  # smaller whole numbers meet a sum by chance


def without_totals(table: Table, kept: Collection[int]) -> Table:
    """Leaves out a first or last row of sums or means. One in between may be the first of several, and is refused."""
    columns = [column for column in table.columns if column.position not in kept]
    totals = np.zeros(len(table.places), bool)
    for rows in (np.flatnonzero(~table.held_out), np.flatnonzero(table.held_out)):
        if len(rows) <= _MIN_TERMS or not columns:
            continue
        numbers = [column.numbers[rows] for column in columns]
        down, up = _sums(numbers), _sums([each[::-1] for each in numbers])
        ends_in_means = _ends_in_means(columns, rows[:-1][~down[:-1]], rows[-1])
        foot = 2 if down[-2] and (ends_in_means or down[-1]) else int(down[-1] or ends_in_means)
        if (inner := down[: len(rows) - foot]).any():
            raise InputError(
                f"{table.places[rows[inner.argmax()]]} holds the sums of the rows above it: remove the rows of "
                "totals, or name the summed columns in --keep"
            )
        totals[rows[len(rows) - foot :]] = True
        totals[rows[0]] = up[-1]
    return table.without(totals, "as totals of the others")


def _sums(columns: list[np.ndarray]) -> np.ndarray:
    """Marks the rows that hold the sum of all those before them, in more columns or more plainly than chance allows."""
    n_sums, n_numbers = np.zeros((2, len(columns[0])), int)
    towers = np.zeros(len(n_sums), bool)
    for numbers in columns:
        values = np.where(np.abs(numbers) < MAX_MAGNITUDE, numbers, 0)
        if not values.any():
            continue
        n_numbers += values != 0
        rows = np.flatnonzero(_meets(values, np.cumsum(values) - values))
        if len(rows) > 2:  # a series that doubles
            continue
        for row in rows:
            if np.count_nonzero(values[:row]) >= _MIN_TERMS:
                n_sums[row] += 1
                towers[row] |= np.sum(np.abs(values) > abs(values[row]) / 2.5) == 1 and row > _MIN_TERMS
    return towers | (n_sums >= np.maximum(2, n_numbers / 2))


def _meets(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    is_telling = (np.abs(values) >= _MIN_WHOLE_SUM) | (np.round(values, 1) != values)
    return is_telling & (np.abs(values - expected) <= _TOLERANCE * np.abs(values))


def _ends_in_means(columns: list[Column], above: np.ndarray, last: int) -> bool:
    """A row in the middle of the data is only a row of means if it also has a word that no other row has."""
    if not any(column.is_word[last] and column.words[last] not in column.words[above] for column in columns):
        return False
    matches = []
    for column in columns:
        values = column.numbers[above]
        values = values[np.abs(values) < MAX_MAGNITUDE]
        if len(values) >= _MIN_TERMS and np.ptp(values) > 0 and not np.isnan(column.numbers[last]):
            matches.append(abs(column.numbers[last] - values.mean()) <= 0.01 * values.std())
    return sum(matches) >= max(2, len(matches) / 2)
