"""Splits in which groups of rows, such as one subject's visits, stay together.

Trials are trained side by side, so every trial's parts must have the same numbers of rows. That takes two steps:

1. `planned_split` finds one good split, which fixes the parts' sizes.
2. `random_split` gives each trial another split of those sizes, by letting groups change places.

A stratum is a class, or a range of the target. Each part should get about its share of every stratum.
"""

from typing import NamedTuple

import numpy as np

_TRAINING_PART = 0
_FEW_PEERS = 4  # A group with fewer of its stratum and size, itself included, has few places to change to.
_MOST_STUCK_SHARE = 0.1  # If more of the rows are in such groups, groups of different sizes are exchanged too.
_N_EXCHANGES = 40
_GROUPS_IN_EXCHANGE = 24
_MOST_DRIFT = 0.25  # The share by which exchanges may change a part's number of rows in a stratum.


class GroupSplit(NamedTuple):
    """Each group's number of rows, its stratum, and the part that it belongs to."""

    sizes: np.ndarray
    strata: np.ndarray
    parts: np.ndarray


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return each row's group, where rows are together if they share a group in either of two groupings.

    Example:
        >>> merged(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2])).tolist()
        [0, 0, 0, 1]
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # The groups of both groupings are the nodes of a graph, and each row links its two groups.
    n_first = first.max() + 1
    n_nodes = n_first + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, n_first + second)), shape=(n_nodes, n_nodes))
    _, component_of_node = connected_components(links, directed=False)
    return component_of_node[first]


def planned_split(groups: np.ndarray, strata: np.ndarray, shares: list[float]) -> GroupSplit:
    """Divide the groups among parts with these shares. `groups` and `strata` hold a number from 0 for each row.

    Stratum by stratum, and the largest first, each group goes to the part that is furthest below its share.
    The first group of each stratum goes to training, so that every class is trained on.
    """
    sizes = np.bincount(groups)
    group_strata = _rarest_strata(groups, strata)
    parts = np.zeros(len(sizes), int)
    rows_in_part = [0] * len(shares)
    previous_stratum = None
    for group in np.lexsort((-sizes, group_strata)).tolist():
        size, stratum = int(sizes[group]), int(group_strata[group])
        part = _emptiest_part(rows_in_part, shares, size) if stratum == previous_stratum else _TRAINING_PART
        parts[group] = part
        rows_in_part[part] += size
        previous_stratum = stratum
    return GroupSplit(sizes, group_strata, parts)


def random_split(plan: GroupSplit, rng: np.random.Generator) -> np.ndarray:
    """Return each group's part in a random split whose parts have as many rows as those of the plan."""
    # Groups of the same stratum and size are peers. They can change places without changing any count.
    _, peer_set, n_peers = np.unique(
        plan.strata * (plan.sizes.max() + 1) + plan.sizes, return_inverse=True, return_counts=True
    )
    shuffled = rng.permutation(len(peer_set))
    by_peer_set = np.argsort(peer_set, kind="stable")
    shuffled_by_peer_set = shuffled[np.argsort(peer_set[shuffled], kind="stable")]
    parts = np.empty_like(plan.parts)
    parts[shuffled_by_peer_set] = plan.parts[by_peer_set]

    stuck_rows = plan.sizes[n_peers[peer_set] < _FEW_PEERS].sum()
    if stuck_rows / plan.sizes.sum() > _MOST_STUCK_SHARE:
        return _after_exchanges(plan, parts, rng)
    return parts


def _rarest_strata(groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return the rarest stratum among each group's rows. Strata are numbered anew, from the rarest."""
    from_rarest = np.argsort(np.bincount(strata), kind="stable")
    rank_of_stratum = np.argsort(from_rarest)
    group_strata = np.full(groups.max() + 1, len(from_rarest))
    np.minimum.at(group_strata, groups, rank_of_stratum[strata])
    return group_strata


def _emptiest_part(rows_in_part: list[int], shares: list[float], size: int) -> int:
    """Return the first part without rows, or else the one that half of this group would leave least full."""
    if 0 in rows_in_part:
        return rows_in_part.index(0)
    fullness = [(rows + size / 2) / share for rows, share in zip(rows_in_part, shares, strict=True)]
    return fullness.index(min(fullness))


def _after_exchanges(plan: GroupSplit, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Try a number of random exchanges, and keep each that leaves the strata about as they were planned."""
    planned_rows = _rows_by_part_and_stratum(plan, parts)
    tolerance = np.maximum(_MOST_DRIFT * planned_rows, np.median(plan.sizes))  # No count is finer than a group.
    for _ in range(_N_EXCHANGES):
        proposed = _exchange(plan.sizes, parts, rng)
        rows = _rows_by_part_and_stratum(plan, proposed)
        is_close = (np.abs(rows - planned_rows) <= tolerance).all()
        trains_every_stratum = rows[_TRAINING_PART].all()
        if is_close and trains_every_stratum:
            parts = proposed
    return parts


def _rows_by_part_and_stratum(plan: GroupSplit, parts: np.ndarray) -> np.ndarray:
    """Count the rows as [part, stratum], for the strata that have groups."""
    rows = np.zeros((plan.parts.max() + 1, plan.strata.max() + 1))
    np.add.at(rows, (parts, plan.strata), plan.sizes)
    return rows[:, rows.any(axis=0)]


def _exchange(sizes: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pool some groups of two parts and divide them anew, so that each part gets back as many rows as it gave."""
    first_part, second_part = rng.choice(parts.max() + 1, 2, replace=False)
    candidates = np.flatnonzero((parts == first_part) | (parts == second_part))
    pool = rng.permutation(candidates)[:_GROUPS_IN_EXCHANGE]
    rows_of_first = int(sizes[pool][parts[pool] == first_part].sum())
    goes_to_first = _random_subset(sizes[pool].tolist(), rows_of_first, rng)
    exchanged = parts.copy()
    exchanged[pool] = np.where(goes_to_first, first_part, second_part)
    return exchanged


def _random_subset(sizes: list[int], total: int, rng: np.random.Generator) -> np.ndarray:
    """Mark a random choice of `sizes` that adds up to `total`. There must be such a choice."""
    # can_make[i, t] says whether some of the first i sizes add up to t.
    can_make = np.zeros((len(sizes) + 1, total + 1), bool)
    can_make[0, 0] = True
    for i, size in enumerate(sizes):
        can_make[i + 1] = can_make[i]
        can_make[i + 1, size:] |= can_make[i, :-size]

    # From the last size back, toss a coin for each, and overrule it where the others could not make up the rest.
    is_chosen = rng.random(len(sizes)) < total / sum(sizes)
    rest = total
    for i in reversed(range(len(sizes))):
        can_take = sizes[i] <= rest and can_make[i, rest - sizes[i]]
        can_leave = can_make[i, rest]
        if not (can_take and can_leave):
            is_chosen[i] = can_take
        if is_chosen[i]:
            rest -= sizes[i]
    return is_chosen
