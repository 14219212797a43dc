"""Cuts the trials that are still to run into pieces: the unit of work for a thread, and of storage."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.groups import Group, Program

PIECE_BYTES = 2**27
_PIECE_SECONDS = 2.0
MAX_TILES = 32


@dataclass(frozen=True)
class Piece:
    """Trials of one program: row i is trial `trials[i]` of `arms[i]`. A paused piece is some rows of a checkpoint."""

    program: Program
    arms: list[Arm]
    trials: np.ndarray
    checkpoint: tuple[Path, np.ndarray] | None = None

    @property
    def epochs(self) -> int:
        return self.arms[0].settings.epochs

    @property
    def keys(self) -> np.ndarray:
        return np.array([arm.key for arm in self.arms], "S16")

    @property
    def name(self) -> str:
        return hashlib.sha256(self.keys.tobytes() + self.trials.tobytes()).hexdigest()[:20]

    @property
    def seconds(self) -> float:
        """An estimate, if no trial ends before the last epoch."""
        n_tiles = -(-len(self.trials) // self.program.schedule.tile)
        return n_tiles * self.epochs * self.program.epoch_seconds + self.program.trial_seconds * len(self.trials)

    def by_arm(self) -> Iterator[tuple[Arm, np.ndarray]]:
        """Each run of one arm, with its rows."""
        for arm, rows in itertools.groupby(range(len(self.arms)), self.arms.__getitem__):
            yield arm, np.fromiter(rows, int)


def cut(
    groups: list[Group],
    n_trials: int,
    done: Mapping[str, np.ndarray],
    checkpoints: list[tuple[Path, np.ndarray, np.ndarray]],
    shard: tuple[int, int],
    n_workers: int,
) -> list[Piece]:
    """This process's share of what is not `done`, resuming from `checkpoints` (path, arm keys, trials) in turn."""
    pieces, first_tile = [], 0
    for program, arms in groups:
        # Shares are dealt tile by tile over all trials, done or not, so processes agree whenever they start.
        tiles = first_tile + np.arange(len(arms) * n_trials).reshape(len(arms), -1) // program.schedule.tile
        first_tile = tiles.max() + 1
        wanted = tiles % shard[1] == shard[0]
        for own, arm in zip(wanted, arms, strict=True):
            own[done.get(arm.key, [])] = False

        place = {arm.key.encode(): i for i, arm in enumerate(arms)}
        for path, keys, trials in checkpoints:
            rows = np.array([row for row, key in enumerate(keys) if key in place and wanted[place[key], trials[row]]])
            if len(rows):
                wanted[[place[key] for key in keys[rows]], trials[rows]] = False
                pieces.append(Piece(program, [arms[place[key]] for key in keys[rows]], trials[rows], (path, rows)))

        arm_numbers, trials = np.nonzero(wanted)
        for part in _split(len(trials), program, arms[0].settings.epochs, n_workers):
            pieces.append(Piece(program, [arms[number] for number in arm_numbers[part]], trials[part]))
    return pieces


def _split(count: int, program: Program, epochs: int, n_workers: int) -> list[slice]:
    tile = program.schedule.tile
    n_tiles = -(-count // tile)
    # Where trials end early, a large piece can pack its survivors into fewer tiles; elsewhere small ones balance best.
    ends_early = program.protocol.may_end_early
    in_time = _PIECE_SECONDS / (program.epoch_seconds * (1 if ends_early else epochs + 1))
    most = max(1, int(min(MAX_TILES, in_time, PIECE_BYTES / (program.trial_bytes * tile))))
    if program.platform != "cpu" and not ends_early:  # One tile fills the device, while the host draws the next.
        most = 1
    n_pieces = min(n_tiles, -(-n_tiles // (most * n_workers)) * n_workers)
    ends = [tile * (n_tiles * i // max(n_pieces, 1)) for i in range(n_pieces + 1)]
    return [slice(*pair) for pair in itertools.pairwise(ends)]
