"""What every task gives a sweep: its rows, and a way to draw one trial's split of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

PARTS = ("train", "validation", "test")
Kind = Literal["patterns", "classification", "regression"]

_TARGET_LIMIT = 1e30  # It leaves room below the largest float32.


class Rows(NamedTuple):
    """Inputs `x` [row, input] and targets `y` [row, output]. There may be no rows."""

    x: np.ndarray
    y: np.ndarray


class Scaling(NamedTuple):
    """The network sees `(value - offset) / scale` of each input and target, and 0 for a missing input."""

    input_offset: np.ndarray
    input_scale: np.ndarray
    output_offset: np.ndarray
    output_scale: np.ndarray


def input_limit(n_training_rows: int) -> float:
    """Return the bound on a standardised input. A column that hardly varies in training would magnify other values.

    No training row lies more than √n deviations from the mean, so those rows are never changed.
    """
    return max(10.0, math.sqrt(n_training_rows))


def standardised(values: np.ndarray, offset: np.ndarray, scale: np.ndarray, limit: float) -> np.ndarray:
    """Return `(values - offset) / scale` as float32 within ±`limit`, with 0 for a missing value."""
    scaled = values - offset
    scaled /= scale
    scaled = scaled.clip(-limit, limit, out=scaled).astype(np.float32)
    scaled[np.isnan(scaled)] = 0
    return scaled


@dataclass(frozen=True, eq=False)
class Split:
    """One trial's data: which rows train, validate and test, and how they are scaled.

    Attributes:
        rows: All rows, unscaled. The inputs keep the type that they came in, and are NaN where missing. Classes are
            one-hot. Unless a task is generated, all its splits share this one object.
        numbers: The int32 row numbers of "train", "validation" and "test". A part may be empty.
        scaling: None where the network takes the rows as they are.
        limit: The bound on the magnitude of a scaled input.
    """

    rows: Rows
    numbers: dict[str, np.ndarray]
    scaling: Scaling | None = None
    limit: float = math.inf

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of training, validation and test rows."""
        return len(self.numbers["train"]), len(self.numbers["validation"]), len(self.numbers["test"])

    @property
    def n_inputs(self) -> int:
        """The number of input neurons."""
        return self.rows.x.shape[1]

    @property
    def n_outputs(self) -> int:
        """The number of output neurons."""
        return self.rows.y.shape[1]

    def scaled(self, numbers: np.ndarray) -> Rows:
        """Return a float32 copy of the rows with these numbers, as the network sees them."""
        x, y = self.rows.x[numbers], self.rows.y[numbers]
        if self.scaling is None:
            return Rows(np.asarray(x, np.float32), np.asarray(y, np.float32))
        return Rows(
            standardised(x, self.scaling.input_offset, self.scaling.input_scale, self.limit),
            standardised(y, self.scaling.output_offset, self.scaling.output_scale, _TARGET_LIMIT),
        )

    @property
    def train(self) -> Rows:
        """A scaled copy of all training rows. On large data, take a few at a time with `scaled`."""
        return self.scaled(self.numbers["train"])

    @property
    def validation(self) -> Rows:
        """A scaled copy of all validation rows."""
        return self.scaled(self.numbers["validation"])

    @property
    def test(self) -> Rows:
        """A scaled copy of all test rows."""
        return self.scaled(self.numbers["test"])


def consecutive_parts(sizes: Sequence[int]) -> dict[str, np.ndarray]:
    """Return the row numbers of a split whose training, validation and test rows follow each other."""
    n_train, n_validation, n_test = sizes
    numbers = np.arange(n_train + n_validation + n_test, dtype=np.int32)
    first_test = n_train + n_validation
    return {"train": numbers[:n_train], "validation": numbers[n_train:first_test], "test": numbers[first_test:]}


@dataclass(frozen=True)
class Task:
    """A source of splits, all of the same shapes.

    Attributes:
        kind: Classification has an accuracy; regression has linear outputs.
        sampling: Whether trials share one split, resample one table, or each get fresh patterns.
        draw: Gives one trial's split, from that trial's generator.
        fingerprint: Changes whenever the data does.
        inputs, outputs: The names of the input and output neurons, where they have any.
        summary: What was understood of a file, for the user to check.
        encoding: As JSON, how raw rows become inputs and outputs become labels. It is stored with a run.
        from_user: Whether this is a user's table, frame, arrays or function, rather than a published benchmark.
        defaults: The settings that the task recommends, for an arm that leaves them unset.
        image_shape: The height, width and any channels of a row, where rows are flattened images.
        fixed_test: Whether every trial has the same test rows.
        keeps_best: Whether a trial ends with the weights of its best validation score, rather than its last.
        row_numbers: Each row's number in the user's file or array that it came from. None stands for 0, 1, 2 and so on.
    """

    kind: Kind
    sampling: Literal["fixed", "resampled", "generated"]
    draw: Callable[[np.random.Generator], Split]
    fingerprint: str = ""
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    summary: str = ""
    encoding: dict[str, Any] | None = field(default=None, compare=False)
    from_user: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)
    image_shape: tuple[int, ...] | None = None
    fixed_test: bool = False
    keeps_best: bool = False
    row_numbers: np.ndarray | None = field(default=None, compare=False)
