"""A float32 sigmoid that is quicker than XLA's, on which a small network would spend a third of its time.

The kernel has no library of functions to call, so it uses this one too, and the tanh that follows from it.
"""

import math

import jax
import numpy as np
from jaxtyping import Array

from swjax.topology.links import AnyArray

# The minimax polynomial for 2^f on [-1/2, 1/2], with a relative error of 9e-8.
_C1, _C2, _C3, _C4, _C5 = 0.693146978, 0.240222421, 0.0555073374, 0.00967151264, 0.00132647291


@jax.custom_jvp
def sigmoid(net: Array) -> Array:
    """The sigmoid of a JAX array of any type."""
    return quick_sigmoid(net) if net.dtype == np.float32 else jax.lax.logistic(net)


sigmoid.defjvps(lambda tangent, out, _net: tangent * out * (1 - out))


def quick_sigmoid(net: AnyArray) -> AnyArray:
    """1 / (1 + 2^t) in few dependent operations, for float32 numbers in JAX, in NumPy or in the kernel."""
    two_to_whole, fraction = _split_power(net.__array_namespace__().clip(net * -math.log2(math.e), -126, 127))
    return 1 / (1 + _two_to(fraction) * two_to_whole)


def quick_tanh(net: AnyArray) -> AnyArray:
    """m / (m + 2), where m is 2^t − 1. Leaving that 1 out of the polynomial keeps the digits of small values."""
    two_to_whole, fraction = _split_power(net.__array_namespace__().clip(net * (2 * math.log2(math.e)), -60, 60))
    less_one = _two_to(fraction, constant=0) * two_to_whole + (two_to_whole - 1)
    return less_one / (less_one + 2)


def _split_power(t: AnyArray) -> tuple[AnyArray, AnyArray]:
    """2 to the whole number that is nearest to t, and the fraction that is left of t."""
    whole = t.__array_namespace__().round(t)
    # Adding 2^23 leaves the biased exponent in the low bits, from where it is shifted into place.
    return ((whole + (2.0**23 + 127)).view(np.int32) << 23).view(np.float32), t - whole


def _two_to(f: AnyArray, constant: int = 1) -> AnyArray:
    return (constant + _C1 * f) + f * f * ((_C2 + _C3 * f) + f * f * (_C4 + _C5 * f))
