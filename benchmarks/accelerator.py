"""Checks an accelerator's results against the CPU's, and times it beside plain JAX on that accelerator.

python benchmarks/accelerator.py [gpu|tpu] [TRIALS]
"""

import sys

import jax
import numpy as np
import peer_jax
from workload import time_sweep, workload_of

import swjax

CASES = (
    {"layers": "5x5", "n_rewire": 19, "patterns": 20},
    {"layers": "5x8", "n_rewire": 28, "patterns": 40},
    {"layers": "15x8", "n_rewire": 830, "patterns": 40},
)

if __name__ == "__main__":
    platform, trials = [*sys.argv[1:], *["gpu", "4096"][len(sys.argv) - 1 :]]
    for case in CASES:
        settings = case | {"optimizer": "sgd", "trials": int(trials), "platform": platform}
        for changes in ({}, {"batch_size": 1}, {"optimizer": "esla", "epochs": 5}):  # Rprop soon amplifies rounding.
            short = settings | {"epochs": 100, "trials": min(int(trials), 256), "progress": False} | changes
            there, here = swjax.sweep(**short), swjax.sweep(**short | {"platform": "cpu"})
            np.testing.assert_array_equal(there["mask"], here["mask"])
            assert np.isclose(there["error"], here["error"], rtol=1e-3).mean() > 0.95, short
        seconds, _ = time_sweep(settings | {"epochs": 20_000}, repeats=1)
        work = workload_of(settings)
        with jax.default_device(jax.devices(platform)[0]):
            ours, plain = int(trials) * 20_000 / seconds, peer_jax.masked(work, 1000).rate
        print(
            f"{case['layers']} agrees with the CPU. {ours / plain:.1f}x: swjax {ours:,.0f}, JAX {plain:,.0f} epochs/s"
        )
