"""`swjax.sweep` beside its peers, on one core and without compilation. Peers that are not installed are left out.

python benchmarks/training.py [fixed] [target]
"""

import ctypes.util
import importlib.util
import sys
from typing import Any

import numpy as np
from workload import Timing, time_sweep, use_one_core, workload_of

use_one_core()

import peer_jax  # noqa: E402

import swjax  # noqa: E402
from swjax.training.network import Architecture  # noqa: E402

# Settings, and the epochs that peers run: they have no set-up to spread, so their rate does not depend on it.
FIXED = {
    "SGD, 5x5, 20 patterns": ({"layers": "5x5", "n_rewire": 19, "patterns": 20, "epochs": 20_000}, 1000),
    "SGD, 5x8, 40 patterns": ({"layers": "5x8", "n_rewire": 28, "patterns": 40, "epochs": 5000}, 400),
    "SGD, 15x8, 40 patterns": ({"layers": "15x8", "n_rewire": 830, "patterns": 40, "epochs": 2000}, 100),
    "Online SGD, 5x8": ({"layers": "5x8", "n_rewire": 28, "patterns": 40, "epochs": 2000, "batch_size": 1}, 40),
    "ESLA, 5x5": ({"layers": "5x5", "n_rewire": 19, "patterns": 20, "epochs": 10_000, "optimizer": "esla"}, 500),
}
TO_TARGET = {"cancer1": ("9-4-2-2", 0.02), "thyroid1": ("21-4-3", 0.0036), "parity3": ("3-3-1", 5e-5)}


def peer_rates(settings: dict[str, Any], epochs: int, result: Any) -> dict[str, float]:
    """Each peer's rate, after checking that it reached swjax's loss wherever it computes the same thing."""
    options = {"optimizer": settings["optimizer"], "online": bool(settings.get("batch_size"))}
    few = settings | {"trials": min(settings["trials"], 256)}
    work, expected = workload_of(few), result["mse_curve"].sel(epoch=epochs).values
    # Other batch orders, and Rprop's amplified rounding, agree only on average.
    tolerance = 1e-3 if options == {"optimizer": "sgd", "online": False} else 0.2

    def checked(name: str, timing: Timing, expected: np.ndarray, tolerance: float) -> float:
        theirs, ours = timing.mse.mean(), expected[: len(timing.mse)].mean()
        if (options["optimizer"] == "sgd" or name == "JAX") and not np.isclose(theirs, ours, rtol=tolerance):
            print(f"  {name} reached a loss of {theirs:.5f}, and swjax {ours:.5f}")
        return timing.rate

    rates = {"JAX": checked("JAX", peer_jax.masked(work, epochs, **options), expected, tolerance)}
    if importlib.util.find_spec("torch"):
        import peer_torch

        rates["PyTorch"] = checked("PyTorch", peer_torch.masked(work, epochs, **options), expected, tolerance)
    if ctypes.util.find_library("floatfann") and "n_rewire" in settings:
        import peer_fann

        regular = few | {"n_rewire": 0, "trials": 8, "epochs": epochs}
        expected = swjax.sweep(**regular, progress=False)["mse"].values
        rates["FANN"] = checked("FANN", peer_fann.regular(workload_of(regular), epochs, **options), expected, tolerance)
    return rates


def compare(label: str, settings: dict[str, Any], peer_epochs: int, repeats: int = 2) -> float:
    """Prints a row, and returns swjax's rate over the fastest peer's."""
    seconds, result = time_sweep(settings, repeats)
    rate, rates = settings["trials"] * settings["epochs"] / seconds, peer_rates(settings, peer_epochs, result)
    sizes = swjax.network(result, trial=0).layers
    gigaflops = rate * _flops(Architecture(sizes, len(sizes) - 1), settings["patterns"]) / 1e9
    peers = ", ".join(f"{name} {theirs / 1e3:.3g}" for name, theirs in rates.items())
    ratio = rate / max(rates.values())
    print(
        f"{label}: {ratio:.1f}x. Thousand epochs/s: swjax {rate / 1e3:.4g}, {peers}. {gigaflops:.0f} GFLOP/s",
        flush=True,
    )
    return ratio


def _flops(net: Architecture, patterns: int) -> int:
    """Of the three dense contractions of an epoch; the backward one skips the inputs."""
    pairs = [(source, layer) for layer in net.fed_layers for source in net.sources(layer)]
    return 2 * patterns * sum(net.sizes[source] * net.sizes[layer] * (3 if source else 2) for source, layer in pairs)


def run_fixed() -> None:
    for label, (settings, peer_epochs) in FIXED.items():
        compare(label, {"optimizer": "sgd", "trials": 128} | settings, peer_epochs)


def run_to_target() -> None:
    for task, (layers, target) in TO_TARGET.items():
        settings = {"task": task, "layers": layers, "optimizer": "esla", "trials": 300, "target_mse": target}
        ours, result = time_sweep(settings | {"epochs": 2000})
        theirs, converged = peer_jax.to_target(workload_of(settings), 2000, target)
        shares = f"{result['converged'].mean().item():.0%} and {converged.mean():.0%} converged"
        print(
            f"300 ESLA trials, {task}: {theirs / ours:.1f}x. swjax {ours:.3f} s, JAX {theirs:.3f} s; {shares}",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("fixed", "target"):
        {"fixed": run_fixed, "target": run_to_target}[name]()
