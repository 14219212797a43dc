"""A user's graph file: an edge list, GraphML or an adjacency matrix. Imports no JAX."""

import collections
import csv
import math
import re
import unicodedata
from pathlib import Path
from xml.etree.ElementTree import ParseError

import charset_normalizer
import networkx as nx
import numpy as np

from swjax.errors import InputError
from swjax.topology.edge_lists import Rows, graph_of_edges
from swjax.topology.graphs import HOW_TO_UNDIRECT
from swjax.topology.matrices import graph_of_matrix, matrix_in

MAX_FILE_BYTES = 100_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits is taken.
_SEPARATORS = ("\t", ";", ",", "|")


def read_graph(path: str | Path) -> nx.MultiGraph:
    """The graph in an edge list, a GraphML file, or an adjacency matrix in text or `.npy`, with all its links.

    It is directed only if the file says so: GraphML by `edgedefault`, a matrix by not being symmetric, and an edge list
    by arrows or by a header such as `source,target`. Self-links and repeated links are kept, and weights are not.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = (file := Path(folder, "worm.csv")).write_text("source,target\\nAVAL,AVAR\\nAVAR,PVCL\\n")
        ...     graph = read_graph(file)
        >>> graph.is_directed(), list(graph.edges())
        (True, [('AVAL', 'AVAR'), ('AVAR', 'PVCL')])
    """
    try:
        graph = _read(Path(path).expanduser())
    except OSError as error:
        raise InputError(f"cannot read the graph in {path}: {error.strerror or error}") from None
    # Besides our own InputError, these are what networkx, NumPy and csv raise for a damaged file.
    except (ValueError, KeyError, EOFError, ParseError, csv.Error, nx.NetworkXError) as error:
        raise InputError(f"cannot read the graph in {path}: {' '.join(str(error).split())}") from None
    return graph


def _read(path: Path) -> nx.MultiGraph:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"it holds {size:,} bytes, over the limit of {MAX_FILE_BYTES // 10**6} MB")
    if not path.is_file():
        raise InputError("it is not a file")
    data = path.read_bytes()
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return graph_of_matrix(np.load(path, mmap_mode="r"))  # Mapped, since its header may claim any size.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    decoded = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError("it is not text; save it as an edge list, GraphML or an adjacency matrix")
    text = unicodedata.normalize("NFC", str(decoded)).strip("\ufeff\x1a")
    if text.lstrip().startswith("<"):
        return _graph_of_graphml(text.lstrip())
    rows = _rows(text)
    matrix = matrix_in(rows)
    return graph_of_matrix(*matrix) if matrix else graph_of_edges(rows)


def _graph_of_graphml(text: str) -> nx.MultiGraph:
    read = nx.parse_graphml(text, force_multigraph=True)
    graph = read.__class__(**{HOW_TO_UNDIRECT: 'set edgedefault="undirected" in the file'})
    graph.add_nodes_from(read.nodes(data=True))
    graph.add_edges_from(read.edges())
    return graph


def _rows(text: str) -> Rows:
    """The cells of each line, by line number, without comments, empty lines and a title."""
    lines = {}
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"^\s*[#%].*|\s#\s.*|[\s,]\{.*\}\s*$", "", line)  # Braces hold networkx's edge attributes.
        if line.strip(' "' + "".join(_SEPARATORS)):
            lines[number] = line
    if not lines:
        raise InputError("it has no links")
    separator = next(
        (each for each in _SEPARATORS if 2 * sum(each in line for line in lines.values()) > len(lines)), ""
    )
    rows = {number: _cells(line, separator) for number, line in lines.items()}
    width = collections.Counter(map(len, rows.values())).most_common(1)[0][0]
    while separator and width > 1 and len(rows[first := next(iter(rows))]) == 1:
        del rows[first]
    return rows


def _cells(line: str, separator: str) -> list[str]:
    line = line if separator else " ".join(line.split())
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    return cells
