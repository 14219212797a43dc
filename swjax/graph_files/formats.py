"""Reads a graph file with the reader that its name calls for. This package imports no JAX."""

import collections
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from swjax.errors import InputError
from swjax.graph_files import matrices, neighbour_lists, networkx_formats
from swjax.graph_files.link_kinds import with_chosen_kinds
from swjax.graph_files.listing import Listing, graph_of
from swjax.graph_files.metis import is_metis
from swjax.graph_files.plain_text import read_plain_text
from swjax.graph_files.workbooks import read_workbook
from swjax.tasks.files import format_suffix, locate, read_text, reading
from swjax.tasks.tables.cells import spelling
from swjax.tasks.tables.table import listed, shown
from swjax.topology.named_graph import NamedGraph, to_networkx_graph


class Format(NamedTuple):
    """A named format of graph files.

    Attributes:
        read: Its reader, or None for a format that is known only so that it can be refused by name.
        opening: A pattern for how its files begin. It keeps one with an unusual suffix from passing as an edge list.
        has_sheets: Whether its files hold sheets or variables, of which the setting `sheet` picks one. Its reader then
            takes that setting after the path.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[..., Listing] | None = None
    opening: str | None = None
    has_sheets: bool = False


_METIS = Format("METIS", (".metis",))
FORMATS = (
    Format("GEXF", (".gexf",), networkx_formats.read_gexf, r"<[\s\S]*<gexf\b"),
    Format("GraphML", (".graphml",), networkx_formats.read_graphml, r"<[?!]|<graphml\b"),
    Format("GML", (".gml",), networkx_formats.read_gml, r"((Creator|Version) .*\n)*graph\s*\["),
    Format("Pajek", (".net", ".paj"), networkx_formats.read_pajek, r"(?i)(%.*\n)*\*(network|vertices)\b"),
    Format("node-link JSON", (".json",), networkx_formats.read_json, r'\{\s*"'),
    Format("Matrix Market", (".mtx", ".mm"), matrices.read_matrix_market, r"(?i)%%?MatrixMarket"),
    Format("MATLAB", (".mat",), matrices.read_mat, has_sheets=True),
    Format("NumPy", (".npy",), matrices.read_npy),
    Format("NumPy", (".npz",), matrices.read_npz, has_sheets=True),
    Format("an Excel workbook", (".xlsx", ".xlsm"), read_workbook, has_sheets=True),
    Format("SIF", (".sif",), neighbour_lists.read_sif),
    Format("an adjacency list", (".adjlist", ".adj"), neighbour_lists.read_adjacency_list),
    Format(
        "DOT",
        (".dot", ".gv"),
        opening=r"(?i)((//|#).*\s*|/\*[\s\S]*?\*/\s*)*+(strict\s+)?(di)?graph\b[^\n{]*\s*\{(?![}'])",
    ),
    Format("DIMACS", (".dimacs", ".col", ".clq", ".gr"), opening=r"(c\b.*\n+)*p \w+ +\d+ +\d+"),
    Format("UCINET DL", (".dl",), opening=r"(?i)dl[\s,]+n[rcm]? *="),
    Format("GDF", (".gdf",), opening=r"nodedef>"),
    Format("TGF", (".tgf",), opening=r"(\w.*\n)++#\n"),
    Format("LGL", (".lgl",)),
    _METIS,
    Format("graph6", (".g6", ".s6")),
    Format("a multi-line adjacency list", (".multiline_adjlist",)),
    Format("a workbook other than .xlsx", (".xls", ".xlsb", ".ods", ".numbers")),
    Format("Parquet or Feather", (".parquet", ".pq", ".feather")),
    Format("HDF5", (".h5", ".hdf5")),
    Format("a pickle", (".pkl", ".pickle", ".gpickle", ".pt")),
)
_OPENING_CHARACTERS = 20_000


class GraphFile(NamedTuple):
    """The graph in a file, and notes on what was left out of it or looks like a slip."""

    graph: NamedGraph
    notes: list[str]


def read_graph(
    path: str | Path,
    directed: bool | None = None,
    *,
    link_kinds: str | Sequence[str] | None = None,
    sheet: str | None = None,
) -> nx.Graph:
    """The graph in a file: an edge list, an adjacency matrix, or a format that the suffix names, such as GraphML.

    Self-links and repeated links are kept, so the result is a multigraph if a link is repeated. Weights are not kept.

    Args:
        path: The file, which may be compressed.
        directed: True if each link runs from its first name to its second, and False to drop any directions. By
            default the file decides, and one that leaves a doubt is refused.
        link_kinds: The kinds of link to read, as a list or as text such as "chemical,electrical:both". A kind with
            ":both" runs both ways. By default all are read, gap junctions both ways, and a doubt is refused.
        sheet: The sheet of a workbook, or the variable of a MATLAB or NumPy file, if it has several.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = Path(folder, "worm.csv")
        ...     _ = file.write_text("source,target\\nAVAL,AVAR\\nAVAR,PVCL\\n")
        ...     graph = read_graph(file)
        >>> graph.is_directed(), list(graph.edges)
        (True, [('AVAL', 'AVAR'), ('AVAR', 'PVCL')])
    """
    if directed not in (None, True, False):
        raise InputError(f"directed={directed!r} must be True or False")
    if sheet is not None and not isinstance(sheet, str):
        raise InputError(f"sheet={sheet!r} must be the name of one sheet or variable")
    return to_networkx_graph(read_graph_file(path, directed, _kinds_in(link_kinds), sheet).graph)


def _kinds_in(link_kinds: str | Sequence[str] | None) -> Sequence[str]:
    """The items of `link_kinds`, in whichever form it was given."""
    if link_kinds is None or isinstance(link_kinds, str):
        return link_kinds.split(",") if link_kinds else ()
    if not isinstance(link_kinds, Sequence) or not all(isinstance(kind, str) for kind in link_kinds):
        raise InputError(f"link_kinds={link_kinds!r} must be text such as 'chemical,electrical:both', or a list of it")
    return link_kinds


def read_graph_file(
    name: str | Path, directed: bool | None, link_kinds: Sequence[str] = (), sheet: str | None = None
) -> GraphFile:
    """The graph in a file, as arrays."""
    with reading(Path(name)):
        path = Path(name).expanduser()
        suffix = format_suffix(path)
    file_format = next((each for each in FORMATS if suffix in each.suffixes), None)
    if file_format is None:
        text = read_text(path)
        file_format = _format_of_text(text, suffix)
    if file_format.read is None:
        raise InputError(f"{path} is {file_format.name}, which swjax does not read: save it as GraphML or a CSV file")
    if sheet is not None and not file_format.has_sheets:
        raise InputError(f"sheet={sheet!r} is for .xlsx, .mat and .npz files, and {path} has no sheets or variables")
    with reading(path, file_format.name):
        listing = file_format.read(path, sheet) if file_format.has_sheets else file_format.read(path)
        listing = with_chosen_kinds(listing, link_kinds, directed)
        graph = graph_of(listing, directed)
    return GraphFile(graph, [*listing.notes, *_notes_on_similar_names(graph)])


def has_sheets(name: str | Path) -> bool:
    """Whether the suffix names a format of graphs with sheets or variables. The file need not exist.

    Example:
        >>> has_sheets("worm.xlsx"), has_sheets("worm.mat.gz"), has_sheets("worm.csv"), has_sheets("regular")
        (True, True, False, False)
    """
    suffix = format_suffix(locate(name) or Path(name))
    return any(each.has_sheets and suffix in each.suffixes for each in FORMATS)


def _format_of_text(text: str, suffix: str) -> Format:
    """The named format that the text opens as, or else plain text."""
    opening = text[:_OPENING_CHARACTERS].lstrip()
    for file_format in FORMATS:
        if file_format.opening and re.match(file_format.opening, opening):
            return file_format
    if is_metis(text, suffix):
        return _METIS
    return Format("an edge list or a matrix", (), lambda path: read_plain_text(path, text))


def _notes_on_similar_names(graph: NamedGraph) -> list[str]:
    """A note on names that differ only in case or spacing, since one of them may be mistyped."""
    by_spelling = collections.defaultdict(list)
    for name in graph.names:
        if isinstance(name, str):
            by_spelling[spelling(name)].append(name)
    similar = [" and ".join(map(shown, names)) for names in by_spelling.values() if len(names) > 1]
    return [f"kept apart names that differ only in case or spacing: {listed(similar)}"] if similar else []
