import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from swjax.tasks.baselines import baselines
from swjax.tasks.sources import open_task
from swjax.tasks.task import Rows, Split


def _split(load, **options):
    return open_task(load(return_X_y=True), **options).draw(np.random.default_rng(0))


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_the_linear_classifier_is_scikit_learns_logistic_regression(load):
    train, _, test, _ = split = _split(load)
    with threadpool_limits(1):  # threads only slow so small a fit
        model = LogisticRegression(tol=1e-8, max_iter=1000).fit(train.x.astype(float), train.y.argmax(axis=1))
    scores = baselines(split, "classification")
    assert scores["linear_test_accuracy"] == pytest.approx(model.score(test.x, test.y.argmax(axis=1)), abs=0.005)
    assert scores["linear_test_error"] == pytest.approx(np.abs(model.predict_proba(test.x) - test.y).mean(), abs=0.002)


def test_one_output_scores_as_two():
    one, two = (baselines(_split(datasets.load_breast_cancer, n_outputs=n), "classification") for n in (1, 2))
    assert one == pytest.approx(two)


def test_regression_errors_are_in_the_targets_units():
    train, _, test, scaling = split = _split(datasets.load_linnerud)
    y, test_y = (rows.y * scaling.output_scale + scaling.output_offset for rows in (train, test))
    expected = {
        "constant_test_error": np.abs(y.mean(axis=0) - test_y).mean(),
        "linear_test_error": np.abs(Ridge().fit(train.x, y).predict(test.x) - test_y).mean(),
    }
    assert baselines(split, "regression") == pytest.approx(expected, rel=1e-4)


def test_the_majority_is_that_of_the_training_rows_and_a_class_may_be_absent():
    train, test = (Rows(np.ones((4, 1)), np.eye(3)[classes]) for classes in ([0, 0, 0, 1], [0, 1, 1, 2]))
    scores = baselines(Split(train, train, test), "classification")
    assert scores["constant_test_accuracy"] == scores["linear_test_accuracy"] == 0.25
    assert scores["constant_test_error"] == 0.5


def test_no_test_rows_no_baselines():
    rows, none = (Rows(np.ones((n, 2)), np.ones((n, 1))) for n in (3, 0))
    assert baselines(Split(rows, none, none), "patterns") == {}


def test_balanced_accuracy_is_scikit_learns():
    train, _, test, _ = split = _split(datasets.load_breast_cancer)
    with threadpool_limits(1):
        model = LogisticRegression(tol=1e-8, max_iter=1000).fit(train.x.astype(float), train.y.argmax(axis=1))
    expected = balanced_accuracy_score(test.y.argmax(axis=1), model.predict(test.x))
    scores = baselines(split, "classification")
    assert scores["linear_test_balanced_accuracy"] == pytest.approx(expected, abs=0.01)
    assert scores["constant_test_balanced_accuracy"] == 0.5
