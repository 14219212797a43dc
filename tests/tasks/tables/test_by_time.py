import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swjax.errors import InputError
from swjax.tasks.sources import open_task

N = 80


def _table(days, **columns):
    rng = np.random.default_rng(0)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    return pd.DataFrame({"day": dates, "x": rng.normal(size=len(days)), "y": rng.normal(size=len(days))} | columns)


def _numbers(task):
    return [numbers.tolist() for numbers in task.draw(np.random.default_rng(0)).numbers.values()]


@pytest.mark.parametrize("options", [{}, {"drop": ["day"]}, {"order": "time"}])
def test_a_table_in_date_order_is_split_by_time(options):
    task = open_task(_table(np.arange(N)), target="y", **options)
    assert _numbers(task) == [list(range(40)), list(range(40, 60)), list(range(60, 80))]
    assert (task.sampling, task.fixed_test, task.keeps_best) == ("fixed", True, True)
    assert "split by time in column 'day'" in task.summary


def test_with_the_newest_row_first_the_first_rows_test():
    assert _numbers(open_task(_table(np.arange(N)[::-1]), target="y", split="0.8/0.1/0.1"))[2] == list(range(8))


def test_order_shuffled_splits_at_random_and_is_another_task():
    by_time, shuffled = (open_task(_table(np.arange(N)), target="y", order=order) for order in (None, "shuffled"))
    assert (shuffled.sampling, shuffled.fixed_test) == ("resampled", False)
    assert by_time.fingerprint != shuffled.fingerprint


@settings(max_examples=15)
@given(st.lists(st.integers(1, 4), min_size=20, max_size=40), st.integers(0, 99))
def test_order_time_sorts_the_rows_and_keeps_equal_dates_together(counts, seed):
    days = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts))
    assert open_task(_table(days), target="y").sampling == "resampled"
    train, validation, test = _numbers(open_task(_table(days), target="y", order="time"))
    assert days[train].max() < days[validation].min() <= days[validation].max() < days[test].min()
    assert sorted(train + validation + test) == list(range(len(days)))
    assert abs(len(train) - len(days) / 2) <= 2


def test_a_row_without_a_date_stays_with_the_row_above():
    days = np.where(np.isin(np.arange(N), [0, 70]), np.nan, np.arange(N))
    train, _, test = _numbers(open_task(_table(days), target="y"))
    assert 0 in train and 70 in test


def test_beside_a_test_file_the_latest_rows_validate(open_text):
    text, test_text = (_table(days).to_csv(index=False) for days in (np.arange(60), np.arange(60, N)))
    task = open_text(text, test=test_text, target="y")
    assert _numbers(task) == [list(range(40)), list(range(40, 60)), list(range(60, 80))]


def test_groups_that_follow_each_other_in_time_stay_whole():
    task = open_task(_table(np.arange(N), batch=np.arange(N) // 7), target="y", group="batch")
    assert list(map(len, _numbers(task))) == [42, 21, 17]


def test_classes_that_follow_each_other_are_each_split_by_time():
    task = open_task(_table(np.arange(N), y=np.repeat(["early", "late"], 40)), target="y", drop=["day"])
    assert _numbers(task)[2] == [*range(30, 40), *range(70, 80)]
    assert "each is split on its own" in task.summary


def test_the_summary_names_a_class_that_comes_too_late_to_be_trained_on():
    task = open_task(_table(np.arange(N), y=["a", "b"] * 35 + ["a", "new"] * 5), target="y")
    assert _numbers(task)[2] == list(range(60, 80))
    assert "no training row has the classes 'new'" in task.summary


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (_table(np.arange(N), y=["a"] * 50 + ["a", "b"] * 15), {"drop": ["day"]}, "training rows have only one class"),
        (_table(np.arange(N), subject=np.arange(N) % 10), {"group": "subject"}, "groups, which overlap in time"),
        (_table(np.maximum(np.arange(N), 70)), {}, "too few different dates"),
        (_table(np.arange(N)).drop(columns="day"), {"order": "time"}, "needs a column of dates"),
        (_table(np.append(np.arange(1, N) % 30, np.nan)), {"order": "time"}, "the 1 rows .* that have no date"),
    ],
)
def test_errors_name_the_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        open_task(table, target="y", **options)
