"""What one cell of text is: a number, a word or missing."""

import math
import re
import unicodedata

import numpy as np

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"})

_PLAIN = r"^[-+]?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,2})?$"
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


def numbers_and_words(cells: np.ndarray, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The two arrays of a `Column`. Each distinct cell is parsed once, and plain numbers in bulk."""
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = pa.array(cells, pa.large_string()).dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    numbers, words = np.empty(len(distinct)), np.full(len(distinct), "", object)
    plain = pc.match_substring_regex(distinct, _PLAIN.replace("[.]", f"[{decimal}]")).to_numpy(zero_copy_only=False)
    numbers[plain] = pc.replace_substring(distinct.filter(plain), decimal, ".").cast(pa.float64())
    others = distinct.filter(~plain).to_pylist()
    numbers[~plain] = [to_number(cell, decimal) for cell in others]
    words[~plain] = ["" if cell in MISSING else cell for cell in others]
    words[~np.isnan(numbers)] = ""
    return numbers[codes], words[codes]


def factorize(cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct cells in the order in which they first come, and each cell's index among them."""
    import pyarrow as pa

    encoded = pa.array(cells, pa.large_string()).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(int)


def number_label(number: float) -> str:
    return f"{number + 0:.15g}"


def spelling(word: str) -> str:
    """What is left of a word without its case, spacing, character width and final full stop."""
    folded = unicodedata.normalize("NFKC", word).casefold()
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) not in ("Cc", "Cf")).rstrip(".")
