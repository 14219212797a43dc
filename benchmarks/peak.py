"""One core's practical peak: the fastest large float32 matrix product, from NumPy's BLAS or from XLA."""

from workload import best_of, use_one_core

use_one_core()

import jax  # noqa: E402
import numpy as np  # noqa: E402

if __name__ == "__main__":
    a = np.random.default_rng(0).random((2048, 2048), np.float32)
    on_device = jax.device_put(a)
    products = {"NumPy": lambda: a @ a, "XLA": lambda: (on_device @ on_device).block_until_ready()}
    for name, product in products.items():
        print(f"{name}: {2 * len(a) ** 3 / best_of(product, repeats=5)[0] / 1e9:.0f} GFLOP/s")
