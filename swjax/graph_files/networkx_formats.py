"""The formats that networkx reads. Nodes are counted first, since networkx takes long over a large file."""

import io
import json
import re
from pathlib import Path

import networkx as nx
import numpy as np

from swjax.graph_files.headers import kind_column
from swjax.graph_files.listing import Direction, Listing, check_limits, kinds_of
from swjax.tasks.files import read_text

# The namespaces that networkx knows. Programs write others too, or none, for the same elements.
_GRAPHML_NAMESPACES = ("http://graphml.graphdrawing.org/xmlns",)
_GEXF_NAMESPACES = ("http://www.gexf.net/1.2draft", "http://www.gexf.net/1.1draft", "http://gexf.net/1.3")


def read_graphml(path: Path) -> Listing:
    """The graph in a GraphML file. A node's name is its id."""
    text = _in_namespace(_read_xml(path), "graphml", _GRAPHML_NAMESPACES)
    # networkx fails on an empty default, which means the same as none.
    return _listing(nx.parse_graphml(re.sub(r"<default\s*(/>|>\s*</default>)", "", text)))


def read_gexf(path: Path) -> Listing:
    """The graph in a GEXF file. A node's name is its id."""
    text = _in_namespace(_read_xml(path), "gexf", _GEXF_NAMESPACES)
    return _listing(nx.read_gexf(io.StringIO(text)))


def _in_namespace(text: str, root: str, known: tuple[str, ...]) -> str:
    """The XML with the first known namespace in its root element, unless it has a known one."""

    def with_known_namespace(tag: re.Match[str]) -> str:
        given = re.search(r"""\sxmlns\s*=\s*["']([^"']*)["']""", tag[0])
        if given and given[1] in known:
            return tag[0]
        without = tag[0].replace(given[0], "") if given else tag[0]
        return f'{without} xmlns="{known[0]}"'

    return re.sub(rf"<{root}\b[^>]*", with_known_namespace, text, count=1)


def _read_xml(path: Path) -> str:
    """The text of an XML file that holds one graph. Of several, networkx would read only the first."""
    text = read_text(path).lstrip()
    check_limits(n_nodes=len(re.findall(r"<node\s", text)))
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise ValueError("it holds several graphs, or graphs within nodes; save one flat graph")
    return text


def read_gml(path: Path) -> Listing:
    """The graph in a GML file. A node's name is its label if all have distinct ones, and otherwise its id."""
    text = read_text(path)
    check_limits(n_nodes=len(re.findall(r"node\s*\[", text)))
    text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1", text, count=1)  # Or networkx refuses a repeated link.
    # GML escapes other characters than ASCII, but many programs do not.
    graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label="id")
    labels = nx.get_node_attributes(graph, "label")
    return _listing(nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph)


def read_pajek(path: Path) -> Listing:
    """The graph in a Pajek file. A node's name is its label, or else its number.

    networkx takes all that follows the first list of links for more links, so it is given only one such list.
    """
    lines = [line.strip() for line in read_text(path).split("\n")]
    text = "\n".join(line for line in lines if line and not line.startswith("%"))
    vertices = re.search(r"(?im)^\*vertices\s+([0-9]+).*((\n[^*].*)*+)", text)
    if not vertices:
        raise ValueError("it has no line such as '*Vertices 5'")
    n_nodes = int(vertices[1])
    check_limits(n_nodes)
    vertex_lines = vertices[2] or "".join(f"\n{number}" for number in range(1, n_nodes + 1))
    labels = re.sub(r"(?m)^[0-9]+$", r"\g<0> \g<0>", vertex_lines)
    if labels.count("\n") != n_nodes:
        raise ValueError(f"it does not list the {n_nodes:,} vertices that it announces")
    link_lists = [section for section in text[vertices.end() :].split("\n*") if "\n" in section]
    kinds = [section.split()[0].lower() for section in link_lists]
    if kinds not in ([], ["arcs"], ["edges"], ["matrix"]):
        raise ValueError(f"it has *{' and *'.join(kinds)}, but swjax reads one list of *arcs or *edges, or a *matrix")
    if kinds == ["matrix"]:
        link_lists = [_pajek_matrix_of_0_and_1(link_lists[0], n_nodes)]
    graph = nx.parse_pajek("\n*".join([f"*vertices {n_nodes}{labels}", *link_lists]))
    if len(graph) != n_nodes:
        raise ValueError("two of its vertices share a label, or a link names a vertex that is not listed")
    if kinds in (["arcs"], ["edges"]) and graph.number_of_edges() != link_lists[0].count("\n"):
        raise ValueError("a line of its links names only one vertex")
    return _listing(graph, Direction.IMPLIED if kinds == ["matrix"] else None)


def _pajek_matrix_of_0_and_1(section: str, n_nodes: int) -> str:
    """The section with each entry as 0 or 1, since networkx reads only whole numbers there."""
    entries = np.array(section.split("\n", 1)[1].split(), float)
    if len(entries) != n_nodes**2 or not np.isfinite(entries).all():
        raise ValueError(f"its matrix does not have {n_nodes:,} rows of {n_nodes:,} numbers")
    rows = np.where(entries != 0, "1", "0").reshape(n_nodes, n_nodes)
    return "\n".join(["matrix", *map(" ".join, rows)])


def read_json(path: Path) -> Listing:
    """The graph in node-link JSON, as networkx and D3 write it. A node's name is its id, or else its place."""
    data = json.loads(read_text(path))
    if not isinstance(data, dict) or "nodes" not in data or ("links" in data) == ("edges" in data):
        raise ValueError("it must be an object with a list of 'nodes', and one of 'links' or 'edges'")
    check_limits(n_nodes=len(data["nodes"]))
    links_key = "links" if "links" in data else "edges"
    if not all(isinstance(link, dict) and {"source", "target"} <= link.keys() for link in data[links_key]):
        raise ValueError(f"each of its {links_key!r} must have a 'source' and a 'target'")
    graph = nx.node_link_graph(data, directed=True, edges=links_key)
    if len(graph) != len(data["nodes"]):
        raise ValueError("two of its nodes share an 'id', or a link names a node by something else than its 'id'")
    return _listing(graph, None if "directed" in data else Direction.HINTED)


def _listing(graph: nx.Graph, direction: Direction | None = None) -> Listing:
    """The listing of a graph. Unless a `direction` is given, the file has declared it."""
    if not len(graph):
        raise ValueError("it has no nodes")
    check_limits(len(graph), graph.number_of_edges())
    number_of = {node: number for number, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    source = np.array([number_of[start] for start, _, _ in edges], np.int32)
    target = np.array([number_of[end] for _, end, _ in edges], np.int32)
    titles = list(dict.fromkeys(title for _, _, values in edges for title in values if isinstance(title, str)))
    kind = kind_column(titles)
    kinds = None if kind is None else kinds_of(str(values.get(titles[kind], "")) for _, _, values in edges)
    attributes = {node: dict(values) for node, values in graph.nodes(data=True) if values}
    declared = Direction.DECLARED if graph.is_directed() else Direction.DENIED
    return Listing(list(graph), source, target, direction or declared, attributes=attributes, kinds=kinds)
