"""Cuts the trials that are still to run into pieces: the unit of work for a thread, and of storage."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swjax.arithmetic import ceil_div, round_up
from swjax.results.folder import Checkpoint
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.groups import Group
from swjax.sweeps.plan.program import Program
from swjax.training.marks import marks_until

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
    def first_epoch(self) -> int:
        return self.program.protocol.first_epoch(self.epochs)

    @property
    def graphs(self) -> np.ndarray:
        """The number of each trial's graph."""
        return self.trials // self.arms[0].settings.repeats

    @property
    def keys(self) -> np.ndarray:
        return np.array([arm.key for arm in self.arms], "S16")

    @property
    def name(self) -> str:
        return hashlib.sha256(self.keys.tobytes() + self.trials.tobytes()).hexdigest()[:20]

    @property
    def seconds(self) -> float:
        """An estimate of the piece's time, if no trial ends before the last epoch."""
        program, n_trials = self.program, len(self.trials)
        training = (self.epochs - self.first_epoch) * program.epoch_seconds
        tile_seconds = training + program.scoring_seconds(len(marks_until(self.epochs)))
        return ceil_div(n_trials, program.backend.tile) * tile_seconds + n_trials * program.trial_seconds

    def by_arm(self) -> Iterator[tuple[Arm, np.ndarray]]:
        """Gives each arm with its rows."""
        for arm, rows in itertools.groupby(range(len(self.arms)), self.arms.__getitem__):
            yield arm, np.fromiter(rows, int)


def cut(
    groups: list[Group],
    n_trials: int,
    done: Mapping[str, np.ndarray],
    checkpoints: list[Checkpoint],
    share: tuple[int, int],
    n_workers: Mapping[str, int],
) -> list[Piece]:
    """This process's share of the trials that are not `done`. Each resumes from the first checkpoint that has it."""
    pieces = []
    process, n_processes = share
    # Trials are dealt like cards, done or not, so processes agree whenever they start and whatever their groups.
    keys_in_order = sorted(arm.key for group in groups for arm in group.arms)
    first_cards = {key: number * n_trials for number, key in enumerate(keys_in_order)}
    for program, arms in groups:
        cards = np.array([first_cards[arm.key] for arm in arms])[:, None] + np.arange(n_trials)
        wanted = cards % n_processes == process
        for number, arm in enumerate(arms):
            wanted[number, done.get(arm.key, [])] = False

        number_of = {arm.key.encode(): number for number, arm in enumerate(arms)}
        for path, keys, trials in checkpoints:
            rows = [row for row, key in enumerate(keys) if key in number_of and wanted[number_of[key], trials[row]]]
            if rows:
                numbers = [number_of[key] for key in keys[rows]]
                wanted[numbers, trials[rows]] = False
                pieces.append(
                    Piece(program, [arms[number] for number in numbers], trials[rows], (path, np.array(rows)))
                )

        arm_numbers, trials = np.nonzero(wanted)
        for part in _split(len(trials), program, n_workers[program.platform]):
            pieces.append(Piece(program, [arms[number] for number in arm_numbers[part]], trials[part]))
    return pieces


def _split(count: int, program: Program, n_workers: int) -> list[slice]:
    """Cuts `count` trials into nearly equal runs of whole tiles, as many for each worker."""
    if not count:
        return []
    tile = program.backend.tile
    n_tiles = ceil_div(count, tile)
    n_pieces = min(n_tiles, round_up(ceil_div(n_tiles, _most_tiles(program)), n_workers))
    ends = [tile * (n_tiles * piece // n_pieces) for piece in range(n_pieces + 1)]
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def _most_tiles(program: Program) -> int:
    """Small pieces balance best. But where trials end early, a large one can pack its survivors in fewer tiles."""
    ends_early = program.protocol.may_end_early
    if program.platform != "cpu" and not ends_early:
        return 1  # One tile fills the device, while the host draws the next.
    tiles_in_time = _PIECE_SECONDS / (program.epoch_seconds * (1 if ends_early else program.work.epochs + 1))
    tiles_in_memory = PIECE_BYTES / (program.trial_bytes * program.backend.tile)
    return max(1, int(min(MAX_TILES, tiles_in_time, tiles_in_memory)))
