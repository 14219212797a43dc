"""The mean and standard deviation of each column, from a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

_BLOCK_VALUES = 2**17  # As float64, a block of this size stays in the processor's cache.


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield slices that cover the rows in order, so that work on a large array needs only small copies."""
    block_rows = max(_BLOCK_VALUES // n_columns, 1)
    for start in range(0, n_rows, block_rows):
        yield slice(start, start + block_rows)


def moments(values: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation in the rows with these numbers.

    Missing values do not count. A constant column gets a deviation of 1, so that it can be divided by.
    Blocks are combined as in Chan, Golub and LeVeque, Algorithms for computing the sample variance, 1983.
    """
    count, mean, squares = np.zeros((3, values.shape[1]))
    lowest = highest = values[numbers[0]]
    for rows in row_blocks(len(numbers), values.shape[1]):
        block = values[numbers[rows]]
        lowest = np.fmin(lowest, np.fmin.reduce(block))
        highest = np.fmax(highest, np.fmax.reduce(block))

        block_count, block_mean, block_squares = _block_moments(block)
        block_share = block_count / np.maximum(count + block_count, 1)
        squares += block_squares + (block_mean - mean) ** 2 * count * block_share
        mean += (block_mean - mean) * block_share
        count += block_count

    deviation = np.sqrt(squares / np.maximum(count, 1))
    varies = (highest > lowest) & (deviation > 0)  # Rounding alone can give a constant some deviation.
    return mean, np.where(varies, deviation, 1.0)


def _block_moments(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's number of values, their mean, and the sum of their squared distances from it."""
    missing = np.nonzero(np.isnan(block).ravel())[0]
    count = len(block) - np.bincount(missing % block.shape[1], minlength=block.shape[1])
    values = block.astype(float)
    values.flat[missing] = 0
    mean = values.sum(axis=0) / np.maximum(count, 1)
    values -= mean
    values.flat[missing] = 0
    return count, mean, np.square(values, out=values).sum(axis=0)
