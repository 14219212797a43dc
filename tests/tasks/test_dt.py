import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax.errors import InputError

TEXT = """bool_in=1
real_in=1
bool_out=2
real_out=0
training_examples=2
validation_examples=1
test_examples=1
0 0.5 1 0
1 -1 0 1
1 0.25 1 0
0 0.75 0 1
"""


def test_the_split_is_the_files_own(open_text):
    task = open_text(TEXT, "small.dt")
    split = task.draw(np.random.default_rng(0))
    assert (task.kind, task.sampling, split.scaling) == ("classification", "fixed", None)
    assert task.draw(np.random.default_rng(1)) is split
    assert [rows.x.tolist() for rows in (split.train, split.validation, split.test)] == [
        [[0, 0.5], [1, -1]],
        [[1, 0.25]],
        [[0, 0.75]],
    ]
    assert [rows.y.tolist() for rows in (split.train, split.validation, split.test)] == [
        [[1, 0], [0, 1]],
        [[1, 0]],
        [[0, 1]],
    ]


def test_one_output_is_the_second_class(open_text):
    assert open_text(TEXT, "small.dt", n_outputs=1).draw(None).train.y.tolist() == [[0], [1]]


def test_an_analogue_target_is_regression_whatever_is_declared(open_text):
    assert open_text(TEXT.replace("0.5 1 0", "0.5 0.7 0.3"), "small.dt").kind == "regression"


def test_the_fingerprint_follows_the_values_and_the_split(open_text):
    original = open_text(TEXT, "small.dt").fingerprint
    assert open_text("\ufeff" + TEXT.replace("\n", " \r\n\r\n").replace("=", " = "), "a.DT").fingerprint == original
    resplit = TEXT.replace("ing_examples=2", "ing_examples=1").replace("test_examples=1", "test_examples=2")
    assert original not in [open_text(text, "small.dt").fingerprint for text in (resplit, TEXT.replace("75", "7"))]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0.75 0 1\n", "", "declares 4 examples but holds 3"),
        ("1 -1 0 1", "1 0 1", "line 9 holds 3 values"),
        ("0.25", "0,25", "line 10: .*'0,25'"),
        ("0.25", "nan", "line 10 holds a value that is not a number"),
        ("real_in=1", "real_in=-1", "line 2: expected a count"),
        ("real_out", "real_in", "does not declare real_out"),
        ("bool_out=2", "bool_out=0", "at least one input, one output"),
    ],
)
def test_errors_name_the_line(open_text, old, new, message):
    with pytest.raises(InputError, match=message):
        open_text(TEXT.replace(old, new), "small.dt")


@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.text(max_size=4) | st.text("0129e.- \n=", max_size=4))
def test_any_edit_works_or_gets_a_one_line_error(open_text, start, length, inserted):
    try:
        task = open_text(TEXT[:start] + inserted + TEXT[start + length :], "small.dt")
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(np.isfinite(values).all() for values in task.draw(None).rows)
