import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swjax
from swjax.topology import files
from swjax.topology.graphs import simplified

NUMBERED = nx.connected_watts_strogatz_graph(12, 4, 0.5, seed=0)
NAMED = nx.relabel_nodes(NUMBERED, "cell{}x".format)
DAG = nx.DiGraph((b, a) for a, b in NAMED.edges)
MATRIX = nx.to_numpy_array(NUMBERED, range(12))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs") / "graph"


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return swjax.read_graph(path)


def save_npy(path):
    with path.open("wb") as file:
        np.save(file, MATRIX * 0.3)


@pytest.mark.parametrize(
    ("graph", "write"),
    [
        (NUMBERED, lambda path: nx.write_edgelist(NUMBERED, path)),
        (NAMED, lambda path: nx.write_edgelist(NAMED, path, delimiter=",", data=False)),
        (NUMBERED, lambda path: np.savetxt(path, NUMBERED.edges)),
        (DAG, lambda path: nx.to_pandas_edgelist(DAG).assign(weight=0.5).to_csv(path)),
        (DAG, lambda path: nx.to_pandas_edgelist(DAG).iloc[:, ::-1].to_csv(path, sep=";", encoding="utf-16")),
        (NAMED, lambda path: nx.write_graphml(NAMED, path)),
        (DAG, lambda path: nx.write_graphml(DAG, path)),
        (NUMBERED, save_npy),
        (NUMBERED, lambda path: np.savetxt(path, MATRIX)),
        (NUMBERED, lambda path: nx.to_pandas_adjacency(NUMBERED).to_csv(path)),
        (NUMBERED, lambda path: nx.to_pandas_adjacency(NUMBERED, range(12)).to_csv(path, index=False)),
        (DAG, lambda path: nx.to_pandas_adjacency(DAG).iloc[::-1].to_csv(path, sep="\t", index_label="cell")),
        (DAG, lambda path: nx.to_pandas_adjacency(DAG).replace(0, np.nan).to_csv(path)),
        (DAG, lambda path: nx.to_pandas_adjacency(DAG).astype(bool).to_csv(path, index=False)),
        (DAG, lambda path: nx.to_pandas_adjacency(DAG).to_csv(path, header=False)),
        (DAG, lambda path: path.write_text(nx.to_pandas_adjacency(DAG).to_string())),
    ],
)
def test_what_networkx_numpy_and_pandas_write(path, graph, write):
    write(path)
    found = swjax.read_graph(path)
    assert found.is_directed() == graph.is_directed()
    assert found.number_of_edges() == graph.number_of_edges()
    assert all(found.has_edge(*edge) for edge in graph.edges)
    np.testing.assert_array_equal(swjax.embed(found, 2, 1)[0], swjax.embed(graph, 2, 1)[0])


@pytest.mark.parametrize(
    ("text", "directed", "edges"),
    [
        ("0 1\n1 2\n2 0\n", False, [(0, 1), (0, 2), (1, 2)]),
        ("0 1 1\n1 2 1\n2 3 0\n", False, [(0, 1), (1, 2)]),
        ("0 1 1\n0 0 1\n0 0 0\n", True, [(0, 1), (0, 2), (1, 2)]),
        ("a b\nb c\n", False, [("a", "b"), ("b", "c")]),
        ("b -> a\nc -> a\n", True, [("b", "a"), ("c", "a")]),
        ("# made today\r\n\r\nleft  right\r\n1\t2 # first\r\n 2 3\r\n", False, [(1, 2), (2, 3)]),
        ('My net;;\n\nNeuron 1;Neuron 2;n\n"a; b";c;0,5\n;;\nc;d;1\n', False, [("a; b", "c"), ("c", "d")]),
        ("Source,Target,Type\nb,a,Undirected\n", False, [("b", "a")]),
        ("from,to\na,b\nb,a\n", False, [("a", "b"), ("a", "b")]),
        ("from,to\ncell #1,纷啦 ✅\n", True, [("cell #1", "纷啦 ✅")]),
        ("from,to\nZoë,Ann\n".encode("cp1252"), True, [("Zoë", "Ann")]),
        ("node1 node2\nnode2 node3\n", False, [("node1", "node2"), ("node2", "node3")]),
        ("\ufeffpre,post\nNA,Zoë\n", True, [("NA", "Zoë")]),
    ],
)
def test_as_people_type_them(path, text, directed, edges):
    graph = read(path, text)
    assert (graph.is_directed(), list(graph.edges())) == (directed, edges)


def test_self_links_and_repeats_are_kept_for_counting(path):
    assert simplified(read(path, "a b\nb a\nb b\nb c\n"))[1:] == (1, 1)


def test_a_cycle_says_what_to_change_in_the_file(path):
    with pytest.raises(swjax.InputError, match=r"cycle, a -> b -> c -> a, .* node1 and node2"):
        simplified(read(path, "source,target\na,b\nb,c\nc,a\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no links"),
        ("source,target\n", "no links"),
        ("a b\nb\nb c\n", "line 2"),
        ("source,target,weight\na,b,1\n,c,1\n", "line 3"),
        ("0 1 2\n1 2\n2 3\n3 4\n", "line 2"),
        ("0 1 0 0 1\n" * 4, "as many rows as columns"),
        ("0 1 0 0\n0 0 ? 0\n0 0 0 1\n0 0 0 0\n", "from 1 to 2 is not a number"),
        (",a,B\na,0,1\nb,0,0\n", "'B' is not once in each"),
        ("left right\na b\nb c\n", "header or a link"),
        ("<graphml><graph>", "no element found"),
        (b"\x93NUMPY\x01\x00", "cannot read"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_bad_files_are_named(path, content, message):
    with pytest.raises(swjax.InputError, match=message) as caught:
        read(path, content)
    assert str(path) in str(caught.value)


def test_missing_and_oversized_files(path, monkeypatch):
    with pytest.raises(swjax.InputError, match="No such file"):
        swjax.read_graph(path.with_name("absent"))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5)
    with pytest.raises(swjax.InputError, match="over the limit"):
        read(path, "0 1\n1 2\n")


@given(st.lists(st.sampled_from([*'01ab ,;\t\n\n\n"#', "->", "source", "target", "weight"]), max_size=25).map("".join))
def test_any_text_is_read_or_refused_in_one_line(path, text):
    try:
        read(path, text)
    except swjax.InputError as problem:
        assert "\n" not in str(problem)
