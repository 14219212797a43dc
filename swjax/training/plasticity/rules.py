"""`Plasticity`, and the built-in rules. Imports no JAX, since the settings take their choices from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from swjax.errors import InputError, suggestion
from swjax.signatures import named_parameters, unknown_parameter

if TYPE_CHECKING:
    from jax import Array

TIMINGS = ("during", "before", "rounds")
REGROW = ("adjacent", "forward")

# By default the wiring changes every few epochs, and so before a trial first looks at its validation rows. Where
# those epochs have many steps, it changes as often as in RigL.
DEFAULT_EPOCHS_BETWEEN_CHANGES, MOST_DEFAULT_UPDATE_EVERY = 4, 100
DEFAULT_UPDATE_UNTIL = 0.75
DEFAULT_DROP_FRACTION = 0.3
DEFAULT_PRUNE_FRACTION = 0.2

_OFFERED_TO_KEEP = ("weight", "gradient")
_OFFERED_TO_GROW = ("gradient",)


@dataclasses.dataclass(frozen=True)
class Plasticity:
    """A rule by which a wiring changes: the present links with the lowest scores go, and the highest absent ones come.

    Each score is a function of arrays with a number for each link, and must treat each link by itself. It gets the
    arguments that it names. `gradient` is that of the loss on the current batch.

    Attributes:
        keep: Scores the present links, from their `weight` and `gradient`.
        grow: Scores the absent links, from their `gradient`; or "random". As many links grow as were dropped. With
            None nothing grows, and the rule prunes a full network down to its density.
        when: When a rule that prunes does so. "during" training it thins each layer a little at a time. It may also
            prune all layers together: once, "before" training; or in "rounds" of training, after each of which the
            remaining links go back to their first weights.
        redraw: Whether the network that the rounds have found then starts from fresh weights instead.

    Example:
        >>> import swjax
        >>> mine = Plasticity(keep=lambda weight, gradient: abs(weight * gradient), grow=lambda gradient: abs(gradient))
        >>> result = swjax.sweep(density=0.5, plasticity={"mine": mine}, update_every=5, trials=2, epochs=20)
        >>> result.links.values.tolist(), bool((result.link_target != result.first_link_target).any())
        ([[50.0, 50.0]], True)
    """

    keep: Callable[..., Array]
    grow: Callable[..., Array] | Literal["random"] | None = None
    when: Literal["during", "before", "rounds"] = "during"
    redraw: bool = False

    def __post_init__(self) -> None:
        if not callable(self.keep):
            raise InputError("keep must be a function of the links' weight and gradient")
        if not (callable(self.grow) or self.grow is None or self.grow == "random"):
            raise InputError("grow must be a function of the absent links' gradient, 'random', or None")
        _check_arguments("keep", self.keep, _OFFERED_TO_KEEP)
        if callable(self.grow):
            _check_arguments("grow", self.grow, _OFFERED_TO_GROW)
        if self.when not in TIMINGS:
            raise InputError(f"when={self.when!r} must be one of {', '.join(TIMINGS)}")
        if self.when != "during" and not self.prunes:
            raise InputError(f"when={self.when!r} is for a rule that only prunes, so leave out grow")
        if self.redraw and self.when != "rounds":
            raise InputError("redraw goes with when='rounds'")

    @property
    def prunes(self) -> bool:
        """Whether the rule only removes links."""
        return self.grow is None

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the settings that bear on this rule, besides the density of one that prunes."""
        if not self.prunes:
            return "update_every", "update_until", "drop_fraction", "regrow"
        return {"during": ("update_every", "update_until"), "rounds": ("prune_fraction",), "before": ()}[self.when]


def _check_arguments(role: str, score: Callable[..., Array], offered: tuple[str, ...]) -> None:
    """Refuses a score that would not get what it expects."""
    try:
        named = named_parameters(score)
    except ValueError:  # Some compiled functions do not tell their parameters.
        named = {}
    advice = f"as in lambda {offered[0]}: abs({offered[0]})"
    if named and (unknown := unknown_parameter(score, offered)):
        raise InputError(f"{role} asks for {unknown!r}, but may name only {' and '.join(offered)}, {advice}")
    if named.keys().isdisjoint(offered):
        raise InputError(f"{role} gets its arguments by name, so it must name {' or '.join(offered)}, {advice}")


def with_default_options(rule: Plasticity, steps_an_epoch: int, **given: Any) -> dict[str, Any]:
    """The settings of all rules by name, with the default for each that is None, or that does not bear on this one."""
    defaults = {
        "update_every": min(DEFAULT_EPOCHS_BETWEEN_CHANGES * steps_an_epoch, MOST_DEFAULT_UPDATE_EVERY),
        "update_until": DEFAULT_UPDATE_UNTIL,
        "drop_fraction": DEFAULT_DROP_FRACTION,
        "prune_fraction": DEFAULT_PRUNE_FRACTION,
        "regrow": REGROW[0],
    }
    return defaults | {name: given[name] for name in rule.options if given[name] is not None}


def magnitude(weight: Array) -> Array:
    """Small weights matter least."""
    return abs(weight)


def sensitivity(weight: Array, gradient: Array) -> Array:
    """By how much the loss would change without the link, to first order."""
    return abs(weight * gradient)


def steepness(gradient: Array) -> Array:
    """How fast a new link would lower the loss."""
    return abs(gradient)


RULES: dict[str, Plasticity | None] = {
    "static": None,
    # Mocanu et al., Scalable training of artificial neural networks with adaptive sparse connectivity, 2018.
    # They move a constant share once an epoch. Ours falls along a cosine, as in the SET of RigL's paper.
    "set": Plasticity(keep=magnitude, grow="random"),
    # Evci et al., Rigging the lottery, 2020.
    "rigl": Plasticity(keep=magnitude, grow=steepness),
    # Zhu and Gupta, To prune, or not to prune, 2017.
    "prune": Plasticity(keep=magnitude),
    # Frankle and Carbin, The lottery ticket hypothesis, 2019; and their control.
    # They prune the output layer less or not at all, where ours prunes it with the rest.
    "lottery": Plasticity(keep=magnitude, when="rounds"),
    "lottery_control": Plasticity(keep=magnitude, when="rounds", redraw=True),
    # Lee, Ajanthan and Torr, SNIP: single-shot network pruning based on connection sensitivity, 2019.
    "snip": Plasticity(keep=sensitivity, when="before"),
}


def rule_named(plasticity: Any, label: Any = None) -> Plasticity | None:
    """The rule with this name, or the one given. A static wiring has none. An error calls it by `label`, if given."""
    if isinstance(plasticity, Plasticity):
        return plasticity
    if isinstance(plasticity, str) and plasticity in RULES:
        return RULES[plasticity]
    choices = f"a swjax.Plasticity, or one of {', '.join(RULES)}{suggestion(plasticity, RULES)}"
    raise InputError(f"plasticity={label or plasticity!r} must be {choices}")
