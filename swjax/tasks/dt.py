"""PROBEN1's `.dt` format: seven `key=count` lines, then the training, validation and test rows."""

import hashlib
import re
from pathlib import Path

import numpy as np

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.table import MAX_MAGNITUDE, is_one_hot, shown
from swjax.tasks.task import Rows, Split, Task, consecutive_parts

_PARTS = ("training_examples", "validation_examples", "test_examples")
_KEYS = ("bool_in", "real_in", "bool_out", "real_out", *_PARTS)


def read_dt(path: Path, n_outputs: int | None = None) -> Task:
    """Return the task of a `.dt` file, with the split that it declares and its values as they are."""
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    counts = _counts(path, lines[: len(_KEYS)])
    n_inputs, n_targets = counts["bool_in"] + counts["real_in"], counts["bool_out"] + counts["real_out"]
    sizes = [counts[part] for part in _PARTS]
    if not (n_inputs and n_targets and sizes[0]):
        raise InputError(f"{path} must declare at least one input, one output and one training example")
    if len(lines) - len(_KEYS) != sum(sizes):
        raise InputError(f"{path} declares {sum(sizes)} examples but holds {len(lines) - len(_KEYS)}")
    values = np.array([_row(path, *line, n_inputs + n_targets) for line in lines[len(_KEYS) :]], np.float32)
    x, y = values[:, :n_inputs], values[:, n_inputs:]

    # The declaration is not enough: hearta and heartac call their analogue target boolean.
    has_classes = not counts["real_out"] and is_one_hot(y if n_targets > 1 else np.hstack([1 - y, y]))
    if has_classes and n_targets == 2 and n_outputs == 1:
        y = y[:, 1:]
    split = Split(Rows(x, y), consecutive_parts(sizes))
    shapes = repr((n_inputs, sizes, has_classes)).encode()
    goal = f"{max(n_targets, 2)} classes" if has_classes else f"regression, outputs: {n_targets}"
    return Task(
        kind="classification" if has_classes else "regression",
        sampling="fixed",
        draw=lambda rng: split,
        fingerprint=hashlib.sha256(shapes + x.tobytes() + y.tobytes()).hexdigest(),
        summary=f"{path.name}: {len(x)} rows, {n_inputs} inputs, {goal}\n"
        f"  the file's split: {sizes[0]} training, {sizes[1]} validation, {sizes[2]} test",
        fixed_test=True,
    )


def _counts(path: Path, lines: list[tuple[int, str]]) -> dict[str, int]:
    counts = {}
    for number, line in lines:
        match = re.fullmatch(r"\s*(\w+)\s*=\s*(\d{1,12})\s*", line)
        if not match or match[1] not in _KEYS:
            raise InputError(f"{path} line {number}: expected a count such as real_in=9, not {shown(line)}")
        counts[match[1]] = int(match[2])
    if absent := [key for key in _KEYS if key not in counts]:
        raise InputError(f"{path} does not declare {', '.join(absent)}")
    return counts


def _row(path: Path, number: int, line: str, width: int) -> np.ndarray:
    try:
        row = np.array(line.split(), float)
    except ValueError as error:
        raise InputError(f"{path} line {number}: {error!s:.80}") from None
    if len(row) != width:
        raise InputError(f"{path} line {number} holds {len(row)} values, but {width} are declared")
    if not (np.abs(row) < MAX_MAGNITUDE).all():
        raise InputError(f"{path} line {number} holds a value that is not a number within ±{MAX_MAGNITUDE:g}")
    return row
