"""One round of trades, in which neurons pair off and deal out their links anew.

A graph is a table with a row for one end of each link and a column for the other. The table is cut into blocks, in
which any row may be linked to any column. A row's links in one block are its hand. Two hands of a block pool the
columns that only one of them holds, and each takes back as many as it gave. So no degree changes, and no link repeats.

Which hands trade depends only on chance and on the sizes of the hands, which no trade changes. A round is therefore as
likely as the round that undoes it, and favours no graph.

Reference:
    Strona et al., A fast and unbiased procedure to randomize ecological binary matrices with fixed row and column
    totals, 2014.
"""

import numpy as np

from swjax.topology.draws.sampling import sorting_order

# Numbers are packed into one for sorting, which is several times faster than sorting by one and carrying the others.
_NEURON_BITS = 16
_NEURON_MASK = 2**_NEURON_BITS - 1
_LOT_BITS = 22


def traded(
    block: np.ndarray, row: np.ndarray, column: np.ndarray, words: np.ndarray, pairs_like_sizes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the links after the trades. All arrays are [graph, link], and `words` are random.

    The hands of a block pair off in the order of their rows. With `pairs_like_sizes`, they are first sorted by size.
    """
    # Sort the links into hands, and pair those off.
    links = np.sort(_packed(_packed(block, row), column))
    pool = _pool_of_each_link(links, pairs_like_sizes)
    links = links.ravel()
    row, column = links >> _NEURON_BITS & _NEURON_MASK, links & _NEURON_MASK

    # Sort each pool by column, so that a column that both hands hold stands next to itself.
    links = np.sort(_packed(_packed(pool, column), row))
    pool_and_column = links >> _NEURON_BITS
    row, column = links & _NEURON_MASK, pool_and_column & _NEURON_MASK

    # Deal out the other columns of each pool by lot.
    free = np.flatnonzero(_occurs_once(pool_and_column))
    pool = pool_and_column[free] >> _NEURON_BITS
    lot = words.ravel()[free] >> (32 - _LOT_BITS)
    column[free] = np.sort(_packed(pool << _LOT_BITS | lot, column[free])) & _NEURON_MASK
    return row.reshape(block.shape), column.reshape(block.shape)


def _pool_of_each_link(links: np.ndarray, pairs_like_sizes: bool) -> np.ndarray:
    """A number for each of the sorted, packed links of all graphs, which those of two paired hands share."""
    hand_starts = np.flatnonzero(_starts_a_run(links >> _NEURON_BITS))
    hand_sizes = np.diff(hand_starts, append=links.size)
    opens_block = _starts_a_run(links >> 2 * _NEURON_BITS)[hand_starts]
    hands = np.arange(len(hand_starts))
    first_of_block = np.maximum.accumulate(hands * opens_block)

    pools = hands - ((hands - first_of_block) & 1)  # Every second hand joins the one before it.
    if pairs_like_sizes:
        # No hand is larger than its block, so this order keeps the blocks apart.
        by_size = sorting_order(hand_starts[first_of_block] + hand_sizes)
        pools[by_size] = pools.copy()
    return np.repeat(pools, hand_sizes)


def _packed(number: np.ndarray, neuron: np.ndarray) -> np.ndarray:
    """One number that sorts by `number`, and then by `neuron`."""
    return number << _NEURON_BITS | neuron


def _starts_a_run(values: np.ndarray) -> np.ndarray:
    """Which values [graph, link] are their graph's first, or differ from the one before. The graphs lie end to end."""
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    return starts.ravel()


def _occurs_once(values: np.ndarray) -> np.ndarray:
    """Which of these sorted values equal no other."""
    starts = _starts_a_run(values[None])
    return starts & np.append(starts[1:], True)
