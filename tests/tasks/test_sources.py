import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.datasets import load_digits, load_iris

from swjax.errors import InputError
from swjax.tasks.sources import open_task

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "pair",
    [
        load_iris(return_X_y=True, as_frame=True),
        (X.tolist(), Y.tolist()),
        (X, Y.astype(float)),
        (X, Y.astype(str)),
        (X, Y[:, None]),
        (X, np.eye(3)[Y]),
        (X, pd.get_dummies(Y)),
        (scipy.sparse.csr_array(X), pd.Series(Y, dtype="category")),
    ],
)
def test_forms_of_the_same_arrays(pair):
    task = open_task(pair)
    assert (task.fingerprint, task.outputs) == (open_task((X, Y)).fingerprint, ("0", "1", "2"))


def test_a_frame_keeps_its_names_categories_and_gaps():
    x = pd.DataFrame(
        {
            "size": pd.array([1, None, 3, 1], "Int64"),
            "colour": ["red", "blue", None, "red"],
            "grade": pd.Categorical([5, 7, 5, 7]),
        }
    )
    task = open_task((x, pd.get_dummies(["no", "yes", "no", "yes"])))
    assert (task.inputs, task.outputs) == (("size", "colour=blue", "colour=red", "grade=5", "grade=7"), ("no", "yes"))
    assert "1 in column 'size', 1 in column 'colour'" in task.summary


def test_a_frame_with_a_target_is_its_file(open_text):
    frame = load_iris(as_frame=True).frame.assign(colour=np.resize(["red", "blue", None], 150))
    task, file = open_task(frame, target="target"), open_text(frame.to_csv(index=False), target="target")
    assert (task.fingerprint, task.inputs, task.encoding) == (file.fingerprint, file.inputs, file.encoding)
    assert task.from_user


def test_a_ready_split_keeps_its_test_rows():
    names = pd.Series(Y, name="species")
    task = open_task((X[::2], names[::2], X[1::2], Y[1::2]))
    split = task.draw(np.random.default_rng(0))
    test, scaling = split.test, split.scaling
    assert split.sizes == (50, 25, 75)
    assert (task.sampling, task.fixed_test, task.keeps_best) == ("resampled", True, True)
    np.testing.assert_allclose(test.x * scaling.input_scale + scaling.input_offset, X[1::2], atol=1e-5)
    np.testing.assert_array_equal(test.y.argmax(axis=1), Y[1::2])


def test_ready_training_validation_and_test_arrays_are_one_fixed_split():
    task = open_task((X[::3], Y[::3], X[1::6], Y[1::6], X[2::3], Y[2::3]))
    split = task.draw(np.random.default_rng(0))
    assert task.draw(np.random.default_rng(1)) is split
    assert (task.sampling, task.fixed_test, task.keeps_best) == ("fixed", True, True)
    for part, rows in {"train": np.s_[::3], "validation": np.s_[1::6], "test": np.s_[2::3]}.items():
        np.testing.assert_array_equal(split.rows.x[split.numbers[part]], X[rows])
        np.testing.assert_array_equal(split.rows.y[split.numbers[part]].argmax(axis=1), Y[rows])
    np.testing.assert_allclose(split.scaling.input_offset, X[::3].mean(axis=0))


def test_the_fingerprint_says_where_the_validation_rows_end():
    def fingerprint(end):
        x, y = X[1::2], Y[1::2]
        return open_task((X[::2], Y[::2], x[:end], y[:end], x[end:], y[end:])).fingerprint

    assert fingerprint(30) != fingerprint(31)


@pytest.mark.parametrize("shape", [(2, 2), (1, 2, 2)])
def test_images_are_flattened(shape):
    task, flat = open_task((X.reshape(-1, *shape), Y)), open_task((X, Y))
    assert (task.image_shape, flat.image_shape) == (shape, None)
    assert task.fingerprint == flat.fingerprint


def test_digits_are_ten_classes():
    assert open_task(load_digits(return_X_y=True)).outputs == tuple("0123456789")


def test_one_output_for_two_classes_only():
    task = open_task((X, Y == 0), n_outputs=1)
    split = task.draw(np.random.default_rng(0))
    assert task.outputs == ("1",)
    np.testing.assert_array_equal(split.train.y[:, 0], split.train.x[:, 2] < -0.7)  # setosa has the short petals
    assert len(open_task((X, Y), n_outputs=1).outputs) == 3


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("cancer", {}, "did you mean cancer1 or cancer2 or cancer3"),
        ("partiy", {}, "did you mean parity"),
        ("x" * 5000, {}, "neither a file nor a known name"),
        ("", {}, "neither a file nor a known name"),
        ("cancer1", {"target": 1}, "--target does not apply to cancer1"),
        ("cancer1", {"drop": (1,)}, "--drop does not apply"),
        (X, {}, "not a ndarray"),
        ((X, Y), {"header": False}, "--header does not apply to arrays"),
        (pd.DataFrame(X), {}, "--target is required for the data frame"),
        (pd.DataFrame(X), {"target": 3}, "choose by number, '#4' or '#3'"),
        ((X[:100], X[100:], Y[:100], Y[100:]), {}, r"a ready split is \(X_train, y_train"),
        ((X[:100], Y[:100], X[100:], Y[100:]), {}, "class '2' is not among .* only the test rows have it"),
        ((X, Y[1:]), {}, "X has 150 rows, but y has 149"),
        ((X, None), {}, "y must be an array"),
        ((X.reshape(-1, 1, 1, 2, 2), Y), {}, r"not shape \(150, 1, 1, 2, 2\)"),
        ((X.reshape(-1, 2, 2), Y, X.reshape(-1, 4, 1), Y), {}, r"X_test has shape \(150, 4, 1\), but X_train"),
        ((X[:0], Y[:0]), {}, r"with some values, not shape \(0, 4\)"),
        ((X, Y, X[:0], Y[:0], X, Y), {}, "X_val must be an array"),
        ((X, Y, X), {}, "not a tuple of 3"),
        ((X, Y) * 3, {"split": "0.8/0.2/0"}, "--split does not apply to ready"),
        ((X, Y, X + 0.01, np.where(Y, Y, np.nan), X + 0.02, Y), {}, "50 rows that lack a target"),
        ("mnist", {"split": "0.8/0.1/0.1"}, "--split does not apply to mnist"),
        ("fashion-mnist", {}, "did you mean fashion_mnist"),
        (([[1, 2], [3]], [0, 1]), {}, "one real number or label"),
        ((np.broadcast_to(0.0, (10**6, 10**3)), Y), {}, "over the limit"),
        ((X, X > 3), {}, "not exactly one 1 in each row"),
        ((X, np.ones(150)), {}, "only one class"),
        ((pd.DataFrame(X), pd.Series(Y)[::-1]), {}, "same index in different orders"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_the_cause(task, options, message):
    with pytest.raises(InputError, match=message):
        open_task(task, **options)


DTYPES = st.sampled_from(["f8", "f4", "i1", "u8", "?", "U2", "c8"])


@given(st.data(), st.integers(0, 12))
def test_any_arrays_work_or_get_a_one_line_error(data, n):
    x, y = (data.draw(arrays.arrays(DTYPES, st.sampled_from([(n,), (n, 1), (n, 2)]))) for _ in range(2))
    try:
        task = open_task((x, y))
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        split = task.draw(np.random.default_rng(0))
        assert all(np.isfinite(values).all() for values in (*split.train, *split.validation, *split.test))


def test_importing_the_readers_is_light():
    code = "import sys, swjax.tasks.sources; print({'jax', 'pandas', 'pyarrow', 'pooch', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
