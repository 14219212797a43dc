"""Splitting groups of rows that must stay together, into parts that have the same sizes in every trial."""

from typing import NamedTuple

import numpy as np

_EXCHANGES = 40
_POOL = 24  # groups that take part in one exchange
_DRIFT = 0.25  # by which an exchange may change a part's rows of a stratum


class Deal(NamedTuple):
    """One split. `of_row` is each row's group, and the other arrays hold a value for each group."""

    of_row: np.ndarray
    sizes: np.ndarray
    strata: np.ndarray
    parts: np.ndarray


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The groups in which rows are together if they are in either grouping."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(offset + second.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first]


def first_deal(groups: np.ndarray, strata: np.ndarray, shares: list[float]) -> Deal:
    """Deals each stratum's groups, the largest first, to the part that is furthest below its share.

    A group counts under the rarest stratum among its rows. Part 0, for training, gets one of every stratum.
    """
    _, of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    group_strata = np.full(len(sizes), len(rarity))
    np.minimum.at(group_strata, of_row, rarity[strata])

    parts, filled, previous = np.zeros(len(sizes), int), [0] * len(shares), -1
    order = np.lexsort((-sizes, group_strata))
    for group, size, stratum in zip(order.tolist(), sizes[order].tolist(), group_strata[order].tolist(), strict=True):
        fullness = [(rows + size / 2) / share if rows else 0 for rows, share in zip(filled, shares, strict=True)]
        parts[group] = part = fullness.index(min(fullness)) if stratum == previous else 0
        filled[part] += size
        previous = stratum
    return Deal(of_row, sizes, group_strata, parts)


def redeal(deal: Deal, rng: np.random.Generator) -> np.ndarray:
    """Each row's part, in a random split whose parts have as many rows as those of `deal`."""
    kinds = deal.strata * (deal.sizes.max() + 1) + deal.sizes
    shuffled = rng.permutation(len(kinds))
    parts = np.empty_like(deal.parts)
    parts[shuffled[np.argsort(kinds[shuffled], kind="stable")]] = deal.parts[np.argsort(kinds, kind="stable")]

    # Groups of one stratum and size have changed places. Those with few such peers have hardly moved.
    _, kind, peers = np.unique(kinds, return_inverse=True, return_counts=True)
    if 10 * deal.sizes[peers[kind] < 4].sum() > len(deal.of_row):
        planned = _rows_by_stratum(deal, parts)
        slack = np.maximum(_DRIFT * planned, np.median(deal.sizes))  # strata cannot be finer than a group
        for _ in range(_EXCHANGES):
            proposed = _exchange(deal.sizes, parts, rng)
            rows = _rows_by_stratum(deal, proposed)
            if (np.abs(rows - planned) <= slack).all() and rows[0].all():
                parts = proposed
    return parts[deal.of_row]


def _rows_by_stratum(deal: Deal, parts: np.ndarray) -> np.ndarray:
    """[part, stratum], for the strata that have groups."""
    rows = np.zeros((deal.parts.max() + 1, deal.strata.max() + 1))
    np.add.at(rows, (parts, deal.strata), deal.sizes)
    return rows[:, rows.any(axis=0)]


def _exchange(sizes: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Divides some groups of two parts between them anew, so that each part keeps its number of rows."""
    ours, theirs = rng.choice(parts.max() + 1, 2, replace=False)
    pool = rng.permutation(np.flatnonzero((parts == ours) | (parts == theirs)))[:_POOL]
    wanted = int(sizes[pool][parts[pool] == ours].sum())
    totals = [1]  # bit t of totals[i] says whether some of the first i groups have t rows together
    for size in sizes[pool].tolist():
        totals.append(totals[-1] | totals[-1] << size)

    parts = parts.copy()
    prefers_ours = rng.random(len(pool)) < wanted / sizes[pool].sum()
    for i in reversed(range(len(pool))):
        size = int(sizes[pool[i]])
        can_take, can_leave = wanted >= size and totals[i] >> wanted - size & 1, totals[i] >> wanted & 1
        is_taken = can_take and (prefers_ours[i] or not can_leave)
        parts[pool[i]] = ours if is_taken else theirs
        wanted -= size if is_taken else 0
    return parts
