"""A user's `vmap` over `swjax.train` and `swjax.train_step`, beside plain JAX and a sweep. One core.

python benchmarks/own_loop.py [--write]
"""

from collections.abc import Callable
from typing import Any

from workload import Workload, best_of, time_sweep, use_one_core, workload_of, write_table

use_one_core()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402
import peer_jax  # noqa: E402

import swjax  # noqa: E402

NETWORKS = 256
SMALL, DEEPER = {"layers": "5x5", "n_rewire": 19, "patterns": 20}, {"layers": "5x8", "n_rewire": 28, "patterns": 40}


def whole_trial(work: Workload, optimizer: str, epochs: int) -> Callable[..., Any]:
    def trial(key: Any, mask: Any, w: Any, b: Any, x: Any, y: Any) -> Any:
        tx = peer_jax.transformation(optimizer, key, work.learning_rate)
        return swjax.train(key, {"w": w, "b": b}, mask, x, y, work.sizes, tx, epochs=epochs).mse_curve[-1]

    return trial


def scanned_steps(work: Workload, optimizer: str, epochs: int) -> Callable[..., Any]:
    def trial(key: Any, mask: Any, w: Any, b: Any, x: Any, y: Any) -> Any:
        tx, params = peer_jax.transformation(optimizer, key, work.learning_rate), {"w": w, "b": b}

        def step(state: Any, _: None) -> Any:
            return swjax.train_step(*state, mask, x, y, work.sizes, tx)[:2], None

        (params, _), _ = jax.lax.scan(step, (params, tx.init(params)), length=epochs)
        return ((swjax.apply(params, mask, x, work.sizes, loss="squared") - y) ** 2).mean()

    return trial


ROWS = {
    "`train`, SGD, 5x5": (whole_trial, SMALL, "sgd", 10_000),
    "`train`, SGD, 5x8": (whole_trial, DEEPER, "sgd", 2000),
    "`train`, ESLA, 5x5": (whole_trial, SMALL, "esla", 20_000),
    "`train`, Adam, 5x5": (whole_trial, SMALL, "adam", 20_000),
    "`train_step` in a `scan`, SGD, 5x5": (scanned_steps, SMALL, "sgd", 1000),
}


def rate_under(jit: Callable[..., Any], trial: Callable[..., Any], work: Workload, epochs: int) -> tuple[float, float]:
    """Network-epochs a second, and the mean final error."""
    arguments = jax.device_put((jax.random.split(jax.random.key(0), NETWORKS), *work[2:]))
    compiled = jit(jax.vmap(trial)).lower(*arguments).compile()
    seconds, mse = best_of(lambda: np.asarray(compiled(*arguments)), repeats=1, warm_up=lambda: None)
    return NETWORKS * epochs / seconds, mse.mean()


def rows() -> Any:
    for label, (loop, shape, optimizer, epochs) in ROWS.items():
        settings = shape | {"optimizer": optimizer, "trials": NETWORKS}
        work = workload_of(settings)
        plain = peer_jax.masked(work, 200, optimizer).rate
        seconds, result = time_sweep(settings | {"epochs": epochs}, repeats=1)
        rates = []
        for jit in (jax.jit, swjax.jit):
            rate, mse = rate_under(jit, loop(work, optimizer, epochs), work, epochs)
            np.testing.assert_allclose(mse, result["mse"].mean(), rtol=1e-2 if optimizer == "sgd" else 0.3)
            rates.append(rate)
        share = rates[1] * seconds / (NETWORKS * epochs)
        yield label, f"{rates[0] / plain:.1f}×", f"{rates[1] / plain:.1f}×", f"{share:.0%}"

    settings = SMALL | {"trials": NETWORKS, "epochs": 6000, "learning_rate": 0.01}
    built_in, users = (time_sweep(settings | {"optimizer": part}, repeats=1)[0] for part in ("adam", optax.adamw))
    yield "A sweep with `optax.adamw`, against one with `adam`, 5x5", "", "", f"{built_in / users:.0%}"


if __name__ == "__main__":
    write_table("own_loop", ("`vmap` of", "Under `jax.jit`", "Under `swjax.jit`", "Of a sweep's rate"), rows())
