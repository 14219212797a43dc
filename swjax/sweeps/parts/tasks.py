"""An arm's task: a generated one by name, or the user's file, frame, arrays or function."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import TABLE_SETTINGS, Settings
from swjax.settings.values import Part, label_of, source_of
from swjax.sweeps.batched import on_host
from swjax.sweeps.parts.built_in import TASKS, GeneratedTask
from swjax.sweeps.parts.calling import call_with_named, named_parameters, named_settings
from swjax.tasks import images
from swjax.tasks.functions import function_task
from swjax.tasks.sources import open_task
from swjax.tasks.task import Split, Task
from swjax.topology.layers import Sizes

_MAX_GENERATED_VALUES = 10**8


class OpenTask(NamedTuple):
    """A task, with one split to show its shapes, the settings that it used, and the usual hidden layers for it."""

    task: Task
    example: Split
    used: dict[str, Any]
    hidden: str

    @property
    def ends(self) -> tuple[int, int]:
        return self.example.n_inputs, self.example.n_outputs


class Tasks:
    """Opens each task of a sweep once, however many arms use it."""

    def __init__(self) -> None:
        self._opened: dict[Any, tuple[Task, Split]] = {}

    def open(self, settings: Settings, sizes: Sizes | None) -> OpenTask:
        """A generated task takes its widths from `sizes`, and two classes take their number of outputs."""
        source, hidden = source_of(settings.task), GeneratedTask._field_defaults["hidden"]
        match = (
            re.fullmatch(rf"({'|'.join(TASKS)})(?:[-_]?([0-9]{{1,3}}))?", source) if isinstance(source, str) else None
        )
        make: Callable[..., Task]
        if match and not (match[2] and TASKS[match[1]].ends):
            kind = TASKS[match[1]]
            hidden = kind.hidden
            make, arguments = kind.make, _generated_arguments(settings, kind, (int(match[2]), 1) if match[2] else sizes)
            used = {name: value for name, value in arguments.items() if name == "patterns"}
        elif callable(source):
            used = named_settings(source, settings)
            make = _function_task
            arguments = {"part": settings.task, "problem": settings.problem, "sizes": sizes, "used": (*used.items(),)}
        else:
            used = {
                name: getattr(settings, name) for name in TABLE_SETTINGS if getattr(settings, name) not in (None, ())
            }
            if isinstance(source, str) and source in images.NAMES:
                hidden = images.HIDDEN
            one_output = 1 if sizes and sizes[-1] == 1 else None
            make, arguments = _data_task, {"part": settings.task, "n_outputs": one_output, **used}

        identity = make, *arguments.items()
        if identity not in self._opened:
            task = make(**arguments)
            self._opened[identity] = task, task.draw(np.random.default_rng(0))
        return OpenTask(*self._opened[identity], used, hidden)


def _generated_arguments(settings: Settings, kind: GeneratedTask, sizes: Sizes | None) -> dict[str, Any]:
    ends = sizes or kind.ends
    if ends is None:
        name = label_of(settings.task)
        raise InputError(f"task={name} takes its width from layers, such as 3-3-1; or name it, as in {name}3")
    patterns = kind.patterns if settings.patterns is None or kind.patterns is None else settings.patterns
    if patterns == 0:
        raise InputError("patterns=0 must be at least 1")
    if (patterns or 0) * (ends[0] + ends[-1]) > _MAX_GENERATED_VALUES:
        raise InputError(f"patterns={patterns} gives more than the limit of {_MAX_GENERATED_VALUES:,} values a trial")
    offered = {"n_inputs": ends[0], "n_outputs": ends[-1], "patterns": patterns}
    return {name: offered[name] for name in named_parameters(kind.make)}


def _data_task(part: Part, **options: Any) -> Task:
    return open_task(source_of(part), **options)


def _function_task(part: Part, problem: str | None, sizes: Sizes | None, used: tuple[tuple[str, Any], ...]) -> Task:
    offered = dict(used) | ({"layers": sizes} if sizes else {})
    return function_task(functools.partial(_draw, part, offered), label_of(part), problem, sizes[-1] if sizes else None)


def _draw(part: Part, offered: dict[str, Any], rng: np.random.Generator) -> Any:
    seed = int(rng.integers(2**32))
    with on_host():
        key = jax.random.key(np.uint32(seed))
        return call_with_named(source_of(part), f"task {label_of(part)!r}", key=key, rng=rng, seed=seed, **offered)
