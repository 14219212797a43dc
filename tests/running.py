"""Sweeps for tests. Most use one small network, so that few programs are compiled."""

import dataclasses
import os
import subprocess
import sys

import numpy as np

import swjax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms
from swjax.sweeps.streams import data_generator
from swjax.training.backends import choice

SMALL = {"layers": "3x4", "patterns": 6, "n_rewire": 8, "optimizer": "sgd", "trials": 16, "epochs": 30}
SWJAX = [sys.executable, "-m", "swjax"]


def sweep(**settings):
    """SMALL under these settings. A test leaves out what its task or wiring would refuse, as with `patterns=None`."""
    return swjax.sweep(**SMALL | settings, progress=False)


def splits(**settings):
    """Each trial's data."""
    arm = resolve_arms(Grid.of(check(SMALL | settings)))[0]
    return [arm.task.draw(data_generator(arm.settings.seed, trial)) for trial in range(arm.settings.trials)]


def force_backend(monkeypatch, name, **changes):
    """The choice depends on the epochs, the trials and the machine, and backends round differently."""

    def forced(work):
        return dataclasses.replace(choice.BACKENDS[name].propose(work), **changes)

    monkeypatch.setattr(choice, "choose_backend", forced)


def flags(**settings):
    text = {name: ",".join(map(str, value)) if isinstance(value, list) else value for name, value in settings.items()}
    return [f"--{name}={value}" for name, value in (SMALL | text).items() if value is not None]


def python(code, **environment):
    """What the code prints in a fresh process."""
    # A short process has little garbage, and would spend a third of its time looking for it.
    code = f"import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n{code}"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same_numbers(result, expected):
    assert result.data_vars.keys() == expected.data_vars.keys()
    for name in expected.data_vars:
        np.testing.assert_array_equal(result[name], expected[name], err_msg=name)
