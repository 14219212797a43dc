"""What every schedule offers, and the work that one is chosen for."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import jax
from jaxtyping import Array

from swjax.optim.hashing import Places
from swjax.training.architecture import Architecture, Dense
from swjax.training.losses import Output, log_softmax

Params = Any  # A tree of arrays, laid out as the schedule likes.


class Hardware(NamedTuple):
    """`n_workers` cores or devices.

    Attributes:
        simd: The float32 numbers in one of a CPU's vectors.
        memory: The bytes that one tile may take on an accelerator.
    """

    platform: str = "cpu"
    n_workers: int = 1
    simd: int = 8
    memory: int = 2**30

    @property
    def vector_time(self) -> float:
        """How long vector arithmetic takes, relative to the AVX2 core to which the estimates were fitted."""
        return 8 / self.simd


@dataclass(frozen=True)
class Work:
    """Trials that take `batch` of their `n_rows` patterns in each step.

    Attributes:
        mean_links, most_links: Over the trials' masks.
        update_cost: The optimiser's work on one weight, where plain descent's is 1.
        layered_update: Whether the optimiser must see a dense block of weights for each layer.
        has_options: Whether `compiler_options` are sure to apply, as they are not under a user's own `jit`.
        pause: The most epochs between two looks at the validation rows.
    """

    net: Architecture
    mean_links: float
    most_links: int
    n_rows: int
    batch: int
    n_trials: int
    epochs: int
    hardware: Hardware = Hardware()  # noqa: RUF009 (immutable)
    update_cost: float = 1.0
    layered_update: bool = False
    pause: int = 2**30
    has_options: bool = True

    @property
    def steps(self) -> int:
        """In an epoch."""
        return -(-self.n_rows // self.batch)

    @property
    def trials_per_worker(self) -> int:
        return -(-self.n_trials // self.hardware.n_workers)

    def equal_tiles(self, most: int) -> int:
        """The width of tiles that hold at most `most` trials, give every worker one, and need the least padding."""
        n_tiles = -(-self.n_trials // max(1, min(most, self.trials_per_worker)))
        return -(-self.n_trials // n_tiles)


class Wires(NamedTuple):
    """A trial's mask as its schedule reads it: which `Params` are `present`, and any tables of the schedule's own."""

    present: Params
    tables: Any = None


@dataclass(frozen=True)
class Schedule(abc.ABC):
    """A layout of parameters, and the two passes over it. Activations are [neuron, pattern].

    `wire`, `pack` and `unpack` take NumPy or JAX arrays, with any leading axes. The passes take one trial, or, where
    `trial_axis` is −1, a whole tile with the trials on the last axis of every array.

    Attributes:
        tile: The trials that one call trains.
        block: The most patterns in one pass.
        stride: The epochs in a loop of fixed length. A GPU asks its host whether to go on at each turn of any other.
        most_links: The links that the layout has room for, where it holds only those that are present.
    """

    name: ClassVar[str]
    trial_axis: ClassVar[int] = 0
    library_sums: ClassVar[bool] = False  # See `compiler_options`.

    net: Architecture
    tile: int = 1
    block: int = 2**30
    stride: int = 1
    most_links: int = 0

    @classmethod
    @abc.abstractmethod
    def propose(cls, work: Work) -> Self | None:
        """This schedule at its best for the work, or None if it cannot serve."""

    @abc.abstractmethod
    def step_seconds(self, work: Work) -> float:
        """An estimate for one tile's update on one batch. benchmarks/schedules.py sets it beside the truth."""

    @abc.abstractmethod
    def compile_seconds(self, work: Work) -> float:
        """An estimate, with whatever else this schedule must do once before the first epoch."""

    @property
    @abc.abstractmethod
    def n_parameters(self) -> int:
        """The numbers that a trial's `Params` hold."""

    @abc.abstractmethod
    def wire(self, mask: Any) -> Wires: ...

    @abc.abstractmethod
    def pack(self, dense: Dense, wires: Wires) -> Params:
        """Entries that are not `present` take the value of some absent link."""

    @abc.abstractmethod
    def unpack(self, params: Params, wires: Wires) -> Dense: ...

    @abc.abstractmethod
    def places(self, wires: Wires) -> Places:
        """Each parameter's place in the layered form, so that its noise is the same under every schedule."""

    @abc.abstractmethod
    def forward(self, params: Params, wires: Wires, x: Array) -> tuple[Output, Any]:
        """The outputs, and whatever `backward` needs of this pass."""

    @abc.abstractmethod
    def backward(self, params: Params, wires: Wires, saved: Any, delta: Array) -> Params:
        """The gradient, given the loss's derivative by each output neuron's net input."""

    def over_tile(self, function: Callable[[Any, Any], Any], own: Any, shared: Any) -> Any:
        """`function(own, shared)` for each trial of a tile, which lie along `trial_axis` of `own` and of the result."""
        if self.trial_axis == 0:
            return jax.vmap(function, (0, None))(own, shared)
        with jax.numpy_rank_promotion("allow"):  # Each trial's scalars broadcast along the last axis.
            return function(own, jax.tree.map(lambda leaf: leaf[..., None], shared))

    def block_size(self, n_patterns: int) -> int:
        """The patterns in each of the equal passes that cover a batch."""
        return -(-n_patterns // -(-n_patterns // self.block))

    def total(self, terms: Array, axis: int) -> Array:
        """The sum over the first or the second axis."""
        return terms.sum(axis)

    def settle(self, values: Any) -> Any:
        """Has `values` computed once and stored, where XLA would repeat them in each kernel that reads them."""
        return values

    def output(self, net: Array, activated: Array) -> Output:
        """Completes the output neurons' values with the softmax, if there is one."""
        if self.net.output_activation == "softmax":
            activated = self.settle(jax.numpy.exp(log_softmax(net)))
        return Output(net, activated, self.net.output_activation)
