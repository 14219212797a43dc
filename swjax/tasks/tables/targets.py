"""Turns a table's target columns into classes or amounts."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.table import MAX_VALUES, Column, Table, listed, shown

MAX_CLASSES = 1000
_MAX_INFERRED_CLASSES = 20
_MAX_UNEVEN_CLASSES = 4
_MAX_GRADES = 10  # So few values with a unit may be classes, as stars and doses are.


class Targets(NamedTuple):
    """`y` is [row, output]. `classes` holds each row's class, and is None for regression.

    `names` are those of the output neurons, and `labels` are the classes as the user wrote them.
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
    constant = [str(column) for column in columns if np.ptp(column.numbers) == 0]
    if len(constant) == len(columns):
        raise InputError(f"{table.source}: the target, {listed(constant)}, has the same value in every row")
    y = np.stack([column.numbers for column in columns], axis=1)
    summary = f"regression on {listed(map(str, columns))}, from {y.min():g} to {y.max():g}"
    if constant:
        summary += f"; the same in every row: {listed(constant)}"
    return Targets(y, tuple(column.label for column in columns), None, summary)


def problem_of_numbers(numbers: np.ndarray) -> str | None:
    """The result is "classification", "regression", or None where the numbers may be classes or amounts."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= 2:
        return "classification"
    if (values != np.round(values)).any():
        return "regression"
    # Whole numbers may be codes, ratings or counts. Codes run from 0 or 1, and only they tend to be equally common.
    run_without_a_gap = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    mostly_repeat = np.median(counts) > 1
    if run_without_a_gap and mostly_repeat:
        equally_common = counts.max() <= 2 * counts.min() and counts.min() >= 5
        most_classes = _MAX_INFERRED_CLASSES if equally_common else _MAX_UNEVEN_CLASSES
        return "classification" if len(values) <= most_classes else None
    if len(values) > _MAX_INFERRED_CLASSES or not mostly_repeat:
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
    """Each class gets an output. Two classes share one output where `n_outputs` is 1, which marks the second."""
    names, classes = column.categories
    _check_classes(table, column, inferred)
    output_classes = np.array([1]) if len(names) == 2 and n_outputs == 1 else np.arange(len(names))
    sizes = listed(f"{shown(name)} ({count})" for name, count in zip(names, np.bincount(classes), strict=True))
    return Targets(
        y=(classes[:, None] == output_classes).astype(float),
        names=tuple(names[index] for index in output_classes),
        classes=classes,
        summary=f"{len(names)} classes in {column}: {sizes}",
        labels=_labels(column, table.is_text),
    )


def _check_classes(table: Table, column: Column, inferred: bool) -> None:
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


def _labels(column: Column, is_text: bool) -> list[Any]:
    """A file's labels stay text, unless all are whole numbers written plainly."""
    _, classes = column.categories
    _, first_rows = np.unique(classes, return_index=True)
    cells, numbers = column.cells[first_rows].tolist(), column.numbers[first_rows].tolist()
    if is_text and all(map(_is_plain_integer, cells, numbers)):
        return [int(number) for number in numbers]
    return cells


def _is_plain_integer(cell: str, number: float) -> bool:
    """2 and 2.0 are plain, but 02 and 2e0 are not."""
    return number.is_integer() and re.fullmatch(rf"{number:.0f}(\.0+)?", cell) is not None
