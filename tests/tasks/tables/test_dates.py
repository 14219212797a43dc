import numpy as np
import pandas as pd
import pytest

from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.encoding import Choices, encode
from swjax.tasks.tables.table import with_test_rows

N = 40
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": RNG.normal(size=N), "x": RNG.normal(size=N)})
DAYS = 19_700.0 + np.arange(N)
SHUFFLED = RNG.permutation(DAYS)


def _table(**days):
    dates = {name: pd.to_datetime(values, unit="D") for name, values in days.items()}
    return table_from_frame(FRAME.assign(**dates), "frame")


@pytest.mark.parametrize("choices", [Choices(), Choices(drop=["day"]), Choices(group="day"), Choices(categorical=[3])])
@pytest.mark.parametrize(
    ("days", "in_order"),
    [
        (DAYS, True),
        (DAYS[::-1], True),
        (DAYS // 4 * 4, True),
        (SHUFFLED, False),
    ],
    ids=["rising", "falling", "repeated", "shuffled"],
)
def test_the_dates_are_known_whatever_the_role_of_their_column(days, in_order, choices):
    dates = encode(_table(day=days), [1], choices).dates
    assert (dates.column, dates.in_order) == ("day", in_order)
    np.testing.assert_array_equal(dates.values, days)


def test_a_missing_date_does_not_break_the_order():
    days = np.where(np.arange(N) == 7, np.nan, DAYS)
    dates = encode(_table(day=days), [1], Choices()).dates
    assert dates.in_order
    np.testing.assert_array_equal(dates.values, days)


def test_the_column_in_order_is_chosen_and_else_the_first():
    assert encode(_table(born=SHUFFLED, seen=DAYS), [1], Choices()).dates.column == "seen"
    assert encode(_table(born=SHUFFLED, seen=SHUFFLED[::-1]), [1], Choices()).dates.column == "born"


def test_a_target_does_not_date_the_rows():
    assert encode(_table(day=SHUFFLED), [3], Choices()).dates is None


def test_the_rows_of_a_test_file_have_no_say_in_the_order():
    test = table_from_frame(FRAME.add(1).assign(day=pd.to_datetime(SHUFFLED, unit="D")), "test")
    assert encode(with_test_rows(_table(day=DAYS), test), [1], Choices()).dates.in_order


def test_dates_that_differ_only_in_the_test_file_are_not_in_order():
    test = table_from_frame(FRAME.add(1).assign(day=pd.to_datetime(DAYS, unit="D")), "test")
    assert not encode(with_test_rows(_table(day=np.full(N, DAYS[0])), test), [1], Choices()).dates.in_order
