"""A float32 sigmoid that is quicker than XLA's, on which a small network would spend a third of its time."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array

# The minimax polynomial for 2^f on [-1/2, 1/2], with a relative error of 9e-8.
_C1, _C2, _C3, _C4, _C5 = 0.693146978, 0.240222421, 0.0555073374, 0.00967151264, 0.00132647291


@jax.custom_jvp
def sigmoid(net: Array) -> Array:
    """1 / (1 + 2^t) in few dependent operations."""
    if net.dtype != jnp.float32:
        return jax.lax.logistic(net)
    t = jnp.clip(net * -math.log2(math.e), -126, 127)
    whole = jax.lax.round(t, jax.lax.RoundingMethod.TO_NEAREST_EVEN)
    f = t - whole
    two_to_f = (1 + _C1 * f) + f * f * ((_C2 + _C3 * f) + f * f * (_C4 + _C5 * f))
    # Adding 2^23 leaves the biased exponent in the low bits, from where it is shifted into place.
    two_to_whole = ((whole + (2.0**23 + 127)).view(jnp.int32) << 23).view(jnp.float32)
    return 1 / (1 + two_to_f * two_to_whole)


sigmoid.defjvps(lambda tangent, out, _net: tangent * out * (1 - out))
