"""Times sweeps on an accelerator beside plain JAX there, without compilation, and checks them against the CPU.

python benchmarks/accelerator.py [gpu|tpu|cpu]

On a GPU it is meant to take about ten minutes. With `cpu` it runs small, on the GPU's backend: that shows that it
works, and its timings mean nothing. Some rows need thyroid1 or MNIST: see docs/data.md.
"""

import contextlib
import dataclasses
import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax
import numpy as np
import peer_jax
from launches import NETWORKS, OPTIMIZERS
from sparse_peers import Job, layers_of, masked_jax
from workload import Workload, arguments, time_sweep, workload_of

import swjax
from swjax.errors import InputError
from swjax.sweeps.run.hardware import find_workers
from swjax.tasks.sources import open_task
from swjax.training.backends import choice
from swjax.training.backends.accelerator import Accelerator

Settings = dict[str, Any]

# Network, trials, epochs and the target. The slowest come last, so that a run that is cut short has most rows.
FIXED = [
    ("5x5", 448, 50_000, 4),
    ("5x8", 448, 30_000, 4),
    ("15x8", 448, 10_000, 2),
    ("5x5", 4096, 30_000, 3),
    ("5x8", 4096, 10_000, 3),
    ("5x5", 65_536, 10_000, 3),
    ("5x8", 65_536, 3000, 3),
]
# The layers, the density and the batch. On an accelerator these use masked matrix products.
ON_MNIST = [
    ("784-300-100-10", 0.02, 128),
    ("784-300-100-10", 0.02, 32),
    ("784-300-100-10", 0.1, 128),
    ("784-300-100-10", 1, 128),
    ("784-1000x3-10", 0.03, 128),
    ("784-4000-1000-4000-10", 0.02, 128),
]
THYROID = {"task": "thyroid1", "layers": "21-4-3", "optimizer": "esla", "target_mse": 0.0036}
HEADER = "Work", "Target", "Ratio", "swjax, s", "Plain JAX, s", "Trials that agree"
# ESLA follows signs, and so soon amplifies rounding.
COMPARED_EPOCH = {"sgd": 100, "esla": 5}
COMPARED_TRIALS, LEAST_AGREEMENT = 64, 0.9
PEER_SHARE = 20  # Plain JAX has no set-up to spread, so it runs this many times fewer epochs.


@dataclasses.dataclass
class Benchmark:
    platform: str
    all_agree: bool = True

    def rows(self) -> Iterator[list[str]]:
        small = self.platform == "cpu"
        cases = [("5x5", 8, 200, 4), ("5x5", 80, 200, 3)] if small else FIXED
        for number, (network, trials, epochs, target) in enumerate(cases):
            if number == 1:
                yield self._to_target(
                    THYROID | ({"trials": 4, "epochs": 20} if small else {"trials": 300, "epochs": 2000})
                )
            for optimizer in COMPARED_EPOCH:
                settings = NETWORKS[network] | {"optimizer": optimizer, "trials": trials, "epochs": epochs}
                yield self._fixed(settings, target)
            if number == 1:
                yield from (self._on_mnist(*case) for case in (ON_MNIST[:1] if small else ON_MNIST))

    def _on_mnist(self, layers: str, density: float, batch: int) -> list[str]:
        """Mini-batch Adam, beside masked JAX for one trial at a time. They agree if their first epochs are alike."""
        trials, epochs = (1, 1) if self.platform == "cpu" else (16, 10)
        shape = {"layers": layers, "density": density, "batch_size": batch}
        settings = shape | {"task": "mnist", "optimizer": "adam", "trials": trials, "epochs": epochs}
        label = f"Adam, MNIST, {layers}, density {density}, batches of {batch}, {trials} trials of {epochs} epochs"
        try:
            ours, result = time_sweep(settings | {"platform": self.platform}, repeats=1)
        except InputError as problem:
            return [label, "", f"Not run: {problem}", "", "", ""]
        first = swjax.network(swjax.sweep(**settings | {"trials": 1, "epochs": 0, "progress": False}), trial=0)
        split = open_task("mnist").draw(np.random.default_rng(0))
        train, test = split.scaled(split.numbers["train"][: 50_000 // batch * batch]), split.test
        job = Job(*layers_of(first), train.x, train.y.argmax(1), test.x, test.y.argmax(1), batch, 0.01)
        with jax.default_device(find_workers(self.platform)[0]):
            peer = masked_jax(job)
        agrees = abs(result["test_accuracy_curve"].sel(epoch=1) - peer.accuracy) < 0.03
        return _cells(label, None, ours, trials * epochs * 50_000 / peer.rows_a_second, float(agrees.mean()))

    def _fixed(self, settings: Settings, target: int) -> list[str]:
        ours, result = self._time_sweep(settings)
        trials, epochs, optimizer = settings["trials"], settings["epochs"], settings["optimizer"]
        work = _repeated(workload_of(_first_trials(settings)), trials)
        with jax.default_device(find_workers(self.platform)[0]):
            theirs = trials * epochs / peer_jax.masked(work, epochs // PEER_SHARE, optimizer).rate
        label = f"{OPTIMIZERS[optimizer]}, {settings['layers']}, {trials:,} trials of {epochs:,} epochs"
        return _cells(label, target, ours, theirs, self._agreement(settings, result))

    def _to_target(self, settings: Settings) -> list[str]:
        label = f"{settings['trials']} ESLA trials to their target, thyroid1"
        try:
            ours, result = self._time_sweep(settings)
        except InputError as problem:
            return [label, "4×", f"Not run: {problem}", "", "", ""]
        work = workload_of(settings | {"platform": "cpu"})
        with jax.default_device(find_workers(self.platform)[0]):
            theirs, converged = peer_jax.to_target(work, settings["epochs"], settings["target_mse"])
        label += f" ({result['converged'].mean().item():.0%} and {converged.mean():.0%} reach it)"
        return _cells(label, 4, ours, theirs, self._agreement(settings, result))

    def _time_sweep(self, settings: Settings) -> tuple[float, Any]:
        """Drawing, measuring and the Dataset are all inside the time."""
        with _gpu_backend() if self.platform == "cpu" else contextlib.nullcontext():
            return time_sweep(settings | {"platform": self.platform}, repeats=1)

    def _agreement(self, settings: Settings, result: Any) -> float:
        """The share of the first trials whose loss at an early epoch is within 0.1% of the CPU's."""
        epoch = COMPARED_EPOCH[settings["optimizer"]]
        expected = swjax.sweep(**_first_trials(settings) | {"epochs": epoch, "progress": False})
        found = result["mse_curve"].sel(epoch=epoch, trial=expected["trial"])
        share = float(np.isclose(found, expected["mse"], rtol=1e-3, atol=0).mean())
        self.all_agree &= share >= LEAST_AGREEMENT
        return share


def _first_trials(settings: Settings) -> Settings:
    return settings | {"trials": min(settings["trials"], COMPARED_TRIALS), "platform": "cpu"}


def _repeated(work: Workload, count: int) -> Workload:
    """With a fixed number of epochs, the time does not depend on which networks train."""
    return Workload(*work[:2], *(np.resize(array, (count, *array.shape[1:])) for array in work[2:]))


def _gpu_backend() -> contextlib.AbstractContextManager:
    def choose(work: Any) -> Any:
        return Accelerator.propose(dataclasses.replace(work, hardware=work.hardware._replace(platform="gpu")))

    return mock.patch.object(choice, "choose_backend", choose)


def _cells(label: str, target: int | None, ours: float, theirs: float, agreement: float) -> list[str]:
    return [
        label,
        f"{target}×" if target else "",
        f"{theirs / ours:.1f}×",
        f"{ours:.3g}",
        f"{theirs:.3g}",
        f"{agreement:.0%}",
    ]


def main() -> None:
    (platform,), began = arguments("gpu"), time.monotonic()
    try:
        devices = find_workers(platform)
    except InputError as problem:
        sys.exit(str(problem))
    if platform != "cpu" and len(devices) > 1:
        sys.exit("A sweep would use every device, and plain JAX one: choose one, as with CUDA_VISIBLE_DEVICES=0.")
    print(f"{devices[0].device_kind}, JAX {jax.__version__}\n")
    benchmark = Benchmark(platform)
    for cells in itertools.chain([HEADER, ["---"] * len(HEADER)], benchmark.rows()):
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nThis took {time.monotonic() - began:.0f} s.")
    if not benchmark.all_agree:
        sys.exit("Some results differ from the CPU's.")


if __name__ == "__main__":
    main()
