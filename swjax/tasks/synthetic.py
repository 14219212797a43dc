"""Generated tasks: random binary patterns, the argmax classes, and parity."""

import functools

import numpy as np

from swjax.errors import InputError
from swjax.tasks.task import Rows, Split, Task, consecutive_parts

MAX_PARITY_BITS = 20


def random_binary(n_inputs: int, n_outputs: int, n_patterns: int) -> Task:
    """Random 0/1 inputs with random 0/1 targets. Inputs repeat only once the width allows no new ones."""
    return Task("patterns", "generated", functools.partial(_draw_binary, n_inputs, n_outputs, n_patterns))


def argmax(n_inputs: int, n_patterns: int) -> Task:
    """Inputs uniform in [0, 1], whose class is the largest one; as many test patterns as training patterns."""
    return Task("classification", "generated", functools.partial(_draw_argmax, n_inputs, n_patterns))


def parity(n_bits: int) -> Task:
    """All patterns of `n_bits` bits, with target 1 where an odd number are set. Two bits give XOR."""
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
    """The least mean absolute error on binary patterns, above 0 where one input has conflicting targets."""
    _, group, repeats = np.unique(rows.x @ 2.0 ** np.arange(rows.x.shape[1]), return_inverse=True, return_counts=True)
    ones = np.zeros((len(repeats), rows.y.shape[1]))
    np.add.at(ones, group, rows.y)
    return float(np.minimum(ones, repeats[:, None] - ones).sum() / rows.y.size)


def _draw_binary(n_inputs: int, n_outputs: int, n_patterns: int, rng: np.random.Generator) -> Split:
    distinct_bits = min(n_inputs, 62)
    n_rounds, rest = divmod(n_patterns, 2**distinct_bits)
    every_input = np.arange(2**distinct_bits if n_rounds else 0)
    rounds = rng.permuted(np.tile(every_input, (n_rounds, 1)), axis=1).ravel()
    x = _bits(np.concatenate([rounds, rng.choice(2**distinct_bits, rest, replace=False)]), distinct_bits)
    coins = rng.random((n_patterns, n_outputs + n_inputs - distinct_bits)) < 0.5
    return split_of(np.concatenate([x, coins[:, n_outputs:]], axis=1), coins[:, :n_outputs])


def _draw_argmax(n_inputs: int, n_patterns: int, rng: np.random.Generator) -> Split:
    x = rng.random((2, n_patterns, n_inputs), np.float32)
    y = np.eye(n_inputs)[x.argmax(-1)]
    return split_of(x[0], y[0], x[1], y[1])


def _bits(codes: np.ndarray, width: int) -> np.ndarray:
    return codes[:, None] >> np.arange(width) & 1
