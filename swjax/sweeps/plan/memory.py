"""How much memory this process may use, on the host and on an accelerator."""

import math
from typing import TYPE_CHECKING

import psutil

from swjax.sweeps.plan import cgroups, cuda

if TYPE_CHECKING:
    import jax

# The threads that compile and train reserve this much for stacks and heaps that they hardly touch, if there is room.
_THREADS_RESERVE_BYTES = 2**30
_CORE_RESERVE_BYTES = 2**27


def host_memory() -> int:
    """The bytes that this process may hold in all, the libraries that it has loaded included."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit(), _address_space()))


def device_memory(device: "jax.Device") -> int | None:
    """The bytes that this process can still take on an accelerator. None for a device that does not tell, as a CPU."""
    stats = device.memory_stats() or {}
    if not stats.get("bytes_limit"):
        return None
    in_use = stats.get("bytes_in_use", 0)
    below_limit = stats["bytes_limit"] - in_use

    # JAX's limit is a share of the whole GPU, whatever other processes hold there.
    free = cuda.free_bytes(device.local_hardware_id) if device.platform == "gpu" else None
    if free is None:
        return below_limit
    idle_in_pool = stats.get("pool_bytes", in_use) - in_use  # The driver counts JAX's whole pool as taken.
    return min(below_limit, free + idle_in_pool)


def _address_space() -> float:
    """The bytes that `ulimit -v` leaves for data. That limit also counts addresses that are only reserved."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return math.inf
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    if limit == psutil.RLIM_INFINITY:
        return math.inf
    used = process.memory_info()
    room = max(limit - (used.vms - used.rss), 0)
    still_to_reserve = _THREADS_RESERVE_BYTES + _CORE_RESERVE_BYTES * len(process.cpu_affinity())
    return room - min(still_to_reserve, room / 3)  # Where room is short, threads share their heaps.
