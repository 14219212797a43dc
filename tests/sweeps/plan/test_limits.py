"""The memory and the cores that a process may use."""

import math
from types import SimpleNamespace

import psutil
import pytest

from swjax.sweeps.plan import cgroups, cuda, memory

GB = 10**9


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lays out a process's view of its control groups."""
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)

    def lay_out(membership, root, kind, files):
        mounts = f"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {root} {tmp_path}/groups rw shared:4 - {kind}\n"
        files = {f"groups/{name}": text for name, text in files.items()}
        for name, text in (files | {"cgroup": membership, "mountinfo": mounts}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text))

    return lay_out


def test_the_tightest_of_nested_version_2_groups_binds(machine):
    files = {"a/memory.max": GB, "a/b/memory.max": 2 * GB, "a/b/c/memory.max": "max", "other/memory.max": 5}
    files |= {"a/cpu.max": "max 100000", "a/b/cpu.max": "150000 100000"}
    machine("0::/a/b/c", "/", "cgroup2 cgroup2 rw", files)
    assert memory.host_memory() == GB
    assert cgroups.cpu_limit() == 1.5


def test_a_version_1_container_sees_its_group_at_the_top(machine):
    files = {"memory.limit_in_bytes": GB, "job/memory.limit_in_bytes": 2**63 - 4096}
    files |= {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100}
    files |= {"job/cpu.cfs_quota_us": 300, "job/cpu.cfs_period_us": 100}
    machine("4:cpu,memory:/docker/x/job\n0::/", "/docker/x", "cgroup cgroup rw,cpu,memory", files)
    assert memory.host_memory() == GB
    assert cgroups.cpu_limit() == 3


def test_without_control_groups_there_is_no_limit(machine):
    assert cgroups.memory_limit() == cgroups.cpu_limit() == math.inf


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="the system has no such limit")
def test_reserved_addresses_count_against_the_address_space(machine, monkeypatch):
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (2 * GB, -1))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(vms=1.2 * GB, rss=0.2 * GB))
    assert 0.5 * GB < memory.host_memory() < GB


def device(platform, **stats):
    return SimpleNamespace(platform=platform, local_hardware_id=1, memory_stats=lambda: stats or None)


class Driver:
    """Stands in for NVIDIA's driver. Every call succeeds, except the one that is `failing`."""

    def __init__(self, free, failing=None):
        self.free, self.failing, self.calls = free, failing, []

    def __getattr__(self, name):
        def call(*arguments):
            self.calls.append(name)
            if name == "cuDeviceGet":
                assert arguments[1] == 1
            if name == "cuMemGetInfo_v2":
                arguments[0].contents.value = self.free
            return int(name == self.failing)

        return call


def test_a_devices_free_memory():
    assert memory.device_memory(device("tpu", bytes_limit=9, bytes_in_use=2)) == 7
    assert memory.device_memory(device("cpu")) is None


@pytest.mark.parametrize(
    ("free", "pool", "failing", "expected"),
    [
        (78, 2, None, 58),  # JAX's limit binds on an idle GPU.
        (5, 2, None, 5),  # Another process holds most of it.
        (5, 60, None, 58),  # JAX has taken its whole share beforehand.
        (5, 10, None, 13),
        (5, 2, "cuDeviceGet", 58),
        (5, 2, "cuMemGetInfo_v2", 58),
    ],
)
def test_a_gpus_free_memory_counts_other_processes(monkeypatch, free, pool, failing, expected):
    driver = Driver(free * GB, failing)
    monkeypatch.setattr(cuda.ctypes, "CDLL", lambda _: driver)
    gpu = device("gpu", bytes_limit=60 * GB, bytes_in_use=2 * GB, pool_bytes=pool * GB)
    assert memory.device_memory(gpu) == expected * GB
    assert driver.calls.count("cuDevicePrimaryCtxRetain") == driver.calls.count("cuDevicePrimaryCtxRelease_v2")
    assert driver.calls.count("cuCtxPushCurrent_v2") == driver.calls.count("cuCtxPopCurrent_v2")


def test_without_nvidias_driver_jaxs_limit_stands(monkeypatch):
    monkeypatch.setattr(cuda, "_DRIVER", "no-such-driver.so")
    assert memory.device_memory(device("gpu", bytes_limit=9, bytes_in_use=2)) == 7
