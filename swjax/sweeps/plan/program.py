"""A program: all that is fixed when the trainer of a group of arms is compiled."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swjax.sweeps.parts.optimizers import Optimizer
from swjax.training.backends import choice
from swjax.training.backends.base import Backend
from swjax.training.backends.work import Work
from swjax.training.data import PARTS
from swjax.training.optimizer.updater import Updater
from swjax.training.state import Protocol

Layout = Mapping[str, Any]  # What a resumed run must use again, as JSON.


@dataclass(frozen=True)
class DataPlan:
    """How the trials of a program hold their data.

    Attributes:
        rows: The number of rows in each of PARTS.
        sampling: Whether the trials share one split, resample one table, or each get fresh patterns.
        gathers_rows: Whether they gather each block's rows from a table, rather than hold ready batches.
        is_scaled: Whether the network sees scaled inputs and targets.
    """

    rows: tuple[int, ...]
    sampling: str
    gathers_rows: bool
    is_scaled: bool

    @property
    def parts(self) -> list[str]:
        """The names of the parts that have rows."""
        return [part for part, n_rows in zip(PARTS, self.rows, strict=True) if n_rows]

    @property
    def shares_split(self) -> bool:
        return self.sampling == "fixed"

    @property
    def shares_rows(self) -> bool:
        return self.shares_split or (self.gathers_rows and self.sampling == "resampled")


@dataclass(frozen=True)
class Program:
    """What is compiled, and the `work` that its estimates rest on."""

    backend: Backend
    protocol: Protocol
    optimizer: Optimizer
    data: DataPlan
    has_penalty: bool
    platform: str
    work: Work = dataclasses.field(compare=False)

    @property
    def updater(self) -> Updater:
        return self.optimizer.updater(self.backend.room)

    @property
    def score_names(self) -> list[str]:
        return self.protocol.score_names(self.data.parts)

    @property
    def epoch_seconds(self) -> float:
        """An estimate of one tile's epoch."""
        return choice.epoch_seconds(self.backend, self.work)

    def scoring_seconds(self, n_marks: int) -> float:
        """An estimate of scoring one tile at so many marks. A forward pass takes under half of a training step."""
        n_train, *n_held_out = self.data.rows
        n_rows = n_marks * ((self.protocol.curve_rows or n_train) + sum(n_held_out))
        if self.protocol.curve_rows:
            n_rows += n_train
        return 0.45 * self.epoch_seconds * n_rows / n_train

    @property
    def trial_seconds(self) -> float:
        """An estimate of drawing, measuring and storing one trial, with the baselines of its split."""
        n_values = sum(self.data.rows) * self.backend.net.sizes[0]
        has_baselines = self.data.rows[-1] and not self.data.shares_split
        baselines = min(2e-3 + 4e-7 * n_values, 0.5) if has_baselines else 0
        measures = min(1e-7 * self.backend.net.n_neurons**2, 0.05)
        return 1e-4 + measures + 1e-6 * self.backend.room + baselines

    @property
    def trial_bytes(self) -> int:
        """What one trial takes while it is drawn, trained and recorded."""
        needs_copy = self.protocol.batch_size or not self.data.shares_split
        work = dataclasses.replace(self.work, n_rows=sum(self.data.rows) if needs_copy else 0)
        return work.trial_bytes(self.backend.n_parameters, self.backend.block)

    @property
    def layout(self) -> Layout:
        net = self.backend.net
        return {"layout": self.backend.name, "span": net.span, "within": net.within, **self.backend.choices()}
