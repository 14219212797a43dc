"""Keeps loops and branches cheap under `vmap`."""

import jax
from jaxtyping import Array, Int


@jax.custom_batching.custom_vmap
def batch_max(value: Int[Array, ""]) -> Int[Array, ""]:
    """The identity, except that under `vmap` every member gets the batch's largest value.

    With a batched bound, JAX runs every branch of a `switch`, and copies a loop's whole state at each turn.
    """
    return value


@batch_max.def_vmap
def _batch_max_rule(_size: int, _batched: list[bool], value: Array) -> tuple[Array, bool]:
    return batch_max(value.max()), False
