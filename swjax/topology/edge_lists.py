"""The graph in an edge list that has been split into cells."""

import re
from collections.abc import Hashable, Iterable

import networkx as nx

from swjax.errors import InputError
from swjax.topology.graphs import HOW_TO_UNDIRECT

Rows = dict[int, list[str]]  # The cells of each line, by its number in the file.

MOST_UNNAMED_COLUMNS = 3

# Headers of the two ends, in lower case and without spaces, punctuation or a word such as "id" or "node".
_DIRECTED_ENDS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("pre", "post"),
    ("presynaptic", "postsynaptic"),
    ("sender", "receiver"),
    ("origin", "destination"),
    ("parent", "child"),
)
_UNDIRECTED_ENDS = (("1", "2"), ("a", "b"))
_NOUN = re.compile(r"node|neuron|vertex|cell|name|id$")
_ARROWS = ("->", "→")


def graph_of_edges(rows: Rows) -> nx.MultiGraph:
    """Each row is a link between two names, unless its weight is 0.

    Example:
        >>> graph_of_edges({1: ["from", "to"], 2: ["7", "3"]}).edges()
        OutMultiEdgeDataView([(7, 3)])
    """
    has_arrows = all(len(row) > 2 and row[1] in _ARROWS for row in rows.values())
    if has_arrows:
        rows = {number: [row[0], *row[2:]] for number, row in rows.items()}
    header = [] if has_arrows else _header(rows)
    rows = dict(list(rows.items())[1:]) if header else rows
    source, target, has_directions = end_columns(header) or (0, 1, has_arrows)
    _check_widths(rows, header, max(source, target) + 1)

    titles = [title.lower() for title in header]
    weight = titles.index("weight") if "weight" in titles else None if header else 2
    node = node_names(row[column] for row in rows.values() for column in (source, target))
    links = [
        (node[row[source]], node[row[target]])
        for row in rows.values()
        if weight is None or weight >= len(row) or number_in(row[weight]) != 0
    ]
    is_symmetric = set(links) == {link[::-1] for link in links}
    is_gephis_undirected = "type" in titles and all("undirected" in map(str.lower, row) for row in rows.values())
    if has_directions and not is_symmetric and not is_gephis_undirected:
        how = "remove the file's arrows" if has_arrows else "name those two columns node1 and node2 in the file"
        graph = nx.MultiDiGraph(**{HOW_TO_UNDIRECT: how})
    else:
        graph = nx.MultiGraph()
    graph.add_nodes_from(node.values())
    graph.add_edges_from(links)
    return graph


def end_columns(header: list[str]) -> tuple[int, int, bool] | None:
    """The columns that a header names as the ends of a link, and whether those names give a direction.

    Example:
        >>> end_columns(["weight", "Target ID", "Source ID"])
        (2, 1, True)
    """
    titles = [re.sub(r"[\W_]", "", title.lower()) for title in header]
    words = [_NOUN.sub("", title) for title in titles]
    for first, second in _DIRECTED_ENDS:
        if first in words and second in words:
            return words.index(first), words.index(second), True
    qualified = [word if word != title else "" for word, title in zip(words, titles, strict=True)]
    for first, second in _UNDIRECTED_ENDS:
        if first in qualified and second in qualified:
            return qualified.index(first), qualified.index(second), False
    return None


def node_names(cells: Iterable[str]) -> dict[str, Hashable]:
    """The node that each cell names: an integer if all are whole numbers, as NumPy may write them, else the text.

    Example:
        >>> node_names(["1", "2.0"]), node_names(["1", "a"])
        ({'1': 1, '2.0': 2}, {'1': '1', 'a': 'a'})
    """
    numbers = {cell: number_in(cell) for cell in dict.fromkeys(cells)}
    if all(number is not None and number.is_integer() for number in numbers.values()):
        # A long identifier would lose digits on its way through a float.
        return {cell: int(cell) if cell.isdecimal() else int(number or 0) for cell, number in numbers.items()}
    return {cell: cell for cell in numbers}


def number_in(cell: str) -> float | None:
    """The number that a cell spells, with either decimal mark, or as true or false.

    Example:
        >>> number_in("0,5"), number_in("TRUE"), number_in("AVAL")
        (0.5, 1.0, None)
    """
    try:
        return float({"true": "1", "false": "0"}.get(cell.lower(), cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _header(rows: Rows) -> list[str]:
    """The first row if it names the columns: by usual names, or by words above columns of numbers."""
    (number, first), *rest = rows.items()
    others = [row for _, row in rest]
    is_named_again = any(cell in row[:2] for row in others for cell in first[:2])
    usual = end_columns(first)
    if usual and (usual[2] or not is_named_again):
        return first
    if is_named_again or not others or any(number_in(cell) is not None for cell in first):
        return []
    for column in range(len(first)):
        if all(column < len(row) and number_in(row[column]) is not None for row in others):
            return first
    raise InputError(
        f"line {number}, {' '.join(first)[:60]!r}, could be a header or a link; "
        "start with the header node1,node2, or source,target for directed links"
    )


def _check_widths(rows: Rows, header: list[str], needed: int) -> None:
    if not rows:
        raise InputError("it has a header and no links")
    most = len(header) or min(len(next(iter(rows.values()))), MOST_UNNAMED_COLUMNS)
    for number, row in rows.items():
        if not needed <= len(row) <= most or (not header and len(row) < most) or not all(row[needed - 2 : needed]):
            raise InputError(
                f"line {number}, {' '.join(row)[:60]!r}, is not a link like the others: an edge list has two names "
                "and perhaps a weight on every line, or a header; a matrix has as many rows as columns"
            )
