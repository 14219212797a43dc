import numpy as np
import pandas as pd
import pytest

import swjax
from swjax.errors import InputError
from swjax.tasks.sources import open_task

RNG = np.random.default_rng(0)
X = np.column_stack([np.full(80, 7.0), RNG.normal(size=(80, 3))])
FRAME = pd.DataFrame(X, columns=list("abcd"))
BITS = RNG.integers(0, 2, (80, 12))
IMAGES = np.pad(RNG.integers(0, 256, (40, 2, 2), np.uint8), ((0, 0), (1, 1), (1, 1)))
LARGE = np.pad(RNG.random((21_000, 99), np.float32), ((0, 0), (0, 1)))


@pytest.mark.parametrize(
    "arrays",
    [(X, X), (X, X.copy()), (FRAME, FRAME), (BITS, BITS.copy()), (IMAGES, IMAGES), (LARGE, LARGE)],
    ids=["same", "copy", "frame", "bits", "images", "large"],
)
def test_inputs_as_targets_make_an_autoencoder(arrays):
    task = open_task(arrays)
    train = task.draw(RNG).train
    assert task.kind == "regression"
    np.testing.assert_allclose(train.y, train.x, atol=1e-5)


def test_an_autoencoder_learns_and_returns_its_constant():
    result = swjax.sweep(task=(X, X), hidden="8", optimizer="adam", learning_rate=0.02, epochs=300, trials=1)
    assert result["test_error"].item() < result["constant_test_error"].item() / 3
    np.testing.assert_allclose(swjax.network(result, trial=0).predict(X)[:, 0], 7, atol=0.2)


def test_some_targets_may_be_constant_but_not_all():
    inputs = RNG.normal(size=(80, 2))
    assert "the same in every row: column 'y1'" in open_task((inputs, X)).summary
    with pytest.raises(InputError, match="the same value in every row"):
        open_task((inputs, X[:, [0, 0]]))


def test_targets_left_among_other_inputs_are_still_refused():
    with pytest.raises(InputError, match="column 3 is a copy of the target"):
        open_task((X, X[:, 2:]))
