import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from swjax.errors import InputError
from swjax.tasks import files
from swjax.tasks.sources import open_task
from swjax.tasks.tables.layout import Hints
from swjax.tasks.tables.reading import read_table
from swjax.tasks.tables.table import MAX_COLUMNS

IRIS = load_iris()
X, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]
FRAME = pd.DataFrame(X, columns=["sepal length", "sepal width", "petal length", "petal width"]).assign(species=SPECIES)
FORMS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "uneven tabs": lambda text: text.replace("2,", "2,,").replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "spaces": lambda text: text.replace(" ", "_").replace(",", " ").replace("\n", "  \n"),
    "spaces and decimal commas": lambda text: text.replace(" ", "_").replace(",", " ").replace(".", ","),
    "aligned": lambda text: re.sub(r"([^,\n]+),?", lambda cell: cell[1].rjust(15), text),
    "space after commas": lambda text: text.replace(",", ", "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Iris flowers, 1936\n\n" + text,
    "padded title": lambda text: "Iris flowers,,,,\nRows,150,,,\n,,,,\n" + text,
    "blank rows": lambda text: "\n" + text.replace("setosa\n", "setosa\n \n") + ",,,,\n\n",
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "quoted": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text),
    "exponents": lambda text: re.sub(r"\d\.\d", lambda number: f"{float(number[0]):E}", text),
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_data_of_the_arrays(open_text, form, header):
    task = open_text(FORMS[form](FRAME.to_csv(index=False, header=header)), target="species" if header else 5)
    assert task.fingerprint == open_task((X, SPECIES)).fingerprint


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("breast-cancer-wisconsin.data", {"target": 11, "drop": (1,)}),
        ("pima-indians-diabetes.csv", {"target": 9}),
        ("ann-train.data", {"target": 22}),
    ],
)
def test_saved_forms_of_uci_files(public_data, open_text, form, name, options):
    frame = pd.read_csv(public_data / "uci" / name, header=None, sep=r"[, ]+", engine="python", na_values="?")[:300]
    expected = open_task((frame.iloc[:, len(options.get("drop", ())) : -1], frame.iloc[:, -1]))
    text = frame.to_csv(index=False, header=False, na_rep="?")
    if form in ("quoted decimal commas", "exponents"):
        text = re.sub(r"\d+\.\d+", lambda n: f'"{n[0].replace(".", ",")}"' if "q" in form else f"{float(n[0]):E}", text)
    else:
        text = FORMS[form](text)
    assert open_text(text, **options).fingerprint == expected.fingerprint


def test_the_summary_says_how_the_file_was_read(open_text):
    text = FORMS["decimal commas"](FORMS["title"](FRAME.to_csv(index=False)))
    assert "semicolons; header on line 3; decimal commas; skipped line 1" in open_text(text, target=5).summary


def test_row_numbers_without_a_name_above_them(open_text):
    text = FRAME.rename(columns=lambda name: name.replace(" ", "_")).to_string()
    assert open_text(text, target="species", drop=(1,)).fingerprint == open_task((X, SPECIES)).fingerprint


def test_an_empty_column_between_tabs_keeps_its_number(open_text):
    task = open_text("0.5\t\ta\n0.7\t\tb\n0.1\t\ta\n0.2\t\tb\n", target=3)
    assert task.outputs == ("a", "b") and "left out as empty: column 2" in task.summary


def test_a_table_of_words_with_and_without_header(open_text):
    rows = [["red", "small", "Class 1"], ["blue", "big", "Class 2"], ["red", "big", "Class 1"]] * 3
    named = open_text([["colour", "size", "kind"], *rows], target="kind")
    assert named.inputs == ("colour=blue", "colour=red", "size=big", "size=small")
    assert named.fingerprint == open_text(rows, target=3).fingerprint


@pytest.mark.parametrize("names", [[0, 1, 2, 3, 4], [0, 1, 2, 3, "target"], [400, 450, 500, 550, "species"]])
def test_numbers_as_names_need_the_header_setting(open_text, names):
    labels = SPECIES if names[-1] == "species" else IRIS.target
    text = FRAME.assign(species=labels).to_csv(index=False, header=names)
    with pytest.raises(InputError, match="line 1 may be a header or data"):
        open_text(text, target="#5")
    assert open_text(text, target="#5", header=True).fingerprint == open_task((X, labels)).fingerprint


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234", "2,500"], ",", [1.234, 2.5]),
        (["1,234", "2,500"], ".", [1234, 2500]),
        (["1.234", "2,5"], None, [1234, 2.5]),
        (["1,234.5", "−2"], None, [1234.5, -2]),
        (["1 234,5", "0,125"], None, [1234.5, 0.125]),
    ],
)
def test_decimal_marks_and_thousands(tmp_path, cells, decimal, expected):
    (tmp_path / "t.csv").write_text("x;y\n" + "".join(f"{cell};a\n" for cell in cells), encoding="utf-8")
    assert read_table(tmp_path / "t.csv", Hints(decimal=decimal)).columns[0].numbers.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of data"),
        ("length\n1\n2\n3\n", "is not a table"),
        ("x,y\n1,a\n2,b,c\n3,a\n", "line 3 does not fit"),
        ("1,2\n4,2,7,a\n2,9,4,b\n3,2,1,a\n", "line 1 does not fit"),
        ("x,y\ncm,kg\n1,5\n4,3\n2,2\n", "lines 1 and 2 both look like a header"),
        ("x;y\n1,234;a\n2,500;b\n", "'1,234' on line 2 may have decimals or thousands"),
        ("x;y\n1.234;a\n2.500;b\n", "'1.234' on line 2 may have decimals or thousands"),
        ("x;y\n1.5;a\n2,5;b\n", "both '1.5' on line 2 and '2,5' on line 3"),
        ('x,y\n1,a\n2,"b\n3,a\n', "line 3 opens a quotation mark"),
        (("1," * MAX_COLUMNS + "1\n") * 2, "over the limit of 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_broken_or_ambiguous_is_named(open_text, text, message):
    with pytest.raises(InputError, match=message):
        open_text(text, target=2)


def test_a_short_header_does_not_make_data_the_header(open_text):
    with pytest.raises(InputError, match="line 1 does not name each"):
        open_text(FRAME.to_csv(index=False).replace("sepal width,", ""), target=5, header=True)


@pytest.mark.parametrize("name", ["huge.csv", "huge.dt"])
def test_a_file_over_the_limit_is_refused(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        open_task(tmp_path / name)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        open_task(tmp_path, target=2)


@given(
    st.lists(st.lists(st.none() | st.floats(-1e20, 1e20), min_size=3, max_size=3), min_size=2, max_size=12),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("|", ".")]),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path_factory, rows, marks):
    frame = pd.DataFrame([[0.5, 0.5, 0.5], *rows], columns=["a", "b", "c"], dtype=float)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=False, na_rep="NA")
    table = read_table(path, Hints())
    np.testing.assert_array_equal(np.stack([column.numbers for column in table.columns], axis=1), frame)


CELLS = st.sampled_from(["0", "1", "2", "2.5", "1,5", "1e29", "1e-300", "inf", "", "?", "a", "b", '"', "a b", "²"])
GRIDS = st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=3, max_size=14))


@settings(max_examples=300)
@given(
    st.text()
    | st.text('01.,;\t \n"a')
    | st.builds(lambda rows, mark: "\n".join(map(mark.join, rows)), GRIDS, st.sampled_from(",;\t ")),
    st.fixed_dictionaries(
        {"target": st.sampled_from([1, 2, "a"])},
        optional={
            "header": st.booleans(),
            "problem": st.sampled_from(["classification", "regression"]),
            "categorical": st.just((1, 2)),
            "missing": st.sampled_from([("a", "b", "inf"), ("1:0",)]),
            "test": GRIDS,
        },
    ),
)
def test_any_text_works_or_gets_a_one_line_error(open_text, text, options):
    try:
        task = open_text(text, **options)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        split = task.draw(np.random.default_rng(0))
        for rows in (split.train, split.validation, split.test):
            assert len(rows.x) and np.isfinite(rows.x).all() and np.isfinite(rows.y).all()
