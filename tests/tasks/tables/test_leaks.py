import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from swjax.errors import InputError
from swjax.tasks.sources import open_task

N = 200
RNG = np.random.default_rng(0)
NOISE = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc"))
RISING = np.cumsum(RNG.integers(1000, 9000, N))
SORTED_CLASSES = np.repeat(["case", "control"], N // 2)
ORDERED = {
    "spread": RISING,
    "falling": RISING[::-1],
    "each twice": np.arange(N) // 2,
    "batches": np.arange(N) // 20,
    "seconds": 1.7e9 + np.cumsum(RNG.exponential(60, N)),
    "with gaps": np.where(RNG.random(N) < 0.1, np.nan, RISING),
    "dates": pd.date_range("2024-01-01", periods=N),
    "subjects": [f"S{i // 5}" for i in range(N)],
}
TARGETS = {
    "sorted classes": SORTED_CLASSES,
    "classes in four runs": np.repeat(list("abab"), [60, 40, 20, 80]),
    "sorted amounts": np.sort(RNG.normal(size=N)),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("column", ORDERED)
def test_a_column_in_row_order_is_refused_where_the_target_is_too(column, target):
    frame = NOISE.assign(v=ORDERED[column], y=TARGETS[target])
    with pytest.raises(InputError, match=r"column 'v' .* --drop=v"):
        open_task(frame, target="y")
    assert open_task(frame, target="y", drop=["v"]).inputs == ("a", "b", "c")
    assert len(open_task(frame, target="y", keep=["v"]).inputs) > 3


def test_an_id_that_is_only_roughly_in_order():
    jittered = RISING + np.random.default_rng(1).integers(0, 20_000, N)
    with pytest.raises(InputError, match="follows the row order"):
        open_task((NOISE.assign(v=jittered), SORTED_CLASSES))


@pytest.mark.parametrize("column", ORDERED)
def test_it_is_used_where_the_target_is_not(column):
    frame = NOISE.assign(v=ORDERED[column], y=np.random.default_rng(1).permutation(SORTED_CLASSES))
    from_column = sorted({f"v={subject}" for subject in ORDERED[column]}) if column == "subjects" else ["v"]
    assert open_task(frame, target="y").inputs == ("a", "b", "c", *from_column)


AMOUNTS = RNG.lognormal(5, 1, N)
CLASSES = RNG.integers(0, 3, N)


@pytest.mark.parametrize(
    ("copy", "y"),
    [
        (CLASSES, CLASSES),
        (np.array(["z", "x", "y"])[CLASSES], CLASSES),
        (np.where(RNG.random(N) < 0.2, np.nan, CLASSES), CLASSES),
        (AMOUNTS, AMOUNTS),
        (np.log(AMOUNTS), AMOUNTS),
        ((-1.09 * AMOUNTS).round(), AMOUNTS),
    ],
)
def test_a_copy_of_the_target_is_refused(copy, y):
    with pytest.raises(InputError, match="column 'v' is a copy of the target"):
        open_task((NOISE.assign(v=copy), y))


def test_all_such_columns_are_named_at_once():
    y = np.sort(CLASSES)
    x = pd.concat([NOISE.assign(patient=RISING, again=y), pd.get_dummies(y, prefix="is")], axis=1)
    with pytest.raises(InputError, match="--drop=patient,again,is_0,is_1,is_2,"):
        open_task((x, y))


IRIS = datasets.load_iris(as_frame=True).frame
TIME = np.arange(N)
HONEST = {
    "iris": IRIS,
    "iris by petal length": IRIS.sort_values("petal length (cm)", kind="stable"),
    "iris by class and petal length": IRIS.sort_values(["target", "petal length (cm)"]),
    "diabetes by target": datasets.load_diabetes(as_frame=True).frame.sort_values("target"),
    "digits by class": datasets.load_digits(as_frame=True).frame[:400].sort_values("target"),
    "a trend": NOISE.assign(year=2000 + TIME // 12, people=RISING, target=TIME + RNG.normal(0, 3, N)),
    "a dated trend": NOISE.assign(day=ORDERED["dates"], target=TIME + RNG.normal(0, 3, N)),
    "a curve": pd.DataFrame({"x": TIME / N, "target": np.exp(TIME / N)}),
    "a mark of one class": NOISE.assign(feathers=CLASSES == 0, target=CLASSES),
    "classes far apart": NOISE.assign(v=np.repeat(np.arange(10), 20) + RNG.random(N) / 2, target=TIME // 20),
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_predictors_are_used(case):
    assert len(open_task(HONEST[case], target="target").inputs) == HONEST[case].shape[1] - 1
