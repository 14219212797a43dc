"""The table of learning-rate schedules. Imports no JAX, since the settings take their choices from it.

Each gives the factor on the optimiser's updates, from the share of training that is done.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jax import Array


def cosine(progress: Array) -> Array:
    """Falls from 1 to 0 along half a cosine (Loshchilov and Hutter 2017)."""
    return (1 + progress.__array_namespace__().cos(math.pi * progress)) / 2


def step(progress: Array) -> Array:
    """Falls tenfold after each third."""
    return 0.1 ** progress.__array_namespace__().floor(3 * progress)


RATE_SCHEDULES: dict[str, Callable[[Array], Array] | None] = {"constant": None, "cosine": cosine, "step": step}
