"""Tells a quantity, which is a date or an amount such as "12 kg", from a label with digits such as "Class 2"."""

import calendar
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_MAX_BANDS = 10
_MIN_AMOUNTS_IN_A_UNIT = 3

_AMOUNT = re.compile(
    r"""
    (?P<sign>[-+−]?)
    (?P<before>[^\d+−-]*?)                                          # $ or EUR
    (?P<number>[-+−]?(?:\d{1,3}(?:\s\d{3})+|\.?\d)(?:[\d.,'’]*\d)?)
    (?P<after>\D*|[^\d.,:/-]\D+\d)                                  # kg or m2
    """,
    re.VERBOSE,
)
_LABEL = re.compile(
    r"""
    (?P<stem>[^\W\d]\D*)\d+(?:[^\W\d]+\d*)*                         # Class 2, A11 or H1N1
    | (?P<short_stem>[^\W\d][^\d\s]*)\d+[\w.-]*                     # v1.10
    """,
    re.VERBOSE,
)
_NUMBERED_WORD = re.compile(r"\D+[ .](?P<number>\d{1,12})")
_CURRENCY_CODE_AND_AMOUNT = re.compile(r"[A-Z]{3}( \d+|\d+\.\d\d)")
_ENDS_IN_A_YEAR = re.compile(r" (19|20)\d\d$")
_THREE_PARTS_OR_A_TIME = re.compile(r"\d[-./ ]\w+[-./ ]\d|\d:\d\d")

_MONTHS = {name.casefold() for name in (*calendar.month_name, *calendar.month_abbr, "Sept") if name}
_WEEKDAYS = {name.casefold() for name in (*calendar.day_name, *calendar.day_abbr, "Tues", "Thur", "Thurs")}


def is_quantity(word: str) -> bool:
    """A word is a quantity if its digits measure something, rather than number a label."""
    label = _LABEL.fullmatch(word)
    if label is None:
        return any(map(str.isdigit, word))
    stem = label["stem"] or label["short_stem"]
    has_currency_sign = any(unicodedata.category(character) == "Sc" for character in stem)
    is_money = has_currency_sign or _CURRENCY_CODE_AND_AMOUNT.fullmatch(word) is not None
    return is_money or _names_a_month_or_day(word) or _ENDS_IN_A_YEAR.search(word) is not None


def is_date(quantity: str) -> bool:
    """A quantity is a date if it has the parts of a date or a time, in whatever format."""
    return _names_a_month_or_day(quantity) or _THREE_PARTS_OR_A_TIME.search(quantity) is not None


def _names_a_month_or_day(word: str) -> bool:
    """A weekday counts only at the start, since "6 mon" is an amount."""
    parts = re.findall(r"\d+|[^\W\d_]+", word.casefold())
    return not _MONTHS.isdisjoint(parts) or not _WEEKDAYS.isdisjoint(parts[:1])


def quantities_among(words: Collection[str]) -> list[str]:
    """The words are judged together: "Store 12" and "kr 120" look alike, but only labels count up from about 1."""
    numbered = {}
    for word in words:
        if match := _NUMBERED_WORD.fullmatch(word):
            numbered[word] = int(match["number"])
    numbered_are_amounts = len(numbered) > _MAX_BANDS and max(numbered.values()) > 3 * len(numbered)
    return [word for word in words if is_quantity(word) or (numbered_are_amounts and word in numbered)]


def are_bands(quantities: Collection[str]) -> bool:
    """Bands are a few ranges or ranks, such as "20-29" or "3rd", which serve as categories."""
    if len(quantities) > _MAX_BANDS:
        return False
    if len(quantities) > 2 and all(is_date(quantity) for quantity in quantities):
        return False
    units = Counter(unit_and_number(quantity)[0] for quantity in quantities)
    return all(is_rank(unit) or count < _MIN_AMOUNTS_IN_A_UNIT for unit, count in units.items())


def is_rank(unit: str) -> bool:
    """A rank's ending is no unit, and neither is the blank that a range such as "20-29" gives."""
    return unit in ("", "#st", "#nd", "#rd", "#th", "#.")


def unit_and_number(word: str) -> tuple[str, str]:
    """The unit has # in the number's place. Both are blank for a word that is no amount.

    Example:
        >>> unit_and_number("-$1,200.50"), unit_and_number("49 m2"), unit_and_number("20-29")
        (('$#', '-1,200.50'), ('#m2', '49'), ('', ''))
    """
    amount = _AMOUNT.fullmatch(word)
    if amount is None:
        return "", ""
    return f"{amount['before'].strip()}#{amount['after'].strip()}", amount["sign"] + amount["number"]
