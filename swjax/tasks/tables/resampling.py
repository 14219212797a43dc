"""A stratified split of one table for each trial, scaled by its own training rows."""

import hashlib
from functools import partial

import numpy as np

from swjax.tasks.tables.encoding import Examples
from swjax.tasks.tables.table import MAX_MAGNITUDE
from swjax.tasks.task import Rows, Scaling, Split, Task

_TRAIN, _VALIDATION, _TEST = range(3)
_REGRESSION_STRATA = 10
_MIN_STRATUM_ROWS = 20


def resampled_task(examples: Examples) -> Task:
    """Rows are dealt like cards, class by class, so that every trial has the same numbers of each."""
    targets, held_out = examples.targets, examples.held_out
    turn = [_TRAIN, _VALIDATION, _TRAIN] if held_out.any() else [_TRAIN, _VALIDATION, _TRAIN, _TEST]
    deal = np.resize(turn, np.sum(~held_out))
    strata = _quantile_bins(targets.y[~held_out, 0]) if targets.classes is None else targets.classes[~held_out]
    sizes = np.bincount(deal, minlength=3) + np.array([0, 0, held_out.sum()])
    split = f"split, drawn for each trial: {sizes[0]} training, {sizes[1]} validation, {sizes[2]} test"
    return Task(
        kind="regression" if targets.classes is None else "classification",
        sampling="resampled",
        draw=partial(_draw, examples, strata, deal),
        fingerprint=_fingerprint(examples),
        inputs=examples.inputs,
        outputs=targets.names,
        summary="\n  ".join([*examples.summary, split + (" (the test file)" if held_out.any() else "")]),
        own=True,
    )


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    bins = np.clip(len(values) // _MIN_STRATUM_ROWS, 1, _REGRESSION_STRATA)
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)


def _draw(examples: Examples, strata: np.ndarray, deal: np.ndarray, rng: np.random.Generator) -> Split:
    shuffled = rng.permutation(len(strata))  # the rows of a test file come after these
    part = np.empty_like(deal)
    part[np.argsort(strata[shuffled], kind="stable")] = deal
    train, validation = shuffled[part == _TRAIN], shuffled[part == _VALIDATION]
    test = np.append(shuffled[part == _TEST], np.flatnonzero(examples.held_out))

    x, y = examples.x, examples.targets.y
    unscaled = np.zeros(y.shape[1]), np.ones(y.shape[1])
    scaling = Scaling(*_moments(x[train]), *(_moments(y[train]) if examples.targets.classes is None else unscaled))
    x = _standardised(x, scaling.input_offset, scaling.input_scale)
    y = _standardised(y, scaling.output_offset, scaling.output_scale)
    return Split(Rows(x[train], y[train]), Rows(x[validation], y[validation]), Rows(x[test], y[test]), scaling)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation without its missing values. A constant column gets a scale of 1."""
    present = ~np.isnan(values)
    count = np.maximum(present.sum(axis=0), 1)
    mean = np.where(present, values, 0).sum(axis=0) / count
    deviation = np.sqrt((np.where(present, values - mean, 0) ** 2).sum(axis=0) / count)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)  # the deviation of a constant may be rounding error
    return mean, np.where(varies & (deviation > 0), deviation, 1.0)


def _standardised(values: np.ndarray, offset: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scaled = np.clip((values - offset) / scale, -MAX_MAGNITUDE, MAX_MAGNITUDE).astype(np.float32)
    scaled[np.isnan(scaled)] = 0
    return scaled


def _fingerprint(examples: Examples) -> str:
    """Of the values alone, so that a header or another delimiter does not change it."""
    classes = None if examples.targets.classes is None else examples.targets.names
    digest = hashlib.sha256(repr((examples.x.shape, classes, int(examples.held_out.sum()))).encode())
    for values in (examples.x, examples.targets.y):
        digest.update(np.nan_to_num(values + 0.0, nan=np.inf).tobytes())  # NaN and zero have several bit patterns
    return digest.hexdigest()
