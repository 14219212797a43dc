"""How the sums of a training step are laid out for the hardware.

The forward pass, the backward pass and the weight gradient are one contraction with its axes swapped, so only that
contraction has schedules:

- `matmul` is one matrix product. It handles one trial, and `vmap` makes a tile of it.
- `lanes` has a tile's trials on the last axis of every array, one to a SIMD lane, and multiplies and adds whole
  vectors. On a CPU it is several times faster for narrow layers, which cannot fill a matrix kernel.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

# Beyond this, LLVM neither unrolls a sum nor keeps its factors in the 32 vector registers.
_TERMS_PER_KERNEL = 21
# XLA's faster products take no transposed weights, and a copy pays once enough patterns use it.
_PATTERNS_WORTH_A_TRANSPOSE = 48


class Schedule(NamedTuple):
    """A layout; the trials in a tile; the most patterns in one pass; and the epochs in a loop of fixed length.

    A GPU asks its host whether to go on at each turn of any other loop.
    """

    layout: Literal["lanes", "matmul"] = "matmul"
    tile: int = 1
    block: int = 2**30
    stride: int = 1

    @property
    def trial_axis(self) -> int:
        return -1 if self.layout == "lanes" else 0


def contract(factors: Sequence[tuple[Array, Array]], axes: tuple[int, int], schedule: Schedule) -> Array:
    """The sum, over pairs of matrices, of `tensordot(a, b, axes)`. Lanes trail on the factors and on the result."""
    if schedule.layout == "matmul":
        a, b = (jnp.concatenate(side, axis) for side, axis in zip(zip(*factors, strict=True), axes, strict=True))
        if axes[0] == 0 and b.shape[1] >= _PATTERNS_WORTH_A_TRANSPOSE:
            a, axes = jax.lax.optimization_barrier(a.T), (1, axes[1])
        return jnp.tensordot(a, b, axes, precision="highest")
    pairs = [(a.swapaxes(0, axes[0]), b.swapaxes(0, axes[1])) for a, b in factors]
    return _add_in_kernels([a[part, :, None] * b[part, None, :] for a, b in pairs for part in _parts(len(a))])


def total(terms: Array, axis: int, schedule: Schedule) -> Array:
    """The sum over the first or the second axis."""
    if schedule.layout == "matmul":
        return terms.sum(axis)
    terms = terms.swapaxes(0, axis)
    return _add_in_kernels([terms[part] for part in _parts(len(terms))])


def settle(values: Any, schedule: Schedule) -> Any:
    """Has `values` computed once and stored; XLA would otherwise repeat the sums in each kernel that reads them."""
    return jax.lax.optimization_barrier(values) if schedule.layout == "lanes" else values


@functools.cache
def compiler_options(layout: str, platform: str) -> dict[str, Any]:
    """What a jitted function needs to get the speed of a layout."""
    if platform != "cpu":
        return {}
    # Each core trains its own tile: XLA's threads cost more than they gain on such small kernels.
    skipped_passes = ["cpu-parallel-task-assigner", "cse_barrier_expander"]
    library = ["LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"]
    if layout == "lanes":  # Its sums must stay fused loops, which the library's would slow 40 times.
        skipped_passes.append("tree_reduction_rewriter")
    else:
        library.append("LIBRARY_FUSION_TYPE_REDUCE")
    return {
        "xla_cpu_prefer_vector_width": 512,
        # At higher levels LLVM unrolls a short loop over 16 lanes, and then leaves it scalar.
        "xla_backend_optimization_level": 2,
        "xla_disable_hlo_passes": ",".join(skipped_passes),
        "xla_cpu_experimental_ynn_fusion_type": ",".join(library),
    }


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
