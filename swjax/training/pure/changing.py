"""One change of wiring in a user's loop. `update_wiring` and `rewire_model` differ only in how they find gradients."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray, PyTree

from swjax.errors import InputError
from swjax.optim.ages import AgeState
from swjax.optim.hashing import mix, seed_of
from swjax.topology.links import AnyArray, Links, is_traced
from swjax.training.optimizer.moments import OptState, moments_as, states_of_kind
from swjax.training.plasticity.examining import examine
from swjax.training.plasticity.grids import DenseGradient
from swjax.training.plasticity.rules import DROP_SCHEDULES, REGROW, Plasticity
from swjax.training.plasticity.scoring import Evidence, Scorer
from swjax.training.plasticity.timing import never_acts
from swjax.training.plasticity.update import (
    Change,
    any_link_would_move,
    change_each_layer,
    count_by_layer,
    prune_together,
)

# It takes a tree like the user's parameters, and gives what that holds for each slot of one wiring.
OnLinks = Callable[[PyTree], Array]
# The gradient of one wiring's links, and that of any links in it. Either may be None, if no score names it.
Gradients = tuple[Array | None, DenseGradient | None]


@dataclasses.dataclass(frozen=True)
class Request:
    """A change that a user asks for."""

    rule: Plasticity
    drop_fraction: ArrayLike
    prune_fraction: ArrayLike | None
    progress: ArrayLike | None
    regrow: str = REGROW[0]

    def __post_init__(self) -> None:
        """Refuses a request that lacks what its rule needs."""
        rule = self.rule
        shares = {"drop_fraction": self.drop_fraction, "prune_fraction": self.prune_fraction, "progress": self.progress}
        check_options(regrow=self.regrow, **shares)
        if rule.names("progress") and self.progress is None:
            raise InputError("this plasticity needs progress: how much of the time for changes has passed, from 0 to 1")
        if rule.grows and rule.prunes and self.prune_fraction is None:
            raise InputError("this plasticity also prunes, so give prune_fraction: the share of links that go for good")
        if not (rule.grows and rule.prunes) and self.prune_fraction is not None:
            raise InputError("prune_fraction is for a plasticity that both prunes and grows; give drop_fraction alone")

    def carry_out(
        self,
        key: PRNGKeyArray,
        params: PyTree,
        opt_state: OptState,
        wirings: Sequence[Links],
        on_links: Sequence[OnLinks],
        find_gradients: Callable[[], Sequence[Gradients]],
    ) -> list[Change]:
        """The change of each wiring. The gradients are found only if a score names them, and after every check."""
        rule = self.rule
        scorer = examine(rule, [(links.layers, links.room) for links in wirings], self.regrow, params, opt_state)
        if not (rule.prunes or is_traced(wirings)):
            seen = (jax.tree.map(np.asarray, links) for links in wirings)
            if not any(any_link_would_move(links, 1.0, self.regrow) for links in seen):
                raise never_acts(rule, "this plasticity")
        ages = _ages_in(opt_state) if rule.names("age") else None
        gradients = find_gradients() if rule.names("gradient") else [(None, None)] * len(wirings)

        evidence = [
            Evidence(
                seed=mix(seed_of(key), number),
                progress=None if self.progress is None else jnp.float32(self.progress),
                weight=take(params),
                gradient=gradient,
                age=None if ages is None else jnp.float32(take(ages)),
                opt_state=moments_as(take, params, opt_state) if rule.names("opt_state") else None,
                dense_gradient=dense_gradient if "gradient" in rule.named_by_grow else None,
            )
            for number, (take, (gradient, dense_gradient)) in enumerate(zip(on_links, gradients, strict=True))
        ]
        pruned_share = self.prune_fraction if rule.grows else self.drop_fraction
        shares = jax.tree.map(jnp.float32, (self.drop_fraction, pruned_share))
        change = _change if scorer.reads_traced_values else _compiled_change
        return change(scorer, self.regrow, list(wirings), evidence, *shares)


def _change(
    scorer: Scorer,
    regrow: str,
    wirings: list[Links],
    evidence: list[Evidence],
    moved_share: Array,
    pruned_share: Array | None,
) -> list[Change]:
    def after_pruning(counts: AnyArray) -> AnyArray:
        return None if pruned_share is None else counts - jnp.round(pruned_share * counts).astype(jnp.int32)

    if scorer.rule.when != "during":
        return prune_together(scorer, wirings, evidence, after_pruning(sum(links.count for links in wirings)))
    change = functools.partial(change_each_layer, scorer, share=moved_share, most_share=1.0, regrow=regrow)
    return [
        change(links, its_evidence, counts=after_pruning(count_by_layer(links)))
        for links, its_evidence in zip(wirings, evidence, strict=True)
    ]


# All that varies between changes is an argument, so a loop compiles this once.
_compiled_change = jax.jit(_change, static_argnums=(0, 1))


def _ages_in(opt_state: OptState) -> PyTree:
    for state in states_of_kind(opt_state, AgeState):
        return state.age
    raise InputError(
        "this plasticity names age, which your optimiser must count: use optax.chain(optimizer, swjax.count_age())"
    )


def check_options(
    regrow: object = None,
    drop_schedule: object = None,
    update_every: object = None,
    rewind: object = None,
    **shares: object,
) -> None:
    """Refuses a rule's settings that are out of their range. A share may be traced."""
    for name, value, choices in (("regrow", regrow, REGROW), ("drop_schedule", drop_schedule, DROP_SCHEDULES)):
        if value not in (None, *choices):
            raise InputError(f"{name}={value!r} must be one of {', '.join(choices)}")
    for name, steps, least in (("update_every", update_every, 1), ("rewind", rewind, 0)):
        if steps is not None and not (isinstance(steps, int | np.integer) and steps >= least):
            raise InputError(f"{name}={steps} must be a plain whole number, at least {least}")
    for name, share in shares.items():
        if share is not None and (np.ndim(share) or not (is_traced(share) or 0 <= np.asarray(share) <= 1)):  # type: ignore[arg-type]
            raise InputError(f"{name}={share} must be one number from 0 to 1")
