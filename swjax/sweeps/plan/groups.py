"""Sorts arms into groups that share one compiled program, since they differ only in traced values."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swjax.sweeps.parts.optimizers import Optimizer
from swjax.sweeps.plan.arms import Arm
from swjax.training.schedules import choice
from swjax.training.schedules.base import Hardware, Schedule, Work
from swjax.training.trial import PARTS, STRIP, Protocol

Layout = Mapping[str, Any]  # What a resumed run must use again to round in the same way, as JSON.


@dataclass(frozen=True)
class Program:
    """All that is fixed when a group is compiled; and the `work` that its estimates rest on."""

    schedule: Schedule
    protocol: Protocol
    optimizer: Optimizer
    rows: tuple[int, ...]  # In each of PARTS.
    shares_data: bool
    has_units: bool  # The network sees scaled targets.
    platform: str
    work: Work = dataclasses.field(compare=False)

    @property
    def epoch_seconds(self) -> float:
        """An estimate, for one tile."""
        return choice.epoch_seconds(self.schedule, self.work)

    @property
    def trial_seconds(self) -> float:
        """An estimate of drawing, measuring and storing one trial, with the baselines of its own split."""
        net = self.schedule.net
        baselines = 0 if self.shares_data or not self.rows[-1] else 2e-3 + 4e-7 * sum(self.rows) * net.sizes[0]
        return 3e-4 + 1e-7 * net.n_neurons**2 + baselines

    @property
    def trial_bytes(self) -> int:
        """What one trial takes while it is drawn, trained and recorded."""
        net = self.schedule.net
        own_rows = 0 if self.shares_data and not self.protocol.batch_size else sum(self.rows)
        floats = 8 * self.schedule.n_parameters + 3 * net.n_neurons**2 + 1024
        floats += 2 * own_rows * (net.sizes[0] + net.sizes[-1])
        floats += 4 * net.n_neurons * min(self.work.batch, self.schedule.block)
        return 4 * floats

    @property
    def layout(self) -> Layout:
        own = self.schedule
        return {"span": own.net.span, "layout": own.name, "tile": own.tile, "block": own.block, "stride": own.stride}


class Group(NamedTuple):
    program: Program
    arms: list[Arm]


def group_arms(arms: Iterable[Arm], hardware: Hardware, stored: Mapping[str, Layout]) -> list[Group]:
    """`stored` has the layouts of arms that have run before, by key. They keep them."""
    alike = collections.defaultdict(list)
    for arm in arms:
        alike[_kind(arm), *stored.get(arm.key, {}).values()].append(arm)
    return [Group(_program(members, hardware, stored.get(members[0].key)), members) for members in alike.values()]


def _kind(arm: Arm) -> tuple:
    """Equal for arms that one program can train."""
    net = arm.net if arm.optimizer.view else dataclasses.replace(arm.net, span=1, within=False)
    data = id(arm.task) if arm.task.sampling == "fixed" else None
    return net, arm.protocol, arm.optimizer, _rows(arm), arm.example.scaling is None, data


def _rows(arm: Arm) -> tuple[int, ...]:
    return tuple(len(getattr(arm.example, part).x) for part in PARTS)


def _program(arms: list[Arm], hardware: Hardware, stored: Layout | None) -> Program:
    first, rows = arms[0], _rows(arms[0])
    span = max(stored["span"] if stored else 1, *(arm.net.span for arm in arms))
    work = Work(
        net=dataclasses.replace(first.net, span=span, within=any(arm.net.within for arm in arms)),
        mean_links=float(np.mean([arm.wiring.mean_links for arm in arms])),
        most_links=max(arm.wiring.most_links for arm in arms),
        n_rows=rows[0],
        batch=first.protocol.batch_size or rows[0],
        n_trials=first.settings.trials * len(arms),
        epochs=first.settings.epochs,
        hardware=hardware,
        update_cost=first.optimizer.cost,
        layered_update=first.optimizer.view is not None,
        pause=STRIP if first.protocol.keeps_best else Work.pause,
    )
    schedule = _schedule_as_stored(work, stored) if stored else choice.choose_schedule(work)
    shares_data, has_units = first.task.sampling == "fixed", first.example.scaling is not None
    return Program(schedule, first.protocol, first.optimizer, rows, shares_data, has_units, hardware.platform, work)


def _schedule_as_stored(work: Work, layout: Layout) -> Schedule:
    """A run that has moved to a platform where its schedule cannot serve takes another."""
    proposed = choice.SCHEDULES[layout["layout"]].propose(work)
    if proposed is None:
        return choice.choose_schedule(work)
    return dataclasses.replace(proposed, tile=layout["tile"], block=layout["block"], stride=layout["stride"])
