import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from swjax.tasks.baselines import baselines
from swjax.tasks.sources import open_task
from swjax.tasks.synthetic import split_of
from swjax.tasks.task import Rows, Split


def _split(load, **options):
    return open_task(load(return_X_y=True), **options).draw(np.random.default_rng(0))


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_the_linear_classifier_is_scikit_learns_logistic_regression(load):
    split = _split(load)
    train, test = split.train, split.test
    with threadpool_limits(1):  # threads only slow so small a fit
        model = LogisticRegression(tol=1e-8, max_iter=1000).fit(train.x.astype(float), train.y.argmax(axis=1))
    scores = baselines(split, "classification")
    assert scores["linear_test_accuracy"] == pytest.approx(model.score(test.x, test.y.argmax(axis=1)), abs=0.005)
    assert scores["linear_test_error"] == pytest.approx(np.abs(model.predict_proba(test.x) - test.y).mean(), abs=0.002)


def test_one_output_scores_as_two():
    one, two = (baselines(_split(datasets.load_breast_cancer, n_outputs=n), "classification") for n in (1, 2))
    assert one == pytest.approx(two)


def test_regression_errors_are_in_the_targets_units():
    split = _split(datasets.load_linnerud)
    train, test, scaling = split.train, split.test, split.scaling
    y, test_y = (rows.y * scaling.output_scale + scaling.output_offset for rows in (train, test))
    expected = {
        "constant_test_error": np.abs(y.mean(axis=0) - test_y).mean(),
        "linear_test_error": np.abs(Ridge().fit(train.x, y).predict(test.x) - test_y).mean(),
    }
    assert baselines(split, "regression") == pytest.approx(expected, rel=1e-4)


def test_the_majority_is_that_of_the_training_rows_and_a_class_may_be_absent():
    train, test = (Rows(np.ones((4, 1)), np.eye(3)[classes]) for classes in ([0, 0, 0, 1], [0, 1, 1, 2]))
    scores = baselines(split_of(*train, *test), "classification")
    assert scores["constant_test_accuracy"] == scores["linear_test_accuracy"] == 0.25
    assert scores["constant_test_error"] == 0.5


def test_no_test_rows_no_baselines():
    assert baselines(split_of(np.ones((3, 2)), np.ones((3, 1))), "patterns") == {}


def test_balanced_accuracy_is_scikit_learns():
    split = _split(datasets.load_breast_cancer)
    train, test = split.train, split.test
    with threadpool_limits(1):
        model = LogisticRegression(tol=1e-8, max_iter=1000).fit(train.x.astype(float), train.y.argmax(axis=1))
    expected = balanced_accuracy_score(test.y.argmax(axis=1), model.predict(test.x))
    scores = baselines(split, "classification")
    assert scores["linear_test_balanced_accuracy"] == pytest.approx(expected, abs=0.01)
    assert scores["constant_test_balanced_accuracy"] == 0.5


def _large_split(n_rows, n_inputs, kind):
    """Inputs share five factors, as pixels do, and the target is linear in them but for noise."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, n_inputs)) + rng.normal(size=(n_rows, n_inputs))
    y = x @ rng.normal(size=(n_inputs, 3)) / n_inputs**0.5 + rng.normal(size=(n_rows, 3))
    if kind == "classification":
        y = np.eye(3)[y.argmax(axis=1)]
    return split_of(x[2000:], y[2000:], x[:2000], y[:2000])


@pytest.mark.parametrize(("n_rows", "n_inputs"), [(40_000, 10), (8000, 150), (2200, 1000)])
def test_a_large_classification_is_about_as_good_as_the_exact_one(n_rows, n_inputs):
    split = _large_split(n_rows, n_inputs, "classification")
    with threadpool_limits(1):
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(split.train.x, split.train.y.argmax(axis=1))
        scores = baselines(split, "classification")
    exact = model.score(split.test.x, split.test.y.argmax(axis=1))
    assert scores["linear_test_accuracy"] == pytest.approx(exact, abs=0.02)


def test_a_large_regression_is_about_as_good_as_the_exact_one():
    split = _large_split(12_000, 500, "regression")
    with threadpool_limits(1):
        exact = np.abs(Ridge().fit(*split.train).predict(split.test.x) - split.test.y).mean()
        assert baselines(split, "regression")["linear_test_error"] == pytest.approx(exact, rel=0.02)


def test_a_large_split_is_read_in_blocks_and_within_the_effort(monkeypatch):
    rng = np.random.default_rng(0)
    rows = Rows(rng.integers(0, 256, (100, 3072), np.uint8), np.eye(10)[np.arange(100) % 10])
    split = Split(rows, {"train": np.arange(10**6) % 100, "validation": np.arange(0), "test": np.arange(100)})
    counts, scaled = [], Split.scaled
    monkeypatch.setattr(Split, "scaled", lambda self, numbers: counts.append(len(numbers)) or scaled(self, numbers))
    scores = baselines(split, "classification", effort=0.2)
    assert max(counts) <= 512
    assert sum(counts) * 3072 < 10**7
    assert scores == baselines(split, "classification", effort=0.2)
