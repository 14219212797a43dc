"""`lanes`: a tile's trials lie on the last axis of every array, one to a SIMD lane.

It multiplies and adds whole vectors, so it suits shallow, narrow networks, which cannot fill a matrix kernel.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from swjax.arithmetic import ceil_div, round_up
from swjax.training.backends.base import Result
from swjax.training.backends.layered import ByLayer
from swjax.training.backends.work import Work

_USUAL_TILE, _WIDE_TILE = 16, 64
_PATTERNS_THAT_DWARF_THE_UPDATE = 1000


@dataclass(frozen=True)
class Lanes(ByLayer):
    """Sums are chains of multiply-adds on whole vectors of trials.

    Attributes:
        terms_per_kernel: A longer sum is cut up, since LLVM could not keep its factors in registers. The cuts decide
            the rounding, so they must not depend on the number of trials.
    """

    name = "lanes"
    trial_axis = -1

    terms_per_kernel: int = 21

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        net = work.net
        if work.hardware.platform != "cpu" or net.within or max(net.sizes) > 256 or work.gathers_rows:
            return None
        # One vector of trials keeps the sums' factors in registers. But LLVM leaves so short a loop scalar in a
        # stateful optimiser's update, and anywhere at its default level. Wide tiles spread the cost of each call.
        is_update_negligible = work.update_cost == 1 or work.batch >= _PATTERNS_THAT_DWARF_THE_UPDATE
        least = work.hardware.simd if work.has_options and is_update_negligible else _USUAL_TILE
        best_tile = _WIDE_TILE if net.n_weights * work.batch < 1500 else least
        return cls(
            net,
            tile=min(best_tile, round_up(work.n_trials, least)),
            block=_block(net.n_neurons, work.batch, best_tile),
            room=work.room,
            terms_per_kernel=10 if best_tile <= 8 else 21,
        )

    def step_seconds(self, work: Work) -> float:
        net = self.net
        passes = work.batch * (9e-11 * net.n_weights + 4e-10 * net.n_neurons)
        update = 1.3e-10 * net.n_weights * work.update_cost * (3 if work.layered_update else 1)
        calls = 1e-7 * net.n_blocks * ceil_div(work.batch, self.block)
        return self.tile * (passes + update) * work.hardware.vector_time + calls

    def compile_seconds(self, work: Work) -> float:
        net = self.net
        terms = net.n_blocks * net.n_neurons / len(net.sizes) + len(net.fed_layers) * min(work.batch, self.block)
        return 0.7 + 0.03 * (net.n_blocks + terms / self.terms_per_kernel + work.update_cost * len(net.fed_layers) / 2)

    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        pairs = [(a.swapaxes(0, axes[0]), b.swapaxes(0, axes[1])) for a, b in factors]
        return self._add([a[part, :, None] * b[part, None, :] for a, b in pairs for part in self._parts(len(a))])

    def total(self, terms: Array, axis: int) -> Array:
        terms = terms.swapaxes(0, axis)
        return self._add([terms[part] for part in self._parts(len(terms))])

    def materialize(self, values: Result) -> Result:
        return jax.lax.optimization_barrier(values)

    def _parts(self, length: int) -> list[slice]:
        """Nearly equal runs of a sum's terms, each of which fits in one kernel."""
        count = ceil_div(length, self.terms_per_kernel)
        return [slice(*ends) for ends in itertools.pairwise(length * i // count for i in range(count + 1))]

    def _add(self, parts: list[Array]) -> Array:
        """The sum over the first axis of all the parts, in as few kernels as can hold them."""
        result, n_terms = _sum(parts[0]), len(parts[0])
        for part in parts[1:]:
            if n_terms + len(part) > self.terms_per_kernel:
                result, n_terms = self.materialize(result), 0
            result, n_terms = result + _sum(part), n_terms + len(part)
        return result


def _block(n_neurons: int, batch: int, tile: int) -> int:
    """The number of patterns whose values stay in the first-level cache, and that whole kernels of a sum cover."""
    if n_neurons <= 10:
        return 126
    return 80 if tile <= 8 and batch >= _PATTERNS_THAT_DWARF_THE_UPDATE else 42


def _sum(terms: Array) -> Array:
    """The sum over the first axis, as a fused loop. XLA would hand a plain sum to its library, 30 times slower."""
    bits = jnp.finfo(terms.dtype)

    def add(a: Array, b: Array) -> Array:
        return jax.lax.reduce_precision(a + b, bits.nexp, bits.nmant)  # It rounds nothing.

    return jax.lax.reduce(terms, np.zeros((), terms.dtype), add, (0,))
