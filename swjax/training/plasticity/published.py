"""The built-in rules, each written as a user would write it. JAX is imported only when a score is called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from swjax.errors import InputError, suggestion
from swjax.training.plasticity.rules import Plasticity

if TYPE_CHECKING:
    from jax import Array


def magnitude(weight: Array) -> Array:
    """Small weights matter least."""
    return abs(weight)


def sensitivity(weight: Array, gradient: Array) -> Array:
    """By how much the loss would change without the link, to first order."""
    return abs(weight * gradient)


def steepness(gradient: Array) -> Array:
    """How fast a new link would lower the loss."""
    return abs(gradient)


def relative_importance(
    weight: Array, source: Array, target: Array, n_neurons: int, key: Array, progress: Array
) -> Array:
    """A link's share of the weight at each of its ends. As training goes on, chance plays a smaller part."""
    import jax

    size = abs(weight)
    at_source = jax.ops.segment_sum(size, source, n_neurons)[source]
    at_target = jax.ops.segment_sum(size, target, n_neurons)[target]
    importance = size / (at_source + 1e-9) + size / (at_target + 1e-9)
    return _drawn_in_proportion(key, importance ** (1 + 2 * progress))


def paths_of_three(mask: Array, key: Array) -> Array:
    """The paths of three links between two neurons. Each counts the more, the more alike the neurons on it are."""
    import jax.numpy as jnp

    def from_rows(links: Array) -> Array:
        shared = links @ links.T
        similarity = jnp.where(shared > 0, (shared + 1) / jnp.maximum(links.sum(1) - shared, 1), 0)
        return similarity @ links

    return _drawn_in_proportion(key, from_rows(mask) + from_rows(mask.T).T + 1e-5)


def _drawn_in_proportion(key: Array, odds: Array) -> Array:
    """The highest of these scores are a sample without replacement, in proportion to the odds."""
    import jax

    return jax.numpy.log(odds) + jax.random.gumbel(key, odds.shape, odds.dtype)


RULES: dict[str, Plasticity | None] = {
    "static": None,
    # Mocanu et al., Scalable training of artificial neural networks with adaptive sparse connectivity, 2018.
    # They move a constant share once an epoch. By default ours falls along a cosine, as in the SET of RigL's paper.
    "set": Plasticity(keep=magnitude, grow="random"),
    # Evci et al., Rigging the lottery, 2020.
    "rigl": Plasticity(keep=magnitude, grow=steepness),
    # Zhang et al., soft Cannistraci-Hebb training. They also drop the links of dead neurons, and give a link that
    # grows again its last weight.
    "cht": Plasticity(keep=relative_importance, grow=paths_of_three),
    # Zhu and Gupta, To prune, or not to prune, 2017.
    "prune": Plasticity(keep=magnitude),
    # Liu et al., Sparse training via boosting pruning plasticity with neuroregeneration, 2021.
    "granet": Plasticity(keep=magnitude, grow=steepness, start="full"),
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
