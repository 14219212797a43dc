"""How much memory this process may use, on the host and on an accelerator."""

import math
from typing import Any

import psutil

from swjax.sweeps.plan import cgroups

# The threads that compile and train reserve stacks and heaps that they hardly touch: this much, if there is room.
_THREADS_RESERVE_BYTES = 2**30
_CORE_RESERVE_BYTES = 2**27


def host_memory() -> int:
    """The bytes that this process may hold in all, the libraries that it has loaded included."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit(), _address_space()))


def device_memory(device: Any) -> int | None:
    """The free bytes on an accelerator. None for a device that does not tell, as a CPU."""
    stats = device.memory_stats() or {}
    if not stats.get("bytes_limit"):
        return None
    return stats["bytes_limit"] - stats.get("bytes_in_use", 0)


def _address_space() -> float:
    """What `ulimit -v` leaves for data. It also counts addresses that are only reserved."""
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
