"""Where a user's graphs come from: a file, one object, a list or stack of them, or a function."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse

from swjax.errors import InputError, suggestion
from swjax.settings.definitions import Settings
from swjax.settings.values import name_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.calling import call_with_named, named_settings
from swjax.sweeps.parts.wirings import rewiring_amounts
from swjax.sweeps.streams import key_of, key_words
from swjax.topology.layers import Sizes, format_widths
from swjax.topology.links import Links, check_links
from swjax.topology.named_graph import NamedGraph, from_networkx_graph
from swjax.training.host import on_host


class Numbered(NamedTuple):
    """The links of a mask or of `Links`, whose neurons the user has numbered. A mask does not tell its `layers`."""

    n_neurons: int
    source: np.ndarray
    target: np.ndarray
    layers: Sizes | None = None


class GraphSource:
    """Gives an arm's graphs by number, whatever form the user gave them in.

    Attributes:
        what: The words by which messages name the wiring.
        used: The settings that bear on the graphs, with their values.
        notes: What the user should know of how a file was read.
        count: The number of graphs.
        is_endless: Whether a function draws the graphs, so that there are more than `count` to be had.
    """

    def __init__(self, settings: Settings, sizes: Sizes | None) -> None:
        self._settings, self._sizes = settings, sizes
        self.what = f"wiring {name_of(settings.wiring)!r}"
        self.used: dict[str, Any] = {}
        self.notes: list[str] = []
        given = source_of(settings.wiring)
        if isinstance(given, str):
            first = self._read(given)
        elif callable(given):
            self.used = arguments_of(settings, sizes)
            first = self._call(0)
        else:
            first = given

        several = _several(first)
        self._listed = [first] if several is None else several
        self.is_endless = callable(given) and several is None
        self.count = settings.n_graphs if self.is_endless else len(self._listed)
        if self.count != 1 and self.count < settings.n_graphs:
            trials = settings.trials
            raise InputError(f"{self.what} has {self.count} graphs, but trials={trials} needs {settings.n_graphs}")

    def graph(self, number: int) -> NamedGraph | Numbered:
        """The graph with this number."""
        given = self._listed[number] if number < len(self._listed) else self._call(number)
        if isinstance(given, NamedGraph):
            return given
        if isinstance(given, nx.Graph):
            return from_networkx_graph(given)
        if isinstance(given, Links):
            return self._from_links(given)
        return self._from_mask(given)

    def _read(self, name: str) -> NamedGraph:
        from swjax.graph_files.formats import has_sheets, read_graph_file  # Its libraries are slow to import.

        if not os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111 (these never raise)
            names = ", ".join(WIRINGS)
            raise InputError(f"wiring={name!r} is neither a file nor one of {names}{suggestion(name, WIRINGS)}")
        directed, link_kinds = self._settings.directed, self._settings.link_kinds
        sheet = self._settings.sheet if has_sheets(name) else None  # Otherwise it may be meant for the data.
        graph, self.notes = read_graph_file(name, directed, link_kinds, sheet)
        taken = {"directed": directed, "link_kinds": link_kinds or None, "sheet": sheet}
        self.used = {setting: value for setting, value in taken.items() if value is not None}
        return graph

    def _call(self, number: int) -> Any:
        """What the user's function returns for the graph with this number."""
        function = source_of(self._settings.wiring)
        words = key_words(self._settings.seed, number)
        offered: dict[str, Any] = {"seed": int(words[0, 0]), "layers": self._sizes} | self.used
        options = offered.pop("wiring_options", {})
        with on_host():
            if "key" in named_parameters(function):
                options = options | {"key": key_of(words, "wiring")}
            return call_with_named(function, self.what, **offered | options)

    def _from_links(self, links: Links) -> Numbered:
        check_links(links, self.what)
        if links.source.ndim != 1:
            raise InputError(f"{self.what} gave links of shape {links.source.shape} in place of one graph")
        present = np.asarray(links.present)
        source, target = np.asarray(links.source)[present], np.asarray(links.target)[present]
        return Numbered(links.n_neurons, source, target, links.layers)

    def _from_mask(self, given: Any) -> Numbered:
        is_sparse = scipy.sparse.issparse(given)
        mask = given.tocsr() if is_sparse else np.asarray(given)
        entries = np.asarray(mask.data) if is_sparse else mask
        is_square = mask.ndim == 2 and mask.shape[0] == mask.shape[1]
        if not is_square or not (entries.dtype == bool or np.isin(entries, (0, 1)).all()):
            raise not_a_mask(self.what, self._sizes, f"{mask.dtype} of shape {mask.shape}")
        return Numbered(mask.shape[0], *mask.nonzero())


def not_a_mask(what: str, sizes: Sizes | None, found: str) -> InputError:
    """The error for a wiring that gave something other than a graph, or a mask of the right size."""
    if sizes is None:
        return InputError(f"{what} must give a graph, Links or a square mask of booleans, not {found}")
    mask = f"{sum(sizes)} x {sum(sizes)} mask of booleans for layers={format_widths(sizes)}"
    return InputError(f"{what} must give a graph, Links or a {mask}, not {found}")


def arguments_of(settings: Settings, sizes: Sizes | None) -> dict[str, Any]:
    """The settings and `wiring_options` that a wiring function takes."""
    function = source_of(settings.wiring)
    named = named_parameters(function)
    options = {name: value for name, value in settings.wiring_options.items() if name in named}
    used = named_settings(function, settings) | rewiring_amounts(function, settings, sizes)
    used = {name: value for name, value in used.items() if name != "layers" and name not in options}
    return used | {"wiring_options": options} if options else used


def _several(given: Any) -> Sequence[Any] | None:
    """The graphs in a list or a stack, or None for anything else."""
    if isinstance(given, Links):
        if np.ndim(given.source) != 2 or np.shape(given.source) != np.shape(given.target):
            return None
        sources, targets = np.asarray(given.source), np.asarray(given.target)
        return [Links(source, target, given.layers) for source, target in zip(sources, targets, strict=True)]
    if getattr(given, "ndim", None) == 3:
        return given
    if isinstance(given, Sequence) and given and (isinstance(given[0], nx.Graph | Links) or np.ndim(given[0]) == 2):
        return given
    return None
