"""Formats in which a line names a node and then any number of its neighbours."""

import array
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from swjax.graph_files.listing import Direction, Listing, Nodes, check_limits, kinds_of
from swjax.graph_files.sheets import fault_in, without_trailing_blanks
from swjax.tasks.files import read_text
from swjax.tasks.tables.delimited import split_rows
from swjax.tasks.tables.layout import Row


def read_adjacency_list(path: Path) -> Listing:
    """The graph in networkx's adjacency list: a node and then its neighbours, with spaces between them."""
    text = re.sub(r"(?m)(^|[ \t])#.*", "", read_text(path))
    stray = re.search(r"[,;:(){}\[\]]", text)
    if stray:
        line = text.count("\n", 0, stray.start()) + 1
        raise ValueError(f"line {line} has {stray[0]!r}, but only spaces may stand between the names")
    nodes, source, target = _links(row.cells for row in split_rows(path, text, " "))
    return Listing(nodes.names, source, target, Direction.UNSTATED)


def read_sif(path: Path) -> Listing:
    """The graph in Cytoscape's simple interaction format: a node, a kind of link, and then the node's neighbours.

    Of the usual kinds, `pd` (protein to DNA) has a direction, and `pp` (protein with protein) has none.
    """
    text = read_text(path)
    kind_of_link: list[str] = []

    def without_kinds(rows: Iterable[Row]) -> Iterator[Sequence[str]]:
        for row in rows:
            cells = without_trailing_blanks(row.cells)
            if len(cells) == 2 or "" in cells:
                raise fault_in(row, "is not a name, a kind of link and one or more other names")
            kind_of_link.extend(cells[1] for _ in cells[2:])
            yield [cells[0], *cells[2:]]

    nodes, source, target = _links(without_kinds(split_rows(path, text, "\t" if "\t" in text else " ")))
    kinds = set(kind_of_link)
    if kinds <= {"pp"}:
        direction = Direction.DENIED
    elif kinds == {"pd"}:
        direction = Direction.DECLARED
    else:
        direction = Direction.HINTED
    return Listing(nodes.names, source, target, direction, kinds=kinds_of(kind_of_link))


def _links(lines: Iterable[Sequence[str]]) -> tuple[Nodes, np.ndarray, np.ndarray]:
    """The nodes, and the ends of the links from the first name of each line to its other names."""
    nodes = Nodes()
    source, target = array.array("i"), array.array("i")
    for names in lines:
        node, *neighbours = nodes.numbers(names).tolist()
        source.extend(itertools.repeat(node, len(neighbours)))
        target.extend(neighbours)
        check_limits(n_links=len(source) // 2)  # A link may be listed from both of its ends.
    return nodes, np.asarray(source), np.asarray(target)
