"""Large arrays of numbers as examples. They keep their type, and never become a table's columns.

The rules for tables still apply, but to less: columns are checked on a sample of the rows, and rows are compared by
their hashes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.tasks.moments import row_blocks
from swjax.tasks.tables.arrays import Pair, table_from_frame, table_from_pairs
from swjax.tasks.tables.copies import unexplained_copies
from swjax.tasks.tables.encoding import Choices, Examples, encode
from swjax.tasks.tables.leaks import refuse_leaks
from swjax.tasks.tables.recipe import Ingredient
from swjax.tasks.tables.table import MAX_MAGNITUDE

MAX_ARRAY_VALUES = 500_000_000
_LEAST_VALUES = 2_000_000  # Smaller arrays cost little as a table.
_SAMPLED_ROWS = 1000
_N_HASHES = 8  # Each stands for a run of neighbouring columns, so that rows which agree in part can be counted.


def are_large_numbers(pairs: Sequence[Pair], choices: Choices) -> bool:
    """Say whether every X is a plain array of numbers, they are large, and no setting needs a table's columns."""
    if choices.drop or choices.categorical or choices.missing or choices.group is not None:
        return False
    inputs = [pair.x for pair in pairs]
    return all(map(_is_plain_matrix, inputs)) and sum(x.size for x in inputs) > _LEAST_VALUES


def large_examples(pairs: Sequence[Pair], choices: Choices) -> Examples:
    """Return the examples of these arrays. All pairs but the first are held out. A single X is not copied."""
    inputs = [pair.x for pair in pairs]
    _check_shapes(pairs)
    n_missing = sum(_checked_missing_count(pair) for pair in pairs)
    n_inputs = inputs[0].shape[1]

    # The targets are read as those of a table whose only input is the row's number. That tells which rows are left.
    starts = np.cumsum([0, *map(len, inputs)])
    numbered = [pair._replace(x=start + np.arange(len(pair.x))) for pair, start in zip(pairs, starts[:-1], strict=True)]
    table, target_positions = table_from_pairs(numbered, choices.problem)
    target_choices = choices._replace(keep=["#1"])
    examples = encode(table, target_positions, target_choices)
    numbers = examples.x[:, 0].astype(int)

    hashes = np.concatenate([_row_hashes(x) for x in inputs])[numbers]
    copies = unexplained_copies(list(hashes.T), examples.targets.y, examples.targets.classes)
    if copies is not None:
        is_tested = ~examples.held_out & np.isin(copies, copies[examples.held_out])
        if is_tested.any():
            is_dropped = np.isin(np.arange(starts[-1]), numbers[is_tested])
            table = table.without(is_dropped, "from training as copies of test rows")
            examples = encode(table, target_positions, target_choices._replace(problem=examples.targets.problem))
            numbers, copies = numbers[~is_tested], copies[~is_tested]

    x = _joined_rows(inputs, numbers)
    _refuse_leaks_in_sample(x, examples, choices.keep)
    summary = [f"{examples.source}: {len(x)} rows, {n_inputs} inputs", *examples.summary[1:]]
    summary = [line for line in summary if not line.startswith("missing values")]
    summary.insert(2, f"missing values: {n_missing or 'none'}")
    if copies is not None:
        summary.append(f"copies kept with their rows: {len(copies) - len(np.unique(copies))}")
    recipe = examples.recipe._replace(
        ingredients=[Ingredient(None, position) for position in range(1, n_inputs + 1)],
        width=n_inputs + len(target_positions),
        targets=[position + n_inputs - 1 for position in target_positions],
    )
    return examples._replace(x=x, groups=copies, recipe=recipe, summary=tuple(summary))


def _is_plain_matrix(x: Any) -> bool:
    if not isinstance(x, np.ndarray) or isinstance(x, np.ma.MaskedArray):
        return False
    return x.ndim == 2 and x.size > 0 and x.dtype.kind in "biuf" and x.itemsize <= 8


def _check_shapes(pairs: Sequence[Pair]) -> None:
    first = pairs[0]
    if sum(pair.x.size for pair in pairs) > MAX_ARRAY_VALUES:
        shapes = " and ".join(f"{pair.x_name} has shape {pair.x.shape}" for pair in pairs)
        raise InputError(f"{shapes}, over the limit of {MAX_ARRAY_VALUES:,} values")
    for pair in pairs:
        if pair.x.shape[1] != first.x.shape[1]:
            raise InputError(f"{pair.x_name} has {pair.x.shape[1]} columns, but {first.x_name} has {first.x.shape[1]}")


def _checked_missing_count(pair: Pair) -> int:
    """Count the missing values of X, and refuse one that is infinite or too large."""
    if pair.x.dtype.kind != "f":
        return 0
    n_missing = 0
    largest = min(MAX_MAGNITUDE, float(np.finfo(pair.x.dtype).max))
    for rows in row_blocks(*pair.x.shape):
        magnitudes = np.abs(pair.x[rows])
        if magnitudes.max() <= largest:  # The maximum is NaN if any value is, so this settles most blocks.
            continue
        if (magnitudes > largest).any():
            row, column = np.argwhere(magnitudes > largest)[0]
            raise InputError(
                f"{pair.x_name} row {rows.start + row + 1}: {pair.x[rows][row, column]:g} in column {column + 1} is "
                f"beyond ±{MAX_MAGNITUDE:g}"
            )
        n_missing += int(np.isnan(magnitudes).sum())
    return n_missing


def _row_hashes(x: np.ndarray) -> np.ndarray:
    """Return [row, run of columns] hashes, which are equal where two rows are equal in that run of columns."""
    n_columns = x.shape[1]
    run_starts = np.arange(0, n_columns, ceil_div(n_columns, _N_HASHES))
    odd_factors = np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64) | np.uint64(1)
    hashes = np.empty((len(x), len(run_starts)), np.uint64)
    for rows in row_blocks(*x.shape):
        bits = x[rows].astype(float, order="C").view(np.uint64)
        bits ^= bits >> np.uint64(32)  # A round number's low bits are all 0, and a product would lose the high ones.
        bits *= odd_factors
        hashes[rows] = np.add.reduceat(bits, run_starts, axis=1)
    return hashes


def _joined_rows(inputs: list[np.ndarray], numbers: np.ndarray) -> np.ndarray:
    """Return the rows with these rising numbers, counted through all the arrays, as one array [row, column]."""
    dtype = np.result_type(*inputs, np.uint8)  # Truth values become 0 and 1.
    if len(inputs) == 1 and len(numbers) == len(inputs[0]):
        return np.ascontiguousarray(inputs[0], dtype)
    joined = np.empty((len(numbers), inputs[0].shape[1]), dtype)
    start = 0
    for x in inputs:
        first, end = np.searchsorted(numbers, [start, start + len(x)])
        destination, wanted = joined[first:end], numbers[first:end] - start
        for rows in row_blocks(*destination.shape):
            destination[rows] = x[wanted[rows]]
        start += len(x)
    return joined


def _refuse_leaks_in_sample(x: np.ndarray, examples: Examples, keep: Sequence[str | int]) -> None:
    """Look for ids and copies of the target in evenly spaced rows, which keep the order that gives an id away."""
    n_rows = int(np.sum(~examples.held_out))
    rows = slice(0, n_rows, ceil_div(n_rows, _SAMPLED_ROWS))
    sample = table_from_frame(x[rows], examples.source)
    targets = examples.targets
    targets = targets._replace(y=targets.y[rows], classes=None if targets.classes is None else targets.classes[rows])
    kept = [sample.find(reference, "keep").position for reference in keep]
    refuse_leaks(sample, list(sample.columns), targets, kept)
