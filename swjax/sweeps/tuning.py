"""Chooses a group's schedule from its sizes and the platform, and estimates its time and memory.

The constants come from the benchmarks of docs/performance.md. Those for accelerators have not been measured.
"""

import math

from swjax.training.network import Architecture
from swjax.training.schedule import Schedule
from swjax.training.trial import STRIP

_SIMD = 16
_MULTIPLY_ADDS_A_SECOND = {"cpu": 4e10, "gpu": 1e12, "tpu": 1e12}
_ACCELERATOR_TILE_BYTES = 2**30


def count_weights(net: Architecture) -> int:
    """Every link that the compiled network has room for, and the biases."""
    return sum(net.sizes[layer] * (1 + sum(net.sizes[s] for s in net.sources(layer))) for layer in net.fed_layers)


def choose_schedule(
    net: Architecture,
    batch: int,
    n_rows: int,
    n_trials: int,
    keeps_best: bool,
    platform: str,
    n_workers: int,
) -> Schedule:
    """For `n_trials` that take `batch` of their `n_rows` patterns in each step."""
    weights, neurons = count_weights(net), sum(net.sizes)
    width = sum(size**2 for size in net.sizes[1:]) / sum(net.sizes[1:])
    # Under `lanes` the kernels to compile grow with the square of the depth.
    suits_lanes = width <= 24 and len(net.sizes) * net.span <= 500 and max(net.sizes) <= 256
    if platform != "cpu":
        most = _ACCELERATOR_TILE_BYTES // trial_bytes(net, n_rows, min(batch, 1024))
        tile = max(1, min(most, 4096, 2 ** math.ceil(math.log2(-(-n_trials // n_workers)))))
        if suits_lanes and batch <= 126 and tile >= 128:
            return Schedule("lanes", tile, 126, STRIP if keeps_best else 5 * STRIP)
        return Schedule("matmul", tile, 1024, STRIP if keeps_best else 5 * STRIP)

    if suits_lanes and n_trials >= (3 if batch <= 100 else 8):
        # Wide tiles spread the cost of calling each kernel; narrow ones keep the sums' factors in registers.
        tile = 64 if weights * batch < 1500 else _SIMD
        return Schedule("lanes", min(tile, -(-n_trials // _SIMD) * _SIMD), block=84 if batch <= 84 else 63)
    block = max(256, 2**16 // neurons)
    in_cache = 2**18 // (3 * weights + 3 * neurons * min(batch, block))
    return Schedule("matmul", max(1, min(in_cache, 16, -(-n_trials // n_workers))), block)


def epoch_seconds(net: Architecture, n_rows: int, batch: int, schedule: Schedule, platform: str) -> float:
    """Roughly how long one tile takes over one epoch."""
    steps, weights = -(-n_rows // batch), count_weights(net)
    multiply_adds = n_rows * (3 * weights + 10 * sum(net.sizes)) + 8 * steps * weights
    calls = steps * len(net.sizes) * (3e-7 if platform == "cpu" else 2e-5)
    return calls + schedule.tile * multiply_adds / _MULTIPLY_ADDS_A_SECOND[platform]


def trial_bytes(net: Architecture, own_rows: int, block: int = 0) -> int:
    """A trial's state and its own data, and its activations while `block` patterns pass through."""
    neurons = sum(net.sizes)
    state = 8 * count_weights(net) + 3 * neurons**2 + 1024
    return 4 * (state + 2 * own_rows * (net.sizes[0] + net.sizes[-1]) + 4 * neurons * block)
