"""How a trial ended."""

import enum


class Status(enum.IntEnum):
    """A result's `status` holds these names in lower case; `swjax.train` returns the numbers.

    Example:
        >>> import jax, optax, swjax
        >>> key, mask = jax.random.key(0), swjax.regular("1-1")
        >>> params = swjax.init_params(key, mask, "1-1")
        >>> done = swjax.train(key, params, mask, [[1.0]], [[1.0]], "1-1", optax.sgd(0.1), epochs=3)
        >>> Status(int(done.status)).name
        'OUT_OF_EPOCHS'
    """

    NOT_RUN = 0  # Or not yet ended.
    TARGET_REACHED = 1
    STOPPED_EARLY = 2
    OUT_OF_EPOCHS = 3
    NON_FINITE = 4
