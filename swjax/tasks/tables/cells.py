"""Reads one cell of text as a number, a word or a missing value."""

import math
import re
import unicodedata

import numpy as np

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"})

_SPACES = " \u00a0\u202f'’"  # These group thousands under either decimal mark.
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}  # Each decimal mark has its marks for thousands.


def _number_pattern(mark: str) -> re.Pattern[str]:
    in_thousands = rf"[1-9]\d{{0,2}}([{_GROUPING[mark]}]\d{{3}})+"
    with_whole_part = rf"({in_thousands}|\d+)([{mark}]\d*)?"
    without_whole_part = rf"[{mark}]\d+"
    exponent = r"e[-+]?\d+"
    finite = rf"[-+−]?({with_whole_part}|{without_whole_part})({exponent})?"
    return re.compile(rf"{finite}|[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)


_NUMBER = {mark: _number_pattern(mark) for mark in _GROUPING}
_TO_PLAIN = {mark: str.maketrans(mark + "−", ".-", grouping) for mark, grouping in _GROUPING.items()}


def to_number(cell: str, decimal: str) -> float:
    """The result is the cell's value under this decimal mark, or NaN.

    Example:
        >>> to_number("1.234,5", ","), to_number("1.234,5", ".")
        (1234.5, nan)
    """
    return float(cell.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    """A cell is a number if either decimal mark makes it one."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def numbers_and_words(cells: np.ndarray, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The result is the `numbers` and `words` of a `Column`. For speed, each distinct cell is parsed only once."""
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = pa.array(cells, pa.large_string()).dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    numbers = np.empty(len(distinct))
    words = np.full(len(distinct), "", object)

    # Arrow parses plain numbers, such as -1.5e3, in bulk.
    plain_number = rf"^[-+]?[0-9]+([{decimal}][0-9]+)?([eE][-+]?[0-9]{{1,2}})?$"
    plain = pc.match_substring_regex(distinct, plain_number).to_numpy(zero_copy_only=False)
    numbers[plain] = pc.replace_substring(distinct.filter(plain), decimal, ".").cast(pa.float64())

    others = distinct.filter(~plain).to_pylist()
    numbers[~plain] = [to_number(cell, decimal) for cell in others]
    words[~plain] = ["" if cell in MISSING else cell for cell in others]
    words[~np.isnan(numbers)] = ""
    return numbers[codes], words[codes]


def factorize(cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The result is the distinct cells in the order in which they first come, and each cell's index among them."""
    import pyarrow as pa

    encoded = pa.array(cells, pa.large_string()).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(int)


def number_label(number: float) -> str:
    """The result names the category that a number stands for."""
    return f"{number + 0:.15g}"  # Adding 0 turns -0.0 into 0.0.


def spelling(word: str) -> str:
    """A word's spelling is what is left without its case, spacing, character width and final full stop."""
    folded = unicodedata.normalize("NFKC", word).casefold()
    return "".join(filter(_is_visible, folded)).rstrip(".")


def _is_visible(character: str) -> bool:
    is_control_or_format = unicodedata.category(character) in ("Cc", "Cf")
    return not character.isspace() and not is_control_or_format
