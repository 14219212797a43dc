import numpy as np
import pytest
from sklearn import datasets

from swjax.errors import InputError
from swjax.tasks.sources import open_task

N = 150
RNG = np.random.default_rng(0)
IDS = {
    "counter": ("a", np.arange(N)),
    "countdown in floats": ("a", np.arange(N, 0, -1.0)),
    "shuffled": ("a", RNG.permutation(N) + 1000),
    "gappy": ("a", np.cumsum(RNG.integers(1, 30, N))),
    "shuffled and gappy": ("a", RNG.permutation(4 * N)[:N]),
    "with a stray value": ("a", np.append(RNG.permutation(N - 1), 999_999)),
    "pandas index of a sample": ("", RNG.permutation(10**5)[:N]),
    "pandas index saved twice": ("Unnamed: 0", RNG.permutation(10**5)[:N]),
    "named": ("PatientID", RNG.integers(0, 40, N)),
    "text": ("a", [f"P{i:03}" for i in range(N)]),
    "serial numbers without header": (None, np.sort(RNG.integers(10**6, 10**7, N))),
}
MEASUREMENTS = {
    "prices": ("price", RNG.integers(80_000, 900_000, N)),
    "prices without header": (None, RNG.integers(80_000, 900_000, N)),
    "sorted prices": ("price", np.sort(RNG.integers(80_000, 900_000, N))),
    "sorted areas": ("area", np.sort(RNG.integers(500, 3500, N))),
    "ages": ("age", RNG.integers(18, 90, N)),
    "hours": ("hour", np.arange(N) % 24),
    "a name that ends in id": ("acid", RNG.integers(0, 10**4, N)),
    "an index that measures": ("heat index", RNG.integers(20, 45, N)),
    "categories": ("store_id", RNG.choice(["north", "south"], N)),
}


def _table(name, values):
    classes = np.random.default_rng(1).choice(["a", "b"], N)
    rows = [[value, i % 7 / 2, classes[i]] for i, value in enumerate(values)]
    return rows if name is None else [[name, "x", "y"], *rows]


@pytest.mark.parametrize("case", IDS)
def test_an_id_is_refused_until_dropped_or_kept(open_text, case):
    rows = _table(*IDS[case])
    with pytest.raises(InputError, match=r"looks like an id .*--drop=.*--keep"):
        open_text(rows, target=3)
    assert len(open_text(rows, target=3, drop=(1,)).inputs) == 1
    assert len(open_text(rows, target=3, keep=(1,)).inputs) > 1


@pytest.mark.parametrize("case", MEASUREMENTS)
def test_a_measurement_is_used(open_text, case):
    assert len(open_text(_table(*MEASUREMENTS[case]), target=3).inputs) > 1


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_linnerud, datasets.load_diabetes])
def test_scikit_learns_measurements_are_used(load):
    x, y = load(return_X_y=True)
    assert len(open_task((x, y)).inputs) == x.shape[1]


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_wisconsin_sample_number_is_refused(public_data, open_text, shuffle):
    lines = (public_data / "uci" / "breast-cancer-wisconsin.data").read_text().splitlines()
    with pytest.raises(InputError, match="column 1 looks like an id"):
        open_text("\n".join(np.random.default_rng(0).permutation(lines) if shuffle else lines), target=11)
