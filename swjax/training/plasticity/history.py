"""What a trial remembers of its wiring's changes, and the arithmetic that its training has cost."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import namespace
from swjax.training.backends.base import Params
from swjax.training.plasticity.timing import Timing

# A link takes a product and a sum for each row: in the forward pass, in the backward pass, and for its gradient.
FLOPS_OF_A_GRADIENT = 2
FLOPS_OF_A_STEP = 3 * FLOPS_OF_A_GRADIENT


class History(NamedTuple):
    """The part of a learner that only a rule needs.

    Attributes:
        extra_flops: What training has cost beyond what the present links would have, in the epochs of this round.
        rounds_done: The rounds of training that have been followed by pruning.
        grown_at: For a score that names `age`, the step before which each slot's link grew.
        rewound: For a ticket with `rewind`, the parameters that the next round starts from, in the backend's layout.
    """

    extra_flops: Float[Array, ""]
    rounds_done: Int[Array, ""]
    grown_at: Int[Array, " room"] | None
    rewound: Params | None

    @classmethod
    def at_start(cls, timing: Timing, params: Params, links: Links) -> Self:
        """It takes NumPy arrays with a row for each trial, or one trial's JAX arrays."""
        xp, trials = namespace(params), links.source.shape[:-1]
        grown_at = xp.zeros(links.source.shape, np.int32) if timing.rule.names("age") else None
        return cls(
            xp.zeros(trials, np.float32), xp.zeros(trials, np.int32), grown_at, params if timing.rewind else None
        )

    def charged(self, flops: ArrayLike) -> Self:
        return self._replace(extra_flops=self.extra_flops + flops)


def training_flops(links: Links, n_rows_trained: np.ndarray, history: History | None) -> Float[AnyArray, " trials"]:
    """The operations on links that trials have taken, which ended with these links after so many rows."""
    return FLOPS_OF_A_STEP * links.count * n_rows_trained + (history.extra_flops if history else 0)
