"""Where this process runs: its devices, and its share among several processes."""

import itertools
import os
from typing import Any

import jax

from swjax.errors import InputError
from swjax.settings.definitions import Settings

_A_MONTH = 30 * 24 * 3600


def find_share(settings: Settings) -> tuple[int, int]:
    """This process's number, and how many there are. Only `distributed` opens a socket."""
    shard, coordinator = settings["shard"], settings["coordinator"]
    if (shard or settings["distributed"]) and not settings["out"] and not settings["dry_run"]:
        raise InputError("several processes need out, the folder that they share")
    if coordinator and not (shard and settings["distributed"]):
        raise InputError("coordinator goes with distributed and shard=i/n")
    if not settings["distributed"] or settings["dry_run"]:
        return shard or (0, 1)
    if not jax.distributed.is_initialized():
        explicit: dict[str, Any] = {"process_id": shard[0], "num_processes": shard[1]} if shard else {}
        if coordinator:
            explicit |= {"coordinator_address": coordinator, "coordinator_bind_address": coordinator}
            explicit["cluster_detection_method"] = "deactivate"
        jax.config.update("jax_cpu_collectives_implementation", None)  # Trials never talk, so nothing need listen.
        try:
            # The first process to finish waits at exit for the last.
            jax.distributed.initialize(shutdown_timeout_seconds=_A_MONTH, **explicit)
        except (ValueError, RuntimeError) as problem:
            cause = " ".join(str(problem).split())
            raise InputError(
                f"distributed could not start ({cause}); without a cluster give coordinator and shard"
            ) from None
    return jax.process_index(), jax.process_count()


def find_workers(platform: str | None) -> list[Any]:
    """The device of each worker thread: one for each accelerator, or for each core that we may use."""
    try:
        devices = jax.local_devices(backend=platform)
    except RuntimeError:
        extra = {"gpu": "cuda", "tpu": "tpu"}.get(platform or "")
        if extra is None:
            raise
        raise InputError(
            f"platform={platform}, but JAX finds none; it needs the hardware and the extra [{extra}]"
        ) from None
    if devices[0].platform != "cpu":
        return devices
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return list(itertools.islice(itertools.cycle(devices), max(cores, len(devices))))
