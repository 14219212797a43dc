"""Runs pieces on every core or device, a thread for each, and saves them as they go."""

import concurrent.futures
import queue
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import jax
import tqdm

from swjax.results.folder import Arrays, Folder
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run.pool import Pool
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.run.records import records_of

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
    with bar, concurrent.futures.ThreadPoolExecutor(len(devices)) as threads:
        try:
            for worker in concurrent.futures.as_completed([threads.submit(crew.work, device) for device in devices]):
                worker.result()
            bar.n = bar.total
        finally:
            crew.stopping.set()
    return crew.finished


@dataclass
class _Crew:
    folder: Folder | None
    bar: tqdm.tqdm
    waiting: queue.SimpleQueue[Piece] = field(default_factory=queue.SimpleQueue)
    stopping: threading.Event = field(default_factory=threading.Event)
    finished: list[Arrays] = field(default_factory=list)

    def work(self, device: Any) -> None:
        while not self.stopping.is_set():
            try:
                piece = self.waiting.get_nowait()
            except queue.Empty:
                return
            self._run(piece, device)

    def _run(self, piece: Piece, device: Any) -> None:
        start = prepare(piece)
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
                return
            pool.advance()
            self._report(piece.seconds * (pool.fraction_done - reported))
            reported = pool.fraction_done

        records = records_of(piece, start, pool.state())
        if self.folder:
            self.folder.write_piece(piece.name, records)
        else:
            self.finished.append(records)

    def _report(self, seconds: float) -> None:
        with self.bar.get_lock():
            self.bar.update(min(seconds, self.bar.total - self.bar.n))
