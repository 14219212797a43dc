"""When a trial's wiring changes, and by how much."""

import dataclasses
import math
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from swjax.errors import InputError
from swjax.topology.links import AnyArray
from swjax.training.optimizer.tracing import fingerprint
from swjax.training.parameters import Parameters
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.update import keep_scores

Step = Int[Array, ""]

# Steps are counted in 32 bits.
MAX_STEPS = 2**31 - 1


class Amounts(NamedTuple):
    """What one trial's rule is given, beside the network.

    Attributes:
        drop_fraction: The share of links that the first change moves, or that each round prunes.
        first_counts: The number of links into each layer at the start.
        allotted_counts: Each layer's share of the links that pruning ends with.
        first_parameters: In link form, the weights that each round goes back to.
        final_parameters: Those that the last round goes back to instead, if the rule redraws them.
    """

    drop_fraction: Float[AnyArray, ""]
    first_counts: Int[AnyArray, " fed_layers"]
    allotted_counts: Int[AnyArray, " fed_layers"]
    first_parameters: Parameters | None = None
    final_parameters: Parameters | None = None

    def final_counts(self) -> Int[Array, " fed_layers"]:
        """A layer that starts with less than its share leaves the rest to the earliest layers that have more."""
        counts = jnp.minimum(self.allotted_counts, self.first_counts)
        left_over, spare = (self.allotted_counts - counts).sum(), self.first_counts - counts
        return counts + jnp.clip(left_over - (jnp.cumsum(spare) - spare), 0, spare)


@dataclasses.dataclass(frozen=True)
class Timing:
    """A rule, and all else of its changes that is fixed when a trial is compiled.

    Attributes:
        fingerprint: A hash of what the rule computes, by which two timings are compared.
        update_every: The number of steps between two changes.
        update_until: The share of training after which the wiring stays as it is.
        most_fraction: A bound on the `drop_fraction` of the trials.
        rounds: The number of rounds of training that come before the trial's epoch 0.
    """

    rule: Plasticity = dataclasses.field(compare=False)
    fingerprint: str
    update_every: int
    update_until: float
    regrow: str
    most_fraction: float
    rounds: int

    @classmethod
    def of(
        cls,
        rule: Plasticity,
        *,
        update_every: int,
        update_until: float,
        drop_fraction: float,
        regrow: str,
        first_links: int,
        final_links: int,
    ) -> Self:
        """Checks the rule, and counts the rounds that prune `first_links` down to `final_links`."""
        rounds = 0
        if rule.when == "rounds" and final_links < first_links:
            if not 0 < drop_fraction < 1:
                raise InputError(
                    f"drop_fraction={drop_fraction} is pruned in each round, so it must be between 0 and 1"
                )
            rounds = math.ceil(round(math.log(final_links / first_links) / math.log(1 - drop_fraction), 9))
        return cls(rule, fingerprint_of(rule), update_every, update_until, regrow, drop_fraction, rounds)

    @property
    def changes_between_steps(self) -> bool:
        return self.rule.when == "during"

    def first_epoch(self, epochs: Any) -> Any:
        """The rounds take the epochs before 0. Each is as long as the trial, and at least one epoch."""
        return -self.rounds * (epochs + (epochs == 0))

    def mean_links(self, first_links: float, final_links: int) -> float:
        """An estimate of the number of links, as a mean over all of a trial's steps."""
        if not self.rule.prunes or final_links >= first_links:
            return first_links
        if self.rule.when == "during":
            return final_links + (first_links - final_links) * self.update_until / 4  # The mean of (1 − x)³ is ¼.
        in_rounds = sum(first_links * (1 - self.most_fraction) ** done for done in range(self.rounds))
        return (in_rounds + final_links) / (self.rounds + 1)

    def check_length(self, epochs: int, steps_an_epoch: int) -> None:
        """Refuses a trial that is too long to count, or too short for the rule ever to act."""
        n_steps = epochs * steps_an_epoch
        if (self.rounds + 1) * n_steps + self.update_every > MAX_STEPS:
            raise InputError(f"a wiring can change for at most {MAX_STEPS:,} steps in all; lower epochs")
        if not self.rule.prunes and 0 < n_steps * self.update_until <= self.update_every:
            raise InputError(
                f"the wiring would never change: it does so every {self.update_every:,} steps during the first "
                f"{self.update_until:.0%} of training, which has only {n_steps:,} steps; lower update_every"
            )

    def last_step(self, n_steps: Step) -> Step:
        """The step before which pruning ends, and from which no link moves."""
        return jnp.clip(jnp.round(self.update_until * n_steps).astype(jnp.int32), 0, jnp.maximum(n_steps - 1, 0))

    def is_due(self, step: Step, n_steps: Step) -> Bool[Array, ""]:
        """Whether the wiring changes just before this step, which is counted from 0."""
        last = self.last_step(n_steps)
        is_regular = (step % self.update_every == 0) & (step > 0) & (step < last)
        return is_regular | (step == last) if self.rule.prunes else is_regular

    def next_change(self, step: Step, n_steps: Step) -> Step:
        """The first later step before which the wiring may change."""
        regular = (step // self.update_every + 1) * self.update_every
        last = self.last_step(n_steps)
        return jnp.where(step < last, jnp.minimum(regular, last), n_steps)

    def progress(self, step: Step, n_steps: Step) -> Float[Array, ""]:
        """How much of the time for changes has passed, from 0 to 1."""
        last = self.last_step(n_steps)
        return jnp.where(step < last, step / jnp.maximum(last, 1), 1.0)


def moved_share(amounts: Amounts, progress: Float[Array, ""]) -> Float[Array, ""]:
    """The share of links that move falls to 0 along half a cosine, as in RigL."""
    return amounts.drop_fraction * (1 + jnp.cos(jnp.pi * progress)) / 2


def counts_while_pruning(amounts: Amounts, progress: Float[Array, ""]) -> Int[Array, " fed_layers"]:
    """Each layer's surplus of links falls as (1 − progress)³, as in Zhu and Gupta."""
    final = amounts.final_counts()
    return final + jnp.round((amounts.first_counts - final) * (1 - progress) ** 3).astype(jnp.int32)


def count_after_rounds(amounts: Amounts, n_done: Step, n_rounds: int) -> Int[Array, ""]:
    """Each round prunes its share of what is left, and the last one stops at exactly the final count."""
    final = amounts.final_counts().sum()
    left = jnp.round(amounts.first_counts.sum() * (1 - amounts.drop_fraction) ** n_done).astype(jnp.int32)
    return jnp.where(n_done >= n_rounds, final, jnp.maximum(left, final))


def fingerprint_of(rule: Plasticity) -> str:
    """A hash of what a rule computes. One whose functions cannot score links is refused."""
    links = jax.ShapeDtypeStruct((7,), jnp.float32)

    def scores(weight: Array, gradient: Array) -> list[Array]:
        grown = [rule.grow(gradient)] if callable(rule.grow) else []
        return [keep_scores(rule, weight, gradient), *grown]

    try:
        shapes = [jnp.shape(score) for score in jax.eval_shape(scores, links, links)]
    except (TypeError, ValueError) as problem:
        cause = " ".join(str(problem).split())[:200]
        raise InputError(
            f"a rule needs keep(weight, gradient) and grow(gradient), written in JAX: {cause}"
        ) from problem
    if any(shape != links.shape for shape in shapes):
        raise InputError("a rule's keep and grow must give one score for each link")
    grows_at_random = rule.grow == "random"
    return f"{fingerprint(scores, links, links)}-{grows_at_random:d}-{rule.when}-{rule.redraw:d}"
