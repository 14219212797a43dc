import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax.errors import InputError
from swjax.tasks import synthetic
from swjax.tasks.task import Rows


@given(st.sampled_from([1, 3, 5, 70]), st.integers(1, 90), st.integers(0, 99))
def test_inputs_repeat_only_when_they_must(width, patterns, seed):
    x, y = synthetic.random_binary(width, 2, patterns).draw(np.random.default_rng(seed)).train
    assert (x.shape, y.shape) == ((patterns, width), (patterns, 2))
    assert set(np.unique(np.hstack([x, y]))) <= {0, 1}
    counts = np.unique(x, axis=0, return_counts=True)[1]
    assert len(counts) == min(patterns, 2**width)
    assert np.ptp(counts) <= 1


def test_error_floor_by_hand():
    rows = Rows(np.array([[0, 1], [0, 1], [0, 1], [1, 0]]), np.array([[0, 1], [1, 1], [1, 1], [0, 0]]))
    assert synthetic.error_floor(rows) == 1 / 8


def test_argmax_has_fresh_test_patterns():
    split = synthetic.argmax(5, 200).draw(np.random.default_rng(0))
    train, test = split.train, split.test
    for x, y in (train, test):
        np.testing.assert_array_equal(y, x == x.max(1, keepdims=True))
    assert test.x.shape == (200, 5)
    assert not np.isin(test.x[:, 0], train.x[:, 0]).any()


def test_two_bit_parity_is_xor():
    assert np.hstack(synthetic.parity(2).draw(None).train).tolist() == [[0, 0, 0], [1, 0, 1], [0, 1, 1], [1, 1, 0]]


def test_zero_patterns_are_refused():
    with pytest.raises(InputError, match="patterns=0 must be at least 1"):
        synthetic.random_binary(5, 5, 0)
    with pytest.raises(InputError, match="patterns=0 must be at least 1"):
        synthetic.argmax(5, 0)
