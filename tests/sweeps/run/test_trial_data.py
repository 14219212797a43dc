"""Trials that share one table of float32 rows each see what their own float64 scaling gives."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import force_backend, sweep

import swjax
from swjax.sweeps.plan.program import DataPlan
from swjax.sweeps.run.trial_data import separate_data, shared_data
from swjax.tasks.moments import moments
from swjax.tasks.task import Rows, Scaling, Split, input_limit
from swjax.training.host import take_trials


def split_of(rows, order):
    numbers = {"train": order[:20], "validation": order[20:30], "test": order[30:]}
    scaling = Scaling(*moments(rows.x, numbers["train"]), *moments(rows.y, numbers["train"]))
    return Split(rows, numbers, scaling, input_limit(20))


def assert_each_trial_sees_its_own_scaling(rows, sampling):
    order = np.arange(40, dtype=np.int32)
    splits = [split_of(rows, order), split_of(rows, order[::-1])]  # Only the first trains on the first rows.
    plan = DataPlan((20, 10, 10), sampling, gathers_rows=True, is_scaled=True)
    shared, separate = shared_data(plan, splits[0], jax.devices("cpu")[0]), separate_data(plan, splits[0], splits)
    for trial, split in enumerate(splits[:1] if sampling == "fixed" else splits):
        data = jax.device_put(take_trials(separate, trial)).completed_by(shared)
        for part, patterns in data.parts().items():
            batch, expected = patterns.gathered(), split.scaled(split.numbers[part])
            np.testing.assert_allclose(batch.x.T, expected.x, atol=1e-4)
            np.testing.assert_allclose(batch.y.T, expected.y, rtol=1e-4, atol=1e-4)


@settings(max_examples=40)
@given(
    offset=st.sampled_from([0, 1e3, -1e7, 1e12]),
    outlier=st.sampled_from([0, 1e6, -1e12, 1e25]),
    dtype=st.sampled_from([np.float64, np.float32]),
    sampling=st.sampled_from(["fixed", "resampled"]),
)
def test_neither_an_outlier_nor_an_offset_costs_digits(offset, outlier, dtype, sampling):
    x, y = np.random.default_rng(0).normal(offset, size=(2, 40, 3))
    x[4, 0] = y[5, 1] = outlier
    x[7, 2] = np.nan
    assert_each_trial_sees_its_own_scaling(Rows(x.astype(dtype), y), sampling)


@pytest.mark.parametrize("sampling", ["fixed", "resampled"])
def test_values_too_small_for_float32_are_not_lost(sampling):
    assert_each_trial_sees_its_own_scaling(Rows(*np.random.default_rng(0).normal(0, 1e-45, (2, 40, 3))), sampling)


def test_an_outlier_spoils_no_trial_that_does_not_train_on_it(monkeypatch):
    force_backend(monkeypatch, "kernel")
    x = np.random.default_rng(0).normal(size=(600, 32))
    y = np.where(x[:, 0] > 0, "up", "down")
    for row in range(4):  # One of these is among the rows that give the sweep its shapes.
        x[row, 0] = np.sign(x[row, 0]) * 1e12
    left_out = {"layers": None, "patterns": None, "n_rewire": None}
    result = sweep(task=(x, y), **left_out, optimizer="adam", batch_size=32, trials=32, epochs=20)
    n_clean = 0
    for trial in range(32):
        network = swjax.network(result, trial=trial)
        rows = network.rows("test")
        assert (network.predict(x[rows]) == y[rows]).mean() == pytest.approx(result.test_accuracy[trial].item())
        if network.rows("train")[0] >= 4:
            n_clean += 1
            assert result.test_accuracy[trial] > 0.85
    assert n_clean
