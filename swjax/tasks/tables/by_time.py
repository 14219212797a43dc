"""A split by time, in which the earliest rows train and the latest test, so that no network sees the future."""

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.encoding import Dates, Examples
from swjax.tasks.tables.shares import TRAIN
from swjax.tasks.tables.table import listed, shown

_LEAST_OF_SHARE = 0.25  # A part that gets less of its share than this is not the part that was asked for.


def dates_to_split_by(examples: Examples, order: str | None) -> Dates | None:
    """Return the table's dates if it is to be split by time, and None if it is to be split at random."""
    dates = examples.dates
    if order is None:
        return dates if dates is not None and dates.in_order else None
    if order == "shuffled":
        return None
    if order != "time":
        raise InputError(f"--order must be shuffled or time, not {order!r}")
    if dates is None:
        raise InputError(f"--order=time needs a column of dates, such as 2024-01-27, and {examples.source} has none")
    return dates


def parts_by_time(examples: Examples, dates: Dates, shares: np.ndarray, keep_groups: bool) -> tuple[np.ndarray, str]:
    """Return the part of each row that is not held out, and what the summary should add about them.

    Where one class was recorded after another, the earliest rows would lack the later classes, and the latest rows
    the earlier ones. Each class is then split by time on its own.
    """
    days = _days(examples, dates)
    source = f"column {shown(dates.column)} of {examples.source}"
    groups = examples.groups[~examples.held_out] if keep_groups and examples.groups is not None else None
    if examples.targets.classes is None:
        return _parts(days, groups, shares, source), ""

    classes = examples.targets.classes[~examples.held_out]
    if groups is None and _follow_each_other(classes[np.argsort(days, kind="stable")]):
        parts = np.empty(len(days), int)
        for number in np.unique(classes):
            parts[classes == number] = _parts(days[classes == number], None, shares, source)
        return parts, "; the classes follow each other in time, so each is split on its own"

    parts = _parts(days, groups, shares, source)
    trained = np.unique(classes[parts == TRAIN])
    if len(trained) == 1:
        raise InputError(
            f"split by the dates in {source}, the training rows have only one class: give them a larger share with "
            "--split, or split at random with --order=shuffled"
        )
    labels = examples.targets.labels or []
    untrained = listed(shown(str(label)) for number, label in enumerate(labels) if number not in trained)
    return parts, f"; no training row has the classes {untrained}" if untrained else ""


def _parts(days: np.ndarray, groups: np.ndarray | None, shares: np.ndarray, source: str) -> np.ndarray:
    """Return each row's part. No part ends within a date, or within a group."""
    by_date = np.argsort(days, kind="stable")

    # A cut at position i has the i earliest rows before it.
    may_cut = np.ones(len(days) + 1, bool)
    may_cut[1:-1] = np.diff(days[by_date]) > 0
    parts = _nearest_parts(may_cut, shares)
    if parts is None:
        raise InputError(
            f"{source} has too few different dates for a split by time in these shares: change --split, or split at "
            "random with --order=shuffled"
        )
    if groups is not None:
        may_cut[1:-1] &= ~_is_within_group(groups[by_date])
        parts = _nearest_parts(may_cut, shares)
    if parts is None:
        raise InputError(
            f"a split by the dates in {source} would divide groups, which overlap in time: give --order=shuffled to "
            "test on new groups, or leave out --group to test on later dates"
        )
    part_of_row = np.empty(len(days), int)
    part_of_row[by_date] = parts
    return part_of_row


def _follow_each_other(classes: np.ndarray) -> bool:
    """Say whether the rows of each class come in one unbroken run."""
    n_runs = 1 + np.count_nonzero(np.diff(classes))
    return bool(n_runs == len(np.unique(classes)))


def _days(examples: Examples, dates: Dates) -> np.ndarray:
    """Return the dates of the rows that are not held out. In a table in date order, a gap takes the date above it."""
    days = dates.values[~examples.held_out]
    is_missing = np.isnan(days)
    if is_missing.any() and not dates.in_order:
        raise InputError(
            f"--order=time cannot place the {is_missing.sum()} rows of {examples.source} that have no date in column "
            f"{shown(dates.column)}: give them dates, or remove them"
        )
    dated_rows = np.flatnonzero(~is_missing)
    last_dated = np.searchsorted(dated_rows, np.arange(len(days)), side="right") - 1
    return days[dated_rows[np.maximum(last_dated, 0)]]


def _is_within_group(groups: np.ndarray) -> np.ndarray:
    """Mark each gap between two neighbouring rows that has rows of one group on both sides."""
    positions = np.arange(len(groups))
    last_of_group = np.zeros(groups.max() + 1, int)
    np.maximum.at(last_of_group, groups, positions)
    furthest_so_far = np.maximum.accumulate(last_of_group[groups])
    return (furthest_so_far > positions)[:-1]


def _nearest_parts(may_cut: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """Return each position's part, from the allowed cuts nearest to the shares, or None if those are too far off."""
    allowed, n_rows = np.flatnonzero(may_cut), len(may_cut) - 1
    ends = [allowed[np.abs(allowed - wanted).argmin()] for wanted in np.cumsum(shares) * n_rows]
    sizes = np.diff(ends, prepend=0)
    if (sizes < _LEAST_OF_SHARE * shares * n_rows).any():
        return None
    return np.repeat(np.arange(len(shares)), sizes)
