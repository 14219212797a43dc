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
    net: Architecture, batch: int, n_rows: int, n_trials: int, keeps_best: bool, platform: str, n_workers: int
) -> Schedule:
    """For `n_trials` that take `batch` of their `n_rows` patterns in each step."""
    weights, neurons, per_worker = count_weights(net), sum(net.sizes), -(-n_trials // n_workers)
    # Under `lanes` the kernels to compile grow with the square of the depth, and with the widest layer.
    lanes_compile = len(net.sizes) * net.span <= 500 and max(net.sizes) <= 256
    matmul_speed = _matmul_speed(net, batch, n_trials)
    if platform != "cpu":
        most = _ACCELERATOR_TILE_BYTES // trial_bytes(net, n_rows, min(batch, 1024))
        tile = max(1, min(most, 4096, 2 ** math.ceil(math.log2(per_worker))))
        stride = STRIP if keeps_best else 5 * STRIP
        if lanes_compile and matmul_speed < 1 and batch <= 126 and tile >= 128:
            return Schedule("lanes", tile, 126, stride)
        return Schedule("matmul", tile, 1024, stride)

    if lanes_compile and matmul_speed < min(n_trials / _SIMD, 1):
        # Wide tiles spread the cost of calling each kernel; narrow ones keep the sums' factors in registers.
        tile = 64 if weights * batch < 1500 else _SIMD
        return Schedule("lanes", min(tile, -(-n_trials // _SIMD) * _SIMD), block=42 if neurons > 10 else 126)
    block = max(256, 2**16 // neurons)
    in_cache = 2**18 // (3 * weights + 3 * neurons * min(batch, block))
    # Tiles are equal, since a padded trial costs as much as a real one, and small enough for all cores to have one.
    n_tiles = -(-n_trials // max(1, min(in_cache, 8, per_worker)))
    return Schedule("matmul", -(-n_trials // n_tiles), block)


def _matmul_speed(net: Architecture, batch: int, n_trials: int) -> float:
    """Relative to full lanes: a fit to timings. Products want wide layers, many patterns and enough work in a call."""
    weights = count_weights(net)
    width = sum(size**2 for size in net.sizes[1:]) / sum(net.sizes[1:])
    work = weights * batch * min(n_trials, 4)
    speed = (width / 22 + 0.4 * min(1, batch / 1000)) * min(1, (batch + 4) / 64) * work / (work + 10_000)
    return 2 * speed if weights > 50_000 else speed  # A tile of lanes would no longer fit in the cache.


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
