"""Whole-number arithmetic that Python has no name for. It works on integers and on arrays of them."""

from typing import Any


def ceil_div(dividend: Any, divisor: Any) -> Any:
    """The quotient, rounded up.

    Example:
        >>> ceil_div(7, 2), ceil_div(8, 2)
        (4, 4)
    """
    return (dividend + divisor - 1) // divisor


def round_up(value: Any, multiple: Any) -> Any:
    """The least multiple of `multiple` that is at least `value`.

    Example:
        >>> round_up(17, 8)
        24
    """
    return ceil_div(value, multiple) * multiple
