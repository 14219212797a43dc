"""Scalar loops that XLA's CPU back end compiles as one native kernel, and the indexing that suits them."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

import jax
import numpy as np
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, PyTree

State = TypeVar("State")

# Unsigned indices spare each access a test for negative ones.
index = np.uint32
get_row = functools.partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
set_row = functools.partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)


def in_one_kernel(function: Callable[..., State], static: Hashable, *arrays: PyTree) -> State:
    """Calls `function(static, *arrays)` with a hint to compile it whole. Without the hint it is the same, but slow.

    XLA aborts if such a kernel ignores an argument, so each must be read. The barrier keeps constants out of it.
    """
    results = jax.jit(function, static_argnums=0)(static, *lax.optimization_barrier(arrays))
    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")


def for_each(start: int, stop: int, body: Callable[[Array, State], State], state: State) -> State:
    """A `fori_loop` with an unsigned counter, which stays a plain `while` loop."""
    if start == stop:
        return state

    def goes_on(carry: tuple[Array, State]) -> Array:
        return carry[0] < index(stop)

    def one_turn(carry: tuple[Array, State]) -> tuple[Array, State]:
        counter, state = carry
        return counter + index(1), body(counter, state)

    return lax.while_loop(goes_on, one_turn, (index(start), state))[1]  # type: ignore[arg-type]
