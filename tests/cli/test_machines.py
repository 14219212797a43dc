"""The command on other machines: their terminals, caches, schedulers and accelerators."""

import io
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from running import flags, python

import swjax
from swjax.cli import sweep as sweep_command
from swjax.cli.main import main
from swjax.sweeps.run import hardware, shares

SLURM_SCRIPT = Path(__file__).parents[2] / "scripts" / "slurm.sh"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_survives_a_narrow_encoding(tmp_path, monkeypatch, encoding):
    output = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    monkeypatch.setattr(sweep_command, "use_compilation_cache", lambda: None)
    assert main(["sweep", "--help"]) == 0
    assert main(["sweep", *flags(out=tmp_path / "μ→", progress=False)]) == 0
    assert rb"\u03bc\u2192" in output.buffer.getvalue()


def test_a_truncated_entry_of_the_compilation_cache_heals(tmp_path):
    code = f"""
import jax, pathlib, warnings
from swjax.cli.cache import use_compilation_cache
warnings.simplefilter("error")
use_compilation_cache()
def run():
    jax.clear_caches()
    assert jax.jit(jax.lax.neg)(2.0) == -2
    (entry,) = pathlib.Path({str(tmp_path)!r}).glob("*neg*-cache")
    return entry
for length in (0, 100):
    entry = run()
    entry.write_bytes(entry.read_bytes()[:length])
    healed = run().stat()
    assert healed.st_size > 100
    assert run().stat().st_mtime_ns == healed.st_mtime_ns
"""
    python(code, JAX_COMPILATION_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize(
    ("jobs", "step"),
    [([0, 1, 2], 1), ([1, 2], 1), ([5, 15, 25], 10), ([9, 1, 2, 40], 1), ([0, 4, 10, 15, 20], 5), ([7], 1)],
)
def test_any_slurm_array_covers_every_share_once(tmp_path, jobs, step):
    (tmp_path / "swjax").write_text('#!/bin/sh\necho "$2"')
    (tmp_path / "swjax").chmod(0o755)

    def share_of(job):
        task = {"ID": job, "COUNT": len(jobs), "MIN": min(jobs), "MAX": max(jobs), "STEP": step}
        environment = {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in task.items()}
        environment |= {"SLURM_ARRAY_JOB_ID": "12", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.check_output(["bash", SLURM_SCRIPT], env=environment, cwd=tmp_path, text=True).strip()

    taken = [share_of(job) for job in jobs]
    assert taken == [f"--shard={share}/{len(jobs)}" for share in range(len(jobs))]
    assert share_of(jobs[-1]) == taken[-1]  # Requeued.


def slurm(hosts):
    job = {"JOB_ID": "1", "STEP_NODELIST": hosts, "NTASKS": "4", "PROCID": "3", "LOCALID": "1"}
    return {f"SLURM_{name}": value for name, value in job.items()}


OPEN_MPI = {"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_LOCAL_RANK": "1"}


@pytest.fixture
def given(monkeypatch):
    """The arguments that JAX is given to meet the others. It opens no socket, and detects nothing."""
    arguments = {}
    monkeypatch.setattr(jax.distributed, "initialize", arguments.update)
    monkeypatch.setattr(shares, "_meet", shares._meet.__wrapped__)
    return arguments


def share_in(environment, monkeypatch):
    monkeypatch.setattr(os, "environ", environment)
    return shares.find_share(shard=None, distributed=True, coordinator=None, out="run", dry_run=False)


@pytest.mark.parametrize(
    ("environment", "address"),
    [
        (slurm("127.0.0.1"), "127.0.0.1:61441"),
        (slurm("127.0.0.1,127.0.0.[2-4]"), "127.0.0.1:61441"),
        (slurm("127.0.0.[1-2,7],127.0.0.9") | {"JAX_COORDINATOR_PORT": "5000"}, "127.0.0.1:5000"),
        (slurm("127.0.0.[1]"), "127.0.0.1:61441"),
        (OPEN_MPI | {"OMPI_MCA_orte_hnp_uri": "8192.0;tcp://127.0.0.1,127.0.0.2:34911"}, "127.0.0.1:61442"),
        (OPEN_MPI | {"OMPI_MCA_orte_hnp_uri": "8192.0;tcp6://[::1]:34911"}, "[::1]:61442"),
        (OPEN_MPI | {"JAX_COORDINATOR_ADDRESS": "127.0.0.1:5000"}, "127.0.0.1:5000"),
    ],
)
def test_a_detected_cluster_binds_the_address_that_the_others_are_given(monkeypatch, given, environment, address):
    assert share_in(environment, monkeypatch) == (3, 4)
    assert given["coordinator_bind_address"] == given["coordinator_address"] == address
    assert given["local_device_ids"] == 1
    assert given["cluster_detection_method"] == "deactivate"


def test_jax_detects_other_clusters_only_with_an_address_to_listen_on(monkeypatch, given):
    with pytest.raises(swjax.InputError, match="needs JAX_COORDINATOR_BIND_ADDRESS"):
        share_in({}, monkeypatch)
    assert not given
    assert share_in({"JAX_COORDINATOR_BIND_ADDRESS": "127.0.0.1:5000"}, monkeypatch) == (0, 1)
    assert {name for name, value in given.items() if value is not None} == {"initialization_timeout"}


def test_a_coordinators_port_in_use_is_one_line(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(jax.distributed, "initialize", lambda **_: pytest.fail("JAX would crash here"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert main(["sweep", "--distributed", f"--coordinator={address}", "--shard=0/2", f"--out={tmp_path}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"port is in use at {address}" in line


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:99999", ":80"])
def test_a_coordinator_needs_a_host_and_a_port(address):
    with pytest.raises(swjax.InputError, match="must be host:port"):
        shares.find_share(shard=(0, 2), distributed=True, coordinator=address, out="run", dry_run=False)


@pytest.mark.parametrize(
    ("environment", "seen"),
    [({}, "false"), ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true"), ({"XLA_CLIENT_MEM_FRACTION": ".4"}, None)],
)
def test_a_gpu_starts_without_preallocating_unless_the_user_chose(monkeypatch, environment, seen):
    def no_gpu(backend):
        assert os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE") == seen
        raise RuntimeError("Unknown backend")

    monkeypatch.setattr(os, "environ", dict(environment))
    monkeypatch.setattr(jax, "local_devices", no_gpu)
    with pytest.raises(swjax.InputError, match=r"\[cuda12\] or \[cuda13\]"):
        hardware.find_workers("gpu")
    assert os.environ == environment
