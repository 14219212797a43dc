"""One masked update, for any optax optimiser."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array


def masked_update(
    optimizer: optax.GradientTransformation, grads: Any, opt_state: Any, params: Any, masks: Any, loss: Array
) -> tuple[Any, Any]:
    """The new parameters and optimiser state. An absent link has no gradient, and takes no update."""
    updates, opt_state = optax.with_extra_args_support(optimizer).update(
        keep(masks, grads), opt_state, params, value=loss
    )
    return optax.apply_updates(params, keep(masks, updates)), opt_state


def keep(masks: Any, values: Any) -> Any:
    """Zero outside the masks, whatever was there: a product would let NaN through."""
    return jax.tree.map(lambda mask, value: jnp.where(mask, value, 0), masks, values)
