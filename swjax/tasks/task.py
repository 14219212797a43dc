"""What every task gives a sweep: a way to draw one trial's rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np


class Rows(NamedTuple):
    """Float32 inputs [row, input] and targets [row, output], as the network sees them. May hold no rows."""

    x: np.ndarray
    y: np.ndarray


class Scaling(NamedTuple):
    """The network sees `(value - offset) / scale` of each input and target, and 0 for a missing input."""

    input_offset: np.ndarray
    input_scale: np.ndarray
    output_offset: np.ndarray
    output_scale: np.ndarray


def input_limit(n_training_rows: int) -> float:
    """The bound on a standardised input, since a column that hardly varies in training magnifies other rows' values.

    No training row lies more than √n deviations from the mean, so those rows are never changed.
    """
    return max(10.0, math.sqrt(n_training_rows))


def standardised(values: np.ndarray, offset: np.ndarray, scale: np.ndarray, limit: float) -> np.ndarray:
    """As float32 within ±`limit`, with 0 for a missing value."""
    scaled = np.clip((values - offset) / scale, -limit, limit).astype(np.float32)
    scaled[np.isnan(scaled)] = 0
    return scaled


class Split(NamedTuple):
    """One trial's data. `scaling` is None where the rows are used as they come."""

    train: Rows
    validation: Rows
    test: Rows
    scaling: Scaling | None = None


@dataclass(frozen=True)
class Task:
    """A source of splits, all of the same shapes.

    Attributes:
        kind: Classification has an accuracy; regression has linear outputs.
        sampling: Whether trials share one split, resample one table, or each get fresh patterns.
        draw: One trial's split, from that trial's generator.
        fingerprint: Changes whenever the data does.
        inputs, outputs: The names of the input and output neurons, where they have any.
        summary: What was understood of a file, for the user to check.
        encoding: As JSON, how raw rows become inputs and outputs become labels. It is stored with a run.
        own: Whether this is a user's table, frame, arrays or function, rather than a published benchmark's format.
    """

    kind: Literal["patterns", "classification", "regression"]
    sampling: Literal["fixed", "resampled", "generated"]
    draw: Callable[[np.random.Generator], Split]
    fingerprint: str = ""
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    summary: str = ""
    encoding: dict[str, Any] | None = field(default=None, compare=False)
    own: bool = False
