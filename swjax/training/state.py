"""The three things that a trial consists of: its compiled `Protocol`, its given `Problem`, and its state, `Trial`.

Under `lanes`, every array here has a last axis for the trials of a tile.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from swjax.topology.links import AnyArray
from swjax.training.arrays import namespace
from swjax.training.backends.base import Params, Wires
from swjax.training.data import PARTS, Data
from swjax.training.marks import MARKS
from swjax.training.optimizer.updater import Arguments, OptState
from swjax.training.plasticity.history import History
from swjax.training.plasticity.timing import Amounts, Timing
from swjax.training.status import Status

# Prechelt's criteria look at strips of five epochs, and want their mean error 0.01% above their least.
STRIP, MIN_PROGRESS = 5, 1e-4


@dataclass(frozen=True)
class Protocol:
    """The rules of a trial that are fixed when it is compiled.

    Attributes:
        batch_size: The patterns in a mini-batch, or 0 for the full batch.
        add_patterns: The patterns that each stage of sequential learning adds, or 0 for all at once.
        keeps_best: Whether the trial keeps the weights that were best on the validation rows.
        restarts: Whether the optimiser restarts, and so holds better weights than the latest.
        keeps_state: Whether the optimiser's state must stop changing when the trial ends.
        averages: Whether the loss is the mean over a batch, and not the sum.
        curve_rows: The number of training rows that the curves score, or 0 for all of them.
        plasticity: How the wiring changes, if it does.
    """

    batch_size: int = 0
    add_patterns: int = 0
    has_target: bool = False
    keeps_best: bool = False
    stops_early: bool = False
    classifies: bool = False
    restarts: bool = False
    keeps_state: bool = False
    averages: bool = False
    rate_schedule: str = "constant"
    curve_rows: int = 0
    plasticity: Timing | None = None

    @property
    def may_end_early(self) -> bool:
        return self.has_target or self.stops_early

    @property
    def prunes_gradually(self) -> bool:
        return self.plasticity is not None and self.plasticity.rule.prunes and self.plasticity.changes_between_steps

    def first_epoch(self, epochs: int) -> int:
        """The earliest epoch at which a trial of so many epochs begins: 0, unless rounds of pruning come first."""
        return self.plasticity.first_epoch(epochs) if self.plasticity else 0

    def score_names(self, parts: Container[str]) -> list[str]:
        """The names of a trial's scores, given the parts of the data that have rows."""
        accuracies = ["accuracy", "balanced_accuracy"] if self.classifies else []
        held_out = [f"{part}_{name}" for part in PARTS[1:] if part in parts for name in ("error", *accuracies)]
        return ["error", "mse", "training_loss", *accuracies, *held_out]


class Problem(NamedTuple):
    """What a trial is given, and never changes.

    Attributes:
        data: What the trials do not share of their data.
        arguments: The optimiser's key and hyper-parameters.
        seed: The seed of the order of the mini-batches.
        unit: Each target's unit, where the network sees scaled targets.
        amounts: What the rule that changes the wiring is given.
    """

    data: Data
    arguments: Arguments
    seed: UInt32[Array, ""]
    target_mse: Float[Array, ""] | None = None
    max_generalization_loss: Float[Array, ""] | None = None
    l2: Float[Array, ""] | None = None
    unit: Float[Array, " outputs"] | None = None
    amounts: Amounts | None = None

    def is_reached_by(self, mse: Float[Array, ""]) -> Bool[Array, ""]:
        """Whether this training error is as low as the target."""
        assert self.target_mse is not None
        return mse <= self.target_mse


class Learner(NamedTuple):
    """What training changes: the network with its wiring, the optimiser's state, and what the stopping rules track."""

    params: Params
    wires: Wires
    opt_state: OptState
    status: Int[Array, ""]
    epochs_run: Int[Array, ""]
    strip_sum: Float[Array, ""]
    strip_min: Float[Array, ""]
    history: History | None

    @property
    def running(self) -> Bool[Array, ""]:
        return self.status == Status.NOT_RUN.value

    def ended_if(self, condition: Bool[Array, ""], reason: Status) -> Self:
        return self._replace(status=jnp.where(self.running & condition, reason.value, self.status))

    def counting(self, epochs: ArrayLike) -> Self:
        """Adds to the epochs of a trial that is still running."""
        return self._replace(epochs_run=self.epochs_run + self.running.astype(jnp.int32) * epochs)


class Kept(NamedTuple):
    """The network that a trial will be judged on, and the epoch that it is from.

    `wires` is None where the wiring never changes, so that such a trial need not carry it twice.
    """

    params: Params
    wires: Wires | None
    epoch: Int[Array, ""]


class Trial(NamedTuple):
    """A trial's whole state. Once it is `closed`, `kept`, `curves` and `scores` hold its result and no longer change.

    Attributes:
        best_validation: The mean squared error of `kept` on the validation rows, where those choose it.
        curves: The scores at each mark. Marks that are still to come hold the latest ones.
        scores: The final scores, which are those of `kept`.
        rounds: For a ticket, the "links" and each score at the end of every round. Later entries are NaN.
    """

    learner: Learner
    kept: Kept
    best_validation: Float[Array, ""]
    curves: Float[Array, "marks scores"]
    scores: Float[Array, " scores"]
    closed: Bool[Array, ""]
    rounds: dict[str, Float[Array, " rounds"]] | None

    @property
    def kept_wires(self) -> Wires:
        return self.kept.wires or self.learner.wires


class Epochs(NamedTuple):
    """A call trains from `start` until `until`, of the `limit` epochs that the trial may take in all.

    The first call starts one epoch before the first, so that it also scores the first weights.
    """

    start: Int[ArrayLike, ""]
    until: Int[ArrayLike, ""]
    limit: Int[ArrayLike, ""]


def begin(protocol: Protocol, params: Params, wires: Wires, opt_state: OptState, score_names: Sequence[str]) -> Trial:
    """The state of trials before they train. It takes NumPy arrays with a row for each, or one trial's JAX arrays."""
    xp, trials = namespace(params), wires.link_entries.shape[:-1]
    dtype = jax.tree.leaves(params)[0].dtype

    def zero(dtype: DTypeLike) -> AnyArray:
        return xp.zeros(trials, dtype)

    def infinite(*shape: int) -> AnyArray:
        return xp.full((*trials, *shape), np.inf, dtype)

    timing, n_scores, rounds = protocol.plasticity, len(score_names), None
    history = History.at_start(timing, params, wires.links) if timing else None
    if timing and timing.has_rounds:
        rounds = {name: xp.full((*trials, timing.most_rounds + 1), np.nan, dtype) for name in ("links", *score_names)}
    return Trial(
        learner=Learner(params, wires, opt_state, zero(np.int32), zero(np.int32), zero(dtype), infinite(), history),
        kept=Kept(params, wires if timing else None, zero(np.int32)),
        best_validation=infinite(),
        curves=infinite(len(MARKS), n_scores),
        scores=infinite(n_scores),
        closed=zero(bool),
        rounds=rounds,
    )
