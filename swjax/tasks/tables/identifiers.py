"""Telling a row counter or an id from a measurement. In a table sorted by class, an id gives the answer away."""

import re

import numpy as np

from swjax.tasks.tables.table import Column

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid"}
# These also name measurements, so they count only where nearly every value is different.
_COUNTER_WORDS = {"", "index", "idx", "row", "no", "nr", "num", "number", "code", "key", "serial", "sample", "record"}


def why_identifier(column: Column) -> str | None:
    """The reason to take the column for an id, if there is one."""
    if column.is_word.any():
        distinct, n = len(column.categories[0]), column.present.sum()
        return "most of its values are different" if distinct == n > 3 or 2 * distinct > max(n, 20) else None

    values = column.numbers[column.present]
    if column.notation or (values != np.round(values)).any():
        return None
    n, distinct = len(values), len(np.unique(values))
    if distinct < 3:
        return None
    last_word = _last_word(column.name)
    if last_word in _ID_WORDS:
        return "it is named as one"
    if distinct < 0.9 * n:
        return None
    if last_word in _COUNTER_WORDS:
        return "it numbers the rows"
    steps = np.diff(values)
    if n > 3 and (steps == steps[0]).all():
        return "it counts in equal steps"

    # The birthday problem: n measurements within this span would give at least this many equal pairs.
    # A counter gives none, even shuffled or with gaps. The middle of the values keeps a stray one from hiding that.
    low, high = np.quantile(values, [0.1, 0.9])
    expected_repeats = (0.8 * n) ** 2 / (2 * (high - low + 1))
    if n - distinct <= expected_repeats / 10 and expected_repeats >= (2 if (steps > 0).all() else 7):
        return "its whole numbers lie close together and do not repeat"
    if distinct == n > 5 and np.ptp(values) == n - 1:
        return "it numbers the rows"
    if column.name is None and column.position == 1 and n >= 20:
        rising = np.mean(steps > 0) >= 0.85
        long_and_uneven = np.median(values) >= 1e5 and values.max() > 100 * values.min() > 0
        if (rising or long_and_uneven) and np.mean(values % 10 == 0) < 0.5:
            return "it comes first and holds a different serial number in nearly every row"
    return None


def _last_word(name: str | None) -> str | None:
    """`id` of PassengerId and patient_id; "" for a blank name and for pandas' `Unnamed: 0`."""
    if name is None or name.isdigit():
        return None
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|^Unnamed:", " ", name))
    return words[-1].lower() if words else ""
