import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from swjax.errors import InputError
from swjax.tasks.sources import open_task


def _parts(split):
    return split.train, split.validation, split.test


def _row_numbers(split):
    """Input 0 of these tests holds each row's number."""
    scale, offset = split.scaling.input_scale[0], split.scaling.input_offset[0]
    return [np.rint(rows.x[:, 0] * scale + offset).astype(int) for rows in _parts(split)]


@given(st.lists(st.integers(2, 40), min_size=2, max_size=5), st.integers(0, 1000))
def test_splits_are_disjoint_stratified_and_of_one_shape(sizes, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    task = open_task((np.arange(len(classes)), classes), keep=(1,), problem="classification")
    split, other = (task.draw(np.random.default_rng(seed + i)) for i in range(2))
    parts = _row_numbers(split)
    assert sorted(np.concatenate(parts)) == list(range(len(classes)))
    for rows, others, numbers, share in zip(_parts(split), _parts(other), parts, (0.5, 0.25, 0.25), strict=True):
        assert rows.x.dtype == rows.y.dtype == np.float32
        np.testing.assert_array_equal(rows.y, np.eye(len(sizes))[classes[numbers]])
        np.testing.assert_array_equal(rows.y.sum(axis=0), others.y.sum(axis=0))
        assert np.abs(rows.y.sum(axis=0) - share * np.array(sizes)).max() < 1


def test_a_draw_depends_on_its_generator_alone_and_any_row_may_be_tested():
    task = open_task((np.arange(40), np.arange(40) % 2), keep=(1,))
    tested = [_row_numbers(task.draw(np.random.default_rng(seed)))[2].tolist() for seed in [0, *range(40)]]
    assert tested[0] == tested[1] != tested[2]
    assert len(np.unique(tested)) == 40


def test_scaling_and_imputation_come_from_the_training_rows():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.arange(200), rng.normal(1e9, 3, 200), np.full(200, 0.1)])
    x[::3, 1] = np.nan
    y = rng.normal(500, 80, (200, 2))
    split = open_task((x, y), keep=(1,)).draw(rng)
    parts = _row_numbers(split)
    inputs, targets = StandardScaler().fit(x[parts[0]]), StandardScaler().fit(y[parts[0]])
    for rows, numbers in zip(_parts(split), parts, strict=True):
        np.testing.assert_allclose(rows.x, np.nan_to_num(inputs.transform(x[numbers])), atol=1e-5)
        np.testing.assert_allclose(rows.y, targets.transform(y[numbers]), atol=1e-5)
    np.testing.assert_allclose(split.scaling.output_scale, targets.scale_)
    np.testing.assert_allclose(split.scaling.output_offset, targets.mean_)


def test_regression_is_stratified_by_the_targets_deciles():
    task = open_task((np.arange(200), np.arange(200) + 0.5), keep=(1,))
    tested = _row_numbers(task.draw(np.random.default_rng(0)))[2]
    assert np.bincount(tested // 20).tolist() == [5] * 10


@pytest.mark.parametrize("jitter", [0, 1e-9])
def test_a_nearly_constant_column_does_not_blow_up(jitter):
    rng = np.random.default_rng(0)
    x, test_x = rng.normal(size=(2, 90, 2))
    x[:, 1] *= jitter
    test_x[:, 1] = 1e6
    split = open_task((x, x[:, 0] + rng.normal(0, 0.3, 90), test_x, test_x[:, 0])).draw(rng)
    assert np.abs(split.test.x).max() == 10


X, CLASSES = np.random.default_rng(0).normal(size=(200, 2)), np.repeat([0, 1, 2], [100, 60, 40])


def test_trials_share_their_rows():
    task = open_task((X, CLASSES))
    first, second = (task.draw(np.random.default_rng(seed)) for seed in range(2))
    assert first.rows is second.rows
    np.testing.assert_array_equal(first.rows.x, X)
    assert {numbers.dtype for numbers in first.numbers.values()} == {np.dtype(np.int32)}
    assert (task.sampling, task.fixed_test, task.keeps_best) == ("resampled", False, True)


@given(st.integers(1, 20), st.integers(0, 19))
def test_any_shares_are_met_exactly_and_in_each_class(train, validation):
    validation = min(validation, 20 - train)
    twentieths = np.array([train, validation, 20 - train - validation])
    task = open_task((X, CLASSES), split="/".join(map(str, twentieths / 20)))
    split = task.draw(np.random.default_rng(0))
    assert sorted(np.concatenate(list(split.numbers.values()))) == list(range(200))
    for rows, share in zip(_parts(split), twentieths, strict=True):
        np.testing.assert_array_equal(rows.y.sum(axis=0), share * np.array([5, 3, 2]))
    assert task.keeps_best == (validation > 0)
    assert task.sampling == ("fixed" if train == 20 else "resampled")


def test_the_usual_shares_give_the_usual_split_and_others_another_fingerprint():
    usual, same, other = (open_task((X, CLASSES), split=split) for split in (None, "0.5/0.25/0.25", "0.6/0.2/0.2"))
    np.testing.assert_equal(*(task.draw(np.random.default_rng(0)).numbers for task in (usual, same)))
    assert other.fingerprint not in (usual.fingerprint, same.fingerprint)


@pytest.mark.parametrize(("split", "sizes"), [("0.9/0.1/0", (90, 10, 100)), ("1/0/0", (100, 0, 100))])
def test_beside_test_rows_the_shares_divide_the_others(split, sizes):
    task = open_task((X[::2], CLASSES[::2], X[1::2], CLASSES[1::2]), split=split)
    assert task.draw(np.random.default_rng(0)).sizes == sizes
    assert task.fixed_test


@pytest.mark.parametrize(
    ("arrays", "split", "message"),
    [
        ((X, CLASSES), "0/0.5/0.5", "no rows to train on"),
        ((X, CLASSES), "0.899/0.1/0.001", "none of the 200 rows .* to test"),
        ((X[::2], CLASSES[::2], X[1::2], CLASSES[1::2]), "0.8/0.1/0.1", "those are given"),
    ],
)
def test_shares_that_cannot_be_met_are_refused(arrays, split, message):
    with pytest.raises(InputError, match=message):
        open_task(arrays, split=split)
