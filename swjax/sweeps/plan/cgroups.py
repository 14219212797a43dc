"""The limits that a container or a scheduler sets on this process through Linux's control groups, v1 or v2."""

import math
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")


def memory_limit() -> float:
    """The limit on memory in bytes. It is infinite where there is none."""
    limits = [_numbers(group, "memory.max", "memory.limit_in_bytes") for group in _groups("memory")]
    return min((limit[0] for limit in limits if limit), default=math.inf)


def cpu_limit() -> float:
    """The limit on CPU time, as a number of cores. It is infinite where there is none."""
    limits = [_numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us") for group in _groups("cpu")]
    return min((quota / period for quota, period in filter(None, limits)), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all those above it, whose limits bind it too."""
    memberships: dict[str, Path] = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        memberships |= dict.fromkeys(controllers.split(","), Path(path))  # Version 2 names no controller.

    for line in _read(_PROCESS / "mountinfo").splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2":
            membership = memberships.get("")
        elif kind == "cgroup" and controller in options.split(","):
            membership = memberships.get(controller)
        else:
            continue
        # A container mounts only its own part of the tree.
        below = membership.relative_to(root) if membership and membership.is_relative_to(root) else Path()
        yield from (mount_point / group for group in (below, *below.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist. The list is empty if one says "max" or -1, which mean no limit."""
    words = [word for name in names for word in _read(group / name).split()]
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
