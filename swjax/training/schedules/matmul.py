"""`matmul`: each contraction is one matrix product, and `vmap` makes a tile. It suits wide, densely linked layers."""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.training.schedules.base import Work
from swjax.training.schedules.layered import ByLayer

# XLA's faster products take no transposed weights, and a copy pays once enough patterns use it.
_PATTERNS_WORTH_A_TRANSPOSE = 48
_FLOATS_IN_CACHE = 2**18


class Matmul(ByLayer):
    name = "matmul"
    library_sums = True

    @classmethod
    def propose(cls, work: Work) -> Self:
        net = work.net
        block = max(256, 2**16 // net.n_neurons) if work.hardware.platform == "cpu" else 1024
        floats = 3 * net.n_weights + 3 * net.n_neurons * min(work.batch, block)
        if work.hardware.platform == "cpu":
            return cls(net, work.equal_tiles(min(_FLOATS_IN_CACHE // floats, 8)), block)
        return cls(net, work.equal_tiles(work.hardware.memory // (16 * floats)), block, stride=min(work.pause, 25))

    def step_seconds(self, work: Work) -> float:
        return (
            self.tile * (self.net.n_weights * (work.batch + 8) * 1e-10 + self.net.n_neurons * work.batch * 4e-9)
            + self.n_blocks * 1e-6
        )

    def compile_seconds(self, work: Work) -> float:
        return 1 + 0.06 * self.n_blocks

    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        lefts, rights = zip(*factors, strict=True)
        left, right = jnp.concatenate(lefts, axes[0]), jnp.concatenate(rights, axes[1])
        if axes[0] == 0 and right.shape[1] >= _PATTERNS_WORTH_A_TRANSPOSE:
            left, axes = jax.lax.optimization_barrier(left.T), (1, axes[1])
        return jnp.tensordot(left, right, axes, precision="highest")
