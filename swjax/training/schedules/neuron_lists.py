"""Each neuron's links as a list, cut into groups of equal size. The `links` schedule loops over these.

The functions take NumPy arrays with any leading axes of trials, or one trial's JAX arrays.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt32

from swjax.arithmetic import ceil_div
from swjax.topology.links import AnyArray
from swjax.training.arrays import count_each, namespace, put, take
from swjax.training.schedules.native import for_each, get_row, in_one_kernel, index, set_row

PerLink = Int[AnyArray, "*trials links"]


class NeuronLists(NamedTuple):
    """List j consists of the groups from `first[j]` up to `first[j + 1]`, and has at least one.

    Attributes:
        other: For each entry of each group, the neuron at the other end of its link.
    """

    first: UInt32[AnyArray, "*trials lists_and_one"]
    other: UInt32[AnyArray, "*trials entries"]


def list_links(
    owner: PerLink,
    other: PerLink,
    listed: Bool[AnyArray, "*trials links"],
    *,
    n_lists: int,
    group: int,
    n_entries: int,
    filler: int,
) -> tuple[NeuronLists, PerLink]:
    """Puts each `listed` link into its owner's list, in the order given; and says in which entry it lies.

    Entries without a link name the neuron `filler`. A link that is not listed gets the last entry, which is spare.
    """
    xp = namespace(owner)
    owner = xp.where(listed, owner, n_lists)
    lengths, ranks = _count_in_order(owner, n_lists + 1)
    n_groups = xp.maximum(ceil_div(lengths[..., :n_lists], group), 1)
    first = xp.cumulative_sum(n_groups, axis=-1, dtype=np.int32, include_initial=True)
    entries = xp.where(listed, take(first, owner) * group + ranks, n_entries - 1)
    others = put(xp.where(listed, other, filler).astype(np.uint32), entries, n_entries, filler)
    return NeuronLists(first.astype(np.uint32), others), entries


def owners_of_groups(lists: NeuronLists, group: int) -> UInt32[AnyArray, "*trials groups"]:
    """The list that each group belongs to. The spare groups at the end count as the last list's."""
    xp, later_starts = namespace(lists), lists.first[..., 1:-1].astype(np.int32)
    starts_a_list = put(xp.ones_like(later_starts), later_starts, size=lists.other.shape[-1] // group)
    return xp.cumsum(starts_a_list, axis=-1).astype(np.uint32)


def _count_in_order(owner: PerLink, n_owners: int) -> tuple[Int[AnyArray, "*trials owners"], PerLink]:
    """The number of links of each owner; and for each link, how many of its owner's come before it."""
    if namespace(owner) is jnp:  # XLA's sort would take fifty times as long as this loop.
        return in_one_kernel(_count_one_by_one, n_owners, owner.astype(jnp.uint32))
    counts = count_each(owner, n_owners)
    order = np.argsort(owner.astype(np.uint16), axis=-1, kind="stable")  # NumPy sorts such numbers in linear time.
    place_when_sorted = put(np.arange(owner.shape[-1], dtype=np.int32), order, owner.shape[-1])
    first_place = np.cumsum(counts, axis=-1, dtype=np.int32) - counts
    return counts, place_when_sorted - take(first_place, owner)


def _count_one_by_one(n_owners: int, owner: UInt32[Array, " links"]) -> tuple[Array, Array]:
    """The counts and the ranks share one array, since XLA would copy one of two arrays at each turn."""

    def count(link: Array, tally: Array) -> Array:
        neuron = get_row(owner, link)
        tally = set_row(tally, get_row(tally, neuron), index(n_owners) + link)
        return set_row(tally, get_row(tally, neuron) + 1, neuron)

    tally = for_each(0, len(owner), count, jnp.zeros(n_owners + len(owner), jnp.int32))
    return tally[:n_owners], tally[n_owners:]
