"""Loops between traced bounds, run as strides of a fixed length.

A GPU asks its host whether to go on at each turn of a loop whose bounds are traced, but runs a stride by itself.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import optax
from jaxtyping import Array, Int

from swjax.arithmetic import ceil_div

Count = Int[Array, ""]
State = TypeVar("State")

LONGEST_STRIDE = 25


def in_strides_and_singly(
    start: Count, stop: Count, body: Callable[[Count, State], State], state: State, stride: int
) -> State:
    """`fori_loop` in as many whole strides as fit, and then a turn at a time. It suits a long run of cheap turns."""
    if stride > 1:
        n_strides = (stop - start).clip(min=0) // stride
        state = _strides(start, n_strides, stride, body, state)
        start = start + n_strides * stride
    return jax.lax.fori_loop(start, stop, body, state)


def in_strides(
    start: Count, stop: Count, body: Callable[[Count, State], State], state: State, usual_count: int
) -> State:
    """`fori_loop` in strides alone, whose length suits `usual_count` turns. The turns past `stop` are thrown away."""
    stride = ceil_div(usual_count, ceil_div(usual_count, LONGEST_STRIDE))

    def unless_past_stop(number: Count, state: State) -> State:
        return optax.tree.where(number < stop, body(number, state), state)

    return _strides(start, ceil_div(stop - start, stride), stride, unless_past_stop, state)


def _strides(start: Count, n_strides: Count, stride: int, body: Callable[[Count, State], State], state: State) -> State:
    def one_stride(number: Count, state: State) -> State:
        first = start + number * stride
        return jax.lax.fori_loop(0, stride, lambda turn, state: body(first + turn, state), state)

    return jax.lax.fori_loop(0, n_strides, one_stride, state)
