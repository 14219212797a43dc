"""A mask as lists of each neuron's links, in groups of equal size. Works on NumPy or JAX arrays, with leading axes."""

from typing import Any, NamedTuple

import numpy as np

GROUP = 4


class LinkList(NamedTuple):
    """Neuron j owns the groups from `first[j]` up to `first[j + 1]`, and at least one. Each group has GROUP slots.

    Attributes:
        owner: The neuron of each group.
        other: The neuron at the other end of each slot's link.
        present: Whether the slot holds a link at all.
    """

    first: Any
    owner: Any
    other: Any
    present: Any


def list_links(linked: Any, n_groups: int) -> tuple[LinkList, Any]:
    """Lists each row of `linked` [owner, other]; and gives the slot of each true entry.

    Empty slots name the last column.
    """
    xp, leading = linked.__array_namespace__(), linked.shape[:-2]
    n_owners, n_others = linked.shape[-2:]
    counts = linked.sum(-1, dtype=xp.int32)
    groups = xp.maximum(-(-counts // GROUP), 1)
    # Further columns fill up each row's last group, so that the true entries, row by row, are the slots.
    fillers = xp.asarray(np.arange(GROUP) + np.zeros((*leading, 1, 1), int)) < (groups * GROUP - counts)[..., None]
    filled = xp.concat([linked, fillers], axis=-1).reshape(*leading, -1)
    cells = _true_first(filled, n_groups * GROUP)
    owner, other = xp.divmod(cells, n_others + GROUP)
    present = xp.take_along_axis(filled, cells, axis=-1) & (other < n_others)
    first = xp.cumulative_sum(groups, axis=-1, dtype=xp.int32, include_initial=True)
    slots = first[..., :-1, None] * GROUP + xp.cumsum(linked, axis=-1, dtype=xp.int32) - 1
    links = LinkList(
        first=first.astype(xp.uint32),
        owner=xp.minimum(owner[..., ::GROUP], n_owners - 1).astype(xp.uint32),
        other=xp.where(present, other, n_others - 1).astype(xp.uint32),
        present=present,
    )
    return links, slots


def _true_first(flags: Any, count: int) -> Any:
    """The places of the true flags in order, and then that of a false one, `count` in all."""
    xp = flags.__array_namespace__()
    order = xp.argsort(~flags, axis=-1, stable=True).astype(xp.int32)
    return order[..., np.minimum(np.arange(count), flags.shape[-1] - 1)]
