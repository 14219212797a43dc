"""Trains the trials of a piece in tiles on one device, a chunk of epochs at a time."""

import time
from typing import NamedTuple, Self

import jax
import numpy as np

from swjax.arithmetic import ceil_div
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import compiled
from swjax.sweeps.run.observing import observe, observed_names
from swjax.sweeps.run.preparation import Start
from swjax.sweeps.run.trial_data import shared_data
from swjax.training.host import padded_runs, take_trials
from swjax.training.marks import marks_until
from swjax.training.state import Epochs, Problem, Trial

_CHUNK_SECONDS = 1.0  # How soon a pool answers an interruption.
_SHORTEST_CALL_SECONDS = 2e-3  # Below this, calling a tile costs more than packing could save.


class Progress(NamedTuple):
    """All that a checkpoint holds, with a row for each trial: its state, and the curves [mark, name] of the host."""

    trials: Trial
    observed: np.ndarray

    @classmethod
    def at_start(cls, piece: Piece, start: Start) -> Self:
        shape = len(piece.trials), len(marks_until(piece.epochs)), len(observed_names(piece))
        return cls(start.state, np.full(shape, np.nan, np.float32))


class Pool:
    """All live trials are at one epoch. Between chunks, those that have ended give up their lanes."""

    def __init__(self, piece: Piece, start: Start, progress: Progress, epoch: int, device: jax.Device) -> None:
        self.epoch = epoch
        self._piece, self._start, self._device = piece, start, device
        self._state, self._observed = jax.tree.map(np.array, progress)  # They are written in place.
        self._backend = piece.program.backend
        self._shared = shared_data(piece.program.data, piece.arms[0].example, device)
        self._epoch_seconds = piece.program.epoch_seconds
        self._marks = marks_until(piece.epochs)
        self._tiles: list[tuple[Trial, Problem]] = []
        self._pack()

    @property
    def finished(self) -> bool:
        return not self._tiles

    @property
    def fraction_done(self) -> float:
        """The share of the piece's work that is done, were all its trials to take every epoch."""
        piece = self._piece
        epochs_left = min((piece.epochs - self.epoch) / max(piece.epochs - piece.first_epoch, 1), 1)
        return 1 - self._n_live / len(piece.trials) * epochs_left

    def advance(self) -> None:
        """Runs one chunk of epochs."""
        train, until, began = compiled.trainer(self._piece.program), self._next_stop(), time.perf_counter()
        epochs = Epochs(np.int32(self.epoch), np.int32(until), np.int32(self._piece.epochs))
        warm = train.compiled
        with jax.default_device(self._device):  # A call moves NumPy arrays there much faster than `device_put`.
            self._tiles = [(train(state, problem, self._shared, epochs), problem) for state, problem in self._tiles]
        closed = np.concatenate([state.closed for state, _ in self._tiles])[: len(self._rows)]
        if warm:
            self._epoch_seconds = (time.perf_counter() - began) / len(self._tiles) / (until - self.epoch)
        self.epoch, self._n_live = until, int((~closed).sum())
        if self._observed.size and until in self._marks:
            self._observe()
        if ceil_div(self._n_live, self._backend.tile) < len(self._tiles):
            self.progress()
            self._pack()

    def progress(self) -> Progress:
        """Gives every trial's progress as NumPy arrays."""

        def store(rows: np.ndarray, *tiles: jax.Array) -> None:
            lanes = np.concatenate(tiles, self._backend.trial_axis)
            rows[self._rows] = np.moveaxis(lanes, self._backend.trial_axis, 0)[: len(self._rows)]

        if self._tiles:
            jax.tree.map(store, self._state, *(state for state, _ in self._tiles))
        return Progress(self._state, self._observed)

    def _observe(self) -> None:
        """Records the host's curves from this mark on, for the trials that had not closed before it."""
        rows = np.flatnonzero(~self._state.closed)  # Trials close only at marks, where the state is fetched.
        learner = take_trials(self.progress().trials.learner, rows)
        parameters = self._backend.unpack(learner.params, learner.wires)
        values = observe(self._piece, self._start, rows, learner.wires.links, parameters)
        self._observed[rows, np.searchsorted(self._marks, self.epoch) :] = values[:, None]

    def _pack(self) -> None:
        """Puts the trials that are still open into as few tiles as hold them."""
        self._rows = np.flatnonzero(~self._state.closed)
        self._n_live = len(self._rows)
        runs = padded_runs(self._rows, self._backend.tile)

        def lay_out(leaf: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.moveaxis(leaf[runs], 1, -1)) if self._backend.trial_axis else leaf[runs]

        states, problems = jax.tree.map(lay_out, (self._state, self._start.problem))
        states.closed.reshape(-1)[self._n_live :] = True  # The copies that fill the last tile need no training.
        self._tiles = [take_trials((states, problems), number) for number in range(len(runs))]
        if self._piece.program.platform != "cpu":  # Or each chunk would send the problems there again.
            self._tiles = jax.device_put(self._tiles, self._device)

    def _next_stop(self) -> int:
        """The epoch at which the next chunk ends."""
        protocol, limit = self._piece.program.protocol, self._piece.epochs
        until = min(limit, self.epoch + max(1, int(_CHUNK_SECONDS / len(self._tiles) / self._epoch_seconds)))
        if self._observed.size:
            return int(self._marks[self._marks > self.epoch].min(initial=until))
        if protocol.may_end_early:  # Trials close at the marks of their curves.
            worthwhile = self._marks > self.epoch + _SHORTEST_CALL_SECONDS / self._epoch_seconds
            return int(self._marks[worthwhile].min(initial=until))
        return until
