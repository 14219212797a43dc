"""Which leaves of a pytree the Rprop family and restarts can train."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from swjax.errors import InputError


def check_real(params: optax.Params, what: str = "parameter") -> None:
    """Refuses, by its path, a leaf that is not real floating point. None, which marks a frozen leaf, is no leaf.

    Example:
        >>> check_real({"gain": jnp.ones(2), "frozen": None})
        >>> check_real({"phase": 1j})  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        swjax.errors.InputError: the parameter ['phase'] is complex, and signs need real numbers; keep its real and ...
    """
    for path, leaf in jax.tree.leaves_with_path(params):
        is_numeric = isinstance(leaf, jax.Array | np.ndarray | np.generic | int | float | complex)
        dtype = getattr(leaf, "dtype", type(leaf)) if is_numeric else object
        if jnp.issubdtype(dtype, jnp.floating):
            continue
        name = f"the {what} {jax.tree_util.keystr(path)}".strip()
        if jnp.issubdtype(dtype, jnp.complexfloating):
            raise InputError(f"{name} is complex, and signs need real numbers; keep its real and imaginary parts apart")
        raise InputError(
            f"{name} is {getattr(leaf, 'dtype', type(leaf).__name__)}, not floating point; put None in place of what "
            "is not trained, as equinox.filter(model, equinox.is_inexact_array) does"
        )
