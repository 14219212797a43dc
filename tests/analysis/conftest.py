"""Made-up results in the format of a sweep's."""

import json

import numpy as np
import pytest
import xarray as xr

EPOCHS = np.array([0, 1, 3, 10, 30, 100, 300, 1000])


def made_up(trials=20, *, sampling="generated", target=None, tested=False, seed=0, **dimensions):
    """Arms that do not differ. Tests then overwrite the variables that they are about."""
    rng = np.random.default_rng(seed)
    arms, dims = tuple(dimensions), (*dimensions, "trial")
    shape = (*map(len, dimensions.values()), trials)
    scores = {"error": rng.uniform(0.05, 0.15, shape)}
    if tested:
        scores |= {name: rng.uniform(0.8, 1.0, shape) for name in ("test_accuracy", "validation_accuracy")}
    decay = 1 - np.log1p(EPOCHS) / np.log1p(EPOCHS[-1])
    curves = {f"{name}_curve": v[..., None] + (0.5 - v[..., None]) * decay for name, v in scores.items()}
    if tested:
        scores |= {"constant_test_accuracy": np.full(shape, 0.6), "linear_test_accuracy": np.full(shape, 0.85)}
    converged = (rng.random(shape) < 0.7) & (target is not None)
    scores |= {
        "converged": converged,
        "epochs_run": np.where(converged, rng.integers(20, 400, shape), EPOCHS[-1]),
        "status": np.where(converged, "target_reached", "out_of_epochs").astype(object),
        "d_global": rng.uniform(3, 4, shape),
        "d_local": np.full(shape, np.inf),
        "parameters": np.full(shape, 120),
    }
    settings = {"layers": "5x5", "task": "made_up", "optimizer": "sgd", "epochs": 1000, "target_mse": target}
    per_arm = {"sampling": sampling, "test_train_ratio": 0.5}
    return xr.Dataset(
        {name: (dims, v) for name, v in scores.items()} | {name: ((*dims, "epoch"), v) for name, v in curves.items()},
        dimensions
        | {"trial": np.arange(trials), "epoch": EPOCHS}
        | {name: (arms, np.full(shape[:-1], value)) for name, value in per_arm.items()}
        | {"arm_settings": ((*arms, "json"), np.full((*shape[:-1], 1), json.dumps(settings)))},
        {"settings": json.dumps(settings), "versions": '{"swjax": "0"}', "device": "cpu", "partial": 0, "data": ""},
    )


def interrupted(result, finished):
    """The result with only the trials where `finished` is true."""
    partial = result.where(finished).assign_attrs(partial=1)
    return partial.assign(status=result.status.where(finished, "not_run"))


@pytest.fixture(name="made_up")
def made_up_fixture():
    return made_up


@pytest.fixture(name="interrupted")
def interrupted_fixture():
    return interrupted
