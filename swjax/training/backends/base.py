"""What every backend offers: a layout of parameters, and the forward and backward pass over it."""

import abc
import dataclasses
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree, Shaped

from swjax.arithmetic import ceil_div
from swjax.optim.hashing import Places
from swjax.topology.links import AnyArray, Links
from swjax.training.architecture import Architecture
from swjax.training.arrays import namespace, put, take
from swjax.training.backends.work import Work
from swjax.training.batches import Batch, Patterns
from swjax.training.losses import Output, log_softmax
from swjax.training.parameters import Layered, Parameters, keep, place_in_layers

# Parameters, or values beside them, laid out as the backend likes.
Params: TypeAlias = PyTree[Shaped[Array, "..."]]
# Values or deltas. The leaves hold the neurons in order.
NeuronRows: TypeAlias = PyTree[Float[Array, "neurons patterns *lanes"]]
Result = TypeVar("Result")


class Wires(NamedTuple):
    """One trial's links, with all that its backend derives from them.

    Attributes:
        link_entries, bias_entries: Where each slot's weight, and each fed neuron's bias, lies in the flat layout.
        present: Which entries of the layout hold a weight or a bias.
        tables: Whatever else the backend's passes read.
    """

    links: Links
    link_entries: Int[Array, " room"]
    bias_entries: Int[Array, " fed_neurons"]
    present: PyTree[Bool[Array, "..."]]
    tables: PyTree[Array] = None


class Backward(NamedTuple):
    """The loss's gradient, and its derivative by the net input of each neuron after the inputs."""

    grads: Params
    deltas: NeuronRows


@dataclasses.dataclass(frozen=True)
class Backend(abc.ABC):
    """A layout of parameters, and the two passes over it.

    The passes take one trial; or, where `trial_axis` is −1, a whole tile with the trials on the last axis of every
    array. `wire`, `pack` and `unpack` take one trial's JAX arrays, or NumPy arrays with any leading axes of trials.

    Attributes:
        tile: The number of trials that one call trains.
        block: The most patterns in one pass.
        stride: The epochs in a loop of fixed length. A GPU asks its host whether to go on at each turn of any other.
        room: The number of slots in each trial's `Links`.
    """

    name: ClassVar[str]
    trial_axis: ClassVar[int] = 0
    library_sums: ClassVar[bool] = False  # See `compiler_options`.
    holds_any_link: ClassVar[bool] = False  # Whether its program is the same whatever the `span` and `within`.

    net: Architecture
    tile: int = 1
    block: int = 2**30
    stride: int = 1
    room: int = 0

    # Choosing among backends.

    @classmethod
    @abc.abstractmethod
    def propose(cls, work: Work) -> Self | None:
        """This backend at its best for the work, or None if it cannot serve."""

    @abc.abstractmethod
    def step_seconds(self, work: Work) -> float:
        """An estimate for one tile's update on one batch. benchmarks/backends.py sets it beside the truth."""

    @abc.abstractmethod
    def compile_seconds(self, work: Work) -> float:
        """An estimate of the compilation, with whatever else must be done once before the first epoch."""

    def choices(self) -> dict[str, int]:
        """The fields that a resumed run must use again, to round in the same way and to fit its checkpoints."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.name != "net"}

    # The layout.

    @property
    @abc.abstractmethod
    def n_parameters(self) -> int:
        """The number of entries in the layout."""

    @abc.abstractmethod
    def wire(self, links: Links) -> Wires:
        """Finds each link's place in the layout."""

    def places(self, wires: Wires) -> Places:
        """Each entry's place in the layered form, so that its noise is the same under every backend."""
        sizes, neurons = self.net.sizes, jnp.arange(self.net.n_neurons)
        of_weights = place_in_layers(sizes, wires.links.source, wires.links.target)
        of_biases = place_in_layers(sizes, jnp.full_like(neurons, len(neurons)), neurons)
        pairs = zip(of_weights, of_biases, strict=True)
        return Places(*(self.pack({"w": w, "b": b}, wires).astype(jnp.uint32) for w, b in pairs))

    def from_flat(self, flat: Shaped[AnyArray, "*trials parameters"]) -> Params:
        """The layout's own shape of its entries. By default that is one flat array."""
        return flat

    def to_flat(self, params: Params) -> Shaped[AnyArray, "*trials parameters"]:
        """The inverse of `from_flat`."""
        return params

    def pack(self, parameters: Parameters, wires: Wires) -> Params:
        """Lays out parameters that are in link form. Entries that are not present are 0."""
        xp, n_entries = namespace(parameters, wires), self.n_parameters
        link_entries = xp.where(wires.links.present, wires.link_entries, n_entries)  # Empty slots fall off the end.
        values = xp.concat([parameters["w"], parameters["b"][..., self.net.sizes[0] :]], axis=-1)
        return self.from_flat(put(values, xp.concat([link_entries, wires.bias_entries], axis=-1), n_entries))

    def unpack(self, params: Params, wires: Wires) -> Parameters:
        """The inverse of `pack`."""
        flat = self.to_flat(params)
        biases = take(flat, wires.bias_entries)
        inputs = [(0, 0)] * (biases.ndim - 1) + [(self.net.sizes[0], 0)]
        return {
            "w": keep(wires.links.present, take(flat, wires.link_entries)),
            "b": namespace(biases).pad(biases, inputs),
        }

    def as_layers(self, params: Params, net: Architecture) -> Layered | None:
        """The layered form for `net`, if this layout holds that without moving links about."""
        return None

    def from_layers(self, layered: Layered, net: Architecture) -> Params | None:
        """The inverse of `as_layers`."""
        return None

    def move(self, values: Array, before: Wires, after: Wires) -> Array:
        """Takes one leaf of values beside the parameters from one wiring's layout to the next's, slot by slot."""
        return self.pack(self.unpack(values, before), after)

    def update_entries(
        self, step: Callable[[Result, PyTree], Result], changing: Result, fixed: PyTree, wires: Wires
    ) -> Result:
        """Computes `step(changing, fixed)`, for a step that treats each entry by itself and may skip the empty ones."""
        return step(changing, fixed)

    # The passes.

    def gather(self, patterns: Patterns) -> Batch:
        """A block's patterns, ready for `forward`."""
        return patterns.gathered()

    @abc.abstractmethod
    def forward(self, params: Params, wires: Wires, batch: Batch) -> tuple[Output, NeuronRows]:
        """The outputs, and the values of all the neurons."""

    @abc.abstractmethod
    def backward(
        self, params: Params, wires: Wires, values: NeuronRows, delta: Float[Array, "outputs patterns *lanes"]
    ) -> Backward:
        """Backpropagates `delta`, the loss's derivative by each output neuron's net input."""

    def least_squares(self, params: Params, wires: Wires, patterns: Patterns) -> tuple[Params, Array] | None:
        """The squared loss's gradient and each output's summed squares, if the backend has a quicker way to them."""
        return None

    def output(self, net_input: Array, activated: Array) -> Output:
        """Completes the output neurons' values with the softmax, if there is one."""
        if self.net.output_activation == "softmax":
            activated = self.materialize(jnp.exp(log_softmax(net_input)))
        return Output(net_input, activated, self.net.output_activation)

    def block_size(self, n_patterns: int) -> int:
        """The number of patterns in each of the equal passes that cover a batch."""
        n_blocks = ceil_div(n_patterns, self.block)
        return ceil_div(n_patterns, n_blocks)

    def total(self, terms: Array, axis: int) -> Array:
        """The sum over the first or the second axis."""
        return terms.sum(axis)

    def materialize(self, values: Result) -> Result:
        """Has `values` computed once and stored, where XLA would repeat them in each kernel that reads them."""
        return values

    # Many trials.

    def map_trials(self, function: Callable[[PyTree], Result], trials: PyTree) -> Result:
        """Applies a function of one trial to each of those on the first axis."""
        return jax.vmap(function)(trials)

    def over_tile(self, function: Callable[[PyTree, PyTree], Result], tile: PyTree, shared: PyTree) -> Result:
        """Applies `function(trial, shared)`, which calls the passes, to a tile with its trials on `trial_axis`."""
        if self.trial_axis == 0:
            return self.map_trials(lambda trial: function(trial, shared), tile)
        with jax.numpy_rank_promotion("allow"):  # Each trial's scalars broadcast along the last axis.
            return function(tile, jax.tree.map(lambda leaf: leaf[..., None], shared))

    def per_trial(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """Adapts a function of one trial to what the passes take."""
        return jax.vmap(function, -1, -1) if self.trial_axis else function
