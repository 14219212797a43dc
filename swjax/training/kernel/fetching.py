"""Fetches a block's patterns from a large table. There a pattern's inputs lie together, and a neuron's values must."""

import numpy as np

from swjax.training.kernel.bridge import argument, in_kernel, result
from swjax.training.kernel.rows import Row, load, prefetch, scaled, scratch_square, store_transposed, width_of

_CACHE_LINE, _BYTES_AHEAD = 64, 128


@in_kernel
def fetch(frame: int, trial: int, zeros: Row) -> None:
    """Scales the patterns and turns them, in squares as wide as a vector. Both sides must be at least that long."""
    sizes = argument(frame, trial, 0, np.int32)
    n_inputs, width, holds_bytes, is_scaled = sizes[0], sizes[1], sizes[2], sizes[3]
    table_of_bytes = argument(frame, trial, 1, np.uint8)
    table_of_floats = argument(frame, trial, 1, np.float32)
    row_numbers = argument(frame, trial, 2, np.int32)
    offsets = argument(frame, trial, 3, np.float32)
    factors = argument(frame, trial, 4, np.float32)
    corrections = argument(frame, trial, 5, np.float32)
    limits = argument(frame, trial, 6, np.float32)
    values = result(frame, trial, 0, np.float32)

    # The patterns lie far apart, where the CPU cannot foresee them. So each is asked for a few cache lines ahead.
    row_bytes = n_inputs if holds_bytes else 4 * n_inputs
    for pattern in range(width):
        for byte in range(0, min(_BYTES_AHEAD, row_bytes), _CACHE_LINE):
            prefetch(table_of_bytes, row_numbers[pattern] * row_bytes + byte)

    side, square = width_of(zeros), scratch_square(zeros)
    for next_input in range(0, n_inputs, side):
        first_input = min(next_input, n_inputs - side)  # The last square overlaps the one before.
        offset, factor = load(offsets, first_input, zeros), load(factors, first_input, zeros)
        correction, limit = load(corrections, first_input, zeros), load(limits, first_input, zeros)
        byte = _BYTES_AHEAD + (next_input if holds_bytes else 4 * next_input)
        if byte % _CACHE_LINE == 0 and byte < row_bytes + _CACHE_LINE:
            for pattern in range(width):
                prefetch(table_of_bytes, row_numbers[pattern] * row_bytes + byte)
        for next_pattern in range(0, width, side):
            first_pattern = min(next_pattern, width - side)
            for place in range(side):
                start = row_numbers[first_pattern + place] * n_inputs + first_input
                raw = load(table_of_bytes, start, zeros) if holds_bytes else load(table_of_floats, start, zeros)
                square[place] = scaled(raw, offset, factor, correction, limit) if is_scaled else raw
            store_transposed(values, first_input * width + first_pattern, width, square)
