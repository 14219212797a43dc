"""A user's function that gives each trial its own rows."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.synthetic import split_of
from swjax.tasks.tables.recipe import Ingredient, Recipe
from swjax.tasks.tables.table import MAX_MAGNITUDE, is_one_hot, listed, shown
from swjax.tasks.tables.targets import MAX_CLASSES, problem_of_numbers
from swjax.tasks.task import Kind, Split, Task

Draw = Callable[[np.random.Generator], object]

# One small draw may lack a class, so labels are collected from several.
_SURVEY_ROWS = 5000
_SURVEY_DRAWS = 100
_FINGERPRINT_DRAWS = 3


class _Classes(NamedTuple):
    """The class labels in sorted order, and whether two of them share one output, which is 1 for the second."""

    labels: np.ndarray
    have_one_output: bool

    @property
    def output_names(self) -> tuple[str, ...]:
        names = [label if isinstance(label, str) else f"{label:.15g}" for label in self.labels.tolist()]
        return tuple(names[1:] if self.have_one_output else names)


def function_task(draw: Draw, label: str, problem: str | None, n_outputs: int | None) -> Task:
    """Return the task of a function that gives `(x, y)` or `(x, y, x_test, y_test)`.

    Rows are not scaled, and class labels become one-hot. Two classes have one output if `n_outputs` is 1, or if their
    labels are 0 and 1 and `n_outputs` is not 2.

    Example:
        >>> task = function_task(lambda rng: (rng.random((9, 2)), rng.choice(["up", "down"], 9)), "coin", None, None)
        >>> task.kind, task.outputs
        ('classification', ('down', 'up'))
    """
    source = f"task {label!r}"
    drawn = draw(np.random.default_rng(0))
    first_arrays = _arrays(drawn, source)
    y = np.concatenate(first_arrays[1::2])
    if y.shape[1] == 1 and problem != "regression" and (problem or _may_be_labels(y)):
        y = _survey(draw, source, y)
    kind = _kind(y, source, problem, n_outputs)

    classes = None
    if kind == "classification" and y.shape[1] == 1:
        labels = _labels(y, source, n_outputs)
        wants_one_output = n_outputs == 1 or (_is_binary(labels) and n_outputs != 2)
        classes = _Classes(labels, have_one_output=len(labels) == 2 and wants_one_output)
    outputs = classes.output_names if classes else ()
    recipe = Recipe(_named_columns(drawn), classes=classes.labels.tolist() if classes else None)
    draw_split = functools.partial(_split, draw, source, [array.shape for array in first_arrays], classes)
    return Task(
        kind=kind,
        sampling="generated",
        draw=draw_split,
        fingerprint=_fingerprint(draw_split, kind, outputs),
        outputs=outputs,
        encoding=recipe.to_json(),
        from_user=True,
    )


def _fingerprint(draw_split: Callable[[np.random.Generator], Split], kind: Kind, outputs: tuple[str, ...]) -> str:
    """Hash a few fixed draws, so that a function counts by what it gives and not by its name or its code."""
    digest = hashlib.sha256(repr((kind, outputs)).encode())
    for seed in range(_FINGERPRINT_DRAWS):
        split = draw_split(np.random.default_rng(seed))
        digest.update(repr((split.sizes, split.n_inputs, split.n_outputs)).encode())
        for values in split.rows:
            digest.update(values.tobytes())
    return digest.hexdigest()


def _named_columns(drawn: Any) -> list[Ingredient]:
    """Return the columns of x if it is a data frame, so that new rows are matched by their names."""
    names = getattr(drawn[0], "columns", ())
    return [Ingredient(str(name), position) for position, name in enumerate(names, 1)]


def _arrays(drawn: object, source: str) -> list[np.ndarray]:
    """Check one draw, and return each of its arrays as [row, column]."""
    malformed = InputError(f"{source} must return (x, y) or (x, y, x_test, y_test), as numbers in rows or class labels")
    if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 4):
        raise malformed
    try:
        arrays = [_typed(values) for values in drawn]
    except ValueError:  # The rows have unequal lengths.
        raise malformed from None
    if any(array.ndim and not len(array) for array in arrays):
        raise InputError(f"{source} returned no rows: {[array.shape for array in arrays]}")
    if any(array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "biufU" for array in arrays):
        raise malformed
    arrays = [array.reshape(len(array), -1) for array in arrays]
    xs, ys = arrays[::2], arrays[1::2]
    if any(map(_is_text, xs)) or _is_text(ys[0]) != _is_text(ys[-1]):
        raise malformed
    same_widths = (xs[0].shape[1], ys[0].shape[1]) == (xs[-1].shape[1], ys[-1].shape[1])
    if not same_widths or list(map(len, xs)) != list(map(len, ys)):
        raise InputError(f"{source} returned shapes that do not match: {[array.shape for array in arrays]}")
    if not all((np.abs(array.astype(float)) < MAX_MAGNITUDE).all() for array in arrays if not _is_text(array)):
        raise InputError(f"{source} returned values that are not finite, or beyond ±{MAX_MAGNITUDE:g}")
    return arrays


def _typed(values: object) -> np.ndarray:
    array = np.asarray(values)
    return np.asarray(array.tolist()) if array.dtype == object else array  # pandas holds words as objects.


def _is_text(values: np.ndarray) -> bool:
    return values.dtype.kind == "U"


def _is_binary(values: np.ndarray) -> bool:
    return not _is_text(values) and bool(np.isin(values, (0, 1)).all())


def _may_be_labels(y: np.ndarray) -> bool:
    return y.dtype.kind != "f" or _is_binary(y)


def _survey(draw: Draw, source: str, y: np.ndarray) -> np.ndarray:
    """Return the targets `y` of the first draw, and those of some more."""
    targets = [y]
    for seed in range(1, min(_SURVEY_ROWS // len(y), _SURVEY_DRAWS)):
        arrays = _arrays(draw(np.random.default_rng(seed)), source)
        targets += [array.reshape(-1, 1) for array in arrays[1::2]]
    return np.concatenate(targets)


def _kind(y: np.ndarray, source: str, problem: str | None, n_outputs: int | None) -> Kind:
    if _is_text(y):
        if problem == "regression" or y.shape[1] > 1:
            raise InputError(f"{source} returned words such as {shown(str(y[0, 0]))}, which must be one class a row")
        return "classification"
    if problem == "regression":
        return "regression"
    if y.shape[1] > 1:
        are_probabilities = (y >= 0).all() and np.allclose(y.sum(axis=1), 1, atol=1e-3)
        if is_one_hot(y) or (problem and are_probabilities):
            return "classification"
        if problem:
            raise InputError(f"{source} returned rows of y that are not one-hot: return one class label a row")
        return "patterns" if _is_binary(y) else "regression"
    if problem or _is_binary(y):
        return "classification"
    fits_outputs = n_outputs != 1 or len(np.unique(y)) == 2
    is_labels = _may_be_labels(y) and fits_outputs and problem_of_numbers(y) == "classification"
    return "classification" if is_labels else "regression"


def _labels(y: np.ndarray, source: str, n_outputs: int | None) -> np.ndarray:
    """Return the class labels in sorted order. Labels that number the output neurons need not all have been seen."""
    classes, counts = np.unique(y, return_counts=True)
    n_codes = max(n_outputs or 0, 2)
    if not _is_text(y) and np.isin(classes, np.arange(n_codes)).all():
        return np.arange(n_codes).astype(y.dtype if n_codes == 2 else int)
    if len(classes) < 2:
        raise InputError(f"{source} returns only one class, {shown(str(classes[0]))}")
    if len(classes) > MAX_CLASSES or np.median(counts) == 1:
        raise InputError(f"{source} returns too many classes for its rows, {len(classes):,}")
    return classes


def _split(
    draw: Draw, source: str, shapes: list[tuple[int, ...]], classes: _Classes | None, rng: np.random.Generator
) -> Split:
    arrays = _arrays(draw(rng), source)
    if [array.shape for array in arrays] != shapes:
        raise InputError(f"{source} must return the same shapes in every trial")
    if classes is not None:
        arrays[1::2] = [_one_hot(y, classes, source) for y in arrays[1::2]]
    return split_of(*arrays)


def _one_hot(y: np.ndarray, classes: _Classes, source: str) -> np.ndarray:
    one_hot = y == classes.labels
    is_known = one_hot.any(axis=1)
    if not is_known.all():
        raise InputError(
            f"{source} returned class {shown(str(y[is_known.argmin(), 0]))}, but its first draws had only "
            f"{listed(map(str, classes.labels))}: return one-hot rows, or set problem='regression' for amounts"
        )
    return one_hot[:, 1:] if classes.have_one_output else one_hot
