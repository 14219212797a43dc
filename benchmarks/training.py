"""`swjax.sweep` beside its peers, on one core and without compilation. Peers that are not installed are left out.

python benchmarks/training.py [fixed] [variants] [target] [--write]
"""

import ctypes.util
import functools
import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
import threadpoolctl
from workload import (
    Timing,
    arguments,
    backend_of,
    best_in_turns,
    best_of,
    time_sweep,
    use_one_core,
    workload_of,
    write_table,
)

use_one_core()

import peer_jax  # noqa: E402

import swjax  # noqa: E402


def _case(layers: str, n_rewire: int, patterns: int, epochs: int, **others: Any) -> dict[str, Any]:
    shape = {"layers": layers, "n_rewire": n_rewire, "patterns": patterns}
    return shape | {"optimizer": "sgd", "trials": 128, "epochs": epochs} | others


# The settings, and the epochs that the peers run, which have no set-up to spread.
FIXED = {
    "SGD, 5x5, 20 patterns": (_case("5x5", 19, 20, 25_000), 500),
    "SGD, 5x8, 40 patterns": (_case("5x8", 28, 40, 8000), 200),
    "SGD, 15x8, 40 patterns": (_case("15x8", 830, 40, 4000, trials=64), 100),
    "SGD, 15x8, 256 patterns": (_case("15x8", 830, 256, 2000, trials=32), 50),
    "SGD, 15x15, 40 patterns": (_case("15x15", 2300, 40, 4000, trials=32), 60),
    "SGD, 5x40, 40 patterns": (_case("5x40", 195, 40, 8000, trials=32), 50),
    "Online SGD, 5x8, 40 patterns": (_case("5x8", 28, 40, 1500, batch_size=1), 20),
    "ESLA, 5x5, 20 patterns": (_case("5x5", 19, 20, 15_000, optimizer="esla"), 300),
}
VARIANTS = {
    "ESLA": {"optimizer": "esla"},
    "Adam": {"optimizer": "adam"},
    "SGD, cross-entropy": {"loss": "cross_entropy"},
}
TO_TARGET = {"cancer1": ("9-4-2-2", 0.02), "thyroid1": ("21-4-3", 0.0036), "parity3": ("3-3-1", 5e-5)}


def peer_rates(settings: dict[str, Any], epochs: int, result: Any, only_jax: bool = False) -> dict[str, float]:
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
    if only_jax:
        return rates
    if importlib.util.find_spec("torch"):
        import peer_torch

        rates["PyTorch"] = checked("PyTorch", peer_torch.masked(work, epochs, **options), expected, tolerance)
    if ctypes.util.find_library("floatfann") and "n_rewire" in settings:
        import peer_fann

        regular = few | {"n_rewire": 0, "trials": 8, "epochs": epochs}
        expected = swjax.sweep(**regular, progress=False)["mse"].values
        rates["FANN"] = checked("FANN", peer_fann.regular(workload_of(regular), epochs, **options), expected, tolerance)
    return rates


def rate_of(settings: dict[str, Any]) -> tuple[float, Any]:
    """Network-epochs a second, and the result."""
    seconds, result = time_sweep(settings, repeats=1)
    return settings["trials"] * settings["epochs"] / seconds, result


def thousands(rate: float) -> str:
    return f"{rate / 1e3:,.0f}" if rate >= 1e5 else f"{rate / 1e3:.3g}"


def peak_flops() -> float:
    """One core's practical peak: NumPy's rate on a large float32 product."""
    a = np.random.default_rng(0).random((2048, 2048), np.float32)
    with threadpoolctl.threadpool_limits(1):  # NumPy's threads start before the core is chosen.
        return 2 * len(a) ** 3 / best_of(lambda: a @ a, repeats=3)[0]


def rates_beside_peers(settings: dict[str, Any], peer_epochs: int) -> list[float]:
    """The FLOP/s and the rate of swjax, and then each peer's rate, which is 0 if it is missing."""
    rate, result = rate_of(settings)
    peers = peer_rates(settings, peer_epochs, result)
    # A multiply-add for each present link and pattern, in each of the two passes and in the gradient.
    flops = rate * 6 * settings["patterns"] * result["links"].mean().item()
    return [flops, rate, *(peers.get(name, 0) for name in ("JAX", "PyTorch", "FANN"))]


def fixed_rows() -> Iterator[tuple[str, ...]]:
    peak = peak_flops()
    for label, (settings, peer_epochs) in FIXED.items():
        flops, rate, *peers = best_in_turns(functools.partial(rates_beside_peers, settings, peer_epochs))
        theirs = (thousands(peer) if peer else "" for peer in peers)
        yield (
            label,
            f"**{rate / max(peers):.1f}×**",
            thousands(rate),
            *theirs,
            backend_of(settings),
            f"{flops / peak:.0%}",
        )
    yield f"Peak: {peak / 1e9:.0f} GFLOP/s", *[""] * 7


def rates_of_variants(settings: dict[str, Any]) -> list[float]:
    return [rate_of(settings | changes)[0] for changes in ({}, *VARIANTS.values())]


def variant_rows() -> Iterator[tuple[str, ...]]:
    for label, (settings, _) in FIXED.items():
        if label.startswith("SGD"):
            fewer = settings | {"trials": settings["trials"] // 2}
            plain, *others = best_in_turns(functools.partial(rates_of_variants, fewer))
            yield label.removeprefix("SGD, "), *(f"{rate / plain:.0%}" for rate in others)


def target_rows() -> Iterator[tuple[str, ...]]:
    for task, (layers, target) in TO_TARGET.items():
        settings = {"task": task, "layers": layers, "optimizer": "esla", "trials": 300, "target_mse": target}
        if task == "thyroid1":
            settings["trials"] = 64  # Plain JAX takes minutes over more.
        ours, result = time_sweep(settings | {"epochs": 2000}, repeats=1 if task == "thyroid1" else 3)
        theirs, converged = peer_jax.to_target(workload_of(settings), 2000, target)
        shares = f"{result['converged'].mean().item():.0%}; {converged.mean():.0%}"
        yield (
            f"{task}, {layers}",
            str(settings["trials"]),
            f"**{theirs / ours:.1f}×**",
            f"{ours:.3g} s",
            f"{theirs:.3g} s",
            shares,
        )


TABLES = {
    "fixed": (("Work", "Ratio", "swjax", "Plain JAX", "PyTorch", "FANN", "Backend", "Of peak"), fixed_rows),
    "variants": (("Network", *VARIANTS), variant_rows),
    "target": (("Task", "Trials", "Ratio", "swjax", "Plain JAX", "Converged in each"), target_rows),
}

if __name__ == "__main__":
    for name in arguments(*TABLES):
        header, rows = TABLES[name]
        write_table(name, header, rows())
