"""The notation for a network's shape. Imports no JAX, so that settings are checked at once."""

import itertools
import numbers
import re
from collections.abc import Sequence

import numpy as np

from swjax.errors import InputError

Layers = str | Sequence[int]
Sizes = tuple[int, ...]

MAX_NEURONS = 65_536
MAX_LINKS = 16_000_000

# The rules by which a user's graph gets its inputs and outputs; the first is the default. See `graphs.embed`.
ENDS = ("all", "sources_sinks")


def parse_widths(widths: Layers | int, setting: str) -> Sizes:
    """Reads "5x8" (5 neurons in each of 8 layers), "9-4-2", "9-4x3-2", one number, or a sequence of them."""
    if isinstance(widths, str | numbers.Integral):
        parts = str(widths).replace("×", "x").lower().split("-")
    else:
        parts = [str(width) for width in widths] if isinstance(widths, Sequence | np.ndarray) else [""]
    matches = [re.fullmatch(r"\s*([0-9]{1,9})(?:x([0-9]{1,9}))?\s*", part) for part in parts]
    runs = [(int(match[1]), int(match[2] or 1)) for match in matches if match]
    if len(runs) < len(parts) or any(0 in run for run in runs):
        raise InputError(f"{setting}={widths!r} is not a shape such as '5x8' or '9-4-2', with every number at least 1")
    if sum(width * count for width, count in runs) > MAX_NEURONS:
        raise InputError(f"{setting}={widths!r} has more than the limit of {MAX_NEURONS:,} neurons")
    return tuple(width for width, count in runs for _ in range(count))


def parse_layers(layers: Layers) -> Sizes:
    """The width of each layer, input and output included."""
    sizes = parse_widths(layers, "layers")
    if len(sizes) < 2:
        raise InputError(f"layers={layers!r} needs at least two layers, the input and the output")
    return sizes


def format_widths(sizes: Sequence[int]) -> str:
    """The shortest usual spelling, such as "5x8" or "9-4-2"."""
    if len(sizes) > 2 and len(set(sizes)) == 1:
        return f"{sizes[0]}x{len(sizes)}"
    return "-".join(map(str, sizes))


def layer_slices(sizes: Sizes) -> list[slice]:
    """The neurons of each layer."""
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def hidden_slice(sizes: Sizes) -> slice:
    """The neurons that are neither inputs nor outputs."""
    return slice(sizes[0], sum(sizes[:-1]))


def layer_of(sizes: Sizes) -> np.ndarray:
    """The layer of each neuron."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def spans(sizes: Sizes) -> np.ndarray:
    """An [N, N] array of the number of layers that a link from neuron i to neuron j would advance."""
    layer = layer_of(sizes)
    return layer[None, :] - layer[:, None]


def forward_pairs(sizes: Sizes) -> np.ndarray:
    """Every link that a feed-forward network may have: to a higher number, within a layer too, but never to an input.

    Example:
        >>> forward_pairs((2, 2)).astype(int).tolist()
        [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]]
    """
    neuron = np.arange(sum(sizes))
    return (neuron[:, None] < neuron) & (neuron >= sizes[0])


def check_feed_forward(mask: np.ndarray, sizes: Sizes, what: str) -> None:
    """Refuses a mask, or a stack of masks, with a link outside `forward_pairs`. The message starts with `what`.

    Example:
        >>> check_feed_forward(np.eye(2), (1, 1), "the mask")
        Traceback (most recent call last):
        swjax.errors.InputError: the mask links neuron 0 to itself; remove its self-links, which lie on the diagonal
    """
    masks = np.asarray(mask, bool)
    for one_mask in masks.reshape(-1, *masks.shape[-2:]):
        source, target = np.nonzero(one_mask)
        check_directions(source, target, sizes, what)


def check_directions(source: np.ndarray, target: np.ndarray, sizes: Sizes, what: str) -> None:
    """Refuses one graph's links unless each runs to a higher number that is not an input."""
    offending = np.flatnonzero((source >= target) | (target < sizes[0]))
    if not len(offending):
        return
    start, end = int(source[offending[0]]), int(target[offending[0]])
    if start == end:
        raise InputError(f"{what} links neuron {start} to itself; remove its self-links, which lie on the diagonal")
    if start < end:
        reason = "which is an input; nothing may feed an input"
    elif (source >= target).all():
        reason = "and every link runs backwards: it looks transposed, since mask[i, j] says that i feeds j"
    elif _is_symmetric(source, target, sum(sizes)):
        reason = "and is symmetric; keep the links from lower to higher numbers, as numpy.triu(mask, 1) does"
    else:
        reason = "but a link must run from a lower number to a higher"
    raise InputError(f"{what} links neuron {start} to {end}, {reason}")


def _is_symmetric(source: np.ndarray, target: np.ndarray, n_neurons: int) -> bool:
    source, target = source.astype(np.int64), target.astype(np.int64)
    return np.array_equal(np.sort(source * n_neurons + target), np.sort(target * n_neurons + source))


def check_link_limit(n_links: int, what: str, advice: str = "") -> None:
    """Refuses a network with more than `MAX_LINKS` links. The message starts with `what`, and ends with `advice`."""
    if n_links > MAX_LINKS:
        raise InputError(f"{what} has {n_links:,} links, over the limit of {MAX_LINKS:,}{advice}")


def count_regular_links(sizes: Sizes) -> int:
    """The number of links in the regular network, which is the paper's K."""
    return sum(before * after for before, after in itertools.pairwise(sizes))


def count_hidden(layers: Layers) -> tuple[int, int]:
    """Counts the hidden neurons, and the regular network's links among them. Refuses shapes too small for a family.

    Example:
        >>> count_hidden("5-6x6-5")
        (36, 180)
    """
    sizes = parse_layers(layers)
    hidden = sizes[1:-1]
    if len(hidden) < 2 or sum(hidden) < 3:
        raise InputError(
            f"layers={format_widths(sizes)} has too few hidden neurons for a graph family, which redraws the links "
            "between hidden layers: it needs at least two of those and three hidden neurons, as in 5-6x6-5"
        )
    return sum(hidden), count_regular_links(hidden)


def count_possible_links(sizes: Sizes) -> int:
    """The number of pairs of neurons in different layers."""
    return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2


def sizes_for_mask(layers: Layers, shape: tuple[int, ...]) -> Sizes:
    """Parses `layers`, and checks that a mask of this shape belongs to it."""
    sizes = parse_layers(layers)
    if tuple(shape) != (sum(sizes), sum(sizes)):
        raise InputError(f"a mask of shape {tuple(shape)} does not fit layers={layers!r}, with {sum(sizes)} neurons")
    return sizes
