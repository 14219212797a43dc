import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swjax.errors import InputError
from swjax.tasks.sources import open_task


def _visits(sizes, kind="by subject"):
    """Input 0 holds each row's number."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(len(sizes)), sizes)
    n = len(subject)
    y = {"by subject": subject % 2, "by row": np.arange(n) % 2, "amounts": rng.normal(size=n)}[kind]
    return pd.DataFrame({"row": np.arange(n), "subject": [f"S{each}" for each in subject], "y": y})


def _parts(task, seed):
    split = task.draw(np.random.default_rng(seed))
    scale, offset = split.scaling.input_scale[0], split.scaling.input_offset[0]
    return [np.rint(rows.x[:, 0] * scale + offset).astype(int) for rows in (split.train, split.validation, split.test)]


def _open(frame, **options):
    return open_task(frame, target="y", keep=["row"], **{"group": "subject"} | options)


@settings(max_examples=15)
@given(st.lists(st.integers(2, 30), min_size=6, max_size=60), st.sampled_from(["by subject", "by row", "amounts"]))
def test_subjects_stay_together_in_parts_of_one_shape(sizes, kind):
    frame = _visits(sizes, kind)
    task = _open(frame)
    assert task.inputs == ("row",)
    for seed in range(3):
        parts = _parts(task, seed)
        assert sorted(np.concatenate(parts)) == list(range(len(frame)))
        assert sum(frame["subject"][rows].nunique() for rows in parts) == len(sizes)
        assert list(map(len, parts)) == list(map(len, _parts(task, 9)))
        assert kind == "amounts" or frame["y"][parts[0]].nunique() == 2


def test_subjects_of_all_different_sizes_take_turns_in_the_test_rows():
    frame = _visits(np.arange(5, 35))
    task = _open(frame)
    tested = [frame["subject"][_parts(task, seed)[2]] for seed in range(30)]
    assert len({frozenset(each) for each in tested}) == 30 and pd.concat(tested).nunique() == 30
    assert len(tested[0]) / len(frame) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("shares", [(0.8, 0.1, 0.1), (0.7, 0, 0.3), (0.7, 0.3, 0)])
def test_groups_are_split_in_the_given_shares(shares):
    frame = _visits(np.resize([2, 3, 5, 8], 100))
    parts = _parts(_open(frame, split="/".join(map(str, shares))), 0)
    assert [len(rows) / len(frame) for rows in parts] == pytest.approx(shares, abs=0.02)
    assert sum(frame["subject"][rows].nunique() for rows in parts) == 100


def test_the_summary_says_when_few_splits_are_possible():
    assert "give only 1 different" in _open(_visits([100, 201, 403, 807, 1615], "amounts")).summary


def test_the_fingerprint_follows_the_groups():
    frame = _visits([4] * 10)
    others = _open(frame, group=None, drop=["subject"]), _open(frame.assign(subject=np.arange(40) % 10))
    assert len({task.fingerprint for task in (_open(frame), *others)}) == 3


def test_copies_join_their_subjects():
    rng = np.random.default_rng(1)
    frame = _visits([3] * 40, "amounts").assign(x=rng.normal(size=120))
    task = _open(pd.concat([frame, frame[:30].assign(subject=frame["subject"][:30] + "b")]))
    for seed in range(5):
        assert sum(len(set(rows)) for rows in _parts(task, seed)) == 120


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (_visits([9, 9]), {}, "has 2 groups"),
        (_visits([4] * 9), {"group": "y"}, "which is the target"),
        (_visits([4] * 9).replace({"S3": None}), {}, "row 13 has no value in column 'subject'"),
        (_visits([4] * 9).replace({"S3": "s4"}), {}, "both 'S4' and 's4'"),
    ],
)
def test_errors_name_the_cause(frame, options, message):
    with pytest.raises(InputError, match=message):
        _open(frame, **options)


def test_a_subject_in_the_test_set_too_is_refused():
    frame = _visits([4] * 9)
    x, y = frame[["row", "subject"]], frame["y"]
    with pytest.raises(InputError, match="'S7' in column 'subject' has both training and test rows"):
        open_task((x[:30], y[:30], x[30:], y[30:]), group="subject", keep=["row"])
