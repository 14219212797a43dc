"""Runs pieces on every core or device, and saves them as they go.

A core has one thread. An accelerator has several, so that it trains while the host draws and measures other trials.
"""

import concurrent.futures
import queue
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import numpy as np
import tqdm

from swjax.results.folder import Arrays, Folder
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run.hardware import THREADS_PER_ACCELERATOR, TRAINERS_PER_ACCELERATOR
from swjax.sweeps.run.pool import Pool, Progress
from swjax.sweeps.run.preparation import Start, prepare
from swjax.sweeps.run.records import records_of
from swjax.tasks.blas_threads import one_blas_thread

CHECKPOINT_SECONDS = 30.0


def run_pieces(pieces: list[Piece], devices: list[jax.Device], folder: Folder | None, progress: bool) -> list[Arrays]:
    """Runs them all, and returns their records unless a folder holds those. An interruption pauses them there."""
    if not pieces:
        return []
    bar = tqdm.tqdm(
        total=sum(piece.seconds for piece in pieces),
        desc=f"{sum(len(piece.trials) for piece in pieces):,} trials",
        bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left",
        mininterval=0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 30,
        miniters=0,
        smoothing=0.05,
        disable=not progress,
    )
    workers = _Workers(folder, bar)
    for piece in pieces:
        workers.waiting.put(piece)
    # Each device gets its first thread before any gets a second.
    stations = [_Station(device, threading.Semaphore(TRAINERS_PER_ACCELERATOR)) for device in devices]
    stations *= 1 if pieces[0].program.platform == "cpu" else THREADS_PER_ACCELERATOR
    with bar, concurrent.futures.ThreadPoolExecutor(len(stations)) as threads:
        try:
            for worker in concurrent.futures.as_completed(
                [threads.submit(workers.work, station) for station in stations]
            ):
                worker.result()
            bar.n = bar.total
        finally:
            workers.stopping.set()
    return workers.finished


class _Station(NamedTuple):
    """A worker's device, and the turns that its threads take to train there."""

    device: jax.Device
    turn: threading.Semaphore


@dataclass
class _Workers:
    """The threads that take pieces from one queue, and what they share."""

    folder: Folder | None
    bar: tqdm.tqdm
    waiting: queue.SimpleQueue[Piece] = field(default_factory=queue.SimpleQueue)
    stopping: threading.Event = field(default_factory=threading.Event)
    finished: list[Arrays] = field(default_factory=list)

    @one_blas_thread()  # A user's own functions, such as a task, also run in this thread.
    def work(self, station: _Station) -> None:
        while not self.stopping.is_set():
            try:
                piece = self.waiting.get_nowait()
            except queue.Empty:
                return
            self._run(piece, station)

    def _run(self, piece: Piece, station: _Station) -> None:
        start = prepare(piece)
        with station.turn:
            progress = self._train(piece, start, station.device)
        if progress is None:
            return
        records = records_of(piece, start, progress)
        if self.folder:
            self.folder.write_piece(piece.name, records)
        else:
            self.finished.append(records)

    def _train(self, piece: Piece, start: Start, device: jax.Device) -> Progress | None:
        """The trials' progress at their end, or None after an interruption."""
        fresh = Progress.at_start(piece, start)
        progress, epoch = self._resumed(piece, fresh) or (fresh, piece.first_epoch - 1)
        pool, saved_at, reported = Pool(piece, start, progress, epoch, device), time.monotonic(), 0.0
        while not pool.finished:
            stopping = self.stopping.is_set()
            if self.folder and pool.epoch > epoch and (stopping or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                leaves = jax.tree.leaves(pool.progress())
                self.folder.write_checkpoint(piece.name, piece.keys, piece.trials, pool.epoch, leaves)
                saved_at = time.monotonic()
            if stopping:
                return None
            pool.advance()
            self._report(piece.seconds * (pool.fraction_done - reported))
            reported = pool.fraction_done
        return pool.progress()

    def _resumed(self, piece: Piece, fresh: Progress) -> tuple[Progress, int] | None:
        """The progress and the epoch in the piece's checkpoint, if it has one that fits."""
        if not (self.folder and piece.checkpoint and (saved := self.folder.read_checkpoint(*piece.checkpoint))):
            return None
        epoch, saved_leaves = saved
        leaves, structure = jax.tree.flatten(jax.tree.map(np.array, fresh))
        if len(saved_leaves) != len(leaves) or not all(map(_fits_in, saved_leaves, leaves)):
            return None  # Other versions of the libraries wrote it.
        # An extension may have brought graphs with more links. The further room is empty, as in the fresh state.
        for leaf, saved_leaf in zip(leaves, saved_leaves, strict=True):
            leaf[tuple(map(slice, saved_leaf.shape))] = saved_leaf
        return jax.tree.unflatten(structure, leaves), epoch

    def _report(self, seconds: float) -> None:
        with self.bar.get_lock():
            self.bar.update(min(seconds, self.bar.total - self.bar.n))


def _fits_in(saved: np.ndarray, fresh: np.ndarray) -> bool:
    """Whether a saved array has the type and shape of a fresh one, or is a shorter list of slots for each trial."""
    is_shorter_list = saved.ndim == fresh.ndim == 2 and saved.shape[1] < fresh.shape[1]
    return saved.dtype == fresh.dtype and (saved.shape == fresh.shape or is_shorter_list)
