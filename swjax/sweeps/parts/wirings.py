"""An arm's masks, and those of the built-in wirings."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.sweeps.batched import Batched, on_host
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.calling import call_with_named, named_parameters
from swjax.sweeps.streams import key_of, key_words
from swjax.topology.layers import (
    Sizes,
    check_link_limit,
    count_possible_links,
    count_regular_links,
    format_widths,
    spans,
)
from swjax.topology.links import Links, from_pairs, reach_of, stack_links, to_links, to_mask


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """An arm's graphs, and all that a plan needs to know of them.

    Attributes:
        links: Gives the graphs with these numbers, as NumPy arrays [graph, room] in the standard order.
        span: The most layers that a link may advance.
        within: Whether links may join the neurons of one layer.
        used: The settings that bear on the graphs, with their values.
        fingerprint: A hash of all the graphs that the user gave.
        graph_digests: A short hash of each graph that the user gave.
        summary: What was understood of the wiring, for the user to check.
    """

    sizes: Sizes
    links: Callable[[np.ndarray], Links]
    span: int
    within: bool
    mean_links: float
    most_links: int
    used: Mapping[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None
    graph_digests: tuple[str, ...] = ()
    summary: str = ""

    def masks(self, graphs: np.ndarray) -> np.ndarray:
        """The graphs with these numbers, as masks [graph, N, N]."""
        return to_mask(self.links(graphs))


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

    def wiring(self, fingerprinted: bool = False, **details: Any) -> Wiring:
        """The wiring of these graphs. If `fingerprinted`, it has their hashes. `details` are its further fields."""
        reaches = [reach_of(links) for links in self._graphs]
        counts = [links.room for links in self._graphs]
        if fingerprinted:
            digests = tuple(_short_hash(links.source.tobytes() + links.target.tobytes()) for links in self._graphs)
            details = {"graph_digests": digests, "fingerprint": _short_hash("".join(digests).encode())} | details
        return Wiring(
            sizes=self.sizes,
            links=self.links,
            span=max(span for span, _ in reaches),
            within=any(within for _, within in reaches),
            mean_links=float(np.mean(counts)),
            most_links=max(counts),
            **details,
        )


class MaskStore(LinkStore):
    """A `LinkStore` that is given masks."""

    def add(self, mask: Any) -> "LinkStore":
        return super().add(to_links(mask, self.sizes))


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def rewiring_amounts(function: Callable[..., Any], settings: Settings, sizes: Sizes | None) -> dict[str, Any]:
    """Whichever of `n_rewire` and `rewire_fraction` a function names. Either setting gives both."""
    links = count_regular_links(sizes) if sizes else 0
    amounts = {
        "n_rewire": settings.n_rewire or round((settings.rewire_fraction or 0) * links),
        "rewire_fraction": settings.rewire_fraction or (settings.n_rewire or 0) / max(links, 1),
    }
    return {name: value for name, value in amounts.items() if name in named_parameters(function)}


def built_in_wiring(name: str, settings: Settings, sizes: Sizes) -> Wiring:
    kind, regular_links = WIRINGS[name], count_regular_links(sizes)
    check_link_limit(regular_links, f"layers={format_widths(sizes)}")
    used = rewiring_amounts(kind.draw, settings, sizes)
    if "key" not in named_parameters(kind.draw):
        return _fixed(name, sizes).wiring()
    if used.get("n_rewire") == 0:
        return _fixed("mlp", sizes).wiring(used=used)

    n_rewire, fraction = used.get("n_rewire", 0), used.get("rewire_fraction", 0.0)
    links = regular_links + kind.links_a_step * n_rewire
    if not 0 <= links <= count_possible_links(sizes):
        most = regular_links if links < 0 else count_possible_links(sizes) - regular_links
        raise InputError(
            f"n_rewire={n_rewire} is above the {most:,} that wiring={name} allows on {format_widths(sizes)}"
        )
    if fraction > 1:
        raise InputError(f"rewire_fraction={fraction:g} is the probability p of wiring={name}, so it is at most 1")
    if kind.reach == "within":
        _check_shape(name, sizes)

    def draw(graphs: np.ndarray) -> Links:
        distinct, places = np.unique(graphs, return_inverse=True)
        words = np.stack([key_words(settings.seed, graph) for graph in distinct.tolist()])
        amounts = np.full(len(words), n_rewire, np.int32), np.full(len(words), fraction, np.float32)
        masks = _drawer(name, sizes)((words, *amounts), spans(sizes) == 1)[places]
        return stack_links([from_pairs(*np.nonzero(mask), sizes) for mask in masks])

    span = 1 if kind.reach == "next" else len(sizes) - 1
    within = kind.reach == "within"
    return Wiring(sizes=sizes, links=draw, span=span, within=within, mean_links=links, most_links=links, used=used)


@functools.lru_cache(maxsize=32)
def _fixed(name: str, sizes: Sizes) -> LinkStore:
    with on_host():
        return MaskStore(sizes).add(np.asarray(WIRINGS[name].draw(layers=sizes)))


def _draw(name: str, sizes: Sizes, each: tuple[Any, Any, Any], regular: Any) -> Any:
    """The regular mask is an argument: as a constant, XLA would spend seconds folding it."""
    words, n_rewire, fraction = each
    keys = {"key": key_of(words, "wiring"), "shuffle_key": key_of(words, "shuffle")}
    amounts = {"n_rewire": n_rewire, "rewire_fraction": fraction}
    return call_with_named(WIRINGS[name].draw, f"wiring {name!r}", layers=sizes, regular=regular, **keys, **amounts)


@functools.lru_cache(maxsize=256)
def _drawer(name: str, sizes: Sizes) -> Batched:
    return Batched(functools.partial(_draw, name, sizes), sum(sizes), optimize=True)


@functools.lru_cache(maxsize=256)
def _check_shape(name: str, sizes: Sizes) -> None:
    """A family refuses a shape with too few hidden neurons when it is traced."""
    each = key_words(0, 0), np.int32(0), np.float32(0)
    jax.eval_shape(functools.partial(_draw, name, sizes), each, spans(sizes) == 1)
