"""Whole processes: start-up, two cores against one, and growth with trials and epochs. Linux only.

python benchmarks/scaling.py [startup] [cores] [growth]
"""

import os
import subprocess
import sys
import tempfile
import time

COMMAND = [sys.executable, "-m", "swjax"]
SGD = {"layers": "5x5", "n_rewire": 19, "optimizer": "sgd"}
# The command, ended as soon as its first call of the training function returns; epochs=0 makes that call empty.
UNTIL_FIRST_EPOCH = (
    "import os, sys; from swjax.cli.main import main; from swjax.sweeps.run import workers;"
    "workers.records_of = lambda *_: os._exit(0); main()"
)


def run(command: list[str], n_cores: int, cache: str = "") -> tuple[float, float]:
    """The seconds and the peak gigabytes of a process in an empty folder."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:n_cores]))
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": cache} if cache else {})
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


def startup() -> None:
    for words in (["--help"], ["sweep", "--nonsense"]):
        print(f"swjax {' '.join(words)}: {min(run([*COMMAND, *words], 1)[0] for _ in range(3)):.2f} s")
    settings = {"layers": "5x8", "n_rewire": 28, "patterns": 40, "epochs": 0}
    for optimizer in ("sgd", "esla"):
        command = [sys.executable, "-c", UNTIL_FIRST_EPOCH, *as_flags(settings | {"optimizer": optimizer})]
        with tempfile.TemporaryDirectory() as cache:
            cold, again = (run(command, 1, cache)[0] for _ in range(2))
        print(f"Before the first epoch, 5x8, {optimizer}: {cold:.1f} s cold, {again:.1f} s again", flush=True)


def cores() -> None:
    """Each interface with and without its training, so that both the whole time and the training's can be given."""
    work = SGD | {"trials": 512, "epochs": 400_000}
    interfaces = {
        "command": lambda settings: [*COMMAND, *as_flags(settings)],
        "import swjax": lambda settings: [sys.executable, "-c", f"import swjax; swjax.sweep(**{settings})"],
    }
    for name, command in interfaces.items():
        run(command(work | {"epochs": 0}), 2)
        (one, idle_one), (two, idle_two) = (
            [run(command(work | change), n)[0] for change in ({}, {"epochs": 0})] for n in (1, 2)
        )
        training = (one - idle_one) / (two - idle_two)
        print(
            f"Two cores, {name}: {one / two:.2f}x ({one:.1f} s, {two:.1f} s); training alone {training:.2f}x",
            flush=True,
        )


def growth() -> None:
    for trials, epochs in ((10_000, 1000), (100_000, 1000), (10_000, 10_000)):
        seconds, gigabytes = run([*COMMAND, *as_flags(SGD | {"trials": trials, "epochs": epochs})], 2)
        print(f"{trials:,} trials of {epochs:,} epochs, two cores: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("startup", "cores", "growth"):
        {"startup": startup, "cores": cores, "growth": growth}[part]()
