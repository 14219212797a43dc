"""An arm's task and the shape of its network, which settle each other."""

import functools
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings, label_of, source_of
from swjax.settings.values import Own
from swjax.sweeps.batched import on_host
from swjax.sweeps.parts.calling import call_with_named
from swjax.tasks import synthetic
from swjax.tasks.sources import open_task
from swjax.tasks.task import Split, Task
from swjax.topology.layers import Sizes, format_widths, parse_layers, parse_widths

TABLE_SETTINGS = ("target", "drop", "keep", "categorical", "missing", "problem", "header", "decimal", "test_file")
_DEFAULT_PATTERNS = {"random_binary": 20, "argmax": 200}
_MAX_GENERATED_VALUES = 10**8


class Tasks:
    """Opens each task of a sweep once, however many arms use it."""

    def __init__(self) -> None:
        self._opened: dict[Any, tuple[Task, Split]] = {}

    def resolve(self, settings: Settings, sizes: Sizes | None) -> tuple[Task, Split, Sizes, Settings]:
        """The task, one split to show its shapes, the network's layers, and the settings that the task used."""
        choice = settings["task"]
        source = source_of(choice)
        name = source if isinstance(source, str) else ""
        used: Settings = {}
        make: Callable[..., Task]
        arguments: tuple
        if name in _DEFAULT_PATTERNS:
            ends = sizes or (5, 5)
            used["patterns"] = _count_patterns(settings["patterns"], name, ends)
            make = synthetic.argmax if name == "argmax" else synthetic.random_binary
            arguments = (ends[0], used["patterns"]) if name == "argmax" else (ends[0], ends[-1], used["patterns"])
        elif match := re.fullmatch(r"xor|parity(?:[-_]?([0-9]{1,3}))?", name):
            if name == "parity" and sizes is None:
                raise InputError("task=parity takes its bits from layers, such as 3-3-1; or name them, as in parity3")
            make, arguments = synthetic.parity, (2 if name == "xor" else int(match[1] or (sizes or (0,))[0]),)
        elif callable(source):
            make, arguments = _own_task, (choice, settings["problem"])
        else:
            used = {name: settings[name] for name in TABLE_SETTINGS if settings[name] not in (None, ())}
            one_output = 1 if sizes and sizes[-1] == 1 else None
            make, arguments = _open, (choice, one_output, *used.items())

        if (make, arguments) not in self._opened:
            task = make(*arguments)
            self._opened[make, arguments] = task, task.draw(np.random.default_rng(0))
        task, split = self._opened[make, arguments]
        default_hidden = "5x3" if name in _DEFAULT_PATTERNS else "8"
        return task, split, _fit_layers(settings, sizes, split, default_hidden), used


def _count_patterns(patterns: int | None, name: str, ends: Sizes) -> int:
    if patterns == 0:
        raise InputError("patterns=0 must be at least 1")
    if (patterns or 0) * (ends[0] + ends[-1]) > _MAX_GENERATED_VALUES:
        raise InputError(f"patterns={patterns} gives more than the limit of {_MAX_GENERATED_VALUES:,} values a trial")
    return patterns or _DEFAULT_PATTERNS[name]


def _open(choice: Any, n_outputs: int | None, *options: tuple[str, Any]) -> Task:
    return open_task(source_of(choice), n_outputs=n_outputs, **dict(options))


def _fit_layers(settings: Settings, sizes: Sizes | None, split: Split, default_hidden: str) -> Sizes:
    n_inputs, n_outputs = split.train.x.shape[1], split.train.y.shape[1]
    if sizes is None:
        return parse_layers((n_inputs, *parse_widths(settings["hidden"] or default_hidden, "hidden"), n_outputs))
    if (sizes[0], sizes[-1]) != (n_inputs, n_outputs):
        raise InputError(
            f"layers={format_widths(sizes)} does not fit task={label_of(settings['task'])}, which has {n_inputs} "
            f"inputs and {n_outputs} outputs; hidden takes the ends from the task"
        )
    return sizes


def _own_task(own: Own, problem: str | None) -> Task:
    """A user's function that gives each trial (x, y) or (x, y, x_test, y_test), used as they come."""
    first = _draw_own(own, None, np.random.default_rng(0))
    y = first.train.y
    binary = bool(np.isin(y, (0, 1)).all())
    one_class_each = binary and (y.shape[1] == 1 or bool((y.sum(1) == 1).all()))
    kind: Any = problem or ("classification" if one_class_each else "patterns" if binary else "regression")
    return Task(kind, "generated", functools.partial(_draw_own, own, first))


def _draw_own(own: Own, first: Split | None, rng: np.random.Generator) -> Split:
    seed = int(rng.integers(2**32))
    with on_host():
        drawn = call_with_named(
            own.value, f"task {own.label!r}", key=jax.random.key(np.uint32(seed)), rng=rng, seed=seed
        )
    arrays = [np.asarray(array) for array in drawn] if isinstance(drawn, tuple | list) else []
    if len(arrays) not in (2, 4) or any(
        a.ndim not in (1, 2) or a.dtype.kind not in "biuf" or not a.size for a in arrays
    ):
        raise InputError(f"task {own.label!r} must return (x, y) or (x, y, x_test, y_test), as numbers in rows")
    arrays = [array.reshape(len(array), -1) for array in arrays]
    split = synthetic.split_of(*arrays)
    if any(
        len(x) != len(y) or (x.shape[1], y.shape[1]) != (arrays[0].shape[1], arrays[1].shape[1]) for x, y in split[:3]
    ):
        raise InputError(f"task {own.label!r} returned shapes that do not match: {[array.shape for array in arrays]}")
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError(f"task {own.label!r} returned values that are not finite")
    if first and jax.tree.map(np.shape, split) != jax.tree.map(np.shape, first):
        raise InputError(f"task {own.label!r} must return the same shapes in every trial")
    return split
