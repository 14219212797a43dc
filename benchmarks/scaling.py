"""Whole processes: start-up, two cores against one, growth, and what --dry_run foretells. Linux only.

python benchmarks/scaling.py [startup] [cores] [estimates] [--write]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from workload import arguments, write_table

COMMAND = [sys.executable, "-m", "swjax"]
SGD = {"layers": "5x5", "n_rewire": 19, "optimizer": "sgd"}
SHORT = {"trials": 8, "epochs": 10, "rewire_fraction": 0.2}
STARTS = {
    "5x5": SHORT | {"layers": "5x5"},
    "5x8": SHORT | {"layers": "5x8"},
    "5x80": SHORT | {"layers": "5x80"},
    "A fully linked DAG of 128 neurons": {"trials": 8, "epochs": 10, "layers": "1x128", "wiring": "all_forward"},
    "784-128-64-10": SHORT | {"layers": "784-128-64-10"},
    "3072-4000-1000-4000-10 with 406,560 links": SHORT | {"layers": "3072-4000-1000-4000-10", "density": 0.02},
}
MNIST = {"task": "mnist", "density": 0.02, "trials": 8}
LONGER = {
    "100,000 trials of 5x5, 100 epochs": SGD | {"trials": 100_000, "epochs": 100},
    "5x40, 64 trials, 5,000 epochs": SHORT | {"layers": "5x40", "patterns": 40, "trials": 64, "epochs": 5000},
    "64x10, 2,000 patterns, 8 trials, 100 epochs": SHORT | {"layers": "64x10", "patterns": 2000, "epochs": 100},
    "784-128-64-10, 64 trials, 100 epochs": SHORT | {"layers": "784-128-64-10", "trials": 64, "epochs": 100},
    "MNIST at 2%, 8 trials": MNIST,
    "MNIST at 2%, 8 trials each of static, SET, RigL and pruning": MNIST | {"plasticity": "static,set,rigl,prune"},
    "`--config=quickstart`": {"config": "quickstart"},
    "`--config=graph_map`": {"config": "graph_map"},
}


def run(command: list[str], n_cores: int, cache: str = "") -> tuple[float, float]:
    """The seconds and the peak gigabytes of a process in an empty folder."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:n_cores]))
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache} if cache else {})
    with tempfile.TemporaryDirectory() as folder:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(
            ["taskset", "-c", cores, *command], cwd=folder, env=environment, stdout=quiet, stderr=quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == (2 if "--nonsense" in command else 0), command
        return time.perf_counter() - start, usage.ru_maxrss / 1e6


def as_flags(settings: dict) -> list[str]:
    return ["sweep", *(f"--{name}={value}" for name, value in settings.items())]


def startup() -> Iterator[tuple[str, ...]]:
    for words in (["--help"], ["sweep", "--nonsense"]):
        yield f"`swjax {' '.join(words)}`", f"{min(run([*COMMAND, *words], 1)[0] for _ in range(3)):.2f} s", "", ""
    for label, settings in STARTS.items():
        with tempfile.TemporaryDirectory() as cache:
            (cold, gigabytes), (again, _) = (run([*COMMAND, *as_flags(settings)], 2, cache) for _ in range(2))
        yield label, f"{cold:.1f} s", f"{again:.1f} s", f"{gigabytes:.2f} GB"


def cores() -> Iterator[tuple[str, ...]]:
    work = SGD | {"trials": 256, "epochs": 60_000}
    interfaces = {
        "The command": [*COMMAND, *as_flags(work)],
        "`import swjax`": [sys.executable, "-c", f"import swjax; swjax.sweep(**{work})"],
    }
    for name, command in interfaces.items():
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
            one, two = run(command, 1, cache)[0], run(command, 2, other)[0]
        yield name, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"


def estimates() -> Iterator[tuple[str, ...]]:
    for label, settings in LONGER.items():
        command = [*COMMAND, *as_flags(settings)]
        plan = subprocess.run([*command, "--dry_run"], capture_output=True, text=True, check=True).stdout
        foretold = [re.findall(pattern, plan)[0] for pattern in (r"roughly (.*?),", r"Memory: about (.*?B)")]
        with tempfile.TemporaryDirectory() as cache:
            seconds, gigabytes = run(command, 2, cache)
        yield label, f"{seconds:.0f} s", foretold[0], f"{gigabytes:.2f} GB", foretold[1]


TABLES = {
    "startup": (("Command", "Cold", "Again", "Memory"), startup),
    "cores": (("Interface", "One core", "Two cores", "Ratio"), cores),
    "estimates": (("Sweep", "Time", "Foretold", "Memory", "Foretold"), estimates),
}

if __name__ == "__main__":
    for name in arguments(*TABLES):
        header, rows = TABLES[name]
        write_table(name, header, rows())
