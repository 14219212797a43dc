"""When a trial's wiring changes, and by how much."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from swjax.errors import InputError
from swjax.topology.links import AnyArray, Links
from swjax.training.architecture import Architecture
from swjax.training.arrays import namespace
from swjax.training.backends.work import Work
from swjax.training.parameters import Parameters
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.scoring import Scorer
from swjax.training.plasticity.update import any_link_would_move, count_by_layer

Step = Any  # One whole number: traced in a trial, and NumPy's in a plan.

# Steps are counted in 32 bits.
MAX_STEPS = 2**31 - 1


class Amounts(NamedTuple):
    """What one trial's rule is given, beside the network.

    Attributes:
        share: The share of links that the first change moves, or that each round prunes.
        first_counts: The number of links into each layer at the start.
        allotted_counts: Each layer's share of the links that pruning ends with.
        first_parameters: In link form, the weights that each round goes back to.
        final_parameters: Those that the last round goes back to instead, if the rule redraws them.
    """

    share: Float[AnyArray, ""]
    first_counts: Int[AnyArray, " fed_layers"]
    allotted_counts: Int[AnyArray, " fed_layers"]
    first_parameters: Parameters | None = None
    final_parameters: Parameters | None = None

    @classmethod
    def of(
        cls,
        rule: Plasticity,
        share: AnyArray,
        links: Links,
        allotted_counts: AnyArray,
        first: Parameters,
        fresh: Parameters | None,
    ) -> Self:
        """The amounts of trials that start from these links and parameters. `fresh` ones serve a rule that redraws."""
        return cls(share, count_by_layer(links), allotted_counts, first if rule.when == "rounds" else None, fresh)

    def final_counts(self) -> Int[Array, " fed_layers"]:
        """A layer that starts with less than its share leaves the rest to the earliest layers that have more."""
        counts = jnp.minimum(self.allotted_counts, self.first_counts)
        left_over, spare = (self.allotted_counts - counts).sum(), self.first_counts - counts
        return counts + jnp.clip(left_over - (jnp.cumsum(spare) - spare), 0, spare)

    def n_rounds(self) -> Int[Array, ""]:
        """The rounds that this trial needs, whatever the trials beside it do."""
        return count_rounds(self.first_counts.sum(0), self.allotted_counts.sum(0), self.share)


@dataclasses.dataclass(frozen=True)
class Timing:
    """A rule, and all else of its changes that is fixed when a trial is compiled.

    Attributes:
        update_every: The number of steps between two changes.
        update_until: The share of training after which the wiring stays as it is.
        rewind: The steps after which a ticket's first round has the weights that later ones start from.
        most_share: A bound on the trials' `Amounts.share`.
        most_rounds: A bound on the rounds of training that come before a trial's epoch 0.
        final_links: The fewest links that a trial is pruned to. Only estimates of time use it.
    """

    scorer: Scorer
    update_every: int
    update_until: float
    drop_schedule: str
    regrow: str
    rewind: int
    most_share: float
    most_rounds: int
    final_links: int = dataclasses.field(compare=False)

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        options: Mapping[str, Any],
        epochs: int,
        steps_an_epoch: int,
        *,
        first_links: int,
        final_links: int,
    ) -> Self:
        """Checks the `options` of a rule, as `with_default_options` gives them.

        No trial starts with more than `first_links`, or is pruned below `final_links`.
        """
        if scorer.reads_traced_values:
            raise InputError("the scores of a rule for a whole trial may not read a traced value; use update_wiring")
        share, rounds = options["drop_fraction"], 0
        if scorer.rule.when == "rounds":
            share = options["prune_fraction"]
            if not 0 < share < 1:
                raise InputError(f"prune_fraction={share} must be above 0 and below 1")
            rounds = int(count_rounds(np.int32(first_links), np.int32(final_links), np.float32(share)))
        fixed = {name: options[name] for name in ("update_every", "update_until", "drop_schedule", "regrow", "rewind")}
        timing = cls(scorer, **fixed, most_share=share, most_rounds=rounds, final_links=final_links)
        timing._check_length(epochs * steps_an_epoch)
        return timing

    @property
    def rule(self) -> Plasticity:
        return self.scorer.rule

    @property
    def changes_between_steps(self) -> bool:
        return self.rule.when == "during"

    @property
    def has_rounds(self) -> bool:
        return self.rule.when == "rounds"

    def first_epoch(self, epochs: int) -> int:
        """The earliest at which a trial begins. Each round is as long as the trial, and at least one epoch."""
        return -self.most_rounds * max(epochs, 1)

    def applied_to(self, work: Work) -> Work:
        """The work of trials under this rule, from that of their first wirings alone."""
        return dataclasses.replace(
            work,
            net=widened(work.net, self.regrow),
            mean_links=self.mean_links(work.mean_links),
            epochs=work.epochs - self.first_epoch(work.epochs),
        )

    def mean_links(self, first_links: float) -> float:
        """An estimate of the number of links, as a mean over all of a trial's steps."""
        final_links = self.final_links
        if not self.rule.prunes or final_links >= first_links:
            return first_links
        if self.rule.when == "during":
            return final_links + (first_links - final_links) * self.update_until / 4  # The mean of (1 − x)³ is ¼.
        in_rounds = sum(first_links * (1 - self.most_share) ** done for done in range(self.most_rounds))
        return (in_rounds + final_links) / (self.most_rounds + 1)

    def _check_length(self, n_steps: int) -> None:
        """Refuses a trial that is too long to count, or too short for the rule ever to act."""
        if (self.most_rounds + 1) * n_steps + self.update_every > MAX_STEPS:
            raise InputError(f"a wiring can change for at most {MAX_STEPS:,} steps in all; lower epochs")
        if self.rewind > n_steps:
            raise InputError(f"rewind={self.rewind:,} is past the end of a round, which has {n_steps:,} steps")
        if not self.rule.prunes and n_steps and self.last_step(np.int32(n_steps)) <= self.update_every:
            raise InputError(
                f"the wiring would never change: it does so every {self.update_every:,} steps during the first "
                f"{self.update_until:.0%} of training, which has only {n_steps:,} steps; lower update_every"
            )

    def acts_on(self, links: Links, final_links: ArrayLike, n_steps: int) -> bool:
        """Whether the rule changes any of these wirings, which are NumPy arrays."""
        if self.rule.prunes:
            return bool((links.count > final_links).any())
        # If the first change moves nothing, then nor do the later ones, which are smaller.
        progress = self.progress(np.int32(self.update_every), np.int32(n_steps)) if n_steps else np.float32(0)
        return any_link_would_move(links, float(self.moved_share(self.most_share, progress)), self.regrow)

    def last_step(self, n_steps: Step) -> Step:
        """The step before which pruning ends, and from which no link moves."""
        xp = namespace(n_steps)
        last = xp.round(self.update_until * n_steps.astype(np.float32)).astype(np.int32)
        return xp.clip(last, 0, xp.maximum(n_steps - 1, 0))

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
        xp, last = namespace(step, n_steps), self.last_step(n_steps)
        return xp.where(step < last, step / xp.maximum(last, 1), 1.0)

    def moved_share(self, first_share: ArrayLike, progress: Float[AnyArray, ""]) -> Float[AnyArray, ""]:
        """The share of links that move. By default it falls to 0 along half a cosine, as in RigL."""
        if self.drop_schedule == "constant":
            return first_share
        return first_share * (1 + namespace(progress).cos(np.pi * progress)) / 2


def widened(net: Architecture, regrow: str | None) -> Architecture:
    """The architecture with room for whatever links may grow."""
    return dataclasses.replace(net, span=len(net.sizes) - 1) if regrow == "forward" else net


def never_acts(rule: Plasticity, what: str) -> InputError:
    """The error for a rule that leaves every wiring as it is. `what` names the rule."""
    if rule.prunes:
        return InputError(
            f"{what} can never change the wiring, which has no more links than it would end with; lower density"
        )
    return InputError(
        f"{what} can never change the wiring: no layer has both an absent link to grow, and a link to drop at this "
        "drop_fraction. Thin the network with density, set regrow=forward, or raise drop_fraction"
    )


def counts_while_pruning(amounts: Amounts, progress: Float[Array, ""]) -> Int[Array, " fed_layers"]:
    """Each layer's surplus of links falls as (1 − progress)³, as in Zhu and Gupta."""
    final = amounts.final_counts()
    return final + jnp.round((amounts.first_counts - final) * (1 - progress) ** 3).astype(jnp.int32)


def count_rounds(first_links: Any, final_links: Any, share: Any) -> Any:
    """The rounds after which the links that are left, rounded to a whole number, are at most `final_links`.

    Example:
        >>> int(count_rounds(np.int32(100), np.int32(64), np.float32(0.2)))
        2
    """
    xp = namespace(first_links, final_links, share)
    share_left = (final_links + 0.5) / xp.maximum(first_links, 1)
    rounds = xp.ceil(xp.log(share_left) / xp.log1p(-share))
    return xp.clip(rounds, 0, MAX_STEPS).astype(np.int32)


def count_after_rounds(amounts: Amounts, n_left: Step) -> Int[Array, ""]:
    """Each round prunes its share of what remains, and the last one stops at exactly the final count."""
    final, n_done = amounts.final_counts().sum(), jnp.maximum(amounts.n_rounds() - n_left, 0)
    remaining = jnp.round(amounts.first_counts.sum() * (1 - amounts.share) ** n_done).astype(jnp.int32)
    return jnp.where(n_left > 0, jnp.maximum(remaining, final), final)
