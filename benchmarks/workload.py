"""The work that every peer is given: the graphs, weights and patterns of a swjax sweep; and the stopwatch."""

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
import swjax.results.assembly  # A sweep would import xarray inside the time.
from swjax.settings.checking import check
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import diagnostics
from swjax.sweeps.run.pool import Pool, Progress
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.run.records import records_of
from swjax.sweeps.streams import data_generator
from swjax.sweeps.sweep import Sweep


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


def best_in_turns(rates: Callable[[], Sequence[Any]]) -> list[Any]:
    """Each contender's best of three turns. `rates` times them all once, so that a busy spell slows them alike."""
    return [max(its_rates) for its_rates in zip(*(rates() for _ in range(3)), strict=True)]


def time_sweep(settings: dict[str, Any], repeats: int = 2) -> tuple[float, Any]:
    """Times `swjax.sweep` as users call it: graphs, data, measures and the Dataset are all inside the time."""
    planned = Sweep(check(settings))
    for program, arms in planned.groups:  # A tile that trains for no epoch compiles all that the sweep needs.
        piece = Piece(program, arms[:1], np.arange(1))
        with mock.patch.object(Pool, "_next_stop", return_value=piece.first_epoch):
            start = prepare(piece)
            device = planned.workers[program.platform][0]
            pool = Pool(piece, start, Progress.at_start(piece, start), piece.first_epoch - 1, device)
            pool.advance()
        records_of(piece, start, pool.progress())

    def run() -> Any:
        diagnostics._remembered.clear()
        return swjax.sweep(**settings, progress=False)

    return best_of(run, repeats, warm_up=lambda: None)


def backend_of(settings: dict[str, Any]) -> str:
    return Sweep(check(settings)).groups[0].program.backend.name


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
