"""Workbooks and files of variables, and the matrices that connectomes are published as."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import swjax
from swjax.graph_files.formats import has_sheets, read_graph_file
from swjax.tasks import files

CHAIN = np.eye(3, k=1)
RECTANGLE = ",a,b,c,m1,m2\na,0,2,0,1,0\nb,0,0,3,0,0\nc,1,0,0,0,4\n"
LINKS = "a>b a>m1 b>c c>a c>m2"
# The layout of Cook et al. (2019): categories before the names, the names again at the far sides, and no zeros.
COOK = {
    "TITLE AND LEGEND": "Made-up matrices\nRows give the pre-synaptic cell",
    "herm chemical": """\
,,,PHARYNX,,,MUSCLES
,,,,,,BODY WALL
,,,a,b,c,m1,m2
PHARYNX,,a,,2,,1,,a
,INTERNEURONS,b,,,3,,,b
,,c,1,,,,4,c
,,,a,b,c,m1,m2""",
    "herm gap jn asymmetric": ",,,PHARYNX\n\n,,,a,b,c\nPHARYNX,,a,,2\n,,b,,,3\n,,c",
    "herm gap jn symmetric": ",,,PHARYNX\n\n,,,a,b,c\nPHARYNX,,a,,2\n,,b,2,,3\n,,c,,3",
}


def links_in(path, **settings):
    graph = swjax.read_graph(path, **settings)
    return " ".join(f"{a}{'>' if graph.is_directed() else '-'}{b}" for a, b in graph.edges())


def workbook(folder, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.split("\n"):
            sheet.append([int(cell) if cell.isdigit() else cell or None for cell in line.split(",")])
    book.save(folder / "g.xlsx")
    return folder / "g.xlsx"


def text_file(folder, text):
    (folder / "g.csv").write_text(text)
    return folder / "g.csv"


def test_cooks_layout(tmp_path):
    path = workbook(tmp_path, COOK)
    assert links_in(path, sheet="herm chemical") == LINKS
    assert links_in(path, sheet="herm gap jn asymmetric") == links_in(path, sheet="herm gap jn symmetric") == "a-b b-c"
    with pytest.raises(swjax.InputError, match="set sheet to one of 'herm chemical', 'herm gap jn asymmetric', 'herm"):
        swjax.read_graph(path)
    with pytest.raises(swjax.InputError, match=r"sheet='male' is not among.*'herm chemical'"):
        swjax.read_graph(path, sheet="male")


@pytest.mark.parametrize("n_rows", [3, 4])
def test_witvliets_layout_has_the_presynaptic_cells_in_its_columns(tmp_path, n_rows):
    cells = [("Sensory", "a"), ("Sensory", "b"), ("Inter", "c"), ("Muscle", "m")]
    matrix = pd.DataFrame(
        np.eye(n_rows, 3, k=-1),
        pd.MultiIndex.from_tuples([("Post", *cell) for cell in cells[:n_rows]]),
        pd.MultiIndex.from_tuples([("Pre", *cell) for cell in cells[:3]]),
    )
    with pd.ExcelWriter(tmp_path / "g.xlsx") as book:
        (0 * matrix).to_excel(book, sheet_name="Dataset1")
        matrix.to_excel(book, sheet_name="Dataset2")
    matrix.to_csv(tmp_path / "g.csv")
    links = "a>b b>c c>m" if n_rows == 4 else "a>b b>c"
    assert links_in(tmp_path / "g.xlsx", sheet="Dataset2") == links_in(tmp_path / "g.csv") == links


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (RECTANGLE, LINKS),
        ("cell" + RECTANGLE, LINKS),
        ("pre" + RECTANGLE, LINKS),
        (RECTANGLE[1:], LINKS),
        ("Data from our lab,,,,,\n" + RECTANGLE, LINKS),
        ("pre\\post" + RECTANGLE, LINKS),
        ("post\\pre" + RECTANGLE, "a>c b>a c>b m1>a m2>c"),
        ("Columns are presynaptic and rows postsynaptic,,,,,\n" + RECTANGLE, "a>c b>a c>b m1>a m2>c"),
        (",a,b\na,0,1\nb,0,0\nc,1,0\n", "a>b c>a"),
        (",m1,m2,m3\na,1,0,1\nb,0,1,0\n", "a>m1 a>m3 b>m2"),
        (",1,2,3\n4,,,\n,1,,\n1,,,\n", "0>1 0>2 0>3 1>0 2>1 3>0"),
        ("a,0,1,2,0\nb,0,0,0,0\n1,0,0,0,0\n2,0,0,0,0\n", "a>1 a>b"),
        ("pre/post,x,y\n5,1,0\n7,0,1\n9,1,0\n", "5>x 7>y 9>x"),
        (",11,12,15\n11,0,1,0\n12,0,0,1\n", "11>12 12>15"),
    ],
)
def test_named_matrices(tmp_path, text, links):
    assert links_in(text_file(tmp_path, text)) == links_in(workbook(tmp_path, {"only": text})) == links


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("post" + RECTANGLE, "whether the rows feed the columns"),
        ("Inputs to each postsynaptic cell,,,,,\n" + RECTANGLE, "whether the rows feed the columns"),
        (",,Pre,\n,,a,b\nPre,a,0,1\n,b,0,0\n", "whether the rows feed the columns"),
        (RECTANGLE + "Total,1,2,3,1,4\n", "remove the totals"),
        (RECTANGLE + ",1,2,3,1,4\n", "line 5.*has no name"),
        (RECTANGLE.replace("m2", ""), "line 4.*has no name"),
        (RECTANGLE + "Counted twice,,,,,\n", "line 5.*could be a label"),
        (RECTANGLE.replace("m2", "m1"), "are named 'm1'"),
        (RECTANGLE.replace(",a,b", ",A,b"), "named 'A' and a row 'a'"),
        (RECTANGLE.replace("a,0,2", "a,NA,2"), "line 2.*'NA', which is not a number"),
        (",0,1\n0,5,6\n1,6,7\n2,7,8\n", "needs names"),
        (",gene,partner\n0,5,6\n1,6,7\n2,7,8\n", "needs names"),
        (",head,tail,weight\n5,0,2,1\n7,2,3,1\n9,3,4,1\n10,3,5,1\n", "a table with an index"),
        (",age,height,mass\nann,30,170,60\nbob,40,180,80\n", "a table with an index"),
        ("name,age,height,mass\nann,30,170,60\nbob,40,180,80\neve,20,160,50\n", "line 1.*names the ends"),
    ],
)
def test_a_matrix_that_leaves_a_doubt_is_refused(tmp_path, text, message):
    with pytest.raises(swjax.InputError, match=message):
        swjax.read_graph(text_file(tmp_path, text))


def test_without_sheet_only_one_sheet_may_hold_a_graph(tmp_path):
    edges = "pre,post,type,synapses\na,b,chemical,1\nb,c,electrical,1"
    assert links_in(workbook(tmp_path, {"about": "A note", "matrix": RECTANGLE})) == LINKS
    assert links_in(workbook(tmp_path, {"places": ",x,y\na,1,2\nb,3,4\nc,5,6", "edges": edges})) == "a>b b>c c>b"
    with pytest.raises(swjax.InputError, match="set sheet to one of 'edges', 'matrix'"):
        swjax.read_graph(workbook(tmp_path, {"edges": edges, "matrix": RECTANGLE}))


@pytest.mark.parametrize(
    ("name", "save"), [("g.mat", scipy.io.savemat), ("g.npz", lambda path, arrays: np.savez(path, **arrays))]
)
def test_sheet_picks_a_variable(tmp_path, name, save):
    path = tmp_path / name
    save(path, {"whole": CHAIN, "part": CHAIN[:2, :2], "gap_junctions": CHAIN, "wide": np.ones((2, 3))})
    assert [links_in(path, sheet=each) for each in ("whole", "part", "gap_junctions")] == ["0>1 1>2", "0>1", "0-1 1-2"]
    for sheet, message in [(None, "set sheet to one of whole.*part"), ("all", "'all'.*whole"), ("wide", "is square")]:
        with pytest.raises(swjax.InputError, match=message):
            swjax.read_graph(path, sheet=sheet)


def test_a_matrix_within_a_struct(tmp_path):
    path = tmp_path / "g.mat"
    problem = {"A": scipy.sparse.csc_array(CHAIN), "name": "chain", "id": 7}
    scipy.io.savemat(path, {"Problem": problem})
    assert links_in(path) == "0>1 1>2"
    scipy.io.savemat(path, {"Problem": problem, "other": {"inner": {"B": CHAIN.T}}})
    assert links_in(path, sheet="Problem") == links_in(path, sheet="Problem.A") == "0>1 1>2"
    assert links_in(path, sheet="other.inner.B") == "1>0 2>1"
    with pytest.raises(swjax.InputError, match=r"one of Problem\.A .*other\.inner\.B"):
        swjax.read_graph(path)


def test_a_struct_may_not_unpack_past_the_limit(tmp_path, monkeypatch):
    scipy.io.savemat(tmp_path / "g.mat", {"Problem": {"A": np.eye(100)}}, do_compression=True)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    with pytest.raises(swjax.InputError, match="once unpacked"):
        swjax.read_graph(tmp_path / "g.mat")


def test_a_matrix_is_read_beside_objects_and_a_note_names_it(tmp_path):
    np.savez(tmp_path / "g.npz", A=CHAIN, names=np.array(["a", 1, None], object))
    assert links_in(tmp_path / "g.npz") == "0>1 1>2"
    assert read_graph_file(tmp_path / "g.npz", None).notes == ["read only the variable 'A'"]


def test_sheet_is_refused_for_a_file_without_sheets(tmp_path):
    path = text_file(tmp_path, RECTANGLE)
    assert not has_sheets(path)
    with pytest.raises(swjax.InputError, match="has no sheets"):
        swjax.read_graph(path, sheet="a")
    with pytest.raises(swjax.InputError, match="sheet is set, but no arm uses it"):
        swjax.survey(wiring=path, embedding="unroll", sheet="a")


def test_a_list_of_sheets_is_a_dimension(tmp_path):
    path = workbook(
        tmp_path, {"young": ",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0", "old": ",a,b,c\na,0,1,1\nb,0,0,1\nc,0,0,0"}
    )
    result = swjax.sweep(task="xor", wiring=path, sheet=["young", "old"], trials=1, epochs=1)
    assert (result.links.sel(sheet="old") - result.links.sel(sheet="young")).item() == 1
