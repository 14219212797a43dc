"""An arm's masks, and those of the built-in wirings."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from swjax.errors import InputError
from swjax.results.packing import pack_masks, unpack_mask
from swjax.settings.definitions import Settings
from swjax.sweeps.batched import Batched, on_host
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.calling import call_with_named, named_parameters
from swjax.sweeps.streams import key_of, key_words
from swjax.topology.layers import Sizes, count_possible_links, count_regular_links, format_widths, spans
from swjax.topology.links import Links, stack_links, to_links
from swjax.training.architecture import reach


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """An arm's graphs, and all that a plan needs to know of them.

    Attributes:
        masks: The masks [graph, N, N] of the graphs with these numbers.
        span: The most layers that a link may advance.
        within: Whether links may join the neurons of one layer.
        used: The settings that bear on the graphs, with their values.
        fingerprint: Of masks that the user gave.
        summary: What was understood of them, for the user to check.
    """

    sizes: Sizes
    masks: Callable[[np.ndarray], np.ndarray]
    span: int
    within: bool
    mean_links: float
    most_links: int
    used: Mapping[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None
    summary: str = ""

    def links(self, graphs: np.ndarray) -> Links:
        """The graphs with these numbers, as NumPy arrays [graph, room] in the standard order."""
        return stack_links([to_links(mask, self.sizes) for mask in self.masks(graphs)])


class MaskStore:
    """Masks that are all drawn beforehand, packed eight links to a byte. A lone one serves every trial."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self._packed: list[np.ndarray] = []
        self._links: list[int] = []
        self._ever_linked = np.zeros((sum(sizes), sum(sizes)), bool)
        self._digest = hashlib.sha256()

    def add(self, mask: np.ndarray) -> "MaskStore":
        self._packed.append(pack_masks(mask[None])[0])
        self._links.append(int(mask.sum()))
        self._ever_linked |= mask
        self._digest.update(mask.tobytes())
        return self

    def masks(self, graphs: np.ndarray) -> np.ndarray:
        packed = (self._packed[graph % len(self._packed)] for graph in graphs.tolist())
        return np.stack([unpack_mask(own, sum(self.sizes)) for own in packed])

    def wiring(self, fingerprinted: bool = False, **details: Any) -> Wiring:
        span, within = reach(self._ever_linked, self.sizes)
        return Wiring(
            sizes=self.sizes,
            masks=self.masks,
            span=span,
            within=within,
            mean_links=float(np.mean(self._links)),
            most_links=max(self._links),
            fingerprint=self._digest.hexdigest()[:16] if fingerprinted else None,
            **details,
        )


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

    def masks(graphs: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(graphs, return_inverse=True)
        words = np.stack([key_words(settings.seed, graph) for graph in distinct.tolist()])
        amounts = np.full(len(words), n_rewire, np.int32), np.full(len(words), fraction, np.float32)
        return _drawer(name, sizes)((words, *amounts), spans(sizes) == 1)[places]

    span = 1 if kind.reach == "next" else len(sizes) - 1
    within = kind.reach == "within"
    return Wiring(sizes=sizes, masks=masks, span=span, within=within, mean_links=links, most_links=links, used=used)


@functools.lru_cache(maxsize=32)
def _fixed(name: str, sizes: Sizes) -> MaskStore:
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
