"""Chooses the inputs and the targets among the variables of a MATLAB or NumPy file."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from swjax.errors import InputError
from swjax.tasks.tables.arrays import Pair
from swjax.tasks.tables.layout import Hints
from swjax.tasks.tables.table import check_shape, listed, shown
from swjax.tasks.variables import Variables, read_variables

_MOST_LISTED = 20


class Chosen(NamedTuple):
    """`inputs` is the name of the variable of inputs, and `note` is the summary's line on how the file was read."""

    inputs: str
    note: str


def read_pair(path: Path, hints: Hints) -> tuple[Pair, Chosen]:
    """The targets are the variable that `target` names. The inputs are the only other one of that length."""
    variables = read_variables(path)
    if hints.target is None:
        raise InputError(f"--target is required for {path}: the variable to predict, among {_described(variables)}")
    target = str(hints.target)
    y = _array(path, variables, target, "target")
    if y.ndim == 2 and y.shape[0] == 1:  # MATLAB's sparse vectors stay matrices.
        y = y.T

    # A variable that has the length along another axis is a candidate too, or a list of ids could be taken for it.
    others = {name: array for name, array in variables.items() if name != target}
    candidates = {name: array for name, array in others.items() if array is None or y.shape[0] in array.shape}
    if not candidates and hints.sheet is None:
        raise InputError(
            f"{path} has no variable of inputs with a row for each of the {y.shape[0]} in {shown(target)}: "
            f"it holds {_described(variables)}"
        )
    name = _name_of_inputs(path, variables, candidates, hints)
    x = _array(path, variables, name, "sheet")
    if x.shape[0] != y.shape[0]:
        both = _described({name: x, target: y})
        raise InputError(f"{path} holds {both}, but both must have a row for each example: transpose or replace one")
    pair = Pair(x, y, f"{name} in {path}", target, file=str(path))
    return pair, Chosen(name, _note(variables, name, target))


def read_new_rows(path: Path, hints: Hints, n_columns: int) -> tuple[Any, Chosen]:
    """The rows to predict from are the variable that was trained on, or else the only one that is wide enough."""
    variables = read_variables(path)
    arrays = {name: array for name, array in variables.items() if array is None or array.ndim > 0} or variables
    wide = {name: array for name, array in arrays.items() if array is None or _width(array) >= n_columns}
    name = _name_of_inputs(path, variables, wide or arrays, hints)
    rows = _array(path, variables, name, "sheet")
    is_one_row = rows.ndim == 1 and n_columns > 1 and rows.dtype.names is None
    return rows[None] if is_one_row else rows, Chosen(name, _note(variables, name))


def _name_of_inputs(path: Path, variables: Variables, candidates: Variables, hints: Hints) -> str:
    if hints.sheet is not None:
        return hints.sheet
    if hints.trained_sheet is not None and hints.trained_sheet in variables:
        return hints.trained_sheet
    if len(candidates) != 1:
        raise InputError(f"{path} holds {_described(candidates)}: {hints.how_to_choose('the variable of inputs')}")
    return next(iter(candidates))


def _array(path: Path, variables: Variables, name: str, setting: str) -> Any:
    """Return the variable that a setting names, if it can be the rows of a table."""
    if name not in variables:
        raise InputError(f"--{setting}: {path} has no variable {shown(name)}; it holds {_described(variables)}")
    array = variables[name]
    if array is None:
        raise InputError(
            f"{shown(name)} in {path} holds objects, such as pickles or MATLAB's tables, which swjax never loads: "
            "save it as an array of numbers or text"
        )
    if array.ndim == 0:
        array = array[None]
    check_shape(f"{shown(name)} in {path}", array.shape[0], _width(array))
    return array


def _width(array: Any) -> int:
    return math.prod(array.shape[1:])


def _described(variables: Variables) -> str:
    """Name each variable with its shape."""
    descriptions = []
    for name, array in variables.items():
        shape = "objects, which are never loaded" if array is None else " × ".join(map(str, array.shape or [1]))
        descriptions.append(f"{shown(name)} ({shape})")
    return listed(descriptions, _MOST_LISTED) or "no arrays"


def _note(variables: Variables, inputs: str, target: str | None = None) -> str:
    unused = listed(shown(name) for name in variables if name not in (inputs, target))
    return f"layout: inputs in variable {shown(inputs)}" + (
        f"; other variables left unused: {unused}" if unused else ""
    )
