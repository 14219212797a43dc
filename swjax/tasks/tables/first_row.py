"""Tells a header from data where the first row has no words above the columns of numbers."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import is_number, to_number
from swjax.tasks.tables.layout import SAMPLE_ROWS, Row
from swjax.tasks.tables.table import shown

_MIN_ROWS_FOR_A_RANGE = 5
_FAR = 3  # A number is far off if it lies this many times a column's range beyond that range.
_MIN_EQUAL_STEPS = 3
_MIN_UNEQUAL_STEPS = 7  # Fewer steps than this may all go one way by chance.
_LARGEST = 1e300  # Differences of numbers up to this size stay finite.


def is_header(
    path: Path, first: Row, below: list[Row], width: int, numeric_columns: list[int], missing: Collection[str]
) -> bool:
    """The row is data if its words come again below it, or its numbers are like those below. A doubt is an error."""
    word_columns = sorted(set(range(width)) - set(numeric_columns))
    comes_again = _words_come_again(first, below, word_columns, missing)
    if sum(comes_again) > len(comes_again) / 2:
        return False

    if not numeric_columns:
        if not any(comes_again):
            return True
    elif all(is_number(first.cells[column]) or first.cells[column] in missing for column in numeric_columns):
        if any(comes_again):
            return False
        has_categories = len(comes_again) > 0
        if not has_categories and not _has_unusual_numbers(first, below, width, numeric_columns):
            return False

    raise InputError(
        f"{path} line {first.line} may be a header or data, {shown(' '.join(first.cells))}: "
        "say which with --header=true or --header=false"
    )


def _words_come_again(first: Row, below: list[Row], word_columns: list[int], missing: Collection[str]) -> list[bool]:
    """For each column of categories, the result says whether the first row's word is among those below it."""
    comes_again = []
    for column in word_columns:
        words = [row.cells[column] for row in below if len(row.cells) > column]
        holds_categories = len(set(words)) <= len(words) / 2
        if holds_categories and first.cells[column] not in missing:
            comes_again.append(first.cells[column] in words)
    return comes_again


def _has_unusual_numbers(first: Row, below: list[Row], width: int, columns: list[int]) -> bool:
    """Numbers that name columns, such as years or wavelengths, form a scale or lie far from the data."""
    numbers = _numbers(first, columns)
    next_rows = [_numbers(row, columns) for row in below[:3] if row.fits(width)]
    if _is_scale(numbers) and not all(_is_scale(row) for row in next_rows):
        return True
    sample = np.array([_numbers(row, columns) for row in below[:SAMPLE_ROWS] if row.fits(width)])
    return len(sample) >= _MIN_ROWS_FOR_A_RANGE and _is_far_off(numbers, sample)


def _numbers(row: Row, columns: list[int]) -> np.ndarray:
    """The numbers are read roughly, since the decimal mark is not known yet."""
    numbers = [to_number(row.cells[column].replace(",", "."), ".") for column in columns]
    return np.clip(numbers, -_LARGEST, _LARGEST)


def _is_scale(numbers: np.ndarray) -> bool:
    """A scale rises or falls along the row in a way that chance would not give."""
    steps = np.diff(numbers)
    goes_one_way = (steps > 0).all() or (steps < 0).all()
    if len(steps) < 2 or not goes_one_way:
        return False
    counts_up = bool((steps == 1).all())
    has_equal_steps = len(steps) >= _MIN_EQUAL_STEPS and np.allclose(steps, steps[0])
    return counts_up or has_equal_steps or len(steps) >= _MIN_UNEQUAL_STEPS


def _is_far_off(numbers: np.ndarray, sample: np.ndarray) -> bool:
    """A row is far off if most of its numbers lie far outside their column's range in `sample` [row, column]."""
    low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)  # These pass over NaN.
    distance = np.maximum(numbers - high, low - numbers)
    n_far = np.count_nonzero(distance > _FAR * (high - low))
    return bool(n_far > len(numbers) / 2)
