"""How a graph becomes the hidden part of a network: as one layer, or unrolled over several."""

import dataclasses
import numbers
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.topology.cycles import without_cycles
from swjax.topology.draws.sampling import choose, permutation
from swjax.topology.draws.threefry import Keys, fold_in
from swjax.topology.embedding_names import DEFAULT_NODE_WIDTH, DEFAULT_ROUNDS, EMBEDDINGS
from swjax.topology.ends import SIDES, Ends, ends_as_text, named_ends
from swjax.topology.layers import MAX_NEURONS, Sizes, check_link_limit, parse_layers
from swjax.topology.links import Links, from_pairs
from swjax.topology.named_graph import NamedGraph, forward_order

# Whether a link may join any two nodes both ways, may run only to a later node, or may run either way.
LinkKind = Literal["undirected", "forward", "directed"]


class Embedding(NamedTuple):
    """The rule by which graphs are embedded. Only an unrolled graph has more than one round, or wider nodes."""

    name: str
    ends: str
    rounds: int = 1
    node_width: int = 1

    @classmethod
    def of(cls, name: str, ends: Ends, rounds: int | None = None, node_width: int | None = None) -> "Embedding":
        """The checked rule, with its defaults."""
        if name not in EMBEDDINGS:
            raise InputError(f"embedding={name!r} is not one of {', '.join(EMBEDDINGS)}")
        for setting, value, least in (("rounds", rounds, 2), ("node_width", node_width, 1)):
            if value is not None and name != "unroll":
                raise InputError(f"{setting} is for embedding='unroll', not {name!r}")
            if value is not None and not (isinstance(value, numbers.Integral) and least <= value <= MAX_NEURONS):
                raise InputError(f"{setting}={value!r} must be a whole number from {least} to {MAX_NEURONS:,}")
        if name != "unroll":
            return cls(name, ends_as_text(ends))
        return cls(name, ends_as_text(ends), rounds or DEFAULT_ROUNDS, node_width or DEFAULT_NODE_WIDTH)

    def hidden_sizes(self, n_nodes: int) -> Sizes:
        """The widths of the hidden layers that a graph of so many nodes makes."""
        n_neurons = n_nodes * self.node_width * self.rounds
        if n_neurons > MAX_NEURONS:
            raise InputError(
                f"{n_nodes:,} nodes with rounds={self.rounds} and node_width={self.node_width} make {n_neurons:,} "
                f"neurons, over the limit of {MAX_NEURONS:,}"
            )
        return (n_nodes * self.node_width,) * self.rounds


@dataclasses.dataclass(frozen=True, eq=False)
class PlacedGraph:
    """A graph whose nodes are numbered in the order of their neurons. A control replaces only its links.

    Attributes:
        names: The name of each node.
        source: The first end of each link. An undirected link starts at its lower end.
        target: The second end of each link.
        kind: Which pairs of nodes may be linked.
        entries: The nodes that the inputs feed.
        exits: The nodes that feed the outputs.
    """

    names: list[Hashable]
    source: np.ndarray
    target: np.ndarray
    kind: LinkKind
    entries: np.ndarray
    exits: np.ndarray


def place(graph: NamedGraph, embedding: Embedding) -> PlacedGraph:
    """Orders the nodes of a simplified graph, breaks its cycles if that is asked for, and finds its ends."""
    order = np.arange(graph.n_nodes)
    kind: LinkKind = "directed" if graph.directed else "undirected"
    if graph.directed and embedding.name != "unroll":
        if embedding.name == "break_cycles":
            graph = without_cycles(graph)
        order, kind = forward_order(graph, order), "forward"
    number_of = np.argsort(order)
    entries, exits = (np.sort(number_of[is_end]) for is_end in _end_nodes(graph, embedding.ends))
    names = [graph.names[node] for node in order]
    return PlacedGraph(names, number_of[graph.source], number_of[graph.target], kind, entries, exits)


def _end_nodes(graph: NamedGraph, ends: str) -> list[np.ndarray]:
    """Which nodes the inputs feed, and which feed the outputs."""
    if ends == "all":
        return [np.ones(graph.n_nodes, bool)] * 2
    if ends == "sources_sinks":
        if not (graph.is_source.any() and graph.is_sink.any()):
            raise InputError("ends=sources_sinks needs a source and a sink, and the graph lacks one; name the ends")
        return [graph.is_source, graph.is_sink]
    names = [str(name) for name in graph.names]
    chosen = []
    for side, wanted in zip(SIDES, named_ends(ends), strict=True):
        if unknown := sorted(set(wanted) - set(names)):
            raise InputError(f"ends names {unknown[0]!r} among its {side}, but the graph's nodes are like {names[:3]}")
        chosen.append(np.isin(names, wanted or names))
    return chosen


def as_network(
    graph: PlacedGraph,
    embedding: Embedding,
    task_ends: tuple[int, int],
    density: float = 1.0,
    keys: Keys | None = None,
) -> Links:
    """The network around a graph. With a `density` below 1, the one key in `keys` draws the links at its two ends."""
    n_inputs, n_outputs = task_ends
    hidden = embedding.hidden_sizes(len(graph.names))
    sizes = parse_layers((n_inputs, *hidden, n_outputs))
    first_output = n_inputs + sum(hidden)
    entries = n_inputs + _blocks(graph.entries, embedding.node_width).ravel()
    exits = first_output - hidden[-1] + _blocks(graph.exits, embedding.node_width).ravel()
    n_in, n_out = count_end_links(graph, embedding, task_ends, density)

    n_links = n_in + _count_hidden_links(graph, embedding) + n_out
    advice = "; density or ends=sources_sinks attaches them by fewer links" if embedding.ends == "all" else ""
    check_link_limit(n_links, f"the graph, with its {n_inputs:,} inputs and {n_outputs:,} outputs,", advice)
    pairs = [
        _join(np.arange(n_inputs), entries, n_in, None if keys is None else fold_in(keys, 0)),
        n_inputs + _hidden_links(graph, embedding),
        _join(exits, first_output + np.arange(n_outputs), n_out, None if keys is None else fold_in(keys, 1)),
    ]
    source, target = np.hstack(pairs)
    return from_pairs(source, target, sizes)


def count_end_links(
    graph: PlacedGraph, embedding: Embedding, task_ends: tuple[int, int], density: float = 1.0
) -> tuple[int, int]:
    """The links from the inputs, and those to the outputs. The two ends share them by the Erdős–Rényi rule."""
    n_inputs, n_outputs = task_ends
    n_entries, n_exits = len(graph.entries) * embedding.node_width, len(graph.exits) * embedding.node_width
    most_in, most_out = n_inputs * n_entries, n_exits * n_outputs
    total = round(density * (most_in + most_out))
    share_in = (n_inputs + n_entries) / (n_inputs + n_entries + n_exits + n_outputs)
    n_in = int(np.clip(round(total * share_in), total - most_out, most_in))
    if not 0 < n_in < total:
        raise InputError(f"density={density} leaves the graph no link from the inputs or to the outputs; raise it")
    return n_in, total - n_in


def _blocks(nodes: np.ndarray, node_width: int) -> np.ndarray:
    """The neurons [node, neuron] of these nodes, counted from the start of their layer."""
    return nodes[:, None] * node_width + np.arange(node_width)


def _messages(graph: PlacedGraph) -> np.ndarray:
    """The pairs [2, pair] of nodes that are linked from one round to the next. Each node also feeds itself."""
    nodes = np.arange(len(graph.names))
    pairs = [[nodes, nodes], [graph.source, graph.target]]
    if graph.kind == "undirected":
        pairs.append([graph.target, graph.source])
    return np.hstack(pairs)


def _count_hidden_links(graph: PlacedGraph, embedding: Embedding) -> int:
    if embedding.name != "unroll":
        return len(graph.source)
    return _messages(graph).shape[1] * embedding.node_width**2 * (embedding.rounds - 1)


def _hidden_links(graph: PlacedGraph, embedding: Embedding) -> np.ndarray:
    """The links [2, link] among the hidden neurons, counted from the first of those."""
    if embedding.name != "unroll":
        return np.stack([graph.source, graph.target])
    width, layer_size = embedding.node_width, len(graph.names) * embedding.node_width
    senders, receivers = _messages(graph)
    source = np.repeat(_blocks(senders, width), width, axis=1).ravel()
    target = np.tile(_blocks(receivers, width), width).ravel() + layer_size
    one_round = np.stack([source, target])
    return np.hstack([one_round + step * layer_size for step in range(embedding.rounds - 1)])


def _join(sources: np.ndarray, targets: np.ndarray, count: int, keys: Keys | None) -> np.ndarray:
    """So many random links [2, link] from sources to targets. Each neuron gets one, as far as the links go."""
    n_pairs = len(sources) * len(targets)
    if count == n_pairs:
        pairs = np.arange(n_pairs)
    else:
        assert keys is not None
        turns = np.arange(max(len(sources), len(targets)))
        source_order = permutation(fold_in(keys, 0), len(sources))[0]
        target_order = permutation(fold_in(keys, 1), len(targets))[0]
        one_each = source_order[turns % len(sources)] * len(targets) + target_order[turns % len(targets)]
        others = choose(fold_in(keys, 2), n_pairs, count)[0]
        pairs = np.concatenate([one_each, others[~np.isin(others, one_each)]])[:count]
    return np.stack([sources[pairs // len(targets)], targets[pairs % len(targets)]])


def count_reached_exits(graph: PlacedGraph, embedding: Embedding) -> int:
    """How many of the nodes that feed the outputs a path from the inputs reaches."""
    is_unrolled = embedding.name == "unroll"
    source, target = _messages(graph) if is_unrolled else (graph.source, graph.target)
    is_reached = np.isin(np.arange(len(graph.names)), graph.entries)
    for _ in range(embedding.rounds - 1 if is_unrolled else len(graph.names)):
        fed = target[is_reached[source]]
        if is_reached[fed].all():
            break
        is_reached[fed] = True
    return int(is_reached[graph.exits].sum())
