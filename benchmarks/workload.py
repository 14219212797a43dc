"""The work that every peer is given: the graphs, weights and patterns of a swjax sweep; and the stopwatch."""

import dataclasses
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from manual import write_block

import swjax
from swjax.settings.checking import check
from swjax.sweeps.streams import data_generator
from swjax.sweeps.sweep import Sweep
from swjax.training.schedules import choice


class Workload(NamedTuple):
    """Float32 arrays with a row for each trial: masks and w [from, to], b [neuron], x and y [pattern, neuron]."""

    sizes: tuple[int, ...]
    learning_rate: float
    masks: np.ndarray
    w: np.ndarray
    b: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def first(self, count: int) -> "Workload":
        return Workload(self.sizes, self.learning_rate, *(array[:count] for array in self[2:]))


class Timing(NamedTuple):
    rate: float  # Network-epochs a second.
    mse: np.ndarray  # Of each trial, at the end.


def workload_of(settings: dict[str, Any]) -> Workload:
    untrained = swjax.sweep(**settings | {"epochs": 0, "progress": False})
    networks = [swjax.network(untrained, trial=trial) for trial in range(settings["trials"])]
    (arm,) = Sweep(check(settings)).cells
    rows = [arm.task.draw(data_generator(arm.settings.seed, trial)).train for trial in range(len(networks))]
    columns = zip(
        *((n.mask, n.params["w"], n.params["b"], *r) for n, r in zip(networks, rows, strict=True)), strict=True
    )
    return Workload(arm.net.sizes, arm.used["learning_rate"], *(np.array(column, np.float32) for column in columns))


def best_of(run: Callable[[], Any], repeats: int = 2, warm_up: Callable[[], Any] | None = None) -> tuple[float, Any]:
    """The shortest time in seconds, after a run that compiles; and the result."""
    (warm_up or run)()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def time_sweep(settings: dict[str, Any], repeats: int = 2) -> tuple[float, Any]:
    """`swjax.sweep` as users call it: graphs, data, measures and the Dataset are all inside the time."""
    quiet = settings | {"progress": False}
    real = choice.choose_schedule

    def warm_up() -> None:
        """One epoch, on the schedule that all of them would get."""
        with mock.patch.object(
            choice, "choose_schedule", lambda own: real(dataclasses.replace(own, epochs=quiet["epochs"]))
        ):
            swjax.sweep(**quiet | {"epochs": 1})

    return best_of(lambda: swjax.sweep(**quiet), repeats, warm_up)


def schedule_of(settings: dict[str, Any]) -> str:
    return Sweep(check(settings)).groups[0].program.schedule.name


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints each row as it is measured. With --write, the table then goes into docs/performance.md."""
    lines = []
    for cells in itertools.chain([header, ["---"] * len(header)], rows):
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    if "--write" in sys.argv:
        write_block("docs/performance.md", name, "\n".join(lines))


def arguments(*defaults: str) -> list[str]:
    return [word for word in sys.argv[1:] if word != "--write"] or list(defaults)


def use_one_core() -> None:
    """Call before JAX starts its threads. Linux only."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
