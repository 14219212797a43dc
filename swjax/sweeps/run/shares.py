"""This process's share of a sweep that several processes run."""

import contextlib
import errno
import functools
import os
import signal
import socket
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
    """This process's number, and the number of processes. Only `distributed` opens a socket."""
    if (shard or distributed) and not out and not dry_run:
        raise InputError("several processes need out, the folder that they share")
    if coordinator and not (shard and distributed):
        raise InputError("coordinator goes with distributed and shard=i/n")
    if not distributed or dry_run:
        return shard or (0, 1)
    if jax.distributed.is_initialized():  # The user's program has done so.
        with allocating_on_demand():
            return jax.process_index(), jax.process_count()
    try:
        return _meet(shard, coordinator)
    except InputError:
        raise
    except (ValueError, RuntimeError) as problem:
        cause = " ".join(str(problem).split())
        raise InputError(
            f"distributed could not start ({cause}); without a cluster give coordinator and shard"
        ) from None


@functools.cache  # JAX lets processes meet only before it computes, and one command may hold several sweeps.
def _meet(shard: Share | None, coordinator: str | None) -> Share:
    """Meets the other processes, and parts from them at once.

    Trials never talk. Staying connected would make each process wait at its exit for all, and die when another does.
    """
    place = _place_in_cluster(shard, coordinator)
    bind_address = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", place["coordinator_address"])
    if place["process_id"] == 0 and bind_address:
        _check_can_listen(bind_address)
    jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM for itself.
    with _ended_by_signals():
        jax.distributed.initialize(
            **place,
            coordinator_bind_address=bind_address,
            cluster_detection_method="deactivate",
            initialization_timeout=_MEETING_SECONDS,
        )
        jax.distributed.shutdown()
    return place["process_id"], place["num_processes"]


def _check_can_listen(address: str) -> None:
    """Refuses an address that the coordinator could not listen on, since JAX would crash there."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"the coordinator's address must be host:port, with a port up to 65535, not {address!r}")
    try:
        candidates = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
    except OSError as problem:
        raise InputError(f"the coordinator cannot listen on {address}: {problem.strerror}") from None

    failures = []
    for family, _, _, _, socket_address in candidates:
        try:
            socket.create_server(socket_address, family=family).close()
        except OSError as problem:
            failures.append(problem.errno)
    if errno.EADDRINUSE in failures:
        raise InputError(
            f"the coordinator's port is in use at {address}; choose another with coordinator, or with "
            "JAX_COORDINATOR_PORT in a cluster"
        )
    if len(failures) == len(candidates):
        raise InputError(f"the coordinator cannot listen on {address}: {os.strerror(failures[0] or errno.EINVAL)}")


def _place_in_cluster(shard: Share | None, coordinator: str | None) -> dict[str, Any]:
    """The arguments of `jax.distributed.initialize`. It can detect them itself, but then listens on every interface."""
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
    """Lets Ctrl-C and SIGTERM end the process, since Python's handlers cannot run while JAX waits for the others."""
    with contextlib.ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(signal.getsignal(number)):
                    handler = signal.signal(number, signal.SIG_DFL)
                    restoring.callback(signal.signal, number, handler)
        yield
