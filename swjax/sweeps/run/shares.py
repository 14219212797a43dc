"""This process's share of a sweep that several processes run."""

import contextlib
import functools
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

import jax

from swjax.errors import InputError
from swjax.sweeps.run.allocation import allocating_on_demand

Share = tuple[int, int]  # The process's number, and how many there are.

_MEETING_SECONDS = 300


def find_share(
    *, shard: Share | None, distributed: bool, coordinator: str | None, out: str | None, dry_run: bool
) -> Share:
    """Only `distributed` opens a socket."""
    if (shard or distributed) and not out and not dry_run:
        raise InputError("several processes need out, the folder that they share")
    if coordinator and not (shard and distributed):
        raise InputError("coordinator goes with distributed and shard=i/n")
    if not distributed or dry_run:
        return shard or (0, 1)
    if jax.distributed.is_initialized():  # By the user's own program.
        with allocating_on_demand():
            return jax.process_index(), jax.process_count()
    try:
        return _meet(shard, coordinator)
    except (ValueError, RuntimeError) as problem:
        cause = " ".join(str(problem).split())
        raise InputError(
            f"distributed could not start ({cause}); without a cluster give coordinator and shard"
        ) from None


@functools.cache  # JAX can do so only before it computes, and one command may hold several sweeps.
def _meet(shard: Share | None, coordinator: str | None) -> Share:
    """Meets the other processes, and parts from them at once.

    Trials never talk. Staying connected would make each process wait at its exit for all, and die when another does.
    """
    place = _place_in_cluster(shard, coordinator)
    address = place["coordinator_address"]
    jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM for itself.
    with _ended_by_signals():
        jax.distributed.initialize(
            **place,
            coordinator_bind_address=os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", address),
            cluster_detection_method="deactivate",
            initialization_timeout=_MEETING_SECONDS,
        )
        jax.distributed.shutdown()
    return place["process_id"], place["num_processes"]


def _place_in_cluster(shard: Share | None, coordinator: str | None) -> dict[str, Any]:
    """`initialize` detects this by itself, but would then listen on every interface."""
    from jax._src.clusters import ClusterEnv

    number, count = shard or (None, None)
    address, devices = coordinator, None
    if not coordinator:
        address, count, number, devices = ClusterEnv.auto_detect_unset_distributed_params(
            coordinator_address=os.environ.get("JAX_COORDINATOR_ADDRESS"),
            num_processes=count,
            process_id=number,
            local_device_ids=None,
            cluster_detection_method=None,
            initialization_timeout=_MEETING_SECONDS,
        )
    if os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        devices = None  # JAX then reads the user's choice.
    return {"coordinator_address": address, "num_processes": count, "process_id": number, "local_device_ids": devices}


@contextlib.contextmanager
def _ended_by_signals() -> Iterator[None]:
    """Python's handlers cannot run while JAX waits for the others, and there is nothing to save yet."""
    with contextlib.ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(signal.getsignal(number)):
                    restoring.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
        yield
