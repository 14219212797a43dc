"""This process's share of a sweep that several processes run."""

import contextlib
import errno
import functools
import os
import re
import signal
import socket
import threading
from collections.abc import Iterator
from typing import NamedTuple

import jax

from swjax.errors import InputError
from swjax.sweeps.run.allocation import allocating_on_demand

Share = tuple[int, int]  # The process's number, and how many there are.

_MEETING_SECONDS = 300
# A cluster's job takes one of the highest ports, by its own number, as it would under JAX's detection.
_N_PORTS = 2**12


class _Place(NamedTuple):
    """What a process knows of its place among the others."""

    coordinator: str | None = None
    share: Share | None = None
    rank_on_host: int | None = None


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
        return _share_known_to_jax()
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
    """Meets the other processes, and parts from them at once where it can.

    Trials never talk. Staying connected would make each process wait at its exit for all, and die when another does.
    """
    place = _Place() if coordinator else _place_under_open_mpi() or _place_under_slurm() or _Place()
    coordinator = coordinator or os.environ.get("JAX_COORDINATOR_ADDRESS") or place.coordinator
    shard = shard or place.share
    jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM for itself.
    if place.share and not coordinator:
        raise ValueError("this cluster names no coordinator, so set JAX_COORDINATOR_ADDRESS")
    if not (coordinator and shard):
        return _meet_in_another_cluster(shard)

    number, count = shard
    bind_address = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS") or coordinator
    if number == 0:
        _check_can_listen(bind_address)
    with _ended_by_signals():
        jax.distributed.initialize(
            coordinator_address=coordinator,
            num_processes=count,
            process_id=number,
            local_device_ids=None if os.environ.get("JAX_LOCAL_DEVICE_IDS") else place.rank_on_host,
            coordinator_bind_address=bind_address,
            cluster_detection_method="deactivate",
            initialization_timeout=_MEETING_SECONDS,
        )
        jax.distributed.shutdown()
    return shard


def _meet_in_another_cluster(shard: Share | None) -> Share:
    """Leaves the detection to JAX. It tells the share only while the processes are connected, so they stay so."""
    if not os.environ.get("JAX_COORDINATOR_BIND_ADDRESS"):  # JAX would listen on every interface.
        raise ValueError("a cluster other than SLURM or Open MPI 4 needs JAX_COORDINATOR_BIND_ADDRESS")
    number, count = shard or (None, None)
    with _ended_by_signals():
        jax.distributed.initialize(num_processes=count, process_id=number, initialization_timeout=_MEETING_SECONDS)
    return _share_known_to_jax()


def _share_known_to_jax() -> Share:
    with allocating_on_demand():
        return jax.process_index(), jax.process_count()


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


def _place_under_slurm() -> _Place | None:
    """The coordinator is on the first host of a list such as `node[01-04,07],other`."""
    names = "JOB_ID", "STEP_NODELIST", "PROCID", "NTASKS", "LOCALID"
    job, hosts, number, count, rank = values = [os.environ.get(f"SLURM_{name}", "") for name in names]
    if not all(values):
        return None
    first_of_each_range = re.sub(r"\[(\d+).*?\]", r"\1", hosts)
    host = first_of_each_range.split(",")[0]
    return _Place(f"{host}:{_port_of(int(job))}", (int(number), int(count)), int(rank))


def _place_under_open_mpi() -> _Place | None:
    """The coordinator is on the launcher's host, which Open MPI names only up to version 4."""
    names = "RANK", "SIZE", "LOCAL_RANK"
    number, count, rank = values = [os.environ.get(f"OMPI_COMM_WORLD_{name}", "") for name in names]
    if not all(values):
        return None
    place = _Place(None, (int(number), int(count)), int(rank))
    # The launcher is "1531576320.0;tcp://10.0.0.1,10.1.0.1:34911", or has "tcp6://[fe80::1,fe80::2]:34911".
    uri = os.environ.get("OMPI_MCA_orte_hnp_uri", "")  # noqa: SIM112
    launcher = re.match(r"(\d+).*?(?:tcp://([^,:]+)|tcp6://\[([^,\]]+))", uri)
    if not launcher:
        return place
    job, ipv4, ipv6 = launcher.groups()
    host = ipv4 or f"[{ipv6}]"
    return place._replace(coordinator=f"{host}:{_port_of(int(job) // _N_PORTS)}")  # A job's low bits are all 0.


def _port_of(job: int) -> str:
    return os.environ.get("JAX_COORDINATOR_PORT") or str(2**16 - _N_PORTS + job % _N_PORTS)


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
