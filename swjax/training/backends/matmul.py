"""`matmul`: each contraction is one matrix product, and `vmap` makes a tile. It suits wide, densely linked layers."""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.training.backends.layered import ByLayer
from swjax.training.backends.work import Work
from swjax.training.strides import LONGEST_STRIDE

# XLA's faster products take no transposed weights, and a copy pays once enough patterns use it.
_PATTERNS_WORTH_A_TRANSPOSE = 48
_FLOATS_IN_CACHE = 2**18


class Matmul(ByLayer):
    """Absent links are zeros in the matrices."""

    name = "matmul"
    library_sums = True

    @classmethod
    def propose(cls, work: Work) -> Self:
        net = work.net
        block = max(256, 2**16 // net.n_neurons) if work.hardware.platform == "cpu" else 1024
        floats = 3 * net.n_weights + 3 * net.n_neurons * min(work.batch, block)
        if work.hardware.platform == "cpu":
            return cls(net, work.equal_tiles(min(_FLOATS_IN_CACHE // floats, 8)), block, room=work.room)
        stride = min(work.pause, LONGEST_STRIDE)
        return cls(net, work.equal_tiles(work.trials_that_fit(block)), block, stride, work.room)

    def step_seconds(self, work: Work) -> float:
        net = self.net
        sources = net.n_blocks * net.n_neurons / len(net.sizes)
        passes = work.batch * (3.5e-11 * net.n_weights + 1e-9 * sources)
        # Beyond a few patterns XLA calls its kernel library, which first rearranges the weights.
        products = 8e-7 * len(net.fed_layers) + 1.5e-9 * net.n_weights if work.batch > 4 else 0
        # A layer with links within it is a rank-one update for each neuron, in both passes.
        within = 4e-10 * work.batch * sum(size**2 for size in net.sizes[1:]) if net.within else 0
        update = (7e-10 + 1.3e-10 * work.update_cost) * net.n_weights
        return self.tile * ((passes + within) * work.hardware.vector_time + products + update) + 2e-7 * net.n_blocks

    def compile_seconds(self, work: Work) -> float:
        for_each_layer = 0.04 + 0.015 * work.update_cost + 0.1 * self.net.within
        return 0.75 + 0.04 * self.net.n_blocks + for_each_layer * len(self.net.fed_layers)

    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        lefts, rights = zip(*factors, strict=True)
        left, right = jnp.concatenate(lefts, axes[0]), jnp.concatenate(rights, axes[1])
        if axes[0] == 0 and right.shape[1] >= _PATTERNS_WORTH_A_TRANSPOSE:
            left, axes = jax.lax.optimization_barrier(left.T), (1, axes[1])
        return jnp.tensordot(left, right, axes, precision="highest")
