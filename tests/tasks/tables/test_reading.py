import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file
from workbooks import workbook

from swjax.errors import InputError
from swjax.tasks import files
from swjax.tasks.sources import open_task

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "größe": RNG.normal(100, 10, 24).round(1),
        "lieu": RNG.choice(["Orléans", "Coruña", None], 24),
        "paid": [f"£{n}" for n in RNG.integers(10, 99, 24)],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, 24), "D"),
        "y": np.resize(["gut", "böse", "très"], 24),
    }
)
WRITERS = {
    "cp1252.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    **{f"t.csv.{kind}": lambda path: FRAME.to_csv(path, index=False) for kind in ("gz", "bz2", "xz", "zip")},
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "offset.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=1),
    "t.parquet": lambda path: FRAME.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    task, expected = open_task(tmp_path / name, target="y"), open_task(FRAME, target="y")
    assert (task.fingerprint, task.inputs, task.outputs) == (expected.fingerprint, expected.inputs, expected.outputs)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.zip", "t.csv.xz", "t.xlsx", "t.parquet"])
def test_a_file_cut_short_gets_one_line(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"^cannot read [^\n]*$"):
        open_task(path, target="y")


@pytest.mark.parametrize("name", ["big.csv.gz", "big.xlsx", "big.parquet"])
def test_the_limit_holds_after_unpacking(tmp_path, monkeypatch, name):
    frame, path = pd.DataFrame({"x": [f"{i:0300}" for i in range(300)], "y": 1}), tmp_path / name
    {"gz": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[path.suffix[1:]](path)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    assert path.stat().st_size < 50_000
    with pytest.raises(InputError, match="over the limit"):
        open_task(path, target="y")


def test_a_workbook_says_which_sheet_was_read(tmp_path):
    path = workbook(tmp_path / "t.xlsx", about=pd.DataFrame({"column": list(FRAME)}), data=FRAME, more=FRAME[:5])
    summary = open_task(path, target="y").summary
    assert "24 rows" in summary and "sheet 'data'" in summary and "left unread: 'about', 'more'" in summary


def test_sheet_chooses_the_sheet(tmp_path):
    path = workbook(tmp_path / "t.xlsx", young=FRAME, old=FRAME[:18])
    assert open_task(path, target="y", sheet="old").fingerprint == open_task(FRAME[:18], target="y").fingerprint
    with pytest.raises(InputError, match="has no sheet 'older'; it has 'young', 'old'"):
        open_task(path, target="y", sheet="older")
    with pytest.raises(InputError, match="--sheet does not apply to a data frame"):
        open_task(FRAME, target="y", sheet="old")


def test_a_test_workbook_has_the_same_sheet_or_leaves_no_doubt(tmp_path):
    def n_test_rows(**frames):
        path = workbook(tmp_path / "t.xlsx", young=FRAME[:6], old=FRAME[:18])
        task = open_task(path, target="y", sheet="old", test_file=workbook(tmp_path / "test.xlsx", **frames))
        return task.draw(RNG).sizes[2]

    assert n_test_rows(young=FRAME[18:], old=FRAME[20:]) == 4
    assert n_test_rows(Sheet1=FRAME[18:]) == 6
    with pytest.raises(InputError, match="has no sheet 'old', but 'a', 'b': call the sheet to read 'old'"):
        n_test_rows(a=FRAME[18:], b=FRAME[20:])


@given(st.text("£€−µ±≥→✓éß東京да", min_size=1, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(tmp_path_factory, word, encoding):
    text, path = f"x;y\n1;{word}\n2;{word}\n", tmp_path_factory.getbasetemp() / "text.csv.gz"
    path.write_bytes(gzip.compress(text.encode(encoding)))
    assert files.read_text(path) == text


def test_another_code_page_is_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes(("возраст;город\n" + "12;Москва\n" * 9).encode("cp1251"))
    with pytest.raises(InputError, match="save it as 'CSV UTF-8'"):
        open_task(tmp_path / "t.csv", target=2)


@pytest.mark.parametrize("cell", ['"', '"big'])
@pytest.mark.parametrize("mark", [",", "\t"])
def test_stray_quotation_marks_swallow_no_rows(open_text, cell, mark):
    rows = [["x", "size", "y"], *([str(i / 7), cell if i in (3, 8) else "small", "ab"[i % 2]] for i in range(20))]
    with pytest.raises(InputError, match="line 5 opens a quotation mark that takes in the rows up to line 10"):
        open_text("\n".join(map(mark.join, rows)), target="y")


def test_every_line_is_a_row_or_in_the_summary(open_text):
    frame = FRAME.assign(note=np.resize(["fine", "two\nlines, really"], 24))
    summary = open_text("Title\n\n" + frame.to_csv(index=False), target="y").summary
    for fact in ("24 rows", "header on line 3", "skipped line 1", "13 of its lines blank or within a quoted cell"):
        assert fact in summary


@pytest.mark.parametrize(
    ("names", "scale"), [([400, 410, 420, 430], 1), ([400, 410, 420, 430], 900), ([1998, 2004, 2011], 1)]
)
def test_a_header_of_numbers_is_not_taken_for_data(open_text, names, scale):
    rows = [names, *(scale * RNG.random((30, len(names)))).round(4).tolist()]
    with pytest.raises(InputError, match="line 1 may be a header or data"):
        open_text(rows, target=3)
    assert "30 rows" in open_text(rows, target=3, header=True).summary


@pytest.mark.parametrize("name", ["t.libsvm", "t.txt", "a1a"])
@pytest.mark.parametrize("density", [1, 0.4])
@pytest.mark.parametrize(
    "options", [{}, {"comment": "made up"}, {"query_id": np.arange(24) // 6}], ids=["plain", "comment", "qid"]
)
def test_libsvm_is_refused_by_name(tmp_path, name, density, options):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 9, (24, 5)) * (rng.random((24, 5)) < density)
    dump_svmlight_file(x, rng.choice([-1, 1], 24), str(tmp_path / name), zero_based=False, **options)
    with pytest.raises(InputError, match="in the LIBSVM format"):
        open_task(tmp_path / name, target=1)


def test_times_under_a_header_are_not_libsvm(open_text):
    text = "y\tstart\n" + "0.5\t8:30\n0.7\t9:15\n0.2\t8:30\n0.9\t9:15\n"
    assert open_text(text, target="y", categorical=["start"], header=True).inputs == ("start=8:30", "start=9:15")
