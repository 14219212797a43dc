"""An arm's task: a generated task or a public data set by name, or the user's file, frame, arrays or function."""

import functools
import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np

from swjax.errors import InputError
from swjax.results.row_parts import StoredRows, describe_rows
from swjax.settings.definitions import TABLE_SETTINGS, Settings
from swjax.settings.values import Part, label_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.built_in import TASKS, GeneratedTask
from swjax.sweeps.parts.calling import call_with_named, named_settings
from swjax.tasks import images
from swjax.tasks.functions import function_task
from swjax.tasks.sources import open_task, takes_sheet
from swjax.tasks.task import Split, Task
from swjax.topology.layers import Sizes
from swjax.training.host import on_host

_MAX_GENERATED_VALUES = 10**8
_USUAL_HIDDEN = GeneratedTask._field_defaults["hidden"]


class OpenTask(NamedTuple):
    """A task, with one split to show its shapes, the settings that it used, and the usual hidden layers for it."""

    task: Task
    example: Split
    stored_rows: StoredRows | None
    used: dict[str, Any]
    hidden: str

    @property
    def ends(self) -> tuple[int, int]:
        """The numbers of inputs and outputs."""
        return self.example.n_inputs, self.example.n_outputs


class Tasks:
    """Opens each task of a sweep once, however many arms use it."""

    def __init__(self) -> None:
        self._opened: dict[Hashable, tuple[Task, Split, StoredRows | None]] = {}

    def open(self, settings: Settings, sizes: Sizes | None) -> OpenTask:
        """Return an arm's task. From `sizes`, a generated task takes its widths, and two classes their outputs."""
        source = source_of(settings.task)
        if callable(source):
            return self._open_function(settings, sizes)
        if isinstance(source, str) and (generated := _generated_task_named(source)):
            kind, named_ends = generated
            return self._open_generated(settings, kind, named_ends or sizes or kind.ends)
        return self._open_data(settings, sizes)

    def _open_generated(self, settings: Settings, kind: GeneratedTask, sizes: Sizes | None) -> OpenTask:
        arguments = _generated_arguments(settings, kind, sizes)
        used = {"patterns": arguments["patterns"]} if "patterns" in arguments else {}
        return OpenTask(*self._once(kind.make, **arguments), used, kind.hidden)

    def _open_function(self, settings: Settings, sizes: Sizes | None) -> OpenTask:
        used = named_settings(source_of(settings.task), settings)
        opened = self._once(
            _function_task, part=settings.task, problem=settings.problem, sizes=sizes, used=tuple(used.items())
        )
        return OpenTask(*opened, used, _USUAL_HIDDEN)

    def _open_data(self, settings: Settings, sizes: Sizes | None) -> OpenTask:
        used = {name: getattr(settings, name) for name in TABLE_SETTINGS if getattr(settings, name) not in (None, ())}
        if _is_sheet_for_data(settings):
            used["sheet"] = settings.sheet
        n_outputs = 1 if sizes and sizes[-1] == 1 else None
        opened = self._once(_data_task, part=settings.task, n_outputs=n_outputs, **used)
        source = source_of(settings.task)
        is_image_set = isinstance(source, str) and source in images.NAMES
        return OpenTask(*opened, used, images.HIDDEN if is_image_set else _USUAL_HIDDEN)

    def _once(self, make: Callable[..., Task], **arguments: Any) -> tuple[Task, Split, StoredRows | None]:
        """Return the task that `make` gives, one split, and its rows. They are kept for other arms."""
        identity = make, *arguments.items()
        if identity not in self._opened:
            task = make(**arguments)
            example = task.draw(np.random.default_rng(0))
            self._opened[identity] = task, example, describe_rows(task, example)
        return self._opened[identity]


def _generated_task_named(name: str) -> tuple[GeneratedTask, Sizes | None] | None:
    """Return the generated task of this name, if there is one, and any widths that the name gives, as parity5 does."""
    if name in TASKS:
        return TASKS[name], None
    match = re.fullmatch(r"(?P<task>.+?)[-_]?(?P<n_inputs>[0-9]{1,3})", name)
    if match and match["task"] in TASKS and TASKS[match["task"]].ends is None:
        return TASKS[match["task"]], (int(match["n_inputs"]), 1)
    return None


def _generated_arguments(settings: Settings, kind: GeneratedTask, sizes: Sizes | None) -> dict[str, Any]:
    if sizes is None:
        name = label_of(settings.task)
        raise InputError(f"task={name} takes its width from layers, such as 3-3-1; or name it, as in {name}3")
    n_inputs, n_outputs = sizes[0], sizes[-1]
    patterns = kind.patterns
    if patterns is not None and settings.patterns is not None:
        patterns = settings.patterns
    if patterns is not None and patterns * (n_inputs + n_outputs) > _MAX_GENERATED_VALUES:
        raise InputError(f"patterns={patterns} gives more than the limit of {_MAX_GENERATED_VALUES:,} values a trial")
    offered = {"n_inputs": n_inputs, "n_outputs": n_outputs, "patterns": patterns}
    return {name: offered[name] for name in named_parameters(kind.make)}


def _is_sheet_for_data(settings: Settings) -> bool:
    """`sheet` is the graph's if the wiring is a file with sheets or variables, and otherwise the data's."""
    if settings.sheet is None or not takes_sheet(source_of(settings.task), settings.test_file):
        return False
    from swjax.graph_files.formats import has_sheets  # Its libraries are slow to import.

    wiring = source_of(settings.wiring)
    return not (isinstance(wiring, str) and has_sheets(wiring))


def _data_task(part: Part, **options: Any) -> Task:
    return open_task(source_of(part), **options)


def _function_task(part: Part, problem: str | None, sizes: Sizes | None, used: tuple[tuple[str, Any], ...]) -> Task:
    offered = dict(used) | ({"layers": sizes} if sizes else {})
    return function_task(functools.partial(_draw, part, offered), label_of(part), problem, sizes[-1] if sizes else None)


def _draw(part: Part, offered: dict[str, Any], rng: np.random.Generator) -> Any:
    """Call a user's function with whichever of `key`, `rng`, `seed` and the offered settings it names."""
    seed = int(rng.integers(2**32))
    with on_host():
        key = jax.random.key(np.uint32(seed))
        return call_with_named(source_of(part), f"task {label_of(part)!r}", key=key, rng=rng, seed=seed, **offered)
