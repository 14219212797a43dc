"""A user's graphs as an arm's wiring: whether they are whole networks or hidden layers, and the links of each."""

import dataclasses
import functools
import hashlib
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.sweeps.parts.graph_sources import GraphSource, Numbered, not_a_mask
from swjax.sweeps.parts.wirings import ArmWiring, LinkStore
from swjax.sweeps.streams import STREAMS, key_words
from swjax.tasks.tables.table import listed, shown
from swjax.topology.draws.threefry import Keys, fold_in
from swjax.topology.embedding import Embedding, PlacedGraph, as_network, count_end_links, count_reached_exits, place
from swjax.topology.embedding_names import CONTROLS, EMBEDDINGS
from swjax.topology.graph_controls import RANDOM_CONTROLS, control_graph, control_network
from swjax.topology.layers import ENDS, Sizes, check_directions, check_link_limit, format_widths
from swjax.topology.links import Links
from swjax.topology.named_graph import NamedGraph, simplified
from swjax.topology.placement import as_whole_network, merged_layers, natural_layers, nodes_by_neuron, sizes_of

# The first graphs decide an arm's role, and identify a function. Their number must not depend on `trials`.
_FIRST_GRAPHS = 16
_LINKS_IN_FIRST_GRAPHS = 1_000_000  # Of large graphs, fewer are drawn.
_MAX_STORED_LINKS = 500_000_000  # A link takes 8 bytes.
_MAX_STORED_NAMES = 100_000  # This limits graphs that differ in their nodes, and so need a list of names each.


class _Drawn(NamedTuple):
    """One graph without its self-links and repeated links, and how many of those it had."""

    graph: NamedGraph | Numbered
    n_self_links: int = 0
    n_repeated: int = 0


class UserGraphs:
    """The graphs of one arm. `sizes` are the layers, as far as the settings tell them."""

    def __init__(self, settings: Settings, sizes: Sizes | None) -> None:
        self._settings = settings
        self._source = GraphSource(settings, sizes)
        self._embedding = _embedding_of(settings)
        self._control = settings.control or CONTROLS[0]
        # A function that names `density` applies it itself.
        self._density = None if "density" in self._source.used else settings.density
        self._first = [self._draw(0)]
        while self._needs_another_first_graph():
            self._first.append(self._draw(len(self._first)))

    def _needs_another_first_graph(self) -> bool:
        has_more = self._source.is_endless or len(self._first) < self._source.count
        n_links = sum(len(drawn.graph.source) for drawn in self._first)
        wants_more = len(self._first) < _FIRST_GRAPHS and n_links < _LINKS_IN_FIRST_GRAPHS
        return has_more and (wants_more or len(self._first) == 1)

    def _draw(self, number: int) -> _Drawn:
        graph = self._source.graph(number)
        return _Drawn(*simplified(graph)) if isinstance(graph, NamedGraph) else _Drawn(graph)

    @functools.cached_property
    def whole_sizes(self) -> Sizes | None:
        """The layers, if the graphs can be whole networks: directed, with equal numbers of sources, and of sinks."""
        first = self._first[0].graph
        if isinstance(first, Numbered):
            return first.layers
        if self._settings.ends or self._embedding.name != EMBEDDINGS[0] or not first.directed:
            return None
        if first.given_layers:
            return sizes_of(natural_layers(first))
        graphs = [drawn.graph for drawn in self._first if isinstance(drawn.graph, NamedGraph)]
        if not all(graph.directed and graph.n_links for graph in graphs):
            return None
        for layers_of in (natural_layers, merged_layers):
            shapes = {sizes_of(layers_of(graph)) for graph in graphs}
            if len(shapes) == 1:
                return shapes.pop()
        return None

    def hidden_sizes(self, task_ends: tuple[int, int]) -> Sizes | None:
        """The hidden layers, if the graphs are the hidden part of a network with these inputs and outputs."""
        first, whole = self._first[0].graph, self.whole_sizes
        if isinstance(first, Numbered):
            return None
        is_whole_network = whole and (first.given_layers or (whole[0], whole[-1]) == task_ends)
        return None if is_whole_network else self._embedding.hidden_sizes(first.n_nodes)

    def wiring(self, sizes: Sizes) -> ArmWiring:
        """The arm's wiring. Every graph is drawn and checked now, so that none can fail after hours of training."""
        source = self._source
        is_embedded = self.hidden_sizes((sizes[0], sizes[-1])) is not None
        is_thinned = is_embedded and self._density not in (None, 1)
        is_redrawn = is_thinned or self._control in RANDOM_CONTROLS
        n_graphs = self._settings.n_graphs if is_redrawn else source.count
        store, names = LinkStore(sizes), []
        n_self_links = n_repeated = 0
        for number in range(n_graphs):
            if number < source.count:  # Otherwise one graph serves every trial.
                drawn = self._drawn(number)
                graph, node_names = self._placed(drawn.graph, sizes, is_embedded)
                names.append(node_names)
                n_self_links += drawn.n_self_links
                n_repeated += drawn.n_repeated
            links = self._network(graph, sizes, number)
            if n_graphs * links.room > _MAX_STORED_LINKS:
                raise InputError(f"the graphs of {source.what} would take over the limit of 4 GB; lower trials")
            store.add(links)

        wiring = store.wiring(
            fingerprinted=True,
            used=source.used | self._used(is_embedded),
            summary=self._summary(sizes, is_embedded, n_self_links, n_repeated),
            node_names=_names_to_store(names),
        )
        if not (source.is_endless or is_redrawn):
            return wiring
        # What further trials may draw is unknown. Neither the key nor an optimiser's view may depend on `trials`.
        span = wiring.span if self._embedding.name == "unroll" else len(sizes) - 1
        identifying = self._first if source.is_endless else map(self._drawn, range(source.count))
        return dataclasses.replace(wiring, span=span, fingerprint=_fingerprint(identifying))

    def _drawn(self, number: int) -> _Drawn:
        return self._first[number] if number < len(self._first) else self._draw(number)

    def _used(self, is_embedded: bool) -> dict[str, Any]:
        """The settings that made the graphs into networks."""
        used: dict[str, Any] = {"control": self._control}
        if not isinstance(self._first[0].graph, Numbered):
            used["embedding"] = self._embedding.name
        if is_embedded:
            used["ends"] = self._embedding.ends
        if is_embedded and self._density is not None:
            used["density"] = self._density
        if is_embedded and self._embedding.name == "unroll":
            used |= {"rounds": self._embedding.rounds, "node_width": self._embedding.node_width}
        return used

    def _placed(
        self, graph: NamedGraph | Numbered, sizes: Sizes, is_embedded: bool
    ) -> tuple[PlacedGraph | Links, list[Hashable]]:
        """The hidden part or the whole network that a graph is, and the names of its nodes in their neurons' order."""
        what = self._source.what
        if isinstance(graph, Numbered):
            if graph.layers is None:
                if graph.n_neurons != sum(sizes):
                    raise not_a_mask(what, sizes, f"one of {graph.n_neurons} x {graph.n_neurons}")
                check_link_limit(len(graph.source), what)
                check_directions(graph.source, graph.target, sizes, what)
            self._check_fits(graph.layers or sizes, sizes)
            return Links(graph.source, graph.target, sizes), []
        if is_embedded:
            self._check_fits((sizes[0], *self._embedding.hidden_sizes(graph.n_nodes), sizes[-1]), sizes)
            placed = place(graph, self._embedding)
            return placed, placed.names
        layer = _layers_in_arm(graph, sizes)
        advice = "; set each node's 'layer' attribute, or make it the hidden part with ends=all"
        self._check_fits(sizes_of(layer), sizes, advice)
        return as_whole_network(graph, layer), [graph.names[node] for node in nodes_by_neuron(graph, layer)]

    def _check_fits(self, found: Sizes, sizes: Sizes, advice: str = "") -> None:
        if (found[0], sum(found), found[-1]) != (sizes[0], sum(sizes), sizes[-1]):
            raise InputError(
                f"{self._source.what} gave a graph with layers {format_widths(found)}, not {format_widths(sizes)}: an "
                f"arm's graphs need equal numbers of inputs, hidden neurons and outputs{advice}"
            )

    def _network(self, graph: PlacedGraph | Links, sizes: Sizes, number: int) -> Links:
        """The links of the trials with this graph number. Those at the ends do not depend on the control."""
        keys: Keys = key_words(self._settings.seed, number)[None, STREAMS.index("shuffle")]
        control_keys, end_keys = fold_in(keys, 0), fold_in(keys, 1)
        if isinstance(graph, Links):
            return control_network(graph, self._control, control_keys)
        controlled = control_graph(graph, self._control, control_keys)
        return as_network(controlled, self._embedding, (sizes[0], sizes[-1]), self._density or 1.0, end_keys)

    def _summary(self, sizes: Sizes, is_embedded: bool, n_self_links: int, n_repeated: int) -> str:
        """What was understood of the graphs, for the user to check."""
        first, is_one_graph = self._first[0].graph, self._source.count == 1
        if isinstance(first, Numbered):
            return ""
        ends = self._embedding.ends
        role = f"hidden neurons, with ends={ends}" if ends in ENDS else "hidden neurons, with named ends"
        if not is_embedded:
            role = f"a whole network, {format_widths(sizes)}"
        facts = [f"{first.n_nodes:,} nodes, {'directed' if first.directed else 'undirected'}, as {role}"]
        if is_one_graph:
            facts.append(f"{first.n_links:,} links")
        if n_self_links or n_repeated:
            facts.append(f"dropped {n_self_links:,} self-links and {n_repeated:,} repeated links")
        if is_embedded:
            of_which = "" if is_one_graph else " in the first graph"
            facts += self._embedding_facts(first, sizes, of_which)
        elif is_one_graph:
            names = [shown(str(first.names[node])) for node in nodes_by_neuron(first, _layers_in_arm(first, sizes))]
            facts.append(f"its inputs are {listed(names[: sizes[0]])}, and its outputs {listed(names[-sizes[-1] :])}")
        return f"{self._source.what}: {'; '.join([*facts, *self._source.notes])}"

    def _embedding_facts(self, graph: NamedGraph, sizes: Sizes, of_which: str) -> Iterator[str]:
        """What the embedding made of this graph."""
        embedding, task_ends = self._embedding, (sizes[0], sizes[-1])
        placed = place(graph, embedding)
        if embedding.name == "break_cycles":
            yield f"break_cycles dropped {graph.n_links - len(placed.source):,} of {graph.n_links:,} links{of_which}"
        if embedding.name == "unroll":
            yield f"unrolled to layers={format_widths(sizes)}"
        if embedding.ends != "all" and (embedding.ends not in ENDS or embedding.name == "unroll"):
            yield (
                f"paths from its {len(placed.entries):,} input nodes reach {count_reached_exits(placed, embedding):,} "
                f"of its {len(placed.exits):,} output nodes{of_which}"
            )
        if self._density is not None:
            n_in, n_out = count_end_links(placed, embedding, task_ends, self._density)
            yield f"density={self._density} keeps {n_in:,} links from the inputs and {n_out:,} to the outputs"


def _embedding_of(settings: Settings) -> Embedding:
    """The arm's embedding. A sweep may set `rounds` for the sake of its other arms."""
    name, ends = settings.embedding or EMBEDDINGS[0], settings.ends or ENDS[0]
    if name == "unroll":
        return Embedding.of(name, ends, settings.rounds, settings.node_width)
    return Embedding.of(name, ends)


def _names_to_store(names: list[list[Hashable]]) -> tuple[tuple[str, ...], ...]:
    """The nodes' names as text: one list if all graphs agree in it, or else a list for each."""
    if all(others == names[0] for others in names):
        names = names[:1]
    elif sum(map(len, names)) > _MAX_STORED_NAMES:
        return ()
    return tuple(tuple(map(str, of_graph)) for of_graph in names) if names[0] else ()


def _fingerprint(graphs: Iterable[_Drawn]) -> str:
    """A hash of these graphs as the user gave them. The first ones of a function stand for that function."""
    digest = hashlib.sha256()
    for graph, _, _ in graphs:
        if isinstance(graph, NamedGraph):
            layers = graph.given_layers
            shape: object = graph.n_nodes, graph.directed, [str(layers.get(name)) for name in graph.names]
        else:
            shape = graph.n_neurons, graph.layers
        digest.update(repr((shape, len(graph.source))).encode())
        digest.update(np.sort(graph.source.astype(np.int64) << 32 | graph.target.astype(np.int64)).tobytes())
    return digest.hexdigest()[:16]


def _layers_in_arm(graph: NamedGraph, sizes: Sizes) -> np.ndarray:
    """Each node's layer in a whole network. Hidden layers are merged if they are not those of the arm."""
    layer = natural_layers(graph)
    return layer if graph.given_layers or sizes_of(layer) == sizes else merged_layers(graph)
