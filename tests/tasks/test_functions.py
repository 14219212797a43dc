import numpy as np
import pandas as pd
import pytest

from swjax.errors import InputError
from swjax.tasks.baselines import baselines
from swjax.tasks.functions import function_task


def _labelled(labels, n=200, p=None):
    def draw(rng):
        x, y = rng.normal(5, 1, (2, n, 3)), rng.choice(labels, (2, n), p=p)
        return x[0], y[0], x[1], y[1]

    return draw


@pytest.mark.parametrize("problem", [None, "classification"])
@pytest.mark.parametrize("labels", [np.arange(10), np.array(["a", "b", "c"]), np.array([-1, 1])])
def test_labels_become_one_hot_and_rows_stay_as_they_are(labels, problem):
    draw = _labelled(labels)
    task = function_task(draw, "f", problem, None)
    split, (x, y, _, y_test) = task.draw(np.random.default_rng(7)), draw(np.random.default_rng(7))
    assert (task.kind, task.from_user, task.outputs) == ("classification", True, tuple(map(str, labels)))
    np.testing.assert_array_equal(split.train.x, x.astype(np.float32))
    np.testing.assert_array_equal(split.train.y, pd.get_dummies(y))
    np.testing.assert_array_equal(split.test.y, pd.get_dummies(y_test))
    assert baselines(split, task.kind)["linear_test_accuracy"] < 1 / len(labels) + 0.15


def test_a_class_that_the_first_draw_lacks_has_its_output():
    draw = _labelled(np.arange(3), n=4, p=[0.02, 0.49, 0.49])
    assert 0 not in np.concatenate(draw(np.random.default_rng(0))[1::2])
    task = function_task(draw, "f", None, None)
    assert {task.draw(np.random.default_rng(seed)).train.y.shape for seed in range(200, 300)} == {(4, 3)}


@pytest.mark.parametrize(
    ("y", "n_outputs", "kind", "width"),
    [
        ([True, False] * 4, None, "classification", 1),
        ([0.0, 1.0] * 4, 2, "classification", 2),
        (pd.Series(["no", "yes"] * 4), 1, "classification", 1),
        (np.eye(4)[[0, 1, 2, 3] * 2], None, "classification", 4),
        (np.ones((8, 2)), None, "patterns", 2),
        (np.arange(8) / 2, None, "regression", 1),
        ([0, 1, 2, 3] * 2, 1, "regression", 1),
        ([0, 3, 3, 4, 7, 3, 4, 4], None, "regression", 1),
    ],
)
def test_what_the_targets_make_of_it(y, n_outputs, kind, width):
    task = function_task(lambda rng: (rng.random(8), y), "f", None, n_outputs)
    assert (task.kind, task.draw(np.random.default_rng(0)).train.y.shape) == (kind, (8, width))


@pytest.mark.parametrize(
    ("draw", "problem", "message"),
    [
        (lambda rng: rng.random(4), None, r"must return \(x, y\)"),
        (lambda rng: ([[1], [1, 2]], [0, 1]), None, r"must return \(x, y\)"),
        (lambda rng: (np.ones((0, 3)), np.ones(0)), None, "returned no rows"),
        (lambda rng: (np.ones(3), np.ones(4)), None, "shapes that do not match"),
        (lambda rng: ([1, np.nan], [0, 1]), None, "not finite"),
        (lambda rng: (rng.random(9), rng.random(9)), "classification", "too many classes"),
        (lambda rng: (np.ones(2), np.ones((2, 2))), "classification", "not one-hot"),
        (lambda rng: (np.ones(2), ["a", "b"]), "regression", "returned words"),
        (lambda rng: (rng.random(rng.integers(1, 99)),) * 2, None, "same shapes in every trial"),
    ],
)
def test_errors_name_the_cause(draw, problem, message):
    with pytest.raises(InputError, match=message):
        function_task(draw, "f", problem, None).draw(np.random.default_rng(1))


def test_a_function_counts_by_what_it_draws():
    def fingerprint(draw, label="f", problem=None):
        return function_task(draw, label, problem, None).fingerprint

    original = fingerprint(_labelled([0, 1, 2]))
    assert original == fingerprint(_labelled([0, 1, 2]), label="renamed")
    others = [
        fingerprint(_labelled([0, 1, 2], n=201)),
        fingerprint(_labelled([0, 1, 2], p=[0.3, 0.3, 0.4])),
        fingerprint(_labelled(["a", "b", "c"])),
        fingerprint(_labelled([0, 1, 2]), problem="regression"),
    ]
    assert len({original, *others}) == 5
