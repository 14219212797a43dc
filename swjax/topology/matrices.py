"""The graph in an adjacency matrix, and whether a table of text is one."""

from collections.abc import Hashable, Sequence

import networkx as nx
import numpy as np

from swjax.errors import InputError
from swjax.topology.edge_lists import MOST_UNNAMED_COLUMNS, Rows, end_columns, node_names, number_in
from swjax.topology.graphs import HOW_TO_UNDIRECT
from swjax.topology.layers import MAX_NEURONS


def graph_of_matrix(matrix: np.ndarray, names: Sequence[Hashable] | None = None) -> nx.MultiGraph:
    """Row i feeds column j where the entry is not 0. A symmetric pattern is undirected.

    Example:
        >>> graph_of_matrix(np.array([[0, 2], [0, 0]]), ["a", "b"]).edges()
        OutMultiEdgeDataView([('a', 'b')])
    """
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(f"an adjacency matrix is a square of numbers, not {matrix.dtype} of shape {matrix.shape}")
    if len(matrix) > MAX_NEURONS:
        raise InputError(f"it has {len(matrix):,} nodes, over the limit of {MAX_NEURONS:,} neurons")
    names = names or range(len(matrix))
    if np.isnan(matrix).any():
        row, column = np.argwhere(np.isnan(matrix))[0]
        raise InputError(f"the entry from {names[row]!r} to {names[column]!r} is not a number; write 0 for no link")
    links = matrix != 0
    is_symmetric = (links == links.T).all()
    graph = nx.MultiGraph() if is_symmetric else nx.MultiDiGraph(**{HOW_TO_UNDIRECT: "make the matrix symmetric"})
    graph.add_nodes_from(names)
    graph.add_edges_from(
        (names[i], names[j]) for i, j in np.argwhere(np.triu(links) if is_symmetric else links).tolist()
    )
    return graph


def matrix_in(rows: Rows) -> tuple[np.ndarray, list[Hashable] | None] | None:
    """The entries and node names of a table that is an adjacency matrix, with names above it, beside it or both.

    Example:
        >>> matrix_in({1: ["", "a", "b"], 2: ["a", "0", "1"], 3: ["b", "0", "0"]})[1]
        ['a', 'b']
    """
    table = list(rows.values())
    header, beside = table[0], [row[0] for row in table[1:]]
    n = len(beside)
    if n > 1 and len(header) in (n, n + 1) and _names_both_sides(header, beside):
        order = [header[-n:].index(name) for name in beside]
        return _entries([row[1:] for row in table[1:]], n)[:, order], _distinct(beside)
    if n and not header[0] and not end_columns(header):
        odd = next((name for name in header[1:] + beside if (header[1:].count(name), beside.count(name)) != (1, 1)), "")
        raise InputError(
            f"a matrix has the same names above it and beside it, but {odd!r} is not once in each; "
            "an edge list names its ends in its header, as node1,node2 or source,target"
        )
    width = len(table[-1])
    if end_columns(header) or any(len(row) != width for row in table):
        return None
    could_be_edges = width <= MOST_UNNAMED_COLUMNS
    if len(table) == width:
        matrix = _entries(table, width)
        is_edges = could_be_edges and matrix.diagonal().any() and not np.isin(matrix, (0, 1)).all()
        return None if is_edges else (matrix, None)
    if len(table) == width + 1 and not could_be_edges and _are_names(header):
        return _entries(table[1:], width), _distinct(header)
    if len(table) == width - 1 and not could_be_edges and _are_names([header[0], *beside]):
        return _entries([row[1:] for row in table], width - 1), _distinct([header[0], *beside])
    return None


def _names_both_sides(header: list[str], beside: list[str]) -> bool:
    """In a bare matrix or a short edge list, the first row may match the first column by chance."""
    above = header[-len(beside) :]
    has_corner = len(header) > len(beside)
    is_bare = has_corner and number_in(header[0]) is not None
    return sorted(above) == sorted(beside) and not is_bare and (not has_corner or header[0] not in beside)


def _are_names(cells: list[str]) -> bool:
    """Words, or a count. Other numbers are rather a matrix that has lost a row or a column."""
    numbers = [number_in(cell) for cell in cells]
    return None in numbers or numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def _distinct(names: list[str]) -> list[Hashable]:
    nodes = node_names(names)
    if len(nodes) < len(names):
        raise InputError(f"two rows of the matrix are named {max(names, key=names.count)!r}")
    return list(nodes.values())


def _entries(table: list[list[str]], width: int) -> np.ndarray:
    """An empty cell is 0, and a cell that is no number NaN."""
    matrix = np.zeros((len(table), width))
    value_of = {cell: number_in(cell or "0") for cell in set().union(*table)}
    for values, row in zip(matrix, table, strict=True):
        if len(row) > width:
            raise InputError(f"a row of the matrix has {len(row)} entries for {width} nodes")
        values[: len(row)] = [value_of[cell] for cell in row]
    return matrix
