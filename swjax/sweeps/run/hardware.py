"""The devices and cores that this process trains on."""

import itertools
import math
import os
from typing import Any

import jax

from swjax.errors import InputError
from swjax.sweeps.plan import cgroups, memory
from swjax.sweeps.run.allocation import allocating_on_demand
from swjax.training.schedules.base import Hardware
from swjax.training.schedules.choice import simd_width

_EXTRAS = {"gpu": "[cuda12] or [cuda13]", "tpu": "[tpu]"}


def find_workers(platform: str | None) -> list[Any]:
    """The device of each worker thread: one for each accelerator, or for each core that we may use."""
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
    return list(itertools.islice(itertools.cycle(devices), max(_count_cores(), len(devices))))


def describe_hardware(workers: list[Any]) -> Hardware:
    """A tile may take a quarter of an accelerator's free memory: others are on their way to it, and back."""
    free = memory.device_memory(workers[0])
    return Hardware(workers[0].platform, len(workers), simd_width(), free // 4 if free else Hardware().memory)


def _count_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cgroups.cpu_limit()))
