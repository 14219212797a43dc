"""How a trial ended."""

import enum


class Status(enum.IntEnum):
    """A result's `status` holds these names in lower case; `swjax.train` returns the numbers.

    Example:
        >>> Status(1).name.lower()
        'target_reached'
    """

    NOT_RUN = 0  # Or not yet ended.
    TARGET_REACHED = 1
    STOPPED_EARLY = 2
    OUT_OF_EPOCHS = 3
    NON_FINITE = 4
