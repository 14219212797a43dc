"""`Plasticity`, and the settings that go with a rule. Imports no JAX, since the settings take their choices from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from swjax.errors import InputError
from swjax.signatures import named_parameters, unknown_parameter

if TYPE_CHECKING:
    from jax import Array

TIMINGS = ("during", "before", "rounds")
REGROW = ("adjacent", "forward")
DROP_SCHEDULES = ("cosine", "constant")

# By default the wiring changes every few epochs, and so before a trial first looks at its validation rows. Where
# those epochs have many steps, it changes as often as in RigL.
DEFAULT_EPOCHS_BETWEEN_CHANGES, MOST_DEFAULT_UPDATE_EVERY = 4, 100
DEFAULT_UPDATE_UNTIL = 0.75
DEFAULT_DROP_FRACTION = 0.3
DEFAULT_PRUNE_FRACTION = 0.2

_OFFERED_TO_KEEP = (
    *("weight", "gradient", "source", "target", "age", "opt_state"),
    *("present", "n_neurons", "key", "progress"),
)
_OFFERED_TO_GROW = ("gradient", "mask", "key", "progress")


@dataclasses.dataclass(frozen=True)
class Plasticity:
    """A rule by which a wiring changes: the present links with the lowest scores go, and the highest absent ones come.

    A score is written in JAX. It is called for each layer, with the arguments that it names. Either may name a random
    `key`, and `progress`, which runs from 0 to 1 over the changes. `gradient` is that of the loss on the current batch.

    Attributes:
        keep: Scores the links into a layer, from their `weight`, `gradient`, `source`, `target`, `age` or `opt_state`.
            These arrays may end in empty slots, which have a weight of 0 and are not `present`. The neurons' numbers
            are below `n_neurons`.
        grow: Scores a layer's [sources, targets] matrix, from its `gradient` or its `mask` of 0 and 1 after the drop;
            or "random". As many links grow as were dropped. With None nothing grows.
        when: When a rule that only prunes does so. "during" training it thins each layer a little at a time. It may
            also prune all layers together: once, "before" training; or in "rounds" of training, after each of which
            the remaining links go back to their first weights.
        redraw: Whether the network that the rounds have found then starts from fresh weights instead.
        start: With "full", a rule that grows links starts from a full network too, and prunes it down to its density
            as it moves them. A rule that grows none always does so.

    Example:
        >>> import swjax
        >>> to_hubs = lambda mask: mask.sum(0) * mask.sum(1)[:, None]
        >>> young = Plasticity(keep=lambda weight, age: abs(weight) / age, grow=to_hubs)
        >>> result = swjax.sweep(density=0.5, plasticity={"young": young}, update_every=5, trials=2, epochs=20)
        >>> result.links.values.tolist(), bool((result.link_target != result.first_link_target).any())
        ([[50.0, 50.0]], True)
    """

    keep: Callable[..., Array]
    grow: Callable[..., Array] | Literal["random"] | None = None
    when: Literal["during", "before", "rounds"] = "during"
    redraw: bool = False
    start: Literal["full"] | None = None

    def __post_init__(self) -> None:
        if not callable(self.keep):
            raise InputError("keep must be a function that scores a layer's links, as in lambda weight: abs(weight)")
        if not (callable(self.grow) or self.grow is None or self.grow == "random"):
            raise InputError("grow must be a function that scores a layer's absent links, 'random', or None")
        _check_arguments("keep", self.keep, _OFFERED_TO_KEEP)
        if callable(self.grow):
            _check_arguments("grow", self.grow, _OFFERED_TO_GROW)
        if self.when not in TIMINGS:
            raise InputError(f"when={self.when!r} must be one of {', '.join(TIMINGS)}")
        if self.when != "during" and self.grows:
            raise InputError(f"when={self.when!r} is for a rule that only prunes, so leave out grow")
        if self.redraw and self.when != "rounds":
            raise InputError("redraw goes with when='rounds'")
        if self.start not in ("full", None):
            raise InputError(f"start={self.start!r} must be 'full', or be left out")

    @property
    def grows(self) -> bool:
        """Whether the rule grows links in place of some that it drops."""
        return self.grow is not None

    @property
    def prunes(self) -> bool:
        """Whether the rule starts from a full network, and ends with fewer links."""
        return self.start == "full" or not self.grows

    @property
    def named_by_keep(self) -> frozenset[str]:
        """What `keep` asks for."""
        return frozenset(named_parameters(self.keep).keys() & _OFFERED_TO_KEEP)

    @property
    def named_by_grow(self) -> frozenset[str]:
        """What `grow` asks for."""
        return frozenset(named_parameters(self.grow).keys() & _OFFERED_TO_GROW if callable(self.grow) else ())

    def names(self, argument: str) -> bool:
        """Whether either score asks for this."""
        return argument in self.named_by_keep | self.named_by_grow

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the settings that bear on this rule, besides the density of one that prunes."""
        if self.when != "during":
            return ("prune_fraction", "rewind") if self.when == "rounds" else ()
        of_growth = ("drop_fraction", "drop_schedule", "regrow") if self.grows else ()
        return "update_every", "update_until", *of_growth


def _check_arguments(role: str, score: Callable[..., Array], offered: tuple[str, ...]) -> None:
    """Refuses a score that would not get what it expects."""
    try:
        named = named_parameters(score)
    except ValueError:  # Some compiled functions do not tell their parameters.
        named = {}
    choices = f"{', '.join(offered)}, as in lambda {offered[0]}: abs({offered[0]})"
    if named and (unknown := unknown_parameter(score, offered)):
        raise InputError(f"{role} asks for {unknown!r}, but may name only {choices}")
    if named.keys().isdisjoint(offered):
        raise InputError(f"{role} gets its arguments by name, so it must name one of {choices}")


def with_default_options(rule: Plasticity, steps_an_epoch: int, **given: Any) -> dict[str, Any]:
    """The settings of all rules by name, with the default for each that is None, or that does not bear on this one."""
    defaults = {
        "update_every": min(DEFAULT_EPOCHS_BETWEEN_CHANGES * steps_an_epoch, MOST_DEFAULT_UPDATE_EVERY),
        "update_until": DEFAULT_UPDATE_UNTIL,
        "drop_fraction": DEFAULT_DROP_FRACTION,
        "drop_schedule": DROP_SCHEDULES[0],
        "prune_fraction": DEFAULT_PRUNE_FRACTION,
        "rewind": 0,
        "regrow": REGROW[0],
    }
    return defaults | {name: given[name] for name in rule.options if given[name] is not None}
