"""Patterns in batches. Small data is held ready as a `Batch`; large data is a `Selection` of rows held once."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from swjax.topology.links import AnyArray


class ColumnScaling(NamedTuple):
    """The network sees (value − offset) × factor, within ±`limit`, and 0 for a missing value.

    `correction` is what the rounding of `offset` would otherwise add to that.
    """

    offset: Float[Array, " columns"]
    factor: Float[Array, " columns"]
    correction: Float[Array, " columns"]
    limit: Float[Array, " columns"]

    def __call__(self, values: Shaped[Array, "columns patterns"]) -> Float[Array, "columns patterns"]:
        return scale(values.astype(self.factor.dtype), *(numbers[:, None] for numbers in self))


def scale(values: AnyArray, offset: AnyArray, factor: AnyArray, correction: AnyArray, limit: AnyArray) -> AnyArray:
    """What `ColumnScaling` does, in JAX or in the kernel."""
    xp = values.__array_namespace__()
    scaled = xp.clip((values - offset) * factor - correction, -limit, limit)
    return xp.where(xp.isnan(scaled), 0, scaled)


class Batch(NamedTuple):
    """Inputs and targets, with a column for each pattern. A tile of `lanes` adds a last axis of trials.

    Attributes:
        counted: Where it is given, the patterns that are false in it are ignored.
    """

    x: Shaped[Array, "inputs patterns *lanes"]
    y: Float[Array, "outputs patterns *lanes"]
    counted: Bool[Array, "patterns *lanes"] | None = None

    @property
    def size(self) -> int:
        return self.y.shape[1]

    def pattern_numbers(self) -> Int[Array, "patterns *lanes"]:
        """The numbers 0, 1, 2 and so on, shaped as `counted` is."""
        return jnp.expand_dims(jnp.arange(self.size, dtype=jnp.int32), range(1, self.x.ndim - 1))

    def window(self, number: Int[Array, ""], size: int) -> Self:
        """The `number`-th run of `size` patterns."""
        start = _start_of_window(self, number, size)
        x, y = (jax.lax.dynamic_slice_in_dim(values, start, size, axis=1) for values in (self.x, self.y))
        return self._replace(x=x, y=y, counted=_counted_in_window(self, number, size))

    def reordered(self, order: Int[Array, "patterns *lanes"]) -> Self:
        """The patterns of each trial in that trial's order."""

        def take(values: Array) -> Array:
            return jnp.take_along_axis(values, order[None], axis=1, mode="promise_in_bounds")

        counted = None if self.counted is None else take(self.counted[None])[0]
        return self._replace(x=take(self.x), y=take(self.y), counted=counted)

    def gathered(self) -> Self:
        """A batch is ready as it is."""
        return self


class Selection(NamedTuple):
    """One trial's rows of a table, by their numbers. Only a window's rows are ever copied."""

    x: Shaped[Array, "rows inputs"]
    y: Float[Array, "rows outputs"]
    numbers: Int[Array, " patterns"]
    counted: Bool[Array, " patterns"] | None = None
    input_scaling: ColumnScaling | None = None
    target_scaling: ColumnScaling | None = None

    @property
    def size(self) -> int:
        return len(self.numbers)

    def pattern_numbers(self) -> Int[Array, " patterns"]:
        return jnp.arange(self.size, dtype=jnp.int32)

    def window(self, number: Int[Array, ""], size: int) -> Self:
        """The `number`-th run of `size` patterns."""
        numbers = jax.lax.dynamic_slice_in_dim(self.numbers, _start_of_window(self, number, size), size)
        return self._replace(numbers=numbers, counted=_counted_in_window(self, number, size))

    def reordered(self, order: Int[Array, " patterns"]) -> Self:
        counted = None if self.counted is None else _take_rows(self.counted, order)
        return self._replace(numbers=_take_rows(self.numbers, order), counted=counted)

    def sample(self, size: int) -> Self:
        """`size` patterns that are spread evenly over the rest, which may be sorted."""
        return self.reordered(jnp.linspace(0, self.size - 1, size).astype(jnp.int32))

    def gathered(self) -> Batch:
        """A copy of the patterns. Whole rows are copied first: XLA would otherwise fetch one number at a time."""
        return self.with_inputs(_columns(self.x, self.numbers, self.input_scaling))

    def with_inputs(self, inputs: Float[Array, "inputs patterns"]) -> Batch:
        """The batch of these patterns, whose inputs have been gathered already."""
        return Batch(inputs, _columns(self.y, self.numbers, self.target_scaling), self.counted)


Patterns = Batch | Selection


def _start_of_window(patterns: Patterns, number: Int[Array, ""], size: int) -> Int[Array, ""]:
    """A short last window starts earlier, so that all have one size."""
    return jnp.minimum(number * size, patterns.size - size)


def _counted_in_window(patterns: Patterns, number: Int[Array, ""], size: int) -> Bool[Array, "size *lanes"] | None:
    """The earlier patterns that fill a short last window do not count."""
    start = _start_of_window(patterns, number, size)
    counted = None if patterns.counted is None else jax.lax.dynamic_slice_in_dim(patterns.counted, start, size)
    if patterns.size % size == 0:
        return counted
    is_new = start + patterns.pattern_numbers()[:size] >= number * size
    return is_new if counted is None else counted & is_new


def _columns(table: Array, numbers: Int[Array, " rows"], scaling: ColumnScaling | None) -> Array:
    columns = jax.lax.optimization_barrier(_take_rows(table, numbers)).T
    return scaling(columns) if scaling else columns


def _take_rows(values: Array, numbers: Int[Array, " rows"]) -> Array:
    return values.at[numbers].get(mode="promise_in_bounds", wrap_negative_indices=False)
