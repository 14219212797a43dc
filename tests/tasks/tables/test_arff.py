import csv
import zipfile

import numpy as np
import pytest

from swjax.errors import InputError
from swjax.tasks.sources import open_task
from swjax.tasks.tables.layout import Hints
from swjax.tasks.tables.reading import read_table

HEADER = """% Made-up fruit, with weights
@RELATION fruit
@ATTRIBUTE 'net weight' NUMERIC
@attribute grade {1, 2, 3}
@attribute class {green, ripe}
@DATA
"""
ROWS = "1.5,1,ripe\n?,2,green\n% a comment\n\n-0.25,?,ripe\n4,3,green\n2.5,1,green\n"


def test_numbers_nominal_values_and_gaps(open_text, tmp_path):
    task = open_text(HEADER + ROWS, name="fruit.arff", target="class")
    assert (task.inputs, task.outputs) == (("net weight", "grade=1", "grade=2", "grade=3"), ("green", "ripe"))

    with zipfile.ZipFile(tmp_path / "fruit.zip", "w") as archive:
        archive.writestr("fruit.arff", HEADER + ROWS)
    table = read_table(tmp_path / "fruit.zip", Hints())
    np.testing.assert_array_equal(table.columns[0].numbers, [1.5, np.nan, -0.25, 4, 2.5])
    np.testing.assert_array_equal(table.columns[1].numbers, [1, 2, np.nan, 3, 1])
    assert table.places[2].endswith("line 11")


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("'a b'", "a b"),
        ('"a b"', "a b"),
        ("'a, b'", "a, b"),
        ("'a}\tb'", "a}\tb"),
        ('"it\'s"', "it's"),
        (r"'\'(-inf-5.5]\''", "'(-inf-5.5]'"),
        ("'5\" nail'", '5" nail'),
        ("'%20'", "%20"),
        ("ähnlich", "ähnlich"),
    ],
)
@pytest.mark.parametrize("gap", [",", ", ", " , ", "\t"])
def test_each_value_is_quoted_in_its_own_way(tmp_path, written, label, gap):
    rows = [["c", "1", "c"], [written, "'2'", "c"], ["'c'", "+3e+0", written], ['"c"', "?", "?"]]
    values = f"{{c{gap}{written}}}"
    header = f"@relation r\n@attribute 'a' {values}\n@attribute \"b c\" real\n@attribute 'd e'{values}\n@data\n"
    (tmp_path / "r.arff").write_text(header + "\n".join(map(gap.join, rows)), encoding="utf-8")
    first, numbers, last = read_table(tmp_path / "r.arff", Hints()).columns
    assert (first.name, numbers.name, last.name) == ("a", "b c", "d e")
    assert (first.cells.tolist(), last.cells.tolist()) == (["c", label, "c", "c"], ["c", "c", label, ""])
    np.testing.assert_array_equal(numbers.numbers, [1, 2, 3, np.nan])


def test_a_time_may_be_quoted(tmp_path):
    text = "@relation r\n@attribute t date \"yyyy-MM-dd HH:mm\"\n@attribute y real\n@data\n?,1\n'2024-01-05 12:30',2\n"
    (tmp_path / "r.arff").write_text(text)
    assert read_table(tmp_path / "r.arff", Hints()).columns[0].cells.tolist() == ["", "2024-01-05 12:30:00"]


def test_a_date_attribute_is_one_input(open_text):
    header = '@relation r\n@attribute day date "yyyy-MM-dd"\n@attribute y {a,b}\n@data\n'
    rows = "2024-01-05,a\n2024-03-01,b\n2024-02-07,a\n2024-01-09,b\n"
    assert "read as numbers: column 'day' (days since 1970)" in open_text(header + rows, "r.arff", target="y").summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROWS + "1,5,1,ripe\n", "as ARFF: 5 value not in"),
        (HEADER + ROWS + "1.5,1,ripe,7\n", "line 14 has 4 values, but there are 3 attributes"),
        (HEADER + ROWS + "1.5,1\n", "fewer values than there are attributes"),
        (HEADER + "{0 1.5, 2 ripe}\n", "line 7 is a row of sparse ARFF"),
        (HEADER.replace("NUMERIC", "string") + ROWS, "String attributes not supported"),
        (HEADER + ROWS + "1.5,1,'over ripe'\n", "over ripe value not in"),
        (HEADER + ROWS + "1.5,1,'ripe\n", "'ripe value not in"),
        (HEADER, "no rows after"),
        ("a,class\n1,ripe\n", "is not an ARFF table"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_read_is_named(open_text, text, message):
    with pytest.raises(InputError, match=message):
        open_text(text, name="fruit.arff", target="class")


def test_other_readers_keep_their_limit_on_a_cell(tmp_path):
    (tmp_path / "fruit.arff").write_text(HEADER + ROWS)
    limit = csv.field_size_limit()
    open_task(tmp_path / "fruit.arff", target="class")
    assert csv.field_size_limit() == limit
