"""What one cell of text is: a number, a word or missing."""

import math
import re
from collections.abc import Sequence

import numpy as np

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"})

_SPACES = " \u00a0\u202f'’"  # these group thousands under either decimal mark
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(([1-9]\d{{0,2}}([{grouping}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PLAIN = {mark: str.maketrans(mark + "−", ".-", grouping) for mark, grouping in _GROUPING.items()}


def to_number(cell: str, decimal: str) -> float:
    """The cell's value under this decimal mark, or NaN.

    Example:
        >>> to_number("1.234,5", ","), to_number("1.234,5", ".")
        (1234.5, nan)
    """
    return float(cell.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def numbers_and_words(cells: Sequence[str], decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The two arrays of a `Column`. Each distinct cell is parsed once."""
    distinct: dict[str, int] = {}
    codes = np.array([distinct.setdefault(cell, len(distinct)) for cell in cells], int)
    numbers = np.array([to_number(cell, decimal) for cell in distinct])
    words = np.array(["" if cell in MISSING else cell for cell in distinct], object)
    words[~np.isnan(numbers)] = ""
    return numbers[codes], words[codes]
