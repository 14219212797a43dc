"""Sorts arms into groups that share one compiled program, since they differ only in traced values."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from swjax.sweeps.parts.optimizers import Optimizer
from swjax.sweeps.plan import tuning
from swjax.sweeps.plan.arms import Arm
from swjax.training.network import Architecture
from swjax.training.schedule import Schedule
from swjax.training.trial import PARTS, Protocol


@dataclass(frozen=True)
class Program:
    """All that is fixed when a group is compiled."""

    protocol: Protocol
    optimizer: Optimizer
    rows: tuple[int, ...]  # In each of PARTS.
    shares_data: bool
    platform: str

    @property
    def batch(self) -> int:
        return self.protocol.batch_size or self.rows[0]

    @property
    def epoch_seconds(self) -> float:
        """An estimate, for one tile."""
        return tuning.epoch_seconds(self.protocol.net, self.rows[0], self.batch, self.protocol.schedule, self.platform)

    @property
    def trial_bytes(self) -> int:
        own_rows = 0 if self.shares_data and not self.protocol.batch_size else sum(self.rows)
        return tuning.trial_bytes(self.protocol.net, own_rows, min(self.batch, self.protocol.schedule.block))

    @property
    def layout(self) -> dict[str, Any]:
        """What a resumed run must use again to round in the same way."""
        return {"span": self.protocol.net.span, **self.protocol.schedule._asdict()}


class Group(NamedTuple):
    program: Program
    arms: list[Arm]


def group_arms(
    arms: Iterable[Arm], n_trials: int, platform: str, n_workers: int, stored: Mapping[str, dict[str, Any]]
) -> list[Group]:
    """`stored` has the layouts of arms that have run before, by key."""
    alike = collections.defaultdict(list)
    for arm in arms:
        program = _unscheduled(arm, platform)
        alike[program, id(arm.task) if program.shares_data else None].append(arm)

    groups: dict[Any, Group] = {}
    for (program, data), members in alike.items():
        net = dataclasses.replace(program.protocol.net, span=max(arm.wiring.span for arm in members))
        n_lanes, keeps_best = n_trials * len(members), program.protocol.keeps_best
        chosen = tuning.choose_schedule(net, program.batch, program.rows[0], n_lanes, keeps_best, platform, n_workers)
        for arm in members:
            layout = dict(stored.get(arm.key) or {"span": net.span, **chosen._asdict()})
            own_net = dataclasses.replace(net, span=layout.pop("span"))
            protocol = dataclasses.replace(program.protocol, net=own_net, schedule=Schedule(**layout))
            scheduled = dataclasses.replace(program, protocol=protocol)
            groups.setdefault((scheduled, data), Group(scheduled, [])).arms.append(arm)
    return list(groups.values())


def _unscheduled(arm: Arm, platform: str) -> Program:
    settings, stops_early = arm.settings, arm.settings["max_generalization_loss"] is not None
    protocol = Protocol(
        net=Architecture(arm.sizes, 1, settings["activation"], settings["output_activation"]),
        schedule=Schedule(),
        batch_size=settings["batch_size"],
        add_patterns=settings["add_patterns"],
        has_target=settings["target_mse"] is not None,
        keeps_best=stops_early or arm.task.sampling == "resampled",
        stops_early=stops_early,
        classifies=arm.task.kind == "classification",
        has_units=arm.example.scaling is not None,
    )
    rows = tuple(len(getattr(arm.example, part).x) for part in PARTS)
    return Program(protocol, arm.optimizer, rows, arm.task.sampling == "fixed", platform)
