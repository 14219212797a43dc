"""`lanes`: a tile's trials lie on the last axis of every array, one to a SIMD lane.

It multiplies and adds whole vectors, so it suits shallow, narrow networks, which cannot fill a matrix kernel.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import jax
from jaxtyping import Array

from swjax.training.schedules.base import Work
from swjax.training.schedules.layered import ByLayer

# Beyond this, LLVM neither unrolls a sum nor keeps its factors in registers.
_TERMS_PER_KERNEL = 21
_LEAST_TILE = 16


class Lanes(ByLayer):
    name = "lanes"
    trial_axis = -1

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        net = work.net
        if work.hardware.platform != "cpu" or net.within or max(net.sizes) > 256:
            return None
        # Wide tiles spread the cost of calling each kernel; narrow ones keep the sums' factors in registers.
        tile = 4 * _LEAST_TILE if net.n_weights * work.batch < 1500 else _LEAST_TILE
        tile = min(tile, -(-work.n_trials // _LEAST_TILE) * _LEAST_TILE)
        return cls(net, tile, block=42 if net.n_neurons > 10 else 126)

    def step_seconds(self, work: Work) -> float:
        return self.tile * self.net.n_weights * (work.batch + work.update_cost) * 1.8e-10 + self.n_blocks * 1e-7

    def compile_seconds(self, work: Work) -> float:
        return 1 + 0.1 * self.n_blocks

    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        pairs = [(a.swapaxes(0, axes[0]), b.swapaxes(0, axes[1])) for a, b in factors]
        return _add_in_kernels([a[part, :, None] * b[part, None, :] for a, b in pairs for part in _parts(len(a))])

    def total(self, terms: Array, axis: int) -> Array:
        terms = terms.swapaxes(0, axis)
        return _add_in_kernels([terms[part] for part in _parts(len(terms))])

    def settle(self, values: Any) -> Any:
        return jax.lax.optimization_barrier(values)


def _parts(length: int) -> list[slice]:
    count = -(-length // _TERMS_PER_KERNEL)
    return [slice(*ends) for ends in itertools.pairwise(length * i // count for i in range(count + 1))]


def _add_in_kernels(parts: list[Array]) -> Array:
    result, n_terms = parts[0].sum(0), len(parts[0])
    for part in parts[1:]:
        if n_terms + len(part) > _TERMS_PER_KERNEL:
            result, n_terms = jax.lax.optimization_barrier(result), 0
        result, n_terms = result + part.sum(0), n_terms + len(part)
    return result
