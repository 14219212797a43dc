"""The one exception that swjax raises for bad input."""

import difflib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """A setting, file or folder that swjax cannot use. The message is one line and names the cause.

    Example:
        >>> import swjax
        >>> swjax.regular("5x1")
        Traceback (most recent call last):
        swjax.errors.InputError: layers='5x1' needs at least two layers, the input and the output
    """


def suggestion(word: Any, known: Iterable[str]) -> str:
    """A clause that offers the nearest known word, if one is near."""
    close = difflib.get_close_matches(str(word)[:100], list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
