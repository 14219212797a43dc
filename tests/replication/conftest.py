"""Made-up results with the arms, epochs and trials of the real presets."""

import json

import numpy as np
import pytest
import xarray as xr

from swjax.replication.jobs import Request
from swjax.settings.config import read_config
from swjax.training.marks import marks_until


def made_up_sweep(settings, error, convergence, run, accuracy, rng):
    """Each of the functions takes the grid, a Dataset of labels and single settings, and gives true means."""
    labels = {"arm": list(settings["arms"])} if "arms" in settings else {}
    labels |= {name: value for name, value in settings.items() if isinstance(value, list)}
    limit, shape = settings["epochs"], (*map(len, labels.values()), settings["trials"])
    grid = xr.Dataset(coords=labels | {"epoch": marks_until(limit)}, attrs=settings)

    def noise():
        return xr.DataArray(rng.random(shape), labels, (*labels, "trial"))

    curve = ((0.9 + 0.2 * noise()) * error(grid) * xr.ones_like(grid.epoch)).transpose(..., "trial", "epoch")
    final, converged = curve.isel(epoch=-1, drop=True), noise() < convergence(grid)
    scores = {"error": final, "test_error": final, "error_curve": curve, "test_error_curve": curve}
    scores |= dict.fromkeys(("accuracy", "test_accuracy"), 0.002 * (noise() - 0.5) + accuracy(grid))
    scores |= {"converged": converged, "epochs_run": ((0.9 + 0.2 * noise()) * run(grid)).where(converged, limit)}
    described = json.dumps({"epochs": limit, "target_mse": settings.get("target_mse")})
    return xr.Dataset(scores, {"arm_settings": described})


def made_up(
    preset, error=lambda _: 0.3, convergence=lambda _: 0.8, run=lambda _: 200, accuracy=lambda _: 0.95, **given
):
    rng = np.random.default_rng(0)
    sweeps = read_config(preset, given)
    if preset == "esla_tables":
        tuning = Request(preset, None, {}).reproduce_table()["tuning"]
        sweeps |= {f"{name}_tuning": settings | tuning for name, settings in sweeps.items()}
    return {name: made_up_sweep(settings, error, convergence, run, accuracy, rng) for name, settings in sweeps.items()}


@pytest.fixture(name="made_up")
def made_up_fixture():
    return made_up
