"""Generated tasks: random binary patterns, the argmax classes, and parity."""

import functools

import numpy as np

from swjax.errors import InputError
from swjax.tasks.task import Rows, Split, Task, consecutive_parts

MAX_PARITY_BITS = 20
_MAX_CODED_BITS = 62  # An int64 holds so many inputs. Any further ones are tossed.


def random_binary(n_inputs: int, n_outputs: int, n_patterns: int) -> Task:
    """Return the task of random 0/1 inputs and targets. Inputs repeat only once the width allows no new ones."""
    _check_patterns(n_patterns)
    return Task("patterns", "generated", functools.partial(_draw_binary, n_inputs, n_outputs, n_patterns))


def argmax(n_inputs: int, n_patterns: int) -> Task:
    """Return the task of naming the largest of inputs uniform in [0, 1]. As many patterns test as train."""
    _check_patterns(n_patterns)
    return Task("classification", "generated", functools.partial(_draw_argmax, n_inputs, n_patterns))


def parity(n_bits: int) -> Task:
    """Return the task of all patterns of `n_bits` bits, with target 1 where an odd number are set. Two give XOR."""
    if not 1 <= n_bits <= MAX_PARITY_BITS:
        raise InputError(f"task=parity takes 1 to {MAX_PARITY_BITS} inputs, not {n_bits}")
    x = _bits(np.arange(2**n_bits), n_bits)
    split = split_of(x, x.sum(1, keepdims=True) % 2)
    return Task("classification", "fixed", lambda _: split, fixed_test=True)


def split_of(x: np.ndarray, y: np.ndarray, x_test: np.ndarray | None = None, y_test: np.ndarray | None = None) -> Split:
    """Return a split whose rows are used as they are, with none for validation."""
    n_train = len(x)
    if x_test is not None and y_test is not None:
        x, y = np.concatenate([x, x_test]), np.concatenate([y, y_test])
    rows = Rows(np.array(x, np.float32), np.array(y, np.float32))
    return Split(rows, consecutive_parts((n_train, 0, len(x) - n_train)))


def error_floor(rows: Rows) -> float:
    """Return the least mean absolute error on binary patterns. It is above 0 if an input has conflicting targets."""
    codes = rows.x @ 2.0 ** np.arange(rows.x.shape[1])
    _, input_of_row, repeats = np.unique(codes, return_inverse=True, return_counts=True)
    ones = np.zeros((len(repeats), rows.y.shape[1]))
    np.add.at(ones, input_of_row, rows.y)
    zeros = repeats[:, None] - ones
    return float(np.minimum(ones, zeros).sum() / rows.y.size)


def _check_patterns(n_patterns: int) -> None:
    if n_patterns < 1:
        raise InputError(f"patterns={n_patterns} must be at least 1")


def _draw_binary(n_inputs: int, n_outputs: int, n_patterns: int, rng: np.random.Generator) -> Split:
    """Use every possible input as often as all fit in, and fill up with distinct ones."""
    coded_bits = min(n_inputs, _MAX_CODED_BITS)
    n_codes = 2**coded_bits
    n_rounds, n_left = divmod(n_patterns, n_codes)
    every_code = np.arange(n_codes if n_rounds else 0)
    full_rounds = rng.permuted(np.tile(every_code, (n_rounds, 1)), axis=1).ravel()
    codes = np.concatenate([full_rounds, rng.choice(n_codes, n_left, replace=False)])

    coins = rng.random((n_patterns, n_outputs + n_inputs - coded_bits)) < 0.5
    y, further_inputs = coins[:, :n_outputs], coins[:, n_outputs:]
    return split_of(np.concatenate([_bits(codes, coded_bits), further_inputs], axis=1), y)


def _draw_argmax(n_inputs: int, n_patterns: int, rng: np.random.Generator) -> Split:
    x = rng.random((2, n_patterns, n_inputs), np.float32)
    y = np.eye(n_inputs)[x.argmax(-1)]
    return split_of(x[0], y[0], x[1], y[1])


def _bits(codes: np.ndarray, width: int) -> np.ndarray:
    """Return the bits [row, bit] of whole numbers, the lowest first."""
    return (codes[:, None] >> np.arange(width)) & 1
