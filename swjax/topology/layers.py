"""The notation for a network's shape. Imports no JAX, so that settings are checked at once."""

import itertools
import numbers
import re
from collections.abc import Sequence

import numpy as np

from swjax.errors import InputError

Layers = str | Sequence[int]
Sizes = tuple[int, ...]

MAX_NEURONS = 4096
MAX_LAYERS = 128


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
    if sum(count for _, count in runs) > MAX_LAYERS:
        raise InputError(f"{setting}={widths!r} has more than the limit of {MAX_LAYERS} layers")
    if sum(width * count for width, count in runs) > MAX_NEURONS:
        raise InputError(f"{setting}={widths!r} has more than the limit of {MAX_NEURONS} neurons")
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


def layer_of(sizes: Sizes) -> np.ndarray:
    """The layer of each neuron."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def spans(sizes: Sizes) -> np.ndarray:
    """How many layers a link from neuron i to neuron j would advance. Links may exist where this is positive."""
    layer = layer_of(sizes)
    return layer[None, :] - layer[:, None]


def count_regular_links(sizes: Sizes) -> int:
    """The links of the regular network, the paper's K."""
    return sum(before * after for before, after in itertools.pairwise(sizes))


def count_possible_links(sizes: Sizes) -> int:
    """The pairs of neurons in different layers."""
    return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2


def sizes_for_mask(layers: Layers, shape: tuple[int, ...]) -> Sizes:
    """Parses `layers`, and checks that a mask of this shape belongs to it."""
    sizes = parse_layers(layers)
    if tuple(shape) != (sum(sizes), sum(sizes)):
        raise InputError(f"a mask of shape {tuple(shape)} does not fit layers={layers!r}, with {sum(sizes)} neurons")
    return sizes
