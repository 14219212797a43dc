"""The devices and cores that this process trains on."""

import math
import os

import jax

from swjax.errors import InputError
from swjax.sweeps.plan import cgroups, memory
from swjax.sweeps.run.allocation import allocating_on_demand
from swjax.training.backends.work import Hardware, simd_width

# Two threads train, and fill each other's gaps. The third draws the next trials, or measures the last.
TRAINERS_PER_ACCELERATOR, THREADS_PER_ACCELERATOR = 2, 3

_EXTRAS = {"gpu": "[cuda12] or [cuda13]", "tpu": "[tpu]"}


def find_workers(platform: str | None) -> list[jax.Device]:
    """The device of each worker: one for each accelerator, or for each core that we may use."""
    try:
        with allocating_on_demand():
            devices = jax.local_devices(backend=platform)
    except RuntimeError:
        if platform not in _EXTRAS:
            raise
        raise InputError(
            f"platform={platform}, but JAX finds none; it needs the hardware and the extra {_EXTRAS[platform]}"
        ) from None
    if devices[0].platform != "cpu":
        return devices
    n_workers = max(_count_cores(), len(devices))
    return [devices[worker % len(devices)] for worker in range(n_workers)]


def describe_hardware(workers: list[jax.Device]) -> Hardware:
    """The facts about these workers that the choice of a backend rests on."""
    platform = workers[0].platform
    tile_bytes = Hardware().memory if platform == "cpu" else _tile_bytes(workers)
    return Hardware(platform, len(workers), simd_width(), tile_bytes)


def _tile_bytes(devices: list[jax.Device]) -> int:
    """The most memory that one tile may take on an accelerator.

    That is a quarter of the fullest device's free memory, since two tiles train there, each with its state before and
    after a step. The pieces of all the threads must also fit in half of the host's memory.
    """
    free_on_devices = [memory.device_memory(device) for device in devices]
    on_device = min(Hardware().memory if free is None else free // 4 for free in free_on_devices)
    return min(on_device, memory.host_memory() // (2 * THREADS_PER_ACCELERATOR * len(devices)))


def _count_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cgroups.cpu_limit()))
