"""Real processes: killed, interrupted, and sharing one folder."""

import os
import random
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from running import SWJAX, assert_same_numbers, flags, sweep

import swjax

pytestmark = [pytest.mark.slow, pytest.mark.real_compiler]  # The processes must round as this one does.

KILLS = int(os.environ.get("SWJAX_TEST_KILLS", "4"))
# Trials end at many different epochs, so tiles are packed again and again.
RUN = {"optimizer": "esla", "n_rewire": [0, 8], "trials": 150, "epochs": 300, "target_mse": 1e-3}
# The command with one epoch to a chunk and a checkpoint after each, so that many kills land in a write.
RESTLESS = [
    sys.executable,
    "-c",
    """
import sys
from swjax.cli.main import main
from swjax.cli.startup import importing_libraries
with importing_libraries():
    from swjax.sweeps.run import pool, workers
workers.CHECKPOINT_SECONDS, pool._CHUNK_SECONDS = 0, 1e-9
sys.exit(main())
""",
]


def start(command, *words):
    return subprocess.Popen([*command, "sweep", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(process):
    errors = process.communicate(timeout=240)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


def wait_for_a_write(process, folder):
    """Returns once the process has replaced or added a checkpoint, or has ended."""
    checkpoints, began = folder / "checkpoints", time.time()
    while process.poll() is None and not (checkpoints.exists() and checkpoints.stat().st_mtime > began):
        assert time.time() < began + 240
        time.sleep(0.002)


def test_kills_at_random_times_change_no_number(tmp_path):
    expected, rng, kills, round_number = sweep(**RUN), random.Random(0), 0, 0
    while kills < KILLS:
        folder, round_number = tmp_path / str(round_number), round_number + 1
        assert round_number <= 3 * KILLS
        code = None
        while code != 0:
            process = start(RESTLESS if kills < KILLS else SWJAX, *flags(**RUN, out=folder))
            if kills < KILLS:
                wait_for_a_write(process, folder)
                time.sleep(rng.expovariate(3))
                process.kill()
            code, errors = finish(process)
            assert code in (0, -signal.SIGKILL), errors
            kills += code != 0
            partial = swjax.load(folder)
            assert ((partial.error == expected.error) | (partial.status == "not_run")).all()
        assert_same_numbers(swjax.load(folder), expected)


def test_ctrl_c_pauses_the_run_and_any_number_of_processes_finish_it(tmp_path):
    process = start(RESTLESS, *flags(**RUN, out=tmp_path))
    wait_for_a_write(process, tmp_path)
    process.send_signal(signal.SIGINT)
    code, errors = finish(process)
    assert code == 130
    assert "carries on" in errors
    assert swjax.load(tmp_path).attrs["partial"]
    shards = [start(SWJAX, *flags(**RUN, out=tmp_path, shard=f"{i}/2")) for i in range(2)]
    assert [finish(shard)[0] for shard in shards] == [0, 0]
    assert_same_numbers(swjax.load(tmp_path / "results.nc"), sweep(**RUN))


def listening_addresses(process):
    connections = psutil.Process(process.pid).net_connections()
    return {connection.laddr.ip.removeprefix("::ffff:") for connection in connections if connection.status == "LISTEN"}


def test_distributed_processes_listen_on_one_address_pause_alone_and_give_the_trials_of_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        coordinator = f"127.0.0.1:{probe.getsockname()[1]}"
    words = flags(**RUN, out=tmp_path, distributed=True, coordinator=coordinator, platform="cpu")

    def start_waiting(command):
        process = start(command, *words, "--shard=0/2")
        while not (addresses := listening_addresses(process)):
            assert process.poll() is None
            time.sleep(0.02)
        assert addresses == {"127.0.0.1"}
        return process

    lonely = start_waiting(SWJAX)
    lonely.terminate()
    assert finish(lonely)[0] == -signal.SIGTERM

    first, second = start_waiting(RESTLESS), start(SWJAX, *words, "--shard=1/2")
    wait_for_a_write(first, tmp_path)
    first.terminate()
    assert [finish(first)[0], finish(second)[0]] == [130, 0]
    assert_same_numbers(sweep(**RUN, out=tmp_path, platform="cpu"), sweep(**RUN, platform="cpu"))
