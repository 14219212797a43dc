"""An arm's masks: from a built-in wiring by name, or from the user's function, masks or graphs."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Array

from swjax.errors import InputError
from swjax.settings.definitions import Settings, name_of, source_of
from swjax.sweeps.batched import Batched, on_host
from swjax.sweeps.parts.calling import call_with_named, named_parameters
from swjax.sweeps.streams import key_of, key_words
from swjax.topology import controls
from swjax.topology.graphs import from_networkx
from swjax.topology.layers import Sizes, count_possible_links, count_regular_links, format_widths, spans
from swjax.topology.wirings import regular, rewire

# Each takes a trial's key words, the regular mask, the layers and n_rewire.
Builder = Callable[[Array, Array, Sizes, Array], Array]


def _small_world(words: Array, mask: Array, sizes: Sizes, n: Array) -> Array:
    return rewire(key_of(words, "wiring"), mask, sizes, n)


def _shuffled(shuffle: Callable[..., Array], words: Array, mask: Array, sizes: Sizes, n: Array) -> Array:
    return shuffle(key_of(words, "shuffle"), _small_world(words, mask, sizes, n), sizes)


FIXED = {
    "mlp": regular,
    "all_forward": controls.all_forward,
    "residual": controls.residual,
    "input_output": controls.input_output,
}
RANDOM: dict[str, Builder] = {
    "small_world": _small_world,
    "random_dag": lambda words, _mask, sizes, _n: controls.random_dag(key_of(words, "wiring"), sizes),
    "degree_shuffle": functools.partial(_shuffled, controls.degree_shuffle),
    "span_shuffle": functools.partial(_shuffled, controls.span_shuffle),
    "newman_watts": lambda words, _mask, sizes, n: controls.newman_watts(key_of(words, "wiring"), sizes, n),
    "cut_only": lambda words, _mask, sizes, n: controls.cut_only(key_of(words, "wiring"), sizes, n),
}


@dataclass(frozen=True)
class Wiring:
    """`source` is a name in RANDOM, a user's function, or masks: one for all trials, or one for each."""

    source: Any
    label: str
    sizes: Sizes
    n_rewire: int | None = None
    fingerprint: str | None = None

    @property
    def span(self) -> int:
        """The most layers that a link may advance."""
        if isinstance(self.source, np.ndarray):
            return int(spans(self.sizes)[self.source.any(0)].max(initial=1))
        return 1 if self.source == "cut_only" else len(self.sizes) - 1

    @property
    def most_links(self) -> int:
        if isinstance(self.source, np.ndarray):
            return int(self.source.sum((1, 2)).max())
        adds_links = callable(self.source) or self.source == "newman_watts"
        return count_possible_links(self.sizes) if adds_links else count_regular_links(self.sizes)

    def masks(self, trials: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The masks of these trials, given their key words."""
        if isinstance(self.source, np.ndarray):
            return self.source[trials % len(self.source)]
        if callable(self.source):
            drawn = [_draw_own(self.source, self.label, own, self.sizes, self.n_rewire) for own in words]
            return np.stack([_checked(mask, self.label, self.sizes) for mask in drawn])
        counts = np.full(len(trials), self.n_rewire or 0, np.int32)
        return _builder(self.source, self.sizes)((words, counts), spans(self.sizes) == 1)


def layers_of_graphs(settings: Settings) -> Sizes | None:
    """The layers of the user's networkx graphs, for an arm that names none."""
    source = source_of(settings["wiring"])
    if callable(source) and "layers" not in named_parameters(source):
        source = _draw_own(source, settings["wiring"].label, key_words(settings["seed"], 0), None, settings["n_rewire"])
    first = source[0] if isinstance(source, list | tuple) and source else source
    return from_networkx(first)[1] if _is_graph(first) else None


def resolve_wiring(settings: Settings, sizes: Sizes) -> Wiring:
    source, label = source_of(settings["wiring"]), name_of(settings["wiring"])
    fraction = settings["rewire_fraction"]
    n_rewire = settings["n_rewire"] or round((fraction or 0) * count_regular_links(sizes))
    if callable(source):
        wiring = Wiring(source, label, sizes, n_rewire if "n_rewire" in named_parameters(source) else None)
        wiring.masks(np.arange(1), key_words(settings["seed"], 0)[None])
        return wiring
    if not isinstance(source, str):
        return _given_masks(source, label, sizes, settings["trials"])
    if source in FIXED:
        return Wiring(np.asarray(FIXED[source](sizes))[None], label, sizes)
    if source == "random_dag":
        return Wiring(source, label, sizes)
    most = {
        "cut_only": count_regular_links(sizes),
        "newman_watts": count_possible_links(sizes) - count_regular_links(sizes),
    }.get(source, 10**8)
    if n_rewire > most:
        raise InputError(
            f"n_rewire={n_rewire} is above the {most:,} that wiring={source} allows on {format_widths(sizes)}"
        )
    return Wiring(source if n_rewire else (spans(sizes) == 1)[None], label, sizes, n_rewire)


@functools.lru_cache(maxsize=256)
def _builder(name: str, sizes: Sizes) -> Batched:
    # The regular mask is an argument: as a constant, XLA would spend seconds folding it.
    return Batched(lambda each, mask: RANDOM[name](each[0], mask, sizes, each[1]), sum(sizes))


def _draw_own(function: Callable[..., Any], label: str, words: np.ndarray, sizes: Sizes | None, n: int | None) -> Any:
    with on_host():
        offered = {"key": key_of(words, "wiring"), "seed": int(words[0, 0]), "layers": sizes, "n_rewire": n or 0}
        return call_with_named(function, f"wiring {label!r}", **offered)


def _given_masks(source: Any, label: str, sizes: Sizes, n_trials: int) -> Wiring:
    is_stack = getattr(source, "ndim", 0) == 3 or (
        isinstance(source, Sequence) and bool(source) and (_is_graph(source[0]) or np.ndim(source[0]) == 2)
    )
    if is_stack and 1 != len(source) < n_trials:
        raise InputError(f"wiring {label!r} has {len(source)} masks, but trials={n_trials} needs one for each trial")
    masks = np.stack([_checked(mask, label, sizes) for mask in (source if is_stack else [source])])
    return Wiring(masks, label, sizes, fingerprint=hashlib.sha256(masks.tobytes()).hexdigest()[:16])


def _is_graph(value: Any) -> bool:
    return hasattr(value, "is_directed")


def _checked(mask: Any, label: str, sizes: Sizes) -> np.ndarray:
    if _is_graph(mask):
        mask, own_sizes = from_networkx(mask)
        if own_sizes != sizes:
            raise InputError(
                f"wiring {label!r} gave a graph with layers {format_widths(own_sizes)}, not {format_widths(sizes)}; "
                "set each node's 'layer' attribute"
            )
    mask, n = np.asarray(mask), sum(sizes)
    if mask.shape != (n, n) or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"wiring {label!r} must give a graph or a {n} x {n} mask of booleans for layers={format_widths(sizes)}, "
            f"not {mask.dtype} of shape {mask.shape}"
        )
    backward = np.argwhere((mask != 0) & (spans(sizes) <= 0))
    if len(backward):
        raise InputError(
            f"wiring {label!r} links neuron {backward[0, 0]} to {backward[0, 1]}, which is not in a later layer"
        )
    return mask != 0
