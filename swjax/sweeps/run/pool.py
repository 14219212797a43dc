"""Trains the trials of a piece in tiles on one device, a chunk of epochs at a time."""

import time

import jax
import numpy as np

from swjax.arithmetic import ceil_div
from swjax.sweeps.batched import padded_runs, take
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.run.trial_data import shared_data
from swjax.training.marks import marks_until
from swjax.training.state import Epochs, Problem, Trial

_CHUNK_SECONDS = 1.0  # How soon a pool answers an interruption.
_SHORTEST_CALL_SECONDS = 2e-3  # Below this, calling a tile costs more than packing could save.


class Pool:
    """All live trials are at one epoch. Between chunks, those that have ended give up their lanes."""

    def __init__(self, piece: Piece, problem: Problem, state: Trial, epoch: int, device: jax.Device) -> None:
        self.epoch = epoch
        self._piece, self._device = piece, device
        self._state = jax.tree.map(np.array, state)  # It is written in place, so it may share no memory.
        self._problem = problem
        self._schedule = piece.program.schedule
        self._shared = shared_data(piece.program.data, piece.arms[0].example, device)
        self._epoch_seconds = piece.program.epoch_seconds
        self._tiles: list[tuple[Trial, Problem]] = []
        self._pack()

    @property
    def finished(self) -> bool:
        return not self._tiles

    @property
    def fraction_done(self) -> float:
        """The share of the piece's work that is done, were all its trials to take every epoch."""
        return 1 - self._n_live / len(self._piece.trials) * (1 - max(self.epoch, 0) / max(self._piece.epochs, 1))

    def advance(self) -> None:
        """Runs one chunk of epochs."""
        train, until, began = kernels.trainer(self._piece.program), self._next_stop(), time.perf_counter()
        epochs = Epochs(np.int32(self.epoch), np.int32(until), np.int32(self._piece.epochs))
        warm = train.compiled
        with jax.default_device(self._device):  # A call moves NumPy arrays there much faster than `device_put`.
            self._tiles = [(train(state, problem, self._shared, epochs), problem) for state, problem in self._tiles]
        closed = np.concatenate([state.closed for state, _ in self._tiles])[: len(self._rows)]
        if warm:
            self._epoch_seconds = (time.perf_counter() - began) / len(self._tiles) / (until - self.epoch)
        self.epoch, self._n_live = until, int((~closed).sum())
        if ceil_div(self._n_live, self._schedule.tile) < len(self._tiles):
            self.state()
            self._pack()

    def state(self) -> Trial:
        """Gives every trial's state as NumPy arrays, a row for each."""

        def store(rows: np.ndarray, *tiles: jax.Array) -> None:
            lanes = np.concatenate(tiles, self._schedule.trial_axis)
            rows[self._rows] = np.moveaxis(lanes, self._schedule.trial_axis, 0)[: len(self._rows)]

        if self._tiles:
            jax.tree.map(store, self._state, *(state for state, _ in self._tiles))
        return self._state

    def _pack(self) -> None:
        """Puts the trials that are still open into as few tiles as hold them."""
        self._rows = np.flatnonzero(~self._state.closed)
        self._n_live = len(self._rows)
        runs = padded_runs(self._rows, self._schedule.tile)

        def lay_out(leaf: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.moveaxis(leaf[runs], 1, -1)) if self._schedule.trial_axis else leaf[runs]

        states, problems = jax.tree.map(lay_out, (self._state, self._problem))
        states.closed.reshape(-1)[self._n_live :] = True  # The copies that fill the last tile need no training.
        self._tiles = [take((states, problems), number) for number in range(len(runs))]
        if self._piece.program.platform != "cpu":  # Or each chunk would send the problems there again.
            self._tiles = jax.device_put(self._tiles, self._device)

    def _next_stop(self) -> int:
        """The epoch at which the next chunk ends."""
        protocol, limit = self._piece.program.protocol, self._piece.epochs
        until = min(limit, self.epoch + max(1, int(_CHUNK_SECONDS / len(self._tiles) / self._epoch_seconds)))
        if protocol.may_end_early:  # Trials close at the marks of their curves.
            marks = marks_until(limit)
            worthwhile = marks[marks > self.epoch + _SHORTEST_CALL_SECONDS / self._epoch_seconds]
            until = int(worthwhile.min(initial=until))
        return until
