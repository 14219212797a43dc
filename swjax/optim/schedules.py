"""The noise and cooling laws of HLS and ESLA. Steps count from 1, and q is at least 1."""

import math

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

_LN2 = math.log(2)


def noise_schedule(step: ArrayLike, q: ArrayLike, temperature: ArrayLike) -> Array:
    """The Tsallis noise level [1 + (q − 1) T ln2 k] ^ (−1 / (q − 1)) at step k, which is 2 ^ (−T k) at q = 1.

    HLS uses it with a fixed temperature, and ESLA with that of `temperature_schedule`.

    Example:
        >>> round(float(noise_schedule(1, q=1.0, temperature=2.0)), 6)
        0.25
    """
    step, q, temperature = _floats(step, q, temperature)
    exponent = temperature * _LN2 * step
    excess = jnp.where(q == 1, 1, q - 1)
    return jnp.exp(-jnp.where(q == 1, exponent, jnp.log1p(excess * exponent) / excess))


def temperature_schedule(step: ArrayLike, q: ArrayLike, temperature: ArrayLike) -> Array:
    """The cooling law of generalised simulated annealing: T₀ (2^(q−1) − 1) / ((1 + k)^(q−1) − 1) at step k.

    At q = 1 it is T₀ ln2 / ln(1 + k).

    Example:
        >>> round(float(temperature_schedule(4, q=2.0, temperature=2.0)), 6)
        0.5
    """
    step, q, temperature = _floats(step, q, temperature)
    log_time = jnp.log1p(step)
    excess = jnp.where(q == 1, 1, q - 1)
    return temperature * jnp.where(q == 1, _LN2 / log_time, jnp.expm1(excess * _LN2) / jnp.expm1(excess * log_time))


def _floats(*values: ArrayLike) -> list[Array]:
    """At least float32, and float64 where JAX allows it."""
    return [jnp.asarray(value, float) for value in values]
