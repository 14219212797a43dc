"""Reads numbers that are written as text: dates, and amounts with a unit.

A notation is `{"date": format}` or `{"unit": "$#", "decimal": mark}`, where # stands for the number.
"""

import math
import re
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np

from swjax.tasks.tables.cells import factorize, to_number
from swjax.tasks.tables.quantities import is_date, is_quantity, is_rank, unit_and_number
from swjax.tasks.tables.table import Column

Notation = dict[str, str]

_ISO: Notation = {"date": "ISO8601"}
_SAMPLE_WORDS = 200
_SAMPLE_DATES = 20
_MIN_QUANTITIES = 3  # Fewer different values serve as well as categories.


def is_date_notation(notation: Notation | None) -> bool:
    return notation is not None and "date" in notation


def described(notation: Notation) -> str:
    """The result is the unit of the numbers that this notation gives."""
    return "days since 1970" if is_date_notation(notation) else notation["unit"].replace("#", " ").strip()


def with_numbers(column: Column, decimal: str | None) -> Column:
    """The column's dates or amounts become numbers, if most cells share a notation that has only one reading."""
    words, word_of_cell = column.vocabulary
    sample = [word for word in words[:_SAMPLE_WORDS] if is_quantity(word)]
    has_plain_numbers = not np.isnan(column.numbers).all()
    if len(sample) < _MIN_QUANTITIES or has_plain_numbers:
        return column
    notations = _possible_notations(sample, decimal)
    if not notations:
        return column

    readings = [_read_words(words, notation) for notation in notations]
    n_cells_read = [np.count_nonzero(~np.isnan(reading[word_of_cell])) for reading in readings]
    best = int(np.argmax(n_cells_read))
    if n_cells_read[best] <= len(word_of_cell) / 2:
        return column
    for reading, n_read in zip(readings, n_cells_read, strict=True):
        if n_read == n_cells_read[best] and not np.array_equal(reading, readings[best], equal_nan=True):
            return column  # Another notation reads as many cells, and differently, as with 01/02/2024.
    unread = [word for word, number in zip(words, readings[best], strict=True) if math.isnan(number)]
    if any(is_quantity(word) for word in unread):
        return column  # The column mixes notations, such as kg and lb.
    return in_notation(column, notations[best])


def in_notation(column: Column, notation: Notation) -> Column:
    """The words that are in this notation become numbers, and the others stay words."""
    words, word_of_cell = factorize(column.words)
    numbers = _read_words(words, notation)
    if is_date_notation(notation):  # The dates of a frame or a workbook come as ISO text.
        numbers = np.where(np.isnan(numbers), _read_words(words, _ISO), numbers)
    numbers = numbers[word_of_cell]
    is_read = ~np.isnan(numbers)
    return replace(
        column,
        numbers=np.where(is_read, numbers, column.numbers),
        words=np.where(is_read, "", column.words),
        notation=notation,
    )


def _read_words(words: list[str], notation: Notation) -> np.ndarray:
    """Each word gives its amount or its days since 1970, or NaN if it is in another notation."""
    if is_date_notation(notation):
        return _read_dates(words, notation["date"])
    amounts = np.full(len(words), np.nan)
    for index, word in enumerate(words):
        unit, number = unit_and_number(word)
        if unit == notation["unit"]:
            amounts[index] = to_number(number, notation["decimal"])
    return amounts


def _read_dates(words: list[str], date_format: str) -> np.ndarray:
    import pandas as pd

    # Words without digits are blanked, since pandas would read "now" and "today" as dates.
    candidates = [word if any(map(str.isdigit, word)) else "" for word in words]
    times = pd.to_datetime(candidates, format=date_format, errors="coerce", utc=True)
    start_of_1970 = pd.Timestamp(0, unit="s", tz="UTC")
    return np.array((times - start_of_1970) / pd.Timedelta(days=1), float)


def _possible_notations(words: list[str], decimal: str | None) -> list[Notation]:
    """The first word decides between dates and amounts."""
    is_year_and_month = re.fullmatch(r"\d{4}-\d\d", words[0]) is not None
    if is_date(words[0]) or is_year_and_month:
        return _date_notations(words)
    units = Counter(unit_and_number(word)[0] for word in words)
    unit, _ = units.most_common(1)[0]
    if is_rank(unit):
        return []
    marks = [decimal] if decimal else [".", ","]
    return [{"unit": unit, "decimal": mark} for mark in marks]


def _date_notations(words: list[str]) -> list[Notation]:
    """Only formats with a four-digit year count, and none with a named time zone."""
    from pandas.tseries.api import guess_datetime_format

    if re.match(r"\d{4}", words[0]):
        return [_ISO]
    formats = set()
    # pandas warns where the day does not come in the place that it was asked for.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for word in words[:_SAMPLE_DATES]:
            for day_comes_first in (False, True):
                date_format = guess_datetime_format(word, dayfirst=day_comes_first)
                if date_format and "%Y" in date_format and "%Z" not in date_format:
                    formats.add(date_format)
    return [{"date": date_format} for date_format in sorted(formats)]
