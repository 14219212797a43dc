"""Tells a row counter or an id from a measurement. In a table sorted by class, an id gives the answer away."""

import re

import numpy as np

from swjax.tasks.tables.table import Column

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid"}
# These also name measurements, so they count only where nearly every value is different.
_COUNTER_WORDS = {"", "index", "idx", "row", "no", "nr", "num", "number", "code", "key", "serial", "sample", "record"}
_NEARLY_ALL = 0.9


def why_identifier(column: Column) -> str | None:
    """The result is the reason to take the column for an id, or None if there is none."""
    if column.is_word.any():
        return "most of its values are different" if _has_mostly_different_words(column) else None

    values = column.numbers[column.present]
    if column.notation or (values != np.round(values)).any():
        return None
    n_values, n_distinct = len(values), len(np.unique(values))
    if n_distinct < 3:
        return None
    last_word = _last_word(column.name)
    if last_word in _ID_WORDS:
        return "it is named as one"
    if n_distinct < _NEARLY_ALL * n_values:
        return None
    if last_word in _COUNTER_WORDS:
        return "it numbers the rows"
    steps = np.diff(values)
    if n_values > 3 and (steps == steps[0]).all():
        return "it counts in equal steps"
    if _has_too_few_repeats(values, n_distinct):
        return "its whole numbers lie close together and do not repeat"
    is_shuffled_count = n_distinct == n_values and np.ptp(values) == n_values - 1
    if n_values > 5 and is_shuffled_count:
        return "it numbers the rows"
    if column.name is None and column.position == 1 and _are_serial_numbers(values):
        return "it comes first and holds a different serial number in nearly every row"
    return None


def _has_mostly_different_words(column: Column) -> bool:
    """In a short column, all of the words must differ."""
    categories, _ = column.categories
    n_distinct, n_values = len(categories), np.count_nonzero(column.present)
    all_differ = n_distinct == n_values and n_values > 3
    most_differ = n_distinct > n_values / 2 and n_distinct > 10
    return bool(all_differ or most_differ)


def _has_too_few_repeats(values: np.ndarray, n_distinct: int) -> bool:
    """Whole measurements in a narrow span repeat, as birthdays do. A counter does not, even shuffled or with gaps."""
    # Only the middle 80% of the values count, so that a stray one does not widen the span.
    low, high = np.quantile(values, [0.1, 0.9])
    n_pairs = (0.8 * len(values)) ** 2 / 2
    expected_repeats = n_pairs / (high - low + 1)
    n_repeats = len(values) - n_distinct
    # Values that also rise from row to row need less evidence.
    least_expected = 2 if (np.diff(values) > 0).all() else 7
    return bool(expected_repeats >= least_expected and n_repeats <= expected_repeats / 10)


def _are_serial_numbers(values: np.ndarray) -> bool:
    """Serial numbers mostly rise, or are long and of uneven lengths. Unlike prices, few of them are round."""
    if len(values) < 20:
        return False
    mostly_rise = np.mean(np.diff(values) > 0) >= 0.85
    are_long_and_uneven = np.median(values) >= 1e5 and values.min() > 0 and values.max() > 100 * values.min()
    are_mostly_round = np.mean(values % 10 == 0) >= 0.5
    return bool((mostly_rise or are_long_and_uneven) and not are_mostly_round)


def _last_word(name: str | None) -> str | None:
    """The last word is `id` in PassengerId and patient_id, and "" in a blank name and in pandas' `Unnamed: 0`."""
    if name is None or name.isdigit():
        return None
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("Unnamed:"))
    words = re.findall(r"[^\W\d_]+", spaced)
    return words[-1].lower() if words else ""
