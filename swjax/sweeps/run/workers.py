"""Runs pieces on every core or device, and saves them as they go.

A core has one thread. An accelerator has several, so that it trains while the host draws and measures other trials.
"""

import concurrent.futures
import queue
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import tqdm

from swjax.results.folder import Arrays, Folder
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run.hardware import THREADS_PER_ACCELERATOR, TRAINERS_PER_ACCELERATOR
from swjax.sweeps.run.pool import Pool
from swjax.sweeps.run.preparation import Start, prepare
from swjax.sweeps.run.records import records_of
from swjax.training.trial import Trial

CHECKPOINT_SECONDS = 30.0


def run_pieces(pieces: list[Piece], devices: list[Any], folder: Folder | None, progress: bool) -> list[Arrays]:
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
    crew = _Crew(folder, bar)
    for piece in pieces:
        crew.waiting.put(piece)
    # Each device gets its first thread before any gets a second.
    posts = [_Post(device, threading.Semaphore(TRAINERS_PER_ACCELERATOR)) for device in devices]
    posts *= 1 if pieces[0].program.platform == "cpu" else THREADS_PER_ACCELERATOR
    with bar, concurrent.futures.ThreadPoolExecutor(len(posts)) as threads:
        try:
            for worker in concurrent.futures.as_completed([threads.submit(crew.work, post) for post in posts]):
                worker.result()
            bar.n = bar.total
        finally:
            crew.stopping.set()
    return crew.finished


class _Post(NamedTuple):
    """A worker's device, and the turns that its threads take to train there."""

    device: Any
    turn: threading.Semaphore


@dataclass
class _Crew:
    folder: Folder | None
    bar: tqdm.tqdm
    waiting: queue.SimpleQueue[Piece] = field(default_factory=queue.SimpleQueue)
    stopping: threading.Event = field(default_factory=threading.Event)
    finished: list[Arrays] = field(default_factory=list)

    def work(self, post: _Post) -> None:
        while not self.stopping.is_set():
            try:
                piece = self.waiting.get_nowait()
            except queue.Empty:
                return
            self._run(piece, post)

    def _run(self, piece: Piece, post: _Post) -> None:
        start = prepare(piece)
        with post.turn:
            state = self._train(piece, start, post.device)
        if state is None:
            return
        records = records_of(piece, start, state)
        if self.folder:
            self.folder.write_piece(piece.name, records)
        else:
            self.finished.append(records)

    def _train(self, piece: Piece, start: Start, device: Any) -> Trial | None:
        """The trials' last state, or None after an interruption."""
        state, epoch = start.state, -1
        if self.folder and piece.checkpoint and (saved := self.folder.read_checkpoint(*piece.checkpoint)):
            epoch, leaves = saved
            if [(a.shape, a.dtype) for a in leaves] == [(a.shape, a.dtype) for a in jax.tree.leaves(state)]:
                state = jax.tree.unflatten(jax.tree.structure(state), leaves)
            else:  # Written with other library versions.
                epoch = -1

        pool, saved_at, reported = Pool(piece, start, state, epoch, device), time.monotonic(), 0.0
        while not pool.finished:
            stopping = self.stopping.is_set()
            if self.folder and pool.epoch > epoch and (stopping or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                leaves = jax.tree.leaves(pool.state())
                self.folder.write_checkpoint(piece.name, piece.keys, piece.trials, pool.epoch, leaves)
                saved_at = time.monotonic()
            if stopping:
                return None
            pool.advance()
            self._report(piece.seconds * (pool.fraction_done - reported))
            reported = pool.fraction_done
        return pool.state()

    def _report(self, seconds: float) -> None:
        with self.bar.get_lock():
            self.bar.update(min(seconds, self.bar.total - self.bar.n))
