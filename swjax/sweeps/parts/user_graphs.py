"""A user's graphs as an arm's wiring: whether they are whole networks or hidden layers, and the links of each."""

import dataclasses
import functools
import hashlib
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.sweeps.parts.graph_sources import GraphSource, Numbered, not_a_mask
from swjax.sweeps.parts.wirings import LinkStore, Wiring
from swjax.tasks.tables.table import listed, shown
from swjax.topology.layers import ENDS, Sizes, check_directions, check_link_limit, format_widths
from swjax.topology.links import Links
from swjax.topology.named_graph import NamedGraph, simplified
from swjax.topology.placement import (
    as_hidden_layer,
    as_whole_network,
    merged_layers,
    natural_layers,
    nodes_by_neuron,
    sizes_of,
)

# The first graphs decide an arm's role, and identify a function. Their number must not depend on `trials`.
_FIRST_GRAPHS = 16
_LINKS_IN_FIRST_GRAPHS = 1_000_000  # Of large graphs, fewer are drawn.
_MAX_STORED_LINKS = 500_000_000  # A link takes 8 bytes.


class _Drawn(NamedTuple):
    """One graph without its self-links and repeated links, and how many of those it had."""

    graph: NamedGraph | Numbered
    n_self_links: int = 0
    n_repeated: int = 0


class UserGraphs:
    """The graphs of one arm. `sizes` are the layers, as far as the settings tell them."""

    def __init__(self, settings: Settings, sizes: Sizes | None) -> None:
        self._ends = settings.ends
        self._source = GraphSource(settings, sizes)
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
        if self._ends or not first.directed:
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

    def hidden_size(self, task_ends: tuple[int, int]) -> int | None:
        """The number of nodes, if the graphs are the hidden part of a network with these inputs and outputs."""
        first, whole = self._first[0].graph, self.whole_sizes
        if isinstance(first, Numbered):
            return None
        is_whole_network = whole and (first.given_layers or (whole[0], whole[-1]) == task_ends)
        return None if is_whole_network else first.n_nodes

    def wiring(self, sizes: Sizes) -> Wiring:
        """The arm's wiring. Every graph is drawn and checked now, so that none can fail after hours of training."""
        source = self._source
        is_hidden_layer = self.hidden_size((sizes[0], sizes[-1])) is not None
        ends = (self._ends or ENDS[0]) if is_hidden_layer else None
        store = LinkStore(sizes)
        n_self_links = n_repeated = 0
        for number in range(source.count):
            drawn = self._first[number] if number < len(self._first) else self._draw(number)
            links = self._links(drawn.graph, sizes, ends)
            if source.count * links.room > _MAX_STORED_LINKS:
                raise InputError(f"the graphs of {source.what} would take over the limit of 4 GB; lower trials")
            store.add(links)
            n_self_links += drawn.n_self_links
            n_repeated += drawn.n_repeated

        used = source.used | {"ends": ends} if ends else source.used
        summary = self._summary(sizes, ends, n_self_links, n_repeated)
        wiring = store.wiring(fingerprinted=True, used=used, summary=summary)
        if not source.is_endless:
            return wiring
        # What a function may draw in further trials is unknown, and an optimiser's view must not depend on `trials`.
        return dataclasses.replace(wiring, span=len(sizes) - 1, fingerprint=self._fingerprint())

    def _links(self, graph: NamedGraph | Numbered, sizes: Sizes, ends: str | None) -> Links:
        """One graph as a network with the arm's layers. `ends` is None for a whole network."""
        what = self._source.what
        if isinstance(graph, Numbered) and graph.layers is None:
            if graph.n_neurons != sum(sizes):
                raise not_a_mask(what, sizes, f"one of {graph.n_neurons} x {graph.n_neurons}")
            check_link_limit(len(graph.source), what)
            check_directions(graph.source, graph.target, sizes, what)
            return Links(graph.source, graph.target, sizes)

        advice = ""
        if isinstance(graph, Numbered):
            links = Links(graph.source, graph.target, graph.layers or sizes)
        elif ends:
            links = as_hidden_layer(graph, sizes[0], sizes[-1], ends)
        else:
            links = as_whole_network(graph, _layers_in_arm(graph, sizes))
            advice = "; set each node's 'layer' attribute, or make it the hidden part with ends=all"
        if (links.layers[0], links.n_neurons, links.layers[-1]) != (sizes[0], sum(sizes), sizes[-1]):
            raise InputError(
                f"{what} gave a graph with layers {format_widths(links.layers)}, not {format_widths(sizes)}: an arm's "
                f"graphs need equal numbers of inputs, hidden neurons and outputs{advice}"
            )
        return links

    def _fingerprint(self) -> str:
        """A hash of the first graphs, which stands for the function that drew them."""
        digest = hashlib.sha256()
        for graph, _, _ in self._first:
            if isinstance(graph, NamedGraph):
                layers = graph.given_layers
                shape: object = graph.n_nodes, graph.directed, [str(layers.get(name)) for name in graph.names]
            else:
                shape = graph.n_neurons, graph.layers
            digest.update(repr((shape, len(graph.source))).encode())
            digest.update(np.sort(graph.source.astype(np.int64) << 32 | graph.target.astype(np.int64)).tobytes())
        return digest.hexdigest()[:16]

    def _summary(self, sizes: Sizes, ends: str | None, n_self_links: int, n_repeated: int) -> str:
        """What was understood of the graphs, for the user to check."""
        first = self._first[0].graph
        if isinstance(first, Numbered):
            return ""
        role = f"hidden neurons, with ends={ends}" if ends else f"a whole network, {format_widths(sizes)}"
        facts = [f"{first.n_nodes:,} nodes, {'directed' if first.directed else 'undirected'}, as {role}"]
        if self._source.count == 1:
            facts.append(f"{first.n_links:,} links")
        if n_self_links or n_repeated:
            facts.append(f"dropped {n_self_links:,} self-links and {n_repeated:,} repeated links")
        if self._source.count == 1 and not ends:
            names = [shown(str(first.names[node])) for node in nodes_by_neuron(first, _layers_in_arm(first, sizes))]
            facts.append(f"its inputs are {listed(names[: sizes[0]])}, and its outputs {listed(names[-sizes[-1] :])}")
        return f"{self._source.what}: {'; '.join([*facts, *self._source.notes])}"


def _layers_in_arm(graph: NamedGraph, sizes: Sizes) -> np.ndarray:
    """Each node's layer in a whole network. Hidden layers are merged if they are not those of the arm."""
    layer = natural_layers(graph)
    return layer if graph.given_layers or sizes_of(layer) == sizes else merged_layers(graph)
