"""A table's target columns as classes or as quantities."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, listed, shown

MAX_CLASSES = 1000
_MAX_INFERRED_CLASSES = 20
_MAX_GRADES = 10  # so few values with a unit may be classes, as stars and doses are


class Targets(NamedTuple):
    """`y` is [row, output]. `classes` holds each row's class, and is None for regression.

    `labels` are the classes as the user wrote them.
    """

    y: np.ndarray
    names: tuple[str, ...]
    classes: np.ndarray | None
    summary: str
    labels: list[Any] | None = None

    @property
    def problem(self) -> Literal["classification", "regression"]:
        return "regression" if self.classes is None else "classification"


def encode_targets(table: Table, columns: list[Column], problem: str | None, n_outputs: int | None) -> Targets:
    """Several columns always mean regression."""
    if len(columns) == 1 and (problem or _infer_problem(table, columns[0])) == "classification":
        return _classes(table, columns[0], n_outputs, inferred=problem is None)
    for column in columns:
        if column.is_word.any():
            word = shown(column.words[column.is_word][0])
            raise InputError(f"{table.first_place(column.is_word)}: regression needs a number in {column}, not {word}")
        if np.ptp(column.numbers) == 0:
            raise InputError(f"{table.source}: the target, {column}, has the same value in every row")
    y = np.stack([column.numbers for column in columns], axis=1)
    summary = f"regression on {listed(map(str, columns))}, from {y.min():g} to {y.max():g}"
    return Targets(y, tuple(column.label for column in columns), None, summary)


def problem_of_numbers(numbers: np.ndarray) -> str | None:
    """Classification, regression, or None where they may be either."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= 2:
        return "classification"
    if (values != np.round(values)).any():
        return "regression"
    # Whole numbers may be codes, ratings or counts. Codes run from 0 or 1, and only they tend to be equally common.
    like_codes = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1 and np.median(counts) > 1
    balanced = counts.max() <= 2 * counts.min() and counts.min() >= 5
    if like_codes and (len(values) <= 4 or (balanced and len(values) <= _MAX_INFERRED_CLASSES)):
        return "classification"
    if not like_codes and (len(values) > _MAX_INFERRED_CLASSES or np.median(counts) == 1):
        return "regression"
    return None


def _infer_problem(table: Table, column: Column) -> str:
    if column.has_categories:
        return "classification"
    numbers = column.numbers[~table.held_out]
    values = np.unique(numbers)
    if column.notation and len(values) > _MAX_GRADES:
        return "regression"
    if not column.notation and (problem := problem_of_numbers(numbers)):
        return problem
    raise InputError(
        f"{table.source}: the target, {column}, holds {len(values)} different numbers from {values[0]:g} to "
        f"{values[-1]:g}, which may be classes or amounts: set --problem=classification or --problem=regression"
    )


def _classes(table: Table, column: Column, n_outputs: int | None, inferred: bool) -> Targets:
    names, classes = column.categories
    counts = np.bincount(classes[~table.held_out], minlength=len(names))
    rarest = counts.argmin()
    where = f"{table.first_place(classes == rarest)}: class {shown(names[rarest])}"
    if counts[rarest] == 0:
        trained = listed(shown(name) for name, count in zip(names, counts, strict=True) if count)
        raise InputError(f"{where} is not among the training classes, {trained}: only the test rows have it")
    if len(names) < 2:
        raise InputError(f"{table.source}: the target, {column}, has only one class, {shown(names[0])}")
    if len(names) > MAX_CLASSES or len(names) * len(classes) > MAX_VALUES or np.median(counts) == 1:
        raise InputError(f"{table.source}: the target, {column}, has too many classes for its rows, {len(names):,}")
    if counts[rarest] == 1 and inferred:
        raise InputError(f"{where} occurs only once: correct it, or keep it with --problem=classification")
    sizes = listed(f"{shown(name)} ({count})" for name, count in zip(names, np.bincount(classes), strict=True))
    outputs = np.array([1]) if len(names) == 2 and n_outputs == 1 else np.arange(len(names))
    y = (classes[:, None] == outputs).astype(float)
    first_rows = np.unique(classes, return_index=True)[1]
    labels = _labels(column.cells[first_rows].tolist(), column.numbers[first_rows].tolist(), table.is_text)
    return Targets(y, tuple(names[i] for i in outputs), classes, f"{len(names)} classes in {column}: {sizes}", labels)


def _labels(cells: list[Any], numbers: list[float], is_text: bool) -> list[Any]:
    """A file's labels stay text, unless all are whole numbers written plainly."""
    pairs = zip(cells, numbers, strict=True)
    if is_text and all(number.is_integer() and re.fullmatch(rf"{number:.0f}(\.0+)?", cell) for cell, number in pairs):
        return list(map(int, numbers))
    return cells
