import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from swjax.errors import InputError
from swjax.tasks.sources import open_task


def _parts(split):
    return split.train, split.validation, split.test


def _raw_rows(split):
    scaling = split.scaling
    return [set(map(tuple, (rows.x * scaling.input_scale + scaling.input_offset).round(3))) for rows in _parts(split)]


def _noise(rng, n, columns):
    return rng.normal(size=(n, columns)).round(3)


COPIED = {
    "four times": lambda rng: (_noise(rng, 50, 5), np.full(50, 4)),
    "one column": lambda rng: (_noise(rng, 50, 1), np.full(50, 4)),
    "one measured column": lambda rng: (np.hstack([_noise(rng, 50, 1), rng.random((50, 2)) < 0.5]), np.full(50, 3)),
    "bits": lambda rng: (rng.integers(0, 2, (60, 24)), np.full(60, 2)),
    "unevenly": lambda rng: (_noise(rng, 60, 3), rng.integers(1, 9, 60)),
    "a few rows often": lambda rng: (_noise(rng, 100, 4), np.repeat([10, 1], [10, 90])),
    "one row once": lambda rng: (_noise(rng, 100, 4), np.repeat([2, 1], [1, 99])),
}


@pytest.mark.parametrize("amounts", [False, True])
@pytest.mark.parametrize("case", COPIED)
def test_copies_never_straddle_a_split(case, amounts):
    rng = np.random.default_rng(0)
    x, times = COPIED[case](rng)
    y = rng.normal(size=len(x)) if amounts else rng.integers(0, 2, len(x))
    rows = rng.permutation(np.repeat(np.arange(len(x)), times))
    task = open_task((x[rows], y[rows]))
    splits = [task.draw(np.random.default_rng(seed)) for seed in range(10)]
    assert len({tuple(len(part.x) for part in _parts(split)) for split in splits}) == 1
    assert sum(len(part.x) for part in _parts(splits[0])) == len(rows)
    for train, validation, test in map(_raw_rows, splits):
        assert not (train & validation or train & test or validation & test)
    assert len({frozenset(_raw_rows(split)[2]) for split in splits}) == 10


NATURAL = {
    "five bits": lambda rng: rng.integers(0, 2, (300, 5)),
    "twelve bits": lambda rng: rng.integers(0, 2, (300, 12)),
    "rare bits": lambda rng: rng.random((300, 30)) < 0.04,
    "one-hot": lambda rng: pd.get_dummies(pd.DataFrame(rng.integers(0, 3, (300, 6))).astype(str)),
    "ratings that agree": lambda rng: (rng.normal(size=(300, 1)) + rng.normal(0, 0.6, (300, 6))).round(),
    "ages": lambda rng: rng.integers(18, 80, (300, 1)),
    "rounded": lambda rng: rng.normal(size=(300, 2)).round(1),
    "mostly zero": lambda rng: rng.exponential(size=(300, 1)) * (rng.random((300, 1)) < 0.5),
}


@pytest.mark.parametrize("case", NATURAL)
def test_natural_repeats_split_as_any_rows_do(case):
    for rng in map(np.random.default_rng, range(5)):
        assert "copies" not in open_task((NATURAL[case](rng), rng.integers(0, 2, 300))).summary


def test_the_fingerprint_and_split_of_iris_are_those_of_stored_runs():
    task = open_task(datasets.load_iris(return_X_y=True))
    assert task.fingerprint.startswith("14fbed")
    assert [len(rows.x) for rows in _parts(task.draw(np.random.default_rng(0)))] == [75, 38, 37]


@pytest.mark.parametrize(("name", "target"), [("ann-train.data", 22), ("iris.csv", 5)])
def test_the_repeats_of_uci_tables_are_natural(public_data, name, target):
    assert "copies" not in open_task(public_data / "uci" / name, target=target).summary


def test_copies_of_test_rows_are_not_trained_on():
    rng = np.random.default_rng(0)
    x, y = _noise(rng, 100, 4), rng.integers(0, 2, 100)
    task = open_task((x[:80], y[:80], x[60:], y[60:]))
    train, validation, test = _raw_rows(task.draw(rng))
    assert (len(train | validation), len(test), len(train | validation | test)) == (60, 40, 100)
    assert "rows dropped from training as copies of test rows: 20" in task.summary
    with pytest.raises(InputError, match="0 rows that are not copies of test rows"):
        open_task((x, y, x, y))
