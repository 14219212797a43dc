"""`Plasticity`, and the built-in rules. Imports no JAX, since the settings take their choices from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from swjax.errors import InputError

if TYPE_CHECKING:
    from jax import Array

TIMINGS = ("during", "before", "rounds")
REGROW = ("adjacent", "forward")

DEFAULT_UPDATE_EVERY = 100
DEFAULT_UPDATE_UNTIL = 0.75
DEFAULT_DROP_FRACTION = 0.3
DEFAULT_FRACTION_OF_A_ROUND = 0.2


@dataclasses.dataclass(frozen=True)
class Plasticity:
    """A rule by which a wiring changes: the present links with the lowest scores go, and the highest absent ones come.

    Each score is a function of arrays with a number for each link, and must treat each link by itself. `gradient` is
    that of the loss on the current batch.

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

    keep: Callable[[Array, Array], Array]
    grow: Callable[[Array], Array] | Literal["random"] | None = None
    when: Literal["during", "before", "rounds"] = "during"
    redraw: bool = False

    def __post_init__(self) -> None:
        if not callable(self.keep):
            raise InputError("keep must be a function of the links' weight and gradient")
        if not (callable(self.grow) or self.grow is None or self.grow == "random"):
            raise InputError("grow must be a function of the absent links' gradient, 'random', or None")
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
        return {"during": ("update_every", "update_until"), "rounds": ("drop_fraction",), "before": ()}[self.when]


def with_default_options(
    rule: Plasticity,
    update_every: int | None,
    update_until: float | None,
    drop_fraction: float | None,
    regrow: str | None,
) -> dict[str, Any]:
    """These settings by name, with the default for each that is None, or that does not bear on the rule."""
    given = {
        "update_every": update_every,
        "update_until": update_until,
        "drop_fraction": drop_fraction,
        "regrow": regrow,
    }
    defaults = {
        "update_every": DEFAULT_UPDATE_EVERY,
        "update_until": DEFAULT_UPDATE_UNTIL,
        "drop_fraction": DEFAULT_FRACTION_OF_A_ROUND if rule.when == "rounds" else DEFAULT_DROP_FRACTION,
        "regrow": REGROW[0],
    }
    return defaults | {name: given[name] for name in rule.options if given[name] is not None}


def magnitude(weight: Array, gradient: Array) -> Array:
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
    "set": Plasticity(keep=magnitude, grow="random"),
    # Evci et al., Rigging the lottery, 2020.
    "rigl": Plasticity(keep=magnitude, grow=steepness),
    # Zhu and Gupta, To prune, or not to prune, 2017.
    "prune": Plasticity(keep=magnitude),
    # Frankle and Carbin, The lottery ticket hypothesis, 2019; and their control.
    "lottery": Plasticity(keep=magnitude, when="rounds"),
    "lottery_control": Plasticity(keep=magnitude, when="rounds", redraw=True),
    # Lee, Ajanthan and Torr, SNIP: single-shot network pruning based on connection sensitivity, 2019.
    "snip": Plasticity(keep=sensitivity, when="before"),
}
