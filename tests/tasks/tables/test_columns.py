import datetime

import numpy as np
import pandas as pd
import pytest

from swjax.errors import InputError
from swjax.tasks.sources import open_task

RNG = np.random.default_rng(0)
N = 90
X, Y = RNG.normal(size=N).round(3), RNG.choice(["a", "b"], N)
AMOUNTS = RNG.choice(RNG.integers(-900, 9000, 15), N)
DAYS = RNG.integers(19720, 19750, N)
DATES = [datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in DAYS]


def _csv(v, y=Y):
    return pd.DataFrame({"x": X, "v": v, "y": y}).to_csv(index=False)


@pytest.mark.parametrize(
    "pattern", ["{} m2", "{}kg", "${:,.2f}", "{} €", "EUR {}", "{}%", "{} km/h", "{}°C", "{} mon", "R$ {}"]
)
def test_amounts_in_one_unit_are_one_input(open_text, pattern):
    task = open_text(_csv(list(map(pattern.format, AMOUNTS))), target="y")
    assert task.fingerprint == open_text(_csv(AMOUNTS), target="y").fingerprint


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y-%m-%dT00:00:00Z", "%d.%m.%Y", "%m/%d/%Y", "%b %d, %Y", "%d-%b-%Y"])
def test_dates_with_one_reading_are_one_input(open_text, pattern):
    task = open_text(_csv([date.strftime(pattern) for date in DATES]), target="y")
    assert task.fingerprint == open_text(_csv(DAYS), target="y").fingerprint


@pytest.mark.parametrize(
    "cells",
    [
        [f"0{1 + day % 4}/0{5 + day % 3}/2024" for day in DAYS],
        [date.strftime("%d-%b-%y") for date in DATES],
        [f"{['Jan', 'Feb', 'Mar'][day % 3]}-24" for day in DAYS],
        [f"{day % 28 + 1}. März 2024" for day in DAYS],
        [f"Q{day % 4 + 1} {2000 + day % 7}" for day in DAYS],
        [f"kr {abs(amount)}" for amount in AMOUNTS],
        [f"{day % 5 + 8}:30" for day in DAYS],
        [f"{abs(amount)} {'kg' if amount % 2 else 'lb'}" for amount in AMOUNTS],
        [f"{day % 6 + 1} {'kg' if day % 2 else 'lb'}" for day in DAYS],
    ],
    ids=lambda cells: cells[0],
)
def test_other_dates_and_amounts_are_refused(open_text, cells):
    with pytest.raises(InputError, match=r"line 2: .* looks like a date or has a unit"):
        open_text(_csv(cells), target="y")
    assert len(open_text(_csv(cells), target="y", categorical=["v"]).inputs) == 1 + len(set(cells))


@pytest.mark.parametrize("n_days", [5, 30])
@pytest.mark.parametrize(
    "pattern",
    [
        "{0:%b} {0.day}",
        "{0.day} {0:%B}",
        "{0:%a %b} {0.day}",
        "{0:%A, %B} {0.day}",
        "{0:%a} {0.day}",
        "{0:%B} the {0.day}th",
        "week of {0:%b} {0.day}",
        "{0:%b}_{0.day}",
        "Sept {0.day}",
        "{0.day} Sept",
    ],
)
def test_dates_in_words_without_a_year_are_refused(open_text, pattern, n_days):
    cells = [pattern.format(datetime.date(2024, 1, 1 + day % n_days)) for day in DAYS]
    with pytest.raises(InputError, match=r"line 2: .* looks like a date .* write dates as 2024-01-31"):
        open_text(_csv(cells), target="y")


@pytest.mark.parametrize("pattern", ["A{}", "Class {}", "site_{}", "{0}0-{0}9", "H{}N1", "v1.{}", "1{}th"])
def test_labels_with_digits_are_categories(open_text, pattern):
    assert len(open_text(_csv([pattern.format(day % 6 + 1) for day in DAYS]), target="y").inputs) == 7


def test_a_stray_word_among_dates(open_text):
    text = _csv(["unknown", *DATES[1:]])
    with pytest.raises(InputError, match="line 2: 'unknown' in column 'v' is not a date"):
        open_text(text, target="y")
    assert open_text(text, target="y", missing=["unknown"]).inputs == ("x", "v")


def test_a_target_with_a_unit_is_an_amount(open_text):
    assert open_text(_csv(Y, [f"{day - 19700} m2" for day in DAYS]), target="y").kind == "regression"


@pytest.mark.parametrize("problem", [None, "classification"])
@pytest.mark.parametrize("labels", [["Yes", "No", "no"], ["F", "f", "M"], ["a b", "a  b", "c"]])
def test_one_class_in_two_spellings_is_refused(open_text, labels, problem):
    with pytest.raises(InputError, match="has both"):
        open_text(_csv(Y, np.resize(labels, N)), target="y", problem=problem)


@pytest.mark.parametrize("setting", [{"categorical": ["y"]}, {"problem": "classification"}])
@pytest.mark.parametrize("codes", [("1.1", "1.10", "2"), ("01", "1", "2"), ("90071992547409920", "90071992547409921")])
def test_codes_are_told_apart_as_they_are_written(open_text, codes, setting):
    assert open_text(_csv(Y, np.resize(codes, N)), target="y", **setting).outputs == codes


def test_a_class_that_looks_like_a_missing_value(open_text):
    text = _csv(Y, np.resize(["EU", "NA", "SA"], N))
    with pytest.raises(InputError, match="keep its 30 rows with --categorical=y, or drop them with --missing=NA"):
        open_text(text, target="y")
    assert open_text(text, target="y", categorical=["y"]).outputs == ("EU", "NA", "SA")
    assert open_text(text, target="y", missing=["NA"]).outputs == ("EU", "SA")


SHEET = pd.DataFrame({"site": Y, "area": (100 + 20 * X).round(1), "price": RNG.normal(250, 30, N).round(1)})


def _summed(frame, how="sum"):
    return pd.DataFrame([{"site": how, **frame[["area", "price"]].agg(how).round(1)}])


@pytest.mark.parametrize(
    "parts",
    [
        [SHEET, _summed(SHEET)],
        [_summed(SHEET), SHEET],
        [SHEET, _summed(SHEET, "mean")],
        [SHEET, _summed(SHEET), _summed(SHEET, "mean")],
        [SHEET, _summed(SHEET).assign(site=None, area=None)],
    ],
)
def test_rows_of_totals_are_left_out(open_text, parts):
    task = open_text(pd.concat(parts).to_csv(index=False), target="price")
    assert task.fingerprint == open_task(SHEET, target="price").fingerprint
    assert f"rows dropped as totals of the others: {len(parts) - 1}" in task.summary


def test_subtotals_are_refused():
    frame = pd.concat([SHEET[:30], _summed(SHEET[:30]), SHEET[30:], _summed(SHEET[30:])])
    with pytest.raises(InputError, match="row 31 holds the sums"):
        open_task(frame, target="price")


def test_no_ordinary_row_is_taken_for_a_total():
    for rng in map(np.random.default_rng, range(100)):
        counts = rng.lognormal(2, 1.5, (30, 3)).round(rng.integers(0, 3))
        assert "30 rows" in open_task((counts, rng.normal(size=30))).summary
