"""An arm's plasticity: a built-in rule by name, or the user's."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import label_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.optimizers import Optimizer
from swjax.sweeps.parts.wirings import ArmWiring
from swjax.topology.allocation import allocate
from swjax.topology.layers import MAX_LINKS, count_possible_links
from swjax.training.architecture import Architecture
from swjax.training.plasticity.examining import examine
from swjax.training.plasticity.published import rule_named
from swjax.training.plasticity.rules import Plasticity, with_default_options
from swjax.training.plasticity.timing import Timing, widened
from swjax.training.plasticity.update import count_by_layer

_THINNING = ("density", "allocation")

CountsOfGraphs = Callable[[np.ndarray], np.ndarray]


class ArmPlasticity(NamedTuple):
    """How an arm's wiring changes.

    Attributes:
        allotted_counts: Gives, for the graphs with these numbers, the links [graph, layer] that pruning ends with.
        used: The settings that the rule takes, with their values.
        summary: What the user might not expect of the rule.
    """

    timing: Timing
    allotted_counts: CountsOfGraphs
    used: dict[str, Any]
    summary: str


class _Ending(NamedTuple):
    """Where pruning ends: the links of each layer, the fewest in all, and the settings that bear on them."""

    counts: CountsOfGraphs
    fewest_links: int
    used: dict[str, Any]


def rule_of(settings: Settings) -> Plasticity | None:
    """The rule, or None for a static wiring."""
    return rule_named(source_of(settings.plasticity), label_of(settings.plasticity))


def for_first_wiring(settings: Settings) -> Settings:
    """The settings that draw the first wiring. A rule that prunes starts full, and ends at the density."""
    rule, source = rule_of(settings), source_of(settings.wiring)
    if not (rule and rule.prunes):
        return settings
    thins_itself = callable(source) and "density" in named_parameters(source)
    return dataclasses.replace(settings, density=1.0 if thins_itself else None, allocation=None)


def with_room_to_grow(net: Architecture, settings: Settings) -> Architecture:
    """The architecture of a first wiring, widened for the links that the arm's rule may grow."""
    rule = rule_of(settings)
    return widened(net, settings.regrow) if rule and rule.grows else net


def resolve_plasticity(
    settings: Settings,
    wiring: ArmWiring,
    optimizer: Optimizer,
    static_wiring: Callable[[], ArmWiring],
    steps_an_epoch: int,
) -> ArmPlasticity | None:
    """The plasticity of an arm that starts from this wiring. `static_wiring` gives the arm's wiring without a rule."""
    rule = rule_of(settings)
    if rule is None:
        return None
    options = with_default_options(rule, steps_an_epoch, **{name: getattr(settings, name) for name in rule.options})
    ending = _fixed_ending((0,) * (len(wiring.sizes) - 1), used={})
    if rule.prunes:
        ending = _ending_of_pruning(settings, static_wiring)
    used = {name: options[name] for name in rule.options} | ending.used
    if rule.when != "during" and "density" in used:
        used.pop("allocation", None)  # All layers are pruned together, and every allocation has the same total.
    # The rule's fingerprint is part of the arm's key, so it must not follow the real room, which more trials may widen.
    largest_room = min(count_possible_links(wiring.sizes), MAX_LINKS)
    timing = Timing.of(
        examine(rule, [(wiring.sizes, largest_room)], options["regrow"], *optimizer.example()),
        options,
        settings.epochs or 0,
        steps_an_epoch,
        first_links=wiring.most_links,
        final_links=ending.fewest_links,
    )
    return ArmPlasticity(timing, ending.counts, used, _summary(settings, rule, wiring))


def _summary(settings: Settings, rule: Plasticity, wiring: ArmWiring) -> str:
    facts = []
    if rule.when != "during":
        facts.append("prunes all layers together, so it keeps only the total of links, and no count for each layer")
    if wiring.within:
        facts.append("may drop links within a layer, such as those of a graph, and never grows one")
    return "\n".join(f"plasticity={label_of(settings.plasticity)} {fact}" for fact in facts)


def _ending_of_pruning(settings: Settings, static_wiring: Callable[[], ArmWiring]) -> _Ending:
    """A rule that prunes ends with as many links as the static arm has in the same trial.

    A user's whole network is never thinned in a static arm. It is pruned to a share of the regular network's links.
    """
    given = {name: getattr(settings, name) for name in _THINNING if getattr(settings, name) is not None}
    if not given:
        raise InputError(f"plasticity={label_of(settings.plasticity)} prunes down to a density, so set density")
    static = static_wiring()
    if used := {name: value for name, value in given.items() if name in static.used}:
        return _Ending(lambda graphs: count_by_layer(static.links(graphs)), static.fewest_links, used)
    return _fixed_ending(allocate(static.sizes, **given), given)


def _fixed_ending(counts: tuple[int, ...], used: dict[str, Any]) -> _Ending:
    return _Ending(lambda graphs: np.tile(np.array(counts, np.int32), (len(graphs), 1)), sum(counts), used)
