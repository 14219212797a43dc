"""A user's wiring: masks or networkx graphs, given as they are, in a file, or by a function."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import name_of, source_of, suggestion
from swjax.sweeps.batched import on_host
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.calling import call_with_named, named_parameters, named_settings
from swjax.sweeps.parts.wirings import MaskStore, Wiring, rewiring_amounts
from swjax.sweeps.streams import key_of, key_words
from swjax.topology.files import read_graph
from swjax.topology.graphs import dag_network, embed, from_networkx, simplified
from swjax.topology.layers import ENDS, Sizes, check_feed_forward, format_widths

_GRAPHS_LOOKED_AT = 16  # To tell what an arm's graphs are, before all are drawn.
_MAX_MASK_BYTES = 4 * 10**9


class OwnGraphs:
    """The graphs of one arm. `sizes` are the layers, as far as the settings tell them."""

    def __init__(self, settings: Settings, sizes: Sizes | None) -> None:
        self._settings, self._sizes = settings, sizes
        self._what = f"wiring {name_of(settings.wiring)!r}"
        self._source = source = source_of(settings.wiring)
        self._self_links = self._repeated_links = 0
        self._used: dict[str, Any] = {}
        if callable(source):
            self._count, self._used = settings.n_graphs, arguments_of(settings, sizes)
        else:
            self._listed = self._list(source)
            self._count = len(self._listed)

    def whole_sizes(self) -> Sizes | None:
        """The layers, if the graphs can be whole networks: directed, with equal numbers of sources, and of sinks."""
        first = self._first[0]
        if not isinstance(first, nx.Graph) or self._settings.ends or not first.is_directed():
            return None
        if _has_layers(first):
            return from_networkx(first)[1]
        if any(not graph.is_directed() or nx.is_empty(graph) for graph in self._first):
            return None
        layered, merged = ({read(graph)[1] for graph in self._first} for read in (from_networkx, dag_network))
        return layered.pop() if len(layered) == 1 else merged.pop() if len(merged) == 1 else None

    def hidden_size(self, ends: tuple[int, int]) -> int | None:
        """The number of nodes, if the graphs are the hidden part of a network with these inputs and outputs."""
        first, whole = self._first[0], self.whole_sizes()
        if not isinstance(first, nx.Graph) or (whole and (_has_layers(first) or (whole[0], whole[-1]) == ends)):
            return None
        return len(first)

    def wiring(self, sizes: Sizes) -> Wiring:
        """Draws and checks every graph, so that none can fail after hours of training."""
        if self._count * sum(sizes) ** 2 / 8 > _MAX_MASK_BYTES:
            raise InputError(f"the masks of {self._what} would take over the limit of 4 GB; lower trials")
        embeds = self.hidden_size((sizes[0], sizes[-1])) is not None
        ends = (self._settings.ends or ENDS[0]) if embeds else None
        store = MaskStore(sizes)
        for number in range(self._count):
            graph = self._first[number] if number < len(self._first) else self._graph(number)
            store.add(self._mask(graph, sizes, ends))
        used = self._used | ({"ends": ends} if ends else {})
        wiring = store.wiring(fingerprinted=True, used=used, summary=self._summary(sizes, ends))
        # What a function may draw in further trials is unknown, and an optimiser's view must not depend on `trials`.
        return dataclasses.replace(wiring, span=len(sizes) - 1) if callable(self._source) else wiring

    @functools.cached_property
    def _first(self) -> list[Any]:
        return [self._graph(number) for number in range(min(self._count, _GRAPHS_LOOKED_AT))]

    def _list(self, source: Any) -> Sequence[Any]:
        if isinstance(source, str):
            path = os.path.expanduser(source)  # noqa: PTH111 (never raises)
            if not os.path.exists(path):  # noqa: PTH110
                names = ", ".join(WIRINGS)
                raise InputError(f"wiring={source!r} is neither a file nor one of {names}{suggestion(source, WIRINGS)}")
            return [read_graph(path)]
        is_list = (
            isinstance(source, Sequence)
            and bool(source)
            and (isinstance(source[0], nx.Graph) or np.ndim(source[0]) == 2)
        )
        if not (is_list or getattr(source, "ndim", 0) == 3):
            return [source]
        trials, needed = self._settings.trials, self._settings.n_graphs
        if 1 != len(source) < needed:
            raise InputError(f"{self._what} has {len(source)} masks, but trials={trials} needs {needed}")
        return source

    def _graph(self, number: int) -> Any:
        graph = self._call(number) if callable(self._source) else self._listed[number]
        if isinstance(graph, nx.Graph):
            graph, self_links, repeated = simplified(graph)
            self._self_links += self_links
            self._repeated_links += repeated
        return graph

    def _call(self, number: int) -> Any:
        words, offered = key_words(self._settings.seed, number), dict(self._used)
        offered |= offered.pop("wiring_options", {})
        with on_host():
            if "key" in named_parameters(self._source):
                offered["key"] = key_of(words, "wiring")
            return call_with_named(
                self._source, self._what, **{"seed": int(words[0, 0]), "layers": self._sizes} | offered
            )

    def _mask(self, graph: Any, sizes: Sizes, ends: str | None) -> np.ndarray:
        mask, n = graph, sum(sizes)
        if isinstance(graph, nx.Graph):
            mask, own = embed(graph, sizes[0], sizes[-1], ends) if ends else _as_network(graph, sizes)
            if (own[0], sum(own), own[-1]) != (sizes[0], n, sizes[-1]):
                advice = "" if ends else "; set each node's 'layer' attribute, or make it the hidden part with ends=all"
                raise InputError(
                    f"{self._what} gave a graph with layers {format_widths(own)}, not {format_widths(sizes)}: an arm's "
                    f"graphs need equal numbers of inputs, hidden neurons and outputs{advice}"
                )
        mask = np.asarray(mask)
        if mask.shape != (n, n) or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
            raise InputError(
                f"{self._what} must give a graph or a {n} x {n} mask of booleans for layers={format_widths(sizes)}, "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        check_feed_forward(mask != 0, sizes, self._what)
        return mask != 0

    def _summary(self, sizes: Sizes, ends: str | None) -> str:
        first = self._first[0]
        if not isinstance(first, nx.Graph):
            return ""
        role = f"hidden neurons, with ends={ends}" if ends else f"a whole network, {format_widths(sizes)}"
        facts = [f"{len(first):,} nodes, {'directed' if first.is_directed() else 'undirected'}, as {role}"]
        if self._count == 1:
            facts.append(f"{first.number_of_edges():,} links")
        if self._self_links or self._repeated_links:
            facts.append(f"dropped {self._self_links:,} self-links and {self._repeated_links:,} repeated links")
        return f"{self._what}: {'; '.join(facts)}"


def arguments_of(settings: Settings, sizes: Sizes | None) -> dict[str, Any]:
    """The settings and `wiring_options` that a wiring function takes."""
    function = source_of(settings.wiring)
    named = named_parameters(function)
    options = {name: value for name, value in settings.wiring_options.items() if name in named}
    used = named_settings(function, settings) | rewiring_amounts(function, settings, sizes)
    used = {name: value for name, value in used.items() if name != "layers" and name not in options}
    return used | ({"wiring_options": options} if options else {})


def _has_layers(graph: nx.Graph) -> bool:
    return any("layer" in attributes for attributes in graph.nodes.values())


def _as_network(graph: Any, sizes: Sizes) -> tuple[np.ndarray, Sizes]:
    mask, own = from_networkx(graph)
    return (mask, own) if own == sizes or _has_layers(graph) else dag_network(graph)
