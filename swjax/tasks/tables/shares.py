"""The shares of a table's rows that train, validate and test."""

import numpy as np

from swjax.errors import InputError

TRAIN, VALIDATION, TEST = range(3)
PART_NAMES = ("training", "validation", "test")

_USUAL_SHARES = (0.5, 0.25, 0.25)
_USUAL_SHARES_BESIDE_TEST_ROWS = (2 / 3, 1 / 3, 0.0)
# How far into each of its intervals a part takes its turn. Different phases keep the parts' turns apart.
_PHASES = (0.0, 0.25, 0.75)


def shares_of(split: str | None, has_test_rows: bool) -> np.ndarray:
    """Return the three shares that the setting `split` gives. Separate test rows leave only the others to divide."""
    if split is None:
        return np.array(_USUAL_SHARES_BESIDE_TEST_ROWS if has_test_rows else _USUAL_SHARES)
    shares = np.array(split.split("/"), float)  # The settings have checked that there are three, which add up to 1.
    if not shares[TRAIN]:
        raise InputError(f"--split={split} leaves no rows to train on")
    if has_test_rows and shares[TEST]:
        raise InputError(
            f"--split={split} asks for test rows, but those are given: divide the other rows between training and "
            "validation, as in --split=0.8/0.2/0"
        )
    return shares


def turns(shares: np.ndarray, n_rows: int) -> np.ndarray:
    """Return a part for each of `n_rows` places, such that any run of places is divided in about these shares.

    Each part takes a turn at even intervals of 1 / share, and the turns are put in order.

    Example:
        >>> turns(np.array([0.5, 0.25, 0.25]), 8).tolist()
        [0, 1, 0, 2, 0, 1, 0, 2]
    """
    times, parts = [], []
    for part in np.flatnonzero(shares):
        n_turns = int(shares[part] * n_rows) + 2
        times.append((np.arange(n_turns) + _PHASES[part]) / shares[part])
        parts.append(np.full(n_turns, part))
    in_order = np.argsort(np.concatenate(times), kind="stable")
    return np.concatenate(parts)[in_order[:n_rows]]
