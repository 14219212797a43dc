"""`NamedGraph`: a user's graph as arrays, numbered so that the order in which it was written leaves no trace.

This module imports no JAX.
"""

import dataclasses
import heapq
import numbers
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from swjax.errors import InputError
from swjax.topology.layers import MAX_NEURONS, check_link_limit

_NUMERAL = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_NODES_OF_A_CYCLE_SHOWN = 8


@dataclasses.dataclass(frozen=True, eq=False)
class NamedGraph:
    """A graph whose link k runs from node `source[k]` to node `target[k]`. `named_graph` makes one.

    Attributes:
        names: The name of each node, in sorted order.
        source: The first end of each link. The links are sorted, and an undirected one starts at its lower end.
        target: The second end of each link.
        directed: Whether the links have directions.
        attributes: The networkx attributes of the nodes that have any, by name.
    """

    names: list[Hashable]
    source: np.ndarray
    target: np.ndarray
    directed: bool
    attributes: Mapping[Hashable, Mapping[str, Any]] = dataclasses.field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.names)

    @property
    def n_links(self) -> int:
        """The number of links."""
        return len(self.source)

    @property
    def given_layers(self) -> dict[Hashable, Any]:
        """The `layer` attribute of each node that has one, by name."""
        return {name: values["layer"] for name, values in self.attributes.items() if "layer" in values}

    @property
    def is_source(self) -> np.ndarray:
        """Which nodes no link feeds."""
        return np.bincount(self.target, minlength=self.n_nodes) == 0

    @property
    def is_sink(self) -> np.ndarray:
        """Which nodes feed no other."""
        return np.bincount(self.source, minlength=self.n_nodes) == 0

    @property
    def is_repeat(self) -> np.ndarray:
        """Which links equal the one before them."""
        return (np.diff(self.source, prepend=-1) == 0) & (np.diff(self.target, prepend=-1) == 0)

    def with_links(self, kept: np.ndarray) -> "NamedGraph":
        """The graph with only those links where `kept` is true."""
        return dataclasses.replace(self, source=self.source[kept], target=self.target[kept])


def named_graph(
    names: Sequence[Hashable], source: ArrayLike, target: ArrayLike, directed: bool, **details: Any
) -> NamedGraph:
    """The graph of these links, whose ends are places in `names`. `details` are its further fields.

    Example:
        >>> graph = named_graph(["n10", "n2"], source=[0], target=[1], directed=True)
        >>> graph.names, graph.source.tolist(), graph.target.tolist()
        (['n2', 'n10'], [1], [0])
    """
    in_order = sorted_names(names)
    number_of = {name: number for number, name in enumerate(in_order)}
    renumbered = np.array([number_of[name] for name in names], np.int64)
    starts, ends = renumbered[np.asarray(source, np.intp)], renumbered[np.asarray(target, np.intp)]
    if not directed:
        starts, ends = np.minimum(starts, ends), np.maximum(starts, ends)
    starts, ends = np.divmod(np.sort(starts * len(names) + ends), len(names))
    return NamedGraph(in_order, starts.astype(np.int32), ends.astype(np.int32), directed, **details)


def from_networkx_graph(graph: nx.Graph) -> NamedGraph:
    """The nodes, node attributes and links of a networkx graph, with any self-links and repeated links."""
    if not isinstance(graph, nx.Graph):
        raise InputError(f"the graph must be a networkx graph, not {type(graph).__name__}")
    if not 1 <= len(graph) <= MAX_NEURONS:
        raise InputError(f"the graph has {len(graph):,} nodes; a network has from 1 to {MAX_NEURONS:,} neurons")
    place = {node: place for place, node in enumerate(graph)}
    ends = np.fromiter((place[node] for edge in graph.edges() for node in edge), np.int32)
    check_link_limit(len(ends) // 2, "the graph")
    attributes = {node: dict(values) for node, values in graph.nodes(data=True) if values}
    return named_graph(list(graph), ends[0::2], ends[1::2], graph.is_directed(), attributes=attributes)


def to_networkx_graph(graph: NamedGraph) -> nx.Graph:
    """The networkx graph, which is a multigraph only if some link is repeated."""
    if graph.is_repeat.any():
        converted = nx.MultiDiGraph() if graph.directed else nx.MultiGraph()
    else:
        converted = nx.DiGraph() if graph.directed else nx.Graph()
    converted.add_nodes_from((name, graph.attributes.get(name, {})) for name in graph.names)
    names = np.fromiter(graph.names, object)
    converted.add_edges_from(zip(names[graph.source], names[graph.target], strict=True))
    return converted


def simplified(graph: NamedGraph) -> tuple[NamedGraph, int, int]:
    """The graph without self-links and repeated links, and how many there were of each.

    Example:
        >>> graph, self_links, repeated = simplified(named_graph("ab", [0, 1, 1], [1, 0, 1], directed=False))
        >>> graph.n_links, self_links, repeated
        (1, 1, 1)
    """
    is_self_link = graph.source == graph.target
    is_repeat = graph.is_repeat & ~is_self_link
    return graph.with_links(~is_self_link & ~is_repeat), int(is_self_link.sum()), int(is_repeat.sum())


def sorted_names(names: Collection[Any]) -> list[Hashable]:
    """The names in order, with "n2" before "n10". Objects other than numbers, text and tuples keep their order."""
    kinds = {type(name) for name in names}
    if all(issubclass(kind, numbers.Real) for kind in kinds):
        return sorted(names)
    if all(_is_whole_numeral(name) for name in names):
        return sorted(names, key=lambda name: (float(str(name)), _natural_key(name)))
    if all(issubclass(kind, numbers.Real | str | tuple) for kind in kinds):
        return sorted(names, key=_natural_key)
    return list(names)


def _is_whole_numeral(name: Hashable) -> bool:
    """Whether the name is text that spells a whole number, such as "-3" or NumPy's "1.2e+01"."""
    return isinstance(name, str) and bool(_NUMERAL.fullmatch(name)) and float(name).is_integer()


def _natural_key(name: Hashable) -> tuple[list[Any], str]:
    """A key under which runs of digits compare as numbers."""
    parts: list[Any] = re.split(r"([0-9]{1,18})", str(name))
    parts[1::2] = map(int, parts[1::2])
    return parts, repr(name)


def successors(graph: NamedGraph) -> list[np.ndarray]:
    """For each node, the nodes that it feeds."""
    return np.split(graph.target, np.searchsorted(graph.source, np.arange(1, graph.n_nodes)))


def forward_order(graph: NamedGraph, preferred: np.ndarray) -> np.ndarray:
    """The nodes in the preferred order, changed only as far as is needed for every link to run forward.

    This is networkx's `lexicographical_topological_sort`, on arrays. No link may be repeated, and a cycle is refused.
    """
    rank = np.argsort(preferred)
    if (rank[graph.source] < rank[graph.target]).all():
        return preferred
    fed_by = successors(graph)
    n_waiting_for = np.bincount(graph.target, minlength=graph.n_nodes)
    ready = sorted(rank[n_waiting_for == 0].tolist())
    order = []
    while ready:
        node = preferred[heapq.heappop(ready)]
        order.append(node)
        fed = fed_by[node]
        n_waiting_for[fed] -= 1
        for freed in rank[fed[n_waiting_for[fed] == 0]].tolist():
            heapq.heappush(ready, freed)
    if len(order) < graph.n_nodes:
        raise _cycle_error(graph, is_stuck=n_waiting_for > 0)
    return np.array(order)


def _cycle_error(graph: NamedGraph, is_stuck: np.ndarray) -> InputError:
    """The error that names a cycle. Each stuck node is fed by another, so a walk backwards must come round."""
    among_stuck = graph.with_links(is_stuck[graph.source])
    feeder = np.full(graph.n_nodes, graph.n_nodes)
    np.minimum.at(feeder, among_stuck.target, among_stuck.source)
    node = int(np.argmax(is_stuck))
    step_of: dict[int, int] = {}
    while node not in step_of:
        step_of[node] = len(step_of)
        node = int(feeder[node])
    backwards = list(step_of)[step_of[node] + 1 :]
    cycle = [" ".join(str(graph.names[each]).split()) for each in [node, *reversed(backwards)]]
    shown = cycle if len(cycle) <= _NODES_OF_A_CYCLE_SHOWN else [*cycle[:_NODES_OF_A_CYCLE_SHOWN], "..."]
    return InputError(
        f"the graph has a cycle, {' -> '.join([*shown, cycle[0]])}, so it cannot feed forward as it is; "
        "embedding=unroll keeps every link, and embedding=break_cycles drops those that run backward"
    )
