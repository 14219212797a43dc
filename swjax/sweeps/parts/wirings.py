"""An arm's graphs: those that a user gave, and those of the built-in wirings."""

import hashlib
import math
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.signatures import call_by_name, named_parameters
from swjax.sweeps.parts.built_in import WIRINGS, BuiltInWiring
from swjax.sweeps.streams import STREAMS, key_words
from swjax.topology.allocation import describe_thinning
from swjax.topology.callbacks import draw_links
from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.regular import Regular
from swjax.topology.draws.revival import Reach, revived
from swjax.topology.draws.shortcuts import count_shortcuts
from swjax.topology.layers import Sizes, check_link_limit, count_hidden, count_regular_links, format_widths
from swjax.topology.links import Links, from_pairs, reach_of, stack_links

_LINKS_AT_ONCE = 2**21


@dataclass(frozen=True, kw_only=True)
class ArmWiring:
    """An arm's graphs, and all that a plan needs to know of them.

    Attributes:
        links: Gives the graphs with these numbers, as NumPy arrays [graph, room] in the standard order.
        span: The most layers that a link may advance.
        within: Whether links may join the neurons of one layer.
        most_rewire_fraction: The `rewire_fraction` at which the wiring has no link left to add or to cut.
        used: The settings that bear on the graphs, with their values.
        fingerprint: A hash of all the graphs that the user gave.
        graph_digests: A short hash of each graph that the user gave.
        node_names: The names of a user's nodes, in their neurons' order: one list for all graphs, or one for each.
        summary: What was understood of the wiring, for the user to check.
    """

    sizes: Sizes
    links: Callable[[np.ndarray], Links]
    span: int
    within: bool
    mean_links: float
    fewest_links: int
    most_links: int
    most_rewire_fraction: float = math.inf
    used: Mapping[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None
    graph_digests: tuple[str, ...] = ()
    node_names: tuple[tuple[str, ...], ...] = ()
    summary: str = ""

    def batches(self, n_graphs: int) -> Iterator[Links]:
        """The first graphs, in batches that are small enough to hold."""
        step = max(_LINKS_AT_ONCE // max(self.most_links, 1), 1)
        for start in range(0, n_graphs, step):
            yield self.links(np.arange(start, min(start + step, n_graphs)))


class LinkStore:
    """Graphs that are all drawn beforehand. A lone one serves every trial."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self._graphs: list[Links] = []

    def add(self, links: Links) -> "LinkStore":
        """Keeps one more graph, whose slots may be in any order. It must have passed `check_links`."""
        present = np.asarray(links.present)
        self._graphs.append(
            from_pairs(np.asarray(links.source)[present], np.asarray(links.target)[present], self.sizes)
        )
        return self

    def links(self, graphs: np.ndarray) -> Links:
        """The graphs with these numbers."""
        return stack_links([self._graphs[number % len(self._graphs)] for number in graphs.tolist()])

    def wiring(self, fingerprinted: bool = False, **details: Any) -> ArmWiring:
        """The wiring of these graphs. If `fingerprinted`, it has their hashes. `details` are its further fields."""
        reaches = [reach_of(links) for links in self._graphs]
        counts = [links.room for links in self._graphs]
        if fingerprinted:
            digests = tuple(_short_hash(links.source.tobytes() + links.target.tobytes()) for links in self._graphs)
            details = {"graph_digests": digests, "fingerprint": _short_hash("".join(digests).encode())} | details
        return ArmWiring(
            sizes=self.sizes,
            links=self.links,
            span=max(span for span, _ in reaches),
            within=any(within for _, within in reaches),
            mean_links=float(np.mean(counts)),
            fewest_links=min(counts),
            most_links=max(counts),
            **details,
        )


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def rewiring_amounts(function: Callable[..., Any], settings: Settings, sizes: Sizes | None) -> dict[str, Any]:
    """Whichever of `n_rewire` and `rewire_fraction` a user's function names. Either setting gives both."""
    return _amounts(function, settings, count_regular_links(sizes) if sizes else 0)


def _amounts(
    function: Callable[..., Any], settings: Settings, n_links: int, default_fraction: float = 0.0
) -> dict[str, Any]:
    if settings.n_rewire is not None:
        amounts = {"n_rewire": settings.n_rewire, "rewire_fraction": settings.n_rewire / max(n_links, 1)}
    else:
        fraction = default_fraction if settings.rewire_fraction is None else settings.rewire_fraction
        amounts = {"n_rewire": round(fraction * n_links), "rewire_fraction": fraction}
    return {name: value for name, value in amounts.items() if name in named_parameters(function)}


def built_in_wiring(name: str, settings: Settings, sizes: Sizes) -> ArmWiring:
    """The built-in wiring with this name. Bad settings are refused here, and nothing is drawn until it is needed."""
    kind = WIRINGS[name]
    regular = Regular.of(sizes, settings.density, settings.allocation)
    amounts = _amounts(kind.draw, settings, regular.n_links, kind.default_fraction)
    _check_fits(name, regular, amounts)
    n_links = regular.n_links + kind.added_links(regular) + kind.links_per_step * amounts.get("n_rewire", 0)
    check_link_limit(n_links, f"wiring={name} on layers={format_widths(sizes)}")

    # Without a rewiring step no link skips a layer, and a shuffle cannot change a network that is fully linked.
    is_unrewired = amounts.get("n_rewire") == 0
    is_fixed = regular.is_full and (is_unrewired or not kind.is_random)
    drawn_as = WIRINGS["mlp"] if is_fixed and is_unrewired else kind
    reach: Reach = "next" if is_unrewired else kind.reach

    dead_neurons = settings.dead_neurons or ("revive" if kind.is_family else "keep")

    def draw(words: np.ndarray) -> Cells:
        cells = _draw(drawn_as, words, regular, amounts)
        return revived(words[:, STREAMS.index("wiring")], cells, sizes, reach) if dead_neurons == "revive" else cells

    def links(graphs: np.ndarray) -> Links:
        distinct, places = np.unique(np.zeros_like(graphs) if is_fixed else graphs, return_inverse=True)
        words = np.array([key_words(settings.seed, graph) for graph in distinct.tolist()])
        drawn = draw_links(draw, words, sizes)
        return Links(drawn.source[places], drawn.target[places], sizes)

    options = {"density": settings.density, "allocation": settings.allocation, "dead_neurons": dead_neurons}
    return ArmWiring(
        sizes=sizes,
        links=links,
        span=min({"next": 1, "after_next": 2}.get(reach, len(sizes)), len(sizes) - 1),
        within=reach == "within",
        mean_links=n_links,
        fewest_links=n_links,
        most_links=n_links,
        most_rewire_fraction=_most_steps(kind, regular) / regular.n_links,
        used=amounts | {setting: value for setting, value in options.items() if value is not None},
        summary=_summary(name, settings, regular, amounts),
    )


def _draw(kind: BuiltInWiring, words: np.ndarray, regular: Regular, amounts: dict[str, Any]) -> Cells:
    """The links for each graph's words [graph, stream, 2]."""
    keys = {"keys": words[:, STREAMS.index("wiring")], "shuffle_keys": words[:, STREAMS.index("shuffle")]}
    offered = keys | amounts | {"regular": regular}
    return call_by_name(kind.draw, **offered)


def _check_fits(name: str, regular: Regular, amounts: dict[str, Any]) -> None:
    """Refuses a shape, or an amount of rewiring, that this wiring cannot have."""
    kind = WIRINGS[name]
    if kind.is_family:
        count_hidden(regular.sizes)
    if amounts.get("n_rewire", 0) > _most_steps(kind, regular):
        raise InputError(
            f"n_rewire={amounts['n_rewire']} is above the {_most_steps(kind, regular):,} that wiring={name} allows on "
            f"{format_widths(regular.sizes)}"
        )
    fraction = amounts.get("rewire_fraction", 0)
    if fraction > 1:
        raise InputError(f"rewire_fraction={fraction:g} is the probability p of wiring={name}, so it is at most 1")


def _most_steps(kind: BuiltInWiring, regular: Regular) -> float:
    """The most steps that a wiring can take before it has no link left to add or to cut."""
    if kind.links_per_step > 0:
        return count_shortcuts(regular.sizes)
    return regular.n_links if kind.links_per_step < 0 else math.inf


def _summary(name: str, settings: Settings, regular: Regular, amounts: dict[str, Any]) -> str:
    """What the user did not spell out: how the layers share a thinned network's links, and a default p."""
    lines = []
    if not regular.is_full:
        by_layer = textwrap.shorten(" + ".join(f"{count:,}" for count in regular.counts), 80, placeholder=" ...")
        lines.append(
            f"{describe_thinning(settings.density, settings.allocation)}: {format_widths(regular.sizes)} keeps "
            f"{regular.n_links:,} of its {count_regular_links(regular.sizes):,} links ({by_layer})"
        )
    if "rewire_fraction" in amounts and settings.rewire_fraction is None:
        lines.append(f"wiring {name!r}: p = {amounts['rewire_fraction']:g}, which rewire_fraction sets")
    return "\n".join(lines)
