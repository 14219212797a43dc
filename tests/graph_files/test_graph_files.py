"""Graph files, as libraries write them and as people type them."""

import gzip
import io
import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import swjax
from swjax.graph_files import listing
from swjax.tasks import files
from swjax.tasks.sources import open_task

NUMBERED = nx.connected_watts_strogatz_graph(12, 4, 0.5, seed=0)
NAMED = nx.relabel_nodes(NUMBERED, "cell{}x".format)
DAG = nx.DiGraph((b, a) for a, b in NAMED.edges)
NUMBERED_DAG = nx.DiGraph((b, a) for a, b in NUMBERED.edges)
LATTICE = nx.grid_2d_graph(3, 11)
MATRIX = nx.to_numpy_array(NUMBERED, range(12))
SPARSE = nx.to_scipy_sparse_array(NUMBERED_DAG, range(12))
GEXF_GRAPH = (
    '<graph defaultedgetype="directed"><nodes><node id="a"/><node id="b"/></nodes>'
    '<edges><edge source="a" target="b"/></edges></graph>'
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


def read(path, content, directed=None):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return swjax.read_graph(path, directed)


def links_of(graph):
    """The links as "a>b" or "a-b", in order."""
    return " ".join(f"{a}{'>' if graph.is_directed() else '-'}{b}" for a, b in graph.edges())


def write_mac_zip(path, name, content):
    with zipfile.ZipFile(path, "w") as archive:
        archive.mkdir("data")
        archive.writestr(f"data/{name}", content)
        archive.writestr("data/.DS_Store", b"\0")
        archive.writestr(f"__MACOSX/data/._{name}", b"\0\5\26\7")


def write_nodes_and_edges(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Id": list(DAG)}).to_excel(book, sheet_name="nodes")
        nx.to_pandas_edgelist(DAG).to_excel(book, sheet_name="edges", startrow=2, startcol=1)


@pytest.mark.parametrize(
    ("name", "graph", "write"),
    [
        ("g.txt", NUMBERED, lambda path: nx.write_edgelist(NUMBERED, path)),
        ("g.edgelist", LATTICE, lambda path: nx.write_edgelist(LATTICE, path)),
        ("g.csv.gz", NAMED, lambda path: nx.write_edgelist(NAMED, path, delimiter=",", data=False)),
        ("g", NUMBERED, lambda path: np.savetxt(path, NUMBERED.edges)),
        ("g.csv", DAG, lambda path: nx.to_pandas_edgelist(DAG).assign(weight=0.5).to_csv(path)),
        ("g.csv", DAG, lambda path: nx.to_pandas_edgelist(DAG).iloc[:, ::-1].to_csv(path, sep=";", encoding="utf-16")),
        ("g.adjlist", NAMED, lambda path: nx.write_adjlist(NAMED, path)),
        ("g.xml", NAMED, lambda path: nx.write_graphml(NAMED, path)),
        ("G.GRAPHML", DAG, lambda path: nx.write_graphml(DAG, path)),
        ("g.gexf.gz", DAG, lambda path: nx.write_gexf(DAG, path)),
        ("g.gml", DAG, lambda path: nx.write_gml(DAG, path)),
        ("g.net", DAG, lambda path: nx.write_pajek(DAG, path)),
        ("pajek.txt", NAMED, lambda path: nx.write_pajek(NAMED, path)),
        ("g.json", DAG, lambda path: path.write_text(json.dumps(nx.node_link_data(DAG, edges="links")))),
        ("g.json", NAMED, lambda path: path.write_text(json.dumps(nx.node_link_data(NAMED, edges="edges")))),
        ("g.zip", DAG, lambda path: write_mac_zip(path, "g.sif", "\n".join(f"{a} pd {b}" for a, b in DAG.edges))),
        ("g.xlsx", DAG, write_nodes_and_edges),
        ("g.xlsx", DAG, lambda path: nx.to_pandas_adjacency(DAG).replace(0, np.nan).to_excel(path)),
        ("g.npy", NUMBERED, lambda path: np.save(path, MATRIX * 0.3)),
        ("g.npz", NUMBERED, lambda path: np.savez_compressed(path, A=MATRIX > 0, order=np.arange(12))),
        ("g.npz", NUMBERED_DAG, lambda path: scipy.sparse.save_npz(path, SPARSE)),
        ("g.mat", NUMBERED_DAG, lambda path: scipy.io.savemat(path, {"A": SPARSE * 1.0, "n": 12, "about": "a ring"})),
        ("g.mtx", NUMBERED_DAG, lambda path: scipy.io.mmwrite(path, SPARSE)),
        ("g.mtx", NUMBERED, lambda path: scipy.io.mmwrite(path, MATRIX)),
        ("g.txt", NUMBERED, lambda path: np.savetxt(path, MATRIX)),
        ("g.csv", NUMBERED, lambda path: nx.to_pandas_adjacency(NUMBERED).to_csv(path)),
        ("g.csv", NUMBERED, lambda path: nx.to_pandas_adjacency(NUMBERED, range(12)).to_csv(path, index=False)),
        ("g.tsv", DAG, lambda path: nx.to_pandas_adjacency(DAG).iloc[::-1].to_csv(path, sep="\t", index_label="cell")),
        ("g.csv", DAG, lambda path: nx.to_pandas_adjacency(DAG).replace(0, np.nan).to_csv(path)),
        ("g.csv", DAG, lambda path: nx.to_pandas_adjacency(DAG).astype(bool).to_csv(path, index=False)),
        ("g.csv", DAG, lambda path: nx.to_pandas_adjacency(DAG).to_csv(path, header=False)),
        ("g.txt", DAG, lambda path: path.write_text(nx.to_pandas_adjacency(DAG).to_string())),
    ],
)
def test_what_libraries_write(folder, name, graph, write):
    write(folder / name)
    found = swjax.read_graph(folder / name)
    assert found.is_directed() == graph.is_directed()
    assert found.number_of_edges() == graph.number_of_edges()
    np.testing.assert_array_equal(swjax.embed(found, 2, 1)[0], swjax.embed(graph, 2, 1)[0])


@pytest.mark.parametrize(
    ("name", "text", "links"),
    [
        ("g", "0 1\n1 2\n2 0\n", "0-1 0-2 1-2"),
        ("g", "1 2\n1 3\n2 3\n", "1-2 1-3 2-3"),
        ("g", "0 1 1\n1 2 1\n2 3 0\n", "0-1 1-2"),
        ("g", "0 1 1\n0 0 1\n0 0 0\n", "0>1 0>2 1>2"),
        ("g", "x,y,z\n0,1,1\n0,0,1\n0,0,0\n", "x>y x>z y>z"),
        ("g", "node1,node2,node3\n0,1,1\n0,0,1\n0,0,0\n", "node1>node2 node1>node3 node2>node3"),
        ("g", "u,v,w\n0,1,1\n1,2,1\n2,0,1\n", "0-1 0-2 1-2"),
        ("g", "a b\nb c\n", "a-b b-c"),
        ("g", "n7 n8\nn1 n2\n", "n1-n2 n7-n8"),
        ("g", "b -> a\nc -> a\n", "b>a c>a"),
        ("g", "b -- a\nc -- a\na -- c\n", "a-b a-c a-c"),
        ("g", "a b {'weight': 0.0}\nb c {'kind': 'x', 'weight': 2}\nc d {}\n", "b-c c-d"),
        ("g", "# made today\r\n\r\nleft right\r\n1\t2 # first\r\n 2 3\r\n", "1-2 2-3"),
        ("g", "1\t2 # first\n#4\t5\n2\t3\n", "1-2 2-3"),
        ("g", "3\n2\n1 2\n2 3\n", "1-2 2-3"),
        ("g", 'My net;;\n\nNeuron 1;Neuron 2;n\n"a; b";c;0,5\n;;\nc;d;1\n', "a; b-c c-d"),
        ("g", "Source,Target,Type,Id,Label,Weight\nb,a,Undirected,0,,1.0\n", "a-b"),
        ("g", "from,to\na,b\nb,a\n", "a-b"),
        ("g", "from,to\ncell #1,纷啦 ✅\n", "cell #1>纷啦 ✅"),
        ("g", "from,to\nZoë,Ann\n".encode("cp1252"), "Zoë>Ann"),
        ("g", "node1 node2\nnode2 node3\n", "node1-node2 node2-node3"),
        ("g", "\ufeffpre,post\nNA,Zoë\n", "NA>Zoë"),
        ("g", "Source,Target,Weight\nI1L , I2L     ,10\nI1L , I3      ,3\n", "I1L>I2L I1L>I3"),
        ("g", "id,u,v\n100,1,2\n101,1,5\n", "1-2 1-5"),
        ("g", "source_name,source_id,target_id,target_name\na,1,2,b\n", "a>b"),
        ("g", "gene,partner,score\na,b,1\nb,c,0\n", "a-b"),
        ("g", "source,target,strength\na,b,3\nb,c,0\n", "a>b"),
        ("g", "source,target,time\na,b,3\nb,c,0\n", "a>b b>c"),
        ("g", "node1,node2,from,to\na,b,1990,1995\n", "a-b"),
        ("g", "node1,node2\n0,00\n0,01\n0,1\n", "0-00 0-01 0-1"),
        ("g", "node1,node2\nalpha,#red\n#red,#blue\n# a comment, too\n", "#blue-#red #red-alpha"),
        ("g", "node1,node2\nhall,room # 1\nhall,room # 2\n", "hall-room # 1 hall-room # 2"),
        ("g", "#node1\tnode2\tcoexpression\tcombined_score\nP1\tP2\t0\t0.9\nP2\tP3\t0\t0.9\n", "P1-P2 P2-P3"),
        ("g", "protein1 protein2 combined_score\n9606.A 9606.B 155\n9606.B 9606.A 155\n", "9606.A-9606.B"),
        ("g", "# Directed graph: toy\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n5\t1\n1\t3\n", "1>3 5>1"),
        ("g", "# Undirected graph: toy\n# FromNodeId\tToNodeId\n5\t1\n1\t3\n", "1-3 1-5"),
        ("out.g", "% asym positive\n% 2 3 3\n2 1 4 1200\n1 3 1 1300\n", "1>3 2>1"),
        ("out.g", "% bip unweighted\n1 1\n1 2\n", "left 1-right 1 left 1-right 2"),
        ("g.sif", "a pp b c\nd\n", "a-b a-c"),
        ("g.net", '% a ring\n*Vertices 2\n1 "a a"\n2 "b"\n*Arcs\n*Edges 1\n2 1\n', "a a-b"),
        ("g.net", "*Vertices 3\n*Arcs\n2 1\n*Edges\n", "2>1"),
        ("g.net", '*Vertices 3\n1\n2 "b"\n3\n*Arcs\n1 2\n2 3\n', "1>b b>3"),
        ("g.net", "*Vertices 3\n*Matrix\n0.000 0.25 0\n0 0 -1e-3\n0 0 0.0\n", "1>2 2>3"),
        ("g", "post_pt_root_id,pre_pt_root_id,neuropil,syn_count\n2,1,R1,5\n3,2,R1,0\n", "1>2"),
        ("g", "pre_pt_supervoxel_id,pre_pt_root_id,post_pt_supervoxel_id,post_pt_root_id\n7,1,8,2\n", "1>2"),
        ("g", "to_account_id,from_account_id,year\n2,1,1990\n", "1>2"),
        ("g.graph", "1 2\n2 3\n3 4\n", "1-2 2-3 3-4"),
        ("g.gexf", f'<gexf xmlns="http://gexf.net/1.2" version="1.2">{GEXF_GRAPH}</gexf>', "a>b"),
        ("g.gexf", f"<gexf>{GEXF_GRAPH}</gexf>", "a>b"),
        (
            "g.graphml",
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns/graphml"><graph edgedefault="directed">'
            '<node id="a"/><node id="b"/><edge source="a" target="b"/></graph></graphml>',
            "a>b",
        ),
        ("g.gml", 'Creator "me"\ngraph [ node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 ] ]', "1-2"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 1", "0-1 0-2"),
        ("g.mtx", "%%MatrixMarket matrix coordinate integer general\n3 3 2\n2 1 2\n3 1 0\n", "1>0"),
        (
            "g.graphml",
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="d" for="node" attr.name="x" '
            'attr.type="int"><default/></key><graph edgedefault="directed"><node id="a"/><node id="b"/>'
            '<edge source="a" target="b"/></graph></graphml>',
            "a>b",
        ),
    ],
)
def test_what_people_and_databases_write(folder, name, text, links):
    assert links_of(read(folder / name, text)) == links


def test_names_stay_text_and_self_links_and_repeats_are_kept(folder):
    graph = read(folder / "g", "10 2\n10 2\n2 2\n")
    assert list(graph.edges()) == [("2", "2"), ("2", "10"), ("2", "10")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g", "b a\na c\nc a\n"),
        ("g", "node1,node2\nb,a\na,c\nc,a\n"),
        ("g", "# These links are directed.\nb a\na c\n"),
        ("g", "node1,node2,is_directed\nb,a,1\na,c,1\n"),
        ("g", "regulator,target,score\nb,a,1\na,c,1\n"),
        ("g", "Source,Target,Type\nb,a,Directed\na,c,Undirected\n"),
        ("g.sif", "b inhibits a\na binds c\n"),
        ("g.adjlist", "b a\na c\nc a\n"),
    ],
)
def test_a_doubt_about_directions_is_left_to_the_user(folder, name, text):
    with pytest.raises(swjax.InputError, match="set directed=True"):
        read(folder / name, text)
    assert set(links_of(read(folder / name, text, directed=False)).split()) == {"a-b", "a-c"}
    assert links_of(read(folder / name, text, directed=True)) in ("a>c b>a", "a>c b>a c>a")


def test_directions_can_be_dropped_but_not_made_up(folder):
    assert links_of(read(folder / "g", "source,target\nb,a\n", directed=False)) == "a-b"
    with pytest.raises(swjax.InputError, match="says that links are undirected"):
        read(folder / "g", "a -- b\n", directed=True)


@given(st.integers(0, 10**6), st.sampled_from(["", "source,target\n"]), st.sampled_from(["{}", "n{}"]), st.randoms())
def test_the_order_of_lines_never_matters(folder, seed, header, name, random):
    lines = [f"{name.format(a)},{name.format(b)}\n" for a, b in nx.gnm_random_graph(12, 14, seed=seed).edges]
    first = read(folder / "g.csv", header + "".join(lines), directed=True)
    second = read(folder / "g.csv", header + "".join(random.sample(lines, len(lines))), directed=True)
    assert (list(first), list(first.edges)) == (list(second), list(second.edges))
    assert first.number_of_edges() == 14
    np.testing.assert_array_equal(swjax.from_networkx(first)[0], swjax.from_networkx(second)[0])


def saved(save, *args, **arrays):
    save(content := io.BytesIO(), *args, **arrays)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g", "", "no links"),
        ("g", "source,target\n", "no links"),
        ("g", "a b\nb\nb c\n", "line 2"),
        ("g", "source,target,weight\na,b,1\n,c,1\n", "line 3"),
        ("g", "0 1 2\n1 2\n2 3\n3 4\n", "line 2"),
        ("g", "a likes b\nb likes c\n", "line 1"),
        ("g", "a -> b\nb <- c\n", "line 2"),
        ("g", "a: b\nb: c\n", "line 1"),
        ("g", "[0, 1]\n[1, 2]\n", "line 2.*another format"),
        ("g", "edge,x,y\n100,1,2\n101,2,3\n", "line 1.*names the ends"),
        ("g", "4 3\n0 1\n1 2\n2 3\n", "line 1.*could count the nodes and links"),
        ("g", "7\n1 2\n2 3\n", "line 1"),
        ("g", "a,b\nb,c\nsource,target\n", "line 3.*header among the links"),
        ("g", "node1,node2\na,b\nnode1,node2\nb,c\n", "line 3.*header among the links"),
        ("g", "1 2\n2 3\nthe end\n", "line 3.*header among the links"),
        ("g", "0,1\na,b\nb,c\n", "line 1.*header among the links"),
        ("g", "from,to,group\na,b,1\nb,c,0\n", "line 3.*0 under 'group'"),
        ("g", "1 a\n2 b\n#\n1 2\n", "TGF"),
        ("g", "1,2\n2,NaN\n2,3\n", "line 2.*missing value"),
        ("g", "1,2\n#REF!,2\n2,3\n", "line 2.*missing value"),
        ("g", "1,2\n2e+00,3\n3,4\n", "line 2.*'2' is a name too"),
        ("g", "from,to\na,b\n#c,a\n", "line 3.*comment or a link"),
        ("g", "from,to\n1,2.0\n2,3.0\n", "line 2.*'2' is a name too"),
        ("g", "from,to\na,b # first\nb,c\n", "line 2.*'b' is a name too"),
        ("g", "0 1 0 0 1\n" * 4, "as many rows as columns"),
        ("g", "0 1 0 0\n0 0 ? 0\n0 0 0 1\n0 0 0 0\n", "line 2.*'\\?', which is not a number"),
        ("g", "0 1 0 0\n0 0 1\n0 0 0 1\n0 0 0 0\n", "line 2.*an entry for each"),
        ("g", ",a,B\na,0,1\nb,0,0\n", "'B' is not once in each"),
        ("g", "left right\na b\nb c\n", "header or a link"),
        ("g", "// made today\nstrict digraph G {\na -> b\n}\n", "DOT"),
        ("g", "c a ring\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.graph", "4 4 0\n2 3 4\n1 3\n1 2\n1\n", "METIS"),
        ("g.graph", "% weighted\n3 1 001\n2 7\n1 7\n\n", "METIS"),
        ("g.txt", "3 2\n2\n1 3\n2\n", "METIS"),
        ("g.ODS", "PK", "workbook"),
        ("g.xlsx", "a,b\n", "not a zip"),
        ("g.txt.gz", gzip.compress(b"a b\n" * 99)[:-9], "cannot read"),
        ("g", "<graphml><graph>", "GraphML: no element found"),
        ("g.graphml", "<graphml><graph></graph><graph></graph></graphml>", "several graphs"),
        ("g.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", r"Pajek.*\*arcs and \*edges"),
        ("g.net", "*Vertices 3\n*Arcslist\n1 2 3\n", r"Pajek.*\*arcslist"),
        ("g.net", "*Vertices 2\n1 a\n2 a\n*Arcs\n1 2\n", "share a label"),
        ("g.json", '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}', "by something else"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", r"Matrix Market.*\(2, 3\)"),
        ("g.npy", b"\x93NUMPY\x01\x00", "NumPy"),
        ("g.npy", saved(np.save, np.full((2, 2), np.nan)), "NaN"),
        ("g.npz", saved(np.savez, a=MATRIX, b=MATRIX), "exactly one square matrix"),
        ("g", bytes(range(256)) * 4, "is binary"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_refusal_names_the_file_and_the_line_or_format(folder, name, content, message):
    with pytest.raises(swjax.InputError, match=message) as caught:
        read(folder / name, content)
    assert name in str(caught.value)


def test_missing_and_oversized_files(folder, monkeypatch):
    with pytest.raises(swjax.InputError, match="No such file"):
        swjax.read_graph(folder / "absent")
    monkeypatch.setattr(listing, "MAX_LINKS", 1)
    with pytest.raises(swjax.InputError, match="more links than the limit"):
        read(folder / "g", "5 1\n1 2\n")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5)
    with pytest.raises(swjax.InputError, match="over the limit"):
        read(folder / "g", "0 1\n1 2\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g", "".join(f"{node} {node + 1}\n" for node in range(0, 70_000, 2)) + "this line is never reached\n"),
        ("g.graphml", "<node />" * 70_000),
        ("g.gml", "node [" * 70_000),
        ("g.net", "*Vertices 1000000000\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n1000000000 1000000000 0\n"),
    ],
    ids=lambda value: value[:9],
)
def test_too_many_nodes_are_refused_before_the_rest_is_parsed(folder, name, content):
    with pytest.raises(swjax.InputError, match="more nodes than the limit of 65,536"):
        read(folder / name, content)


def test_a_table_in_a_zip_from_a_mac_opens(folder):
    frame = pd.DataFrame({"x": np.arange(24) % 7 / 2, "y": ["no", "yes"] * 12})
    write_mac_zip(folder / "t.zip", "t.csv", frame.to_csv(index=False))
    assert open_task(folder / "t.zip", target="y").fingerprint == open_task(frame, target="y").fingerprint


def test_the_worms_connectome(public_data):
    path = public_data / "connectome" / "herm_full_edgelist.csv"
    if not path.exists():
        pytest.skip("the test data has no connectome")
    graph, table = swjax.read_graph(path), pd.read_csv(path)
    pairs = set(zip(table.Source.str.strip(), table.Target.str.strip(), strict=True))
    gaps = table[table.Type == "electrical"]
    assert set(graph.edges()) == pairs | set(zip(gaps.Target.str.strip(), gaps.Source.str.strip(), strict=True))
    # The file lists six of its gap junctions one way only.
    assert (graph.is_directed(), len(graph), len(set(graph.edges())), len(pairs)) == (True, 448, 6631, 6625)
    assert set(swjax.read_graph(path, link_kinds="chemical,electrical").edges()) == pairs


@given(st.lists(st.sampled_from([*'01ab ,;\t\n\n\n"#', "->", "source", "target", "weight"]), max_size=25).map("".join))
def test_any_text_is_read_or_refused_on_purpose(folder, text):
    try:
        assert len(read(folder / "g", text))
    except swjax.InputError as problem:
        assert "\n" not in str(problem)
        assert type(problem.__context__) in (ValueError, type(None))
