"""A table's examples as a task: how each trial's rows are split, and scaled by that trial's training rows."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.moments import moments, row_blocks
from swjax.tasks.tables import by_time
from swjax.tasks.tables.encoding import Dates, Examples
from swjax.tasks.tables.groups import GroupSplit, planned_split, random_split
from swjax.tasks.tables.shares import PART_NAMES, TEST, TRAIN, VALIDATION, shares_of, turns
from swjax.tasks.tables.table import shown
from swjax.tasks.task import PARTS, Rows, Scaling, Split, Task, input_limit

_REGRESSION_STRATA = 10
_MIN_STRATUM_ROWS = 20
_SURVEY_DRAWS = 20


class Splitting(NamedTuple):
    """What the user said about the split.

    Attributes:
        split, order: The settings of these names.
        has_groups: Whether the user named a column of groups.
        n_validation: How many of the held-out rows are ready validation rows. They come before the test rows.
    """

    split: str | None = None
    order: str | None = None
    has_groups: bool = False
    n_validation: int = 0


class _Division(NamedTuple):
    """How the rows that are not held out are divided. They are the first rows of the table.

    Attributes:
        parts: Each row's part in one split. All splits have the same sizes.
        shuffle: Gives the rows in a random order, and the part of each in that order. It is None if `parts` is the
            only split.
        description: How the summary calls the split.
        caveat: What the summary adds about it.
    """

    parts: np.ndarray
    shuffle: Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]] | None
    description: str
    caveat: str = ""


def table_task(examples: Examples, splitting: Splitting) -> Task:
    """Return the task that splits these examples: at random for each trial, by time, or as the user gave them."""
    division = _divide(examples, splitting)
    held_out_parts = np.full(examples.held_out.sum(), TEST)
    held_out_parts[: splitting.n_validation] = VALIDATION
    parts = np.append(division.parts, held_out_parts)
    n_train, n_validation, n_test = np.bincount(parts, minlength=len(PARTS)).tolist()

    rows = Rows(examples.x, examples.targets.y)
    scales_targets = examples.targets.classes is None
    shuffle = division.shuffle
    fixed_split = None if shuffle else _split(rows, np.arange(len(parts)), parts, scales_targets)

    def draw(rng: np.random.Generator) -> Split:
        if shuffle is None:
            assert fixed_split is not None
            return fixed_split
        shuffled, shuffled_parts = shuffle(rng)
        numbers = np.append(shuffled, np.flatnonzero(examples.held_out))
        return _split(rows, numbers, np.append(shuffled_parts, held_out_parts), scales_targets)

    sizes = f"{n_train} training, {n_validation} validation, {n_test} test"
    if shuffle and len(held_out_parts):
        sizes += " (the same test rows each time)"
    return Task(
        kind=examples.targets.problem,
        sampling="resampled" if shuffle else "fixed",
        draw=draw,
        fingerprint=_fingerprint(examples, None if shuffle and splitting.split is None else parts, bool(shuffle)),
        inputs=examples.recipe.inputs,
        outputs=examples.targets.names,
        summary="\n  ".join([*examples.summary, f"{division.description}: {sizes}{division.caveat}"]),
        encoding=examples.recipe._replace(limit=input_limit(n_train)).to_json(),
        from_user=True,
        fixed_test=shuffle is None or len(held_out_parts) > 0,
        keeps_best=n_validation > 0,
        row_numbers=examples.row_numbers,
    )


def _divide(examples: Examples, splitting: Splitting) -> _Division:
    all_train = np.full(np.sum(~examples.held_out), TRAIN)
    if splitting.n_validation:
        return _Division(all_train, None, "split as given, the same in every trial")
    shares = shares_of(splitting.split, has_test_rows=bool(examples.held_out.any()))
    dates = by_time.dates_to_split_by(examples, splitting.order)
    if np.count_nonzero(shares) == 1:
        return _Division(all_train, None, "split, the same in every trial")
    if dates is not None:
        return _divide_by_time(examples, dates, shares, splitting)
    if examples.groups is not None:
        return _divide_groups(examples, examples.groups[~examples.held_out], shares)

    parts = turns(shares, len(all_train))
    unfilled = np.setdiff1d(np.flatnonzero(shares), parts)
    if len(unfilled):
        raise InputError(
            f"--split={splitting.split} gives none of the {len(parts)} rows of {examples.source} to "
            f"{PART_NAMES[unfilled[0]]}: raise that share, or make it 0"
        )
    strata = _strata(examples, groups=np.arange(len(parts)))
    return _Division(parts, partial(_shuffle_rows, strata, parts), "split, drawn for each trial")


def _divide_by_time(examples: Examples, dates: Dates, shares: np.ndarray, splitting: Splitting) -> _Division:
    parts, caveat = by_time.parts_by_time(examples, dates, shares, splitting.has_groups)
    column = f"column {shown(dates.column)}"
    if splitting.order is None:
        caveat += "; --order=shuffled splits at random"
    return _Division(parts, None, f"split by time in {column}, earliest first and the same in every trial", caveat)


def _divide_groups(examples: Examples, groups: np.ndarray, shares: np.ndarray) -> _Division:
    groups = np.unique(groups, return_inverse=True)[1]
    filled_parts = np.flatnonzero(shares)
    plan = planned_split(groups, _strata(examples, groups), shares[filled_parts].tolist())
    if len(np.unique(plan.parts)) < len(filled_parts):
        raise InputError(
            f"{examples.source} has {len(plan.sizes)} groups of rows that must stay together, too few to train on "
            "every class and hold some out: give --group a column with more values"
        )

    def shuffle(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        shuffled = rng.permutation(len(groups))
        return shuffled, filled_parts[random_split(plan, rng)[groups[shuffled]]]

    return _Division(filled_parts[plan.parts[groups]], shuffle, "split, drawn for each trial", _few_splits(plan))


def _few_splits(plan: GroupSplit) -> str:
    """Warn where a few groups of unequal sizes divide in few ways, since the trials then say less than they seem to."""
    if len(plan.sizes) > 2 * _SURVEY_DRAWS:
        return ""
    different = {random_split(plan, np.random.default_rng(seed)).tobytes() for seed in range(_SURVEY_DRAWS)}
    if len(different) >= _SURVEY_DRAWS / 2:
        return ""
    return f"; the groups' sizes give only {len(different)} different splits in {_SURVEY_DRAWS} draws"


def _strata(examples: Examples, groups: np.ndarray) -> np.ndarray:
    """Return each row's stratum: its class, or the quantile of its group's mean target."""
    targets, rows = examples.targets, ~examples.held_out
    if targets.classes is not None:
        return targets.classes[rows]
    first_varying = np.argmax(np.ptp(targets.y, axis=0) > 0)
    means = np.bincount(groups, targets.y[rows, first_varying]) / np.bincount(groups)
    n_strata = np.clip(len(means) // _MIN_STRATUM_ROWS, 1, _REGRESSION_STRATA)
    borders = np.quantile(means, np.arange(1, n_strata) / n_strata)
    return np.searchsorted(borders, means)[groups]


def _shuffle_rows(strata: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Deal the shuffled rows to the parts in turn, stratum by stratum, so that all trials get as many of each."""
    shuffled = rng.permutation(len(strata))
    shuffled_parts = np.empty_like(parts)
    shuffled_parts[np.argsort(strata[shuffled], kind="stable")] = parts
    return shuffled, shuffled_parts


def _split(rows: Rows, numbers: np.ndarray, parts: np.ndarray, scales_targets: bool) -> Split:
    """Return the split in which the row `numbers[i]` belongs to `parts[i]`, standardised by its training rows."""
    numbers_by_part = {name: numbers[parts == part].astype(np.int32) for part, name in enumerate(PARTS)}
    train = numbers_by_part["train"]
    input_moments = moments(rows.x, train)
    n_outputs = rows.y.shape[1]
    output_moments = moments(rows.y, train) if scales_targets else (np.zeros(n_outputs), np.ones(n_outputs))
    return Split(rows, numbers_by_part, Scaling(*input_moments, *output_moments), input_limit(len(train)))


def _fingerprint(examples: Examples, parts: np.ndarray | None, is_shuffled: bool) -> str:
    """Hash the values, and the `parts` of any but the usual split. A header or another delimiter changes nothing."""
    classes = None if examples.targets.classes is None else examples.targets.names
    digest = hashlib.sha256(repr((examples.x.shape, classes, int(examples.held_out.sum()))).encode())
    for values in (examples.x, examples.targets.y):
        if values.dtype != float:
            digest.update(values.dtype.name.encode())
        for rows in row_blocks(*values.shape):
            digest.update(_canonical(values[rows]).tobytes())
    if examples.groups is not None:
        digest.update(b"groups" + examples.groups.astype(np.int64).tobytes())
    if parts is not None:
        digest.update((b"shuffled" if is_shuffled else b"fixed") + parts.astype(np.int8).tobytes())
    return digest.hexdigest()


def _canonical(values: np.ndarray) -> np.ndarray:
    """Return a copy in which zero and NaN, which have several bit patterns, have one each."""
    if values.dtype.kind != "f":
        return values
    canonical = values + 0.0
    canonical[np.isnan(canonical)] = np.inf
    return canonical
