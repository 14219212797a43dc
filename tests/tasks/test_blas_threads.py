import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401 (its BLAS is to be limited too)
from threadpoolctl import threadpool_info, threadpool_limits

import swjax
from swjax.tasks import linear
from swjax.tasks.blas_threads import one_blas_thread


def _limits():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def users_limit():
    with threadpool_limits(3, "blas"):
        if _limits() != {3}:
            pytest.skip("this BLAS has no threads to limit")
        yield


def test_the_limit_comes_back_when_the_last_thread_leaves(users_limit):
    first_block, second_block = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(first_block.__enter__).result()
        second.submit(second_block.__enter__).result()
        first.submit(first_block.__exit__, None, None, None).result()
        assert second.submit(_limits).result() == {1}
        second.submit(second_block.__exit__, None, None, None).result()
        assert _limits() == {3}


def test_the_limit_comes_back_after_an_error(users_limit):
    with pytest.raises(ZeroDivisionError), one_blas_thread():
        raise ZeroDivisionError
    assert _limits() == {3}


def test_a_sweeps_baselines_run_on_one_thread(users_limit, monkeypatch):
    seen, design = set(), linear.LinearModel.design
    monkeypatch.setattr(linear.LinearModel, "design", lambda *arguments: seen.update(_limits()) or design(*arguments))
    x = np.random.default_rng(0).normal(size=(40, 3))
    swjax.sweep(task=(x, x[:, 0] > x[:, 1]), hidden="4", trials=4, epochs=1)
    assert seen == {1} and _limits() == {3}


_BEFORE_SCIPY_IS_LOADED = """
import numpy as np
from threadpoolctl import threadpool_info
from swjax.tasks import baselines, linear, task

limits = lambda: [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]
before, seen, loss = set(limits()), set(), linear._logistic_loss
linear._logistic_loss = lambda *arguments: seen.update(limits()) or loss(*arguments)
split = task.Split(task.Rows(np.eye(2), np.eye(2)), dict.fromkeys(task.PARTS, np.arange(2)))
baselines.baselines(split, "classification")
assert seen == {1} and set(limits()) == before, (before, seen, limits())
"""


def test_a_blas_that_the_baseline_loads_is_limited_too():
    subprocess.run([sys.executable, "-c", _BEFORE_SCIPY_IS_LOADED], check=True)
