"""A stratified split of one table for each trial, scaled by its own training rows."""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np

from swjax.errors import InputError
from swjax.tasks.moments import moments
from swjax.tasks.tables.encoding import Examples
from swjax.tasks.tables.groups import Deal, first_deal, redeal
from swjax.tasks.task import PARTS, Rows, Scaling, Split, Task, input_limit

_TRAIN, _VALIDATION, _TEST = range(3)
_REGRESSION_STRATA = 10
_MIN_STRATUM_ROWS = 20
_SURVEY_DRAWS = 20

# Gives the rows in a random order, and the part of each in that order.
Dealer = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]


def resampled_task(examples: Examples) -> Task:
    """Rows are dealt like cards, class by class, so that every trial has the same numbers of each."""
    targets, held_out = examples.targets, examples.held_out
    turn = [_TRAIN, _VALIDATION, _TRAIN] if held_out.any() else [_TRAIN, _VALIDATION, _TRAIN, _TEST]
    dealer: Dealer
    if examples.groups is None:
        parts = np.resize(turn, np.sum(~held_out))
        dealer, caveat = partial(_deal_rows, _strata(examples, np.arange(len(parts))), parts), ""
    else:
        deal = _first_deal(examples, examples.groups[~held_out], turn)
        parts = deal.parts[deal.of_row]
        dealer, caveat = partial(_deal_groups, deal), _few_splits(deal)
    sizes = np.bincount(parts, minlength=3) + np.array([0, 0, held_out.sum()])
    split = f"split, drawn for each trial: {sizes[0]} training, {sizes[1]} validation, {sizes[2]} test"
    return Task(
        kind=targets.problem,
        sampling="resampled",
        draw=partial(_draw, examples, Rows(examples.x, targets.y), dealer),
        fingerprint=_fingerprint(examples),
        inputs=examples.recipe.inputs,
        outputs=targets.names,
        summary="\n  ".join([*examples.summary, split + (" (the test file)" if held_out.any() else "") + caveat]),
        encoding=examples.recipe._replace(limit=input_limit(sizes[_TRAIN])).to_json(),
        own=True,
        fixed_test=bool(held_out.any()),
        keeps_best=True,
    )


def _strata(examples: Examples, groups: np.ndarray) -> np.ndarray:
    """Each row's class, or the quantile of its group's mean target."""
    targets, rows = examples.targets, ~examples.held_out
    if targets.classes is not None:
        return targets.classes[rows]
    return _quantile_bins(np.bincount(groups, targets.y[rows, 0]) / np.bincount(groups))[groups]


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    bins = np.clip(len(values) // _MIN_STRATUM_ROWS, 1, _REGRESSION_STRATA)
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)


def _deal_rows(strata: np.ndarray, turns: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    shuffled = rng.permutation(len(strata))
    part = np.empty_like(turns)
    part[np.argsort(strata[shuffled], kind="stable")] = turns
    return shuffled, part


def _first_deal(examples: Examples, groups: np.ndarray, turn: list[int]) -> Deal:
    groups = np.unique(groups, return_inverse=True)[1]
    shares = np.bincount(turn).tolist()
    deal = first_deal(groups, _strata(examples, groups), shares)
    if len(set(deal.parts)) < len(shares):
        raise InputError(
            f"{examples.source} has {len(deal.sizes)} groups of rows that must stay together, too few to train on "
            "every class and hold some out: give --group a column with more values"
        )
    return deal


def _deal_groups(deal: Deal, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    shuffled = rng.permutation(len(deal.of_row))
    return shuffled, redeal(deal, rng)[shuffled]


def _few_splits(deal: Deal) -> str:
    """A few groups of unequal sizes can be divided in few ways, and the trials then say less than they seem to."""
    if len(deal.sizes) > 2 * _SURVEY_DRAWS:
        return ""
    n = len({redeal(deal, np.random.default_rng(seed)).tobytes() for seed in range(_SURVEY_DRAWS)})
    return f"; the groups' sizes give only {n} different in {_SURVEY_DRAWS} draws" if 2 * n < _SURVEY_DRAWS else ""


def _draw(examples: Examples, rows: Rows, dealer: Dealer, rng: np.random.Generator) -> Split:
    shuffled, part = dealer(rng)  # the rows of a test file come after these
    train, validation = shuffled[part == _TRAIN], shuffled[part == _VALIDATION]
    test = np.append(shuffled[part == _TEST], np.flatnonzero(examples.held_out))
    numbers = {name: each.astype(np.int32) for name, each in zip(PARTS, (train, validation, test), strict=True)}

    unscaled = np.zeros(rows.y.shape[1]), np.ones(rows.y.shape[1])
    of_targets = moments(rows.y, train) if examples.targets.classes is None else unscaled
    return Split(rows, numbers, Scaling(*moments(rows.x, train), *of_targets), input_limit(len(train)))


def _fingerprint(examples: Examples) -> str:
    """Of the values alone, so that a header or another delimiter does not change it."""
    classes = None if examples.targets.classes is None else examples.targets.names
    digest = hashlib.sha256(repr((examples.x.shape, classes, int(examples.held_out.sum()))).encode())
    for values in (examples.x, examples.targets.y):
        digest.update(np.nan_to_num(values + 0.0, nan=np.inf).tobytes())  # NaN and zero have several bit patterns
    if examples.groups is not None:
        digest.update(b"groups" + examples.groups.astype(np.int64).tobytes())
    return digest.hexdigest()
