"""Finds the rows of sums and means that spreadsheets have, which must not be trained on."""

from collections.abc import Collection

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.table import MAX_MAGNITUDE, Column, Table

_SUM_TOLERANCE = 1e-3  # This share of a sum may be lost where cells were rounded after they were summed.
_MEAN_TOLERANCE = 0.01  # This is in standard deviations of the column.
_MIN_TERMS = 3
_MIN_ROUND_SUM = 20  # Smaller numbers with at most one decimal often equal a sum by chance.
_MAX_SUMS_IN_A_COLUMN = 2  # A column with more is a series that doubles.
_MIN_AGREEING_COLUMNS = 2
_DWARFING_FACTOR = 2.5  # A sum that is this many times every other value needs no second column to agree.


def without_totals(table: Table, kept: Collection[int]) -> Table:
    """The result lacks a first row of sums, and last rows of sums or means. Columns at `kept` positions have no say.

    A row of sums anywhere else is refused, since it may be the first of several subtotals.
    """
    columns = [column for column in table.columns if column.position not in kept]
    is_total = np.zeros(len(table.places), bool)
    for in_file in (~table.held_out, table.held_out):  # A test file may have its totals too.
        rows = np.flatnonzero(in_file)
        if columns and len(rows) > _MIN_TERMS:
            is_total[rows] = _totals_of_one_file(table, columns, rows)
    return table.without(is_total, "as totals of the others")


def _totals_of_one_file(table: Table, columns: list[Column], rows: np.ndarray) -> np.ndarray:
    """The result says for each of `rows` whether it is a total."""
    numbers = [column.numbers[rows] for column in columns]
    is_sum = _sums_of_earlier_rows(numbers)
    rows_to_average = rows[:-1][~is_sum[:-1]]

    is_total = np.zeros(len(rows), bool)
    if is_sum[-1] or _is_row_of_means(columns, rows[-1], rows_to_average):
        is_total[-1] = True
        is_total[-2] = is_sum[-2]

    is_subtotal = is_sum & ~is_total
    if is_subtotal.any():
        raise InputError(
            f"{table.places[rows[is_subtotal][0]]} holds the sums of the rows above it: remove the rows of "
            "totals, or name the summed columns in --keep"
        )

    upside_down = [column[::-1] for column in numbers]
    is_total[0] = _sums_of_earlier_rows(upside_down)[-1]
    return is_total


def _sums_of_earlier_rows(columns: list[np.ndarray]) -> np.ndarray:
    """The result marks each row that holds the sums of all rows before it.

    One column can do so by chance. So several columns must agree, or the sum must dwarf the rest of its column.
    """
    n_rows = len(columns[0])
    n_numbers = np.zeros(n_rows, int)
    n_sums = np.zeros(n_rows, int)
    has_dwarfing_sum = np.zeros(n_rows, bool)
    for numbers in columns:
        values = np.where(np.abs(numbers) < MAX_MAGNITUDE, numbers, 0)  # A word or a missing value counts as 0.
        if not values.any():
            continue
        n_numbers += values != 0
        for row in _rows_equal_to_the_sum_before(values):
            n_sums[row] += 1
            if row > _MIN_TERMS and _dwarfs_the_others(values, row):
                has_dwarfing_sum[row] = True
    return has_dwarfing_sum | _do_enough_columns_agree(n_sums, n_numbers)


def _rows_equal_to_the_sum_before(values: np.ndarray) -> list[int]:
    sum_before = np.cumsum(values) - values
    is_equal = np.abs(values - sum_before) <= _SUM_TOLERANCE * np.abs(values)
    is_small_and_round = (np.abs(values) < _MIN_ROUND_SUM) & (np.round(values, 1) == values)
    rows = np.flatnonzero(is_equal & ~is_small_and_round).tolist()
    if len(rows) > _MAX_SUMS_IN_A_COLUMN:
        return []
    return [row for row in rows if np.count_nonzero(values[:row]) >= _MIN_TERMS]


def _dwarfs_the_others(values: np.ndarray, row: int) -> bool:
    others = np.delete(values, row)
    return bool(np.abs(others).max() <= abs(values[row]) / _DWARFING_FACTOR)


def _is_row_of_means(columns: list[Column], row: int, rows_above: np.ndarray) -> bool:
    """A row of means also has a label that no other row has. Without one, it may be a very ordinary row of data."""
    if not any(column.is_word[row] and column.words[row] not in column.words[rows_above] for column in columns):
        return False
    n_numbers, n_means = 0, 0
    for column in columns:
        values = column.numbers[rows_above]
        values = values[np.abs(values) < MAX_MAGNITUDE]
        if len(values) < _MIN_TERMS or np.ptp(values) == 0 or np.isnan(column.numbers[row]):
            continue
        n_numbers += 1
        if abs(column.numbers[row] - values.mean()) <= _MEAN_TOLERANCE * values.std():
            n_means += 1
    return bool(_do_enough_columns_agree(n_means, n_numbers))


def _do_enough_columns_agree(n_agreeing: np.ndarray | int, n_numbers: np.ndarray | int) -> np.ndarray:
    """At least half of a row's numbers must be totals, and more than one of them."""
    return n_agreeing >= np.maximum(_MIN_AGREEING_COLUMNS, n_numbers / 2)
