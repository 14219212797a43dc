"""Sorts arms into groups that share one compiled program, since they differ only in traced values."""

import collections
import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.program import DataPlan, Layout, Program
from swjax.training.backends import choice
from swjax.training.backends.base import Backend
from swjax.training.backends.work import Hardware, Work
from swjax.training.data import is_worth_gathering, rows_for_curves
from swjax.training.state import STRIP, Protocol

# From this many links on, an arm is worth a program to itself if another backend suits it better than the rest.
_LINKS_OF_A_LARGE_NETWORK = 20_000


class Group(NamedTuple):
    """Arms that one program trains."""

    program: Program
    arms: list[Arm]


def group_arms(arms: Iterable[Arm], hardware: Hardware, stored: Mapping[str, Layout]) -> list[Group]:
    """Groups the arms. `stored` has the layouts of those that have run before, by key, and they keep them."""
    alike = collections.defaultdict(list)
    for arm in arms:
        layout = tuple(stored[arm.key].items()) if arm.key in stored else _layout_if_large(arm, hardware)
        alike[_fixed_parts(arm), layout].append(arm)
    return [Group(_program(members, hardware, stored.get(members[0].key)), members) for members in alike.values()]


def trial_bytes_alone(arm: Arm, hardware: Hardware) -> int:
    """What one of the arm's trials would take on this hardware."""
    return _program([arm], hardware, stored=None).trial_bytes


def protocol_of(arm: Arm) -> Protocol:
    """The rules of an arm's trials."""
    settings, n_training_rows = arm.settings, arm.example.sizes[0]
    stops_early = settings.max_generalization_loss is not None
    has_target = settings.target_mse is not None
    return Protocol(
        batch_size=settings.batch_size,
        add_patterns=settings.add_patterns,
        has_target=has_target,
        keeps_best=stops_early or arm.task.keeps_best,
        stops_early=stops_early,
        classifies=arm.task.kind == "classification",
        restarts=arm.optimizer.restarts,
        averages=settings.reduction == "mean",
        rate_schedule=settings.learning_rate_schedule,
        curve_rows=rows_for_curves(n_training_rows, arm.example.n_inputs, settings.batch_size, has_target),
        plasticity=arm.plasticity.timing if arm.plasticity else None,
    )


def _data_plan(arm: Arm) -> DataPlan:
    example = arm.example
    gathers_rows = is_worth_gathering(example.sizes[0], example.n_inputs, arm.settings.batch_size)
    return DataPlan(example.sizes, arm.task.sampling, gathers_rows, is_scaled=example.scaling is not None)


def _fixed_parts(arm: Arm) -> Hashable:
    """What must be equal in the arms that one program trains."""
    optimizer, data = arm.optimizer, _data_plan(arm)
    # An optimiser that is not elementwise must see the same shapes as it would with its arm alone.
    net = arm.net if optimizer.view else dataclasses.replace(arm.net, span=1, within=False)
    room = arm.wiring.most_links if optimizer.view and not optimizer.sees_layers else None
    protocol = _with_most_share(protocol_of(arm), 1.0)  # Each trial has its share, so arms may differ in that.
    return net, room, protocol, optimizer, data, id(arm.task) if data.shares_rows else None


def _with_most_share(protocol: Protocol, most_share: float) -> Protocol:
    if protocol.plasticity is None:
        return protocol
    return dataclasses.replace(protocol, plasticity=dataclasses.replace(protocol.plasticity, most_share=most_share))


def _layout_if_large(arm: Arm, hardware: Hardware) -> Hashable:
    """The backend that a large network would get by itself; and for a dense one, the reach that its time follows."""
    if arm.net.n_weights < _LINKS_OF_A_LARGE_NETWORK:
        return None
    backend = choice.choose_backend(_work([arm], hardware))
    if backend.holds_any_link:
        return dataclasses.replace(backend, net=arm.net.with_any_link(), room=0, tile=1)
    return backend.name, arm.net.span, arm.net.within


def _work(arms: list[Arm], hardware: Hardware) -> Work:
    first, protocol, data = arms[0], protocol_of(arms[0]), _data_plan(arms[0])
    span, within = max(arm.net.span for arm in arms), any(arm.net.within for arm in arms)
    return Work(
        net=dataclasses.replace(first.net, span=span, within=within),
        mean_links=float(np.mean([_mean_links(arm) for arm in arms])),
        room=max(1, *(arm.wiring.most_links for arm in arms)),
        n_rows=data.rows[0],
        batch=protocol.batch_size or data.rows[0],
        n_trials=first.settings.trials * len(arms),
        epochs=first.settings.epochs - protocol.first_epoch(first.settings.epochs),
        hardware=hardware,
        update_cost=first.optimizer.cost,
        layered_update=first.optimizer.sees_layers,
        pause=STRIP if protocol.keeps_best else Work.pause,
        gathers_rows=data.gathers_rows,
    )


def _mean_links(arm: Arm) -> float:
    first_links = arm.wiring.mean_links
    return arm.plasticity.timing.mean_links(first_links) if arm.plasticity else first_links


def _program(arms: list[Arm], hardware: Hardware, stored: Layout | None) -> Program:
    first, work = arms[0], _work(arms, hardware)
    if stored:
        span, within = max(work.net.span, stored["span"]), work.net.within or stored["within"]
        net = dataclasses.replace(work.net, span=span, within=within)
        work = dataclasses.replace(work, net=net, room=max(work.room, stored["room"]))
    backend = _backend_as_stored(work, stored) if stored else choice.choose_backend(work)
    most_share = max(arm.plasticity.timing.most_share if arm.plasticity else 0 for arm in arms)
    return Program(
        backend=backend,
        protocol=_with_most_share(protocol_of(first), most_share),
        optimizer=first.optimizer,
        data=_data_plan(first),
        has_penalty=any(arm.settings.l2 for arm in arms),
        platform=hardware.platform,
        work=work,
    )


def _backend_as_stored(work: Work, layout: Layout) -> Backend:
    """A run that has moved to a platform where its backend cannot serve takes another."""
    proposed = choice.BACKENDS[layout["layout"]].propose(work)
    if proposed is None:
        return choice.choose_backend(work)
    return dataclasses.replace(proposed, **{name: layout[name] for name in proposed.choices() if name != "room"})
