"""`plain`: the definition of the network, with JAX to differentiate it. Every other backend must agree with it.

It is slow, so it trains only large sparse networks that the kernel cannot, such as those in float64. Read it first.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from swjax.topology.layers import hidden_slice
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.arrays import for_each_trial
from swjax.training.backends.base import Backend, Backward, Wires
from swjax.training.backends.work import Work
from swjax.training.batches import Batch
from swjax.training.losses import Output
from swjax.training.parameters import existing

Neurons = Float[Array, "neurons patterns"]


def run_network(
    net: Architecture, links: Links, weights: Float[Array, " room"], biases: Neurons, x: Float[Array, "inputs patterns"]
) -> tuple[Neurons, Neurons]:
    """The net input and the value of every neuron.

    A neuron's net input is its bias plus the weighted values of its sources, and its value is the activation of that.
    All neurons are updated at once, again and again. No link runs backward, so after k rounds every neuron is right
    that is at most k links deep.
    """
    hidden, outputs = hidden_slice(net.sizes), slice(-net.sizes[-1], None)
    depth = net.n_fed if net.within else len(net.fed_layers)

    def update_all(state: tuple[Neurons, Neurons], _: None) -> tuple[tuple[Neurons, Neurons], None]:
        values = state[1]
        signals = jnp.where(links.present[:, None], weights[:, None] * values[links.source], 0)
        net_input = biases + jax.ops.segment_sum(signals, links.target, net.n_neurons)
        hidden_values = net.activation_of(1).function(net_input[hidden])
        output_values = net.activation_of(len(net.sizes) - 1).function(net_input[outputs])
        return (net_input, jnp.concatenate([x, hidden_values, output_values])), None

    first_values = jnp.pad(x, ((0, net.n_fed), (0, 0)))
    (net_input, values), _ = jax.lax.scan(update_all, (jnp.zeros_like(first_values), first_values), length=depth)
    return net_input, values


class Plain(Backend):
    """The parameters are one flat array: the weights in their slots, and then the biases of the fed neurons."""

    name = "plain"

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        return None if work.may_use_kernel else cls(work.net, room=work.room)

    def step_seconds(self, work: Work) -> float:
        return 1e-8 * len(self.net.sizes) * self.n_parameters * work.batch

    def compile_seconds(self, work: Work) -> float:
        return 1.0

    @property
    def n_parameters(self) -> int:
        return self.room + self.net.n_fed

    def wire(self, links: Links) -> Wires:
        entries = for_each_trial(np.arange(self.n_parameters, dtype=np.int32), like=links.source)
        wires = Wires(links, entries[..., : self.room], entries[..., self.room :], present=None)
        return wires._replace(present=self.pack(existing(links, self.net.sizes), wires))

    def forward(self, params: Array, wires: Wires, batch: Batch) -> tuple[Output, Neurons]:
        parameters, n_outputs = self.unpack(params, wires), self.net.sizes[-1]
        net_input, values = run_network(self.net, wires.links, parameters["w"], parameters["b"][:, None], batch.x)
        return self.output(net_input[-n_outputs:], values[-n_outputs:]), values

    def backward(self, params: Array, wires: Wires, values: Neurons, delta: Neurons) -> Backward:
        parameters, net = self.unpack(params, wires), self.net

        def output_net_inputs(weights: Array, biases: Neurons) -> Neurons:
            return run_network(net, wires.links, weights, biases, values[: net.sizes[0]])[0][-net.sizes[-1] :]

        # With a copy of the biases for each pattern, their gradient is each neuron's delta.
        biases = jnp.broadcast_to(parameters["b"][:, None], values.shape)
        _, pull_back = jax.vjp(output_net_inputs, parameters["w"], biases)
        weight_grads, deltas = pull_back(delta)
        return Backward(self.pack({"w": weight_grads, "b": deltas.sum(1)}, wires), deltas[net.sizes[0] :])
