"""An arm's plasticity: a built-in rule by name, or the user's."""

import dataclasses
from typing import Any, NamedTuple

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import label_of, source_of, suggestion
from swjax.sweeps.parts.wirings import Wiring
from swjax.topology.allocation import allocate
from swjax.training.plasticity.rules import RULES, Plasticity, with_default_options
from swjax.training.plasticity.timing import Timing


class ArmPlasticity(NamedTuple):
    """How an arm's wiring changes.

    Attributes:
        allotted_counts: Each layer's share of the links that a rule which prunes ends with.
        mean_links: The number of links, as a mean over training.
        used: The settings that the rule takes, with their values.
    """

    timing: Timing
    allotted_counts: tuple[int, ...]
    mean_links: float
    used: dict[str, Any]


def rule_of(settings: Settings) -> Plasticity | None:
    """The rule, or None for a static wiring."""
    source = source_of(settings.plasticity)
    if isinstance(source, Plasticity):
        return source
    if isinstance(source, str) and source in RULES:
        return RULES[source]
    choices = f"a swjax.Plasticity, or one of {', '.join(RULES)}{suggestion(source, RULES)}"
    raise InputError(f"plasticity={label_of(settings.plasticity)!r} must be {choices}")


def for_first_wiring(settings: Settings) -> Settings:
    """The settings that draw the first wiring. A rule that prunes starts full, and ends at the density."""
    rule = rule_of(settings)
    return dataclasses.replace(settings, density=None, allocation=None) if rule and rule.prunes else settings


def resolve_plasticity(settings: Settings, wiring: Wiring) -> ArmPlasticity | None:
    """The plasticity of an arm that starts from this wiring, or None if that is static."""
    rule = rule_of(settings)
    if rule is None:
        return None
    options = with_default_options(
        rule, settings.update_every, settings.update_until, settings.drop_fraction, settings.regrow
    )
    used = {name: options[name] for name in rule.options}
    counts = (0,) * (len(wiring.sizes) - 1)
    if rule.prunes:
        if settings.density is None and settings.allocation is None:
            raise InputError(f"plasticity={label_of(settings.plasticity)} prunes down to a density, so set density")
        counts = allocate(wiring.sizes, settings.density, settings.allocation)
        used |= _thinning_used(settings, rule)
    timing = Timing.of(rule, first_links=wiring.most_links, final_links=sum(counts), **options)
    return ArmPlasticity(timing, counts, timing.mean_links(wiring.mean_links, sum(counts)), used)


def _thinning_used(settings: Settings, rule: Plasticity) -> dict[str, Any]:
    """A rule that prunes all layers together takes from `allocation` only the total that its densities give."""
    thinning = {"density": settings.density, "allocation": settings.allocation}
    if rule.when != "during" and settings.density is not None:
        del thinning["allocation"]
    return {name: value for name, value in thinning.items() if value is not None}
