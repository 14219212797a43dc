"""Numbers that are written as text: dates, and amounts with a unit.

A notation is `{"date": format}` or `{"unit": "$#", "decimal": mark}`, where # stands for the number.
"""

import calendar
import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from swjax.tasks.tables.cells import factorize, to_number
from swjax.tasks.tables.table import Column

Notation = dict[str, str]

_ISO: Notation = {"date": "ISO8601"}
_SAMPLE = 200
_MAX_BANDS = 10
_AMOUNT = re.compile(r"([-+−]?)([^\d+−-]*?)([-+−]?(?:\d{1,3}(?:\s\d{3})+|\.?\d)(?:[\d.,'’]*\d)?)(\D*|[^\d.,:/-]\D+\d)")
# A word with a number: Class 2, A11, H1N1, v1.10.
_LABEL = re.compile(r"([^\W\d]\D*)(\d+)(?:[^\W\d]+\d*)*|([^\W\d][^\d\s]*)(\d+)[\w.-]*")
_MONEY = re.compile(r"[A-Z]{3}( \d+|\d+\.\d\d)")
_MONTHS = {name.casefold() for name in (*calendar.month_name, *calendar.month_abbr) if name}


def quantities_among(words: Collection[str]) -> list[str]:
    """Labels count from about 1, as in "Store 12". Many words whose numbers do not, as in "kr 120", are amounts."""
    numbered = {word: int(match[1]) for word in words if (match := re.fullmatch(r"\D+[ .](\d{1,12})", word))}
    are_amounts = len(numbered) > _MAX_BANDS and max(numbered.values()) > 3 * len(numbered)
    return [word for word in words if _is_quantity(word) or (are_amounts and word in numbered)]


def _is_quantity(word: str) -> bool:
    """Whether the digits in a word measure something, rather than number a label."""
    if not (label := _LABEL.fullmatch(word)):
        return any(map(str.isdigit, word))
    stem = label[1] or label[3]
    is_money = bool(_MONEY.fullmatch(word)) or any(unicodedata.category(c) == "Sc" for c in stem)
    return is_money or stem.strip(" .-/").casefold() in _MONTHS or bool(re.search(r" (19|20)\d\d$", word))


def are_bands(quantities: Collection[str]) -> bool:
    """Whether quantities name a few ranges or ranks, as "20-29" and "3rd" do, rather than dates or amounts."""
    if len(quantities) > _MAX_BANDS or (len(quantities) > 2 and all(map(_is_date, quantities))):
        return False
    units = Counter(_unit_and_number(word)[0] for word in quantities)
    return all(count < 3 for unit, count in units.items() if not _is_rank(unit))


def _is_rank(unit: str) -> bool:
    return unit in ("", "#st", "#nd", "#rd", "#th", "#.")


def _is_date(word: str) -> bool:
    """Whether a quantity has the parts of a date or a time, in whatever format."""
    parts = re.findall(r"\d+|[^\W\d]+", word.casefold())
    return not _MONTHS.isdisjoint(parts) or bool(re.search(r"\d[-./ ]\w+[-./ ]\d|\d:\d\d", word))


def with_numbers(column: Column, decimal: str | None) -> Column:
    """The column with its dates or amounts as numbers, if most cells share a notation that has only one reading."""
    words, codes = column.vocabulary
    sample = [word for word in words[:_SAMPLE] if _is_quantity(word)]
    if len(sample) < 3 or not np.isnan(column.numbers).all():
        return column
    notations = list(_notations(sample, decimal))
    readings = [read_words(words, notation) for notation in notations]
    if not readings:
        return column
    counts = [np.sum(~np.isnan(reading[codes])) for reading in readings]
    best = int(np.argmax(counts))
    rivals = [reading for reading, count in zip(readings, counts, strict=True) if count == counts[best]]
    unread = [word for word, number in zip(words, readings[best], strict=True) if math.isnan(number)]
    is_ambiguous = any(not np.array_equal(rival, readings[best], equal_nan=True) for rival in rivals)
    if is_ambiguous or 2 * counts[best] <= len(codes) or any(map(_is_quantity, unread)):
        return column
    return in_notation(column, notations[best])


def in_notation(column: Column, notation: Notation) -> Column:
    """Words that are not in this notation stay words."""
    words, codes = factorize(column.words)
    numbers = read_words(words, notation)
    if "date" in notation:  # a frame's or a workbook's dates come as ISO text
        numbers = np.where(np.isnan(numbers), read_words(words, _ISO), numbers)
    is_read = ~np.isnan(numbers[codes])
    return replace(
        column,
        numbers=np.where(is_read, numbers[codes], column.numbers),
        words=np.where(is_read, "", column.words),
        notation=notation,
    )


def read_words(words: list[str], notation: Notation) -> np.ndarray:
    """Amounts, or days since 1970. NaN for a word in another notation."""
    if "date" in notation:
        import pandas as pd

        dated = [word if any(map(str.isdigit, word)) else "" for word in words]  # pandas reads "now" and "today"
        times = pd.to_datetime(dated, format=notation["date"], errors="coerce", utc=True)
        return np.array((times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1), float)
    amounts = map(_unit_and_number, words)
    return np.array(
        [to_number(n, notation["decimal"]) if unit == notation["unit"] else math.nan for unit, n in amounts]
    )


def described(notation: Notation) -> str:
    return "days since 1970" if "date" in notation else notation["unit"].replace("#", " ").strip()


def _unit_and_number(word: str) -> tuple[str, str]:
    if not (match := _AMOUNT.fullmatch(word)):
        return "", ""
    sign, before, number, after = match.groups()
    return f"{before.strip()}#{after.strip()}", sign + number


def _notations(words: list[str], decimal: str | None) -> Iterator[Notation]:
    """Every notation that the words may be in."""
    from pandas.tseries.api import guess_datetime_format

    if not _is_date(words[0]) and not re.fullmatch(r"\d{4}-\d\d", words[0]):
        unit = Counter(_unit_and_number(word)[0] for word in words).most_common(1)[0][0]
        yield from ({"unit": unit, "decimal": mark} for mark in decimal or ".," if not _is_rank(unit))
    elif re.match(r"\d{4}", words[0]):
        yield _ISO
    else:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the day does not come where asked
            formats = {guess_datetime_format(word, first) or "" for word in words[:20] for first in (False, True)}
        yield from ({"date": each} for each in sorted(formats) if "%Y" in each and "%Z" not in each)
