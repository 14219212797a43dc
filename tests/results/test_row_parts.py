"""A split's rows are numbered as in the user's data, whatever the reader has left out."""

import json

import numpy as np
import pandas as pd
import pytest

from swjax.errors import InputError
from swjax.results.row_parts import describe_rows, part_codes, rows_of_part
from swjax.tasks.sources import open_task
from swjax.tasks.task import PARTS

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 3)).round(6), RNG.normal(size=60).round(6)
WITH_GAPS = np.where(np.arange(60) % 7 == 2, np.nan, Y)


def assert_rows_are_those_of(task, inputs_of_parts):
    split = task.draw(np.random.default_rng(1))
    stored = json.loads(json.dumps(describe_rows(task, split)))
    codes = None if task.sampling == "fixed" else np.pad(part_codes([split])[0], (0, 3))
    for part, inputs in zip(PARTS, inputs_of_parts, strict=True):
        used = split.rows.x[np.sort(split.numbers[part])]
        np.testing.assert_allclose(inputs[rows_of_part(part, stored, codes)], used)


def test_rows_without_a_target_keep_their_numbers():
    assert_rows_are_those_of(open_task((X, WITH_GAPS)), [X, X, X])


def test_ready_parts_are_counted_within_their_arrays():
    parts = X[:40], X[40:50], X[50:]
    assert_rows_are_those_of(open_task((parts[0], WITH_GAPS[:40], parts[1], Y[40:50], parts[2], Y[50:])), parts)


def test_a_test_file_is_counted_by_itself(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=WITH_GAPS)
    frame[:40].to_csv(tmp_path / "train.csv", index=False)
    frame[40:].to_csv(tmp_path / "test.csv", index=False)
    task = open_task(str(tmp_path / "train.csv"), target="y", test_file=str(tmp_path / "test.csv"))
    assert_rows_are_those_of(task, [X, X, X[40:]])


@pytest.mark.parametrize(("part", "message"), [("val", "not one of train, validation, test"), ("test", "generated")])
def test_rows_that_are_not_there_are_refused(part, message):
    with pytest.raises(InputError, match=message):
        rows_of_part(part, None, None)
