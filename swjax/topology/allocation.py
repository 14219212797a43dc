"""How the layers of a sparse network share its links. Imports no JAX."""

import itertools
import math
import numbers
from collections.abc import Sequence
from fractions import Fraction

from swjax.errors import InputError
from swjax.topology.layers import Sizes, format_widths

# The name of a rule, or a density for each layer after the input: as numbers, or as text such as "0.01/0.11/1".
Allocation = str | Sequence[float]

ALLOCATIONS = ("erdos_renyi", "uniform")


def allocate(sizes: Sizes, density: float | None = None, allocation: Allocation | None = None) -> tuple[int, ...]:
    """The number of links into each layer after the input, from the layer before it.

    Args:
        sizes: The widths of the layers.
        density: The share of the regular network's links that are kept, by default all. The total is rounded to the
            nearest whole number, and the layers' counts add up to it exactly.
        allocation: With "erdos_renyi", the default, a pair of layers gets links in proportion to the sum of its two
            widths. With "uniform", every layer has the same density. A density for each layer takes the place of
            `density`.

    Example:
        >>> allocate((784, 300, 100, 10), 0.02)
        (3621, 1336, 367)
        >>> allocate((784, 300, 100, 10), allocation="0.01/0.11/1")
        (2352, 3300, 1000)

    Reference:
        Mocanu et al., Scalable training of artificial neural networks with adaptive sparse connectivity, 2018.
    """
    layer_pairs = list(itertools.pairwise(sizes))
    capacities = [before * after for before, after in layer_pairs]
    if allocation is None or (isinstance(allocation, str) and allocation in ALLOCATIONS):
        total = round(_checked_density(density) * sum(capacities))
        weights = capacities if allocation == "uniform" else [before + after for before, after in layer_pairs]
        counts = _round_keeping_total(_share_out(total, weights, capacities))
    else:
        densities = _layer_densities(sizes, density, allocation)
        counts = [round(share * capacity) for share, capacity in zip(densities, capacities, strict=True)]
    if 0 in counts:
        raise InputError(
            f"{describe_thinning(density, allocation)} leaves no link into layer {counts.index(0) + 1} of "
            f"layers={format_widths(sizes)}, where the input is layer 0; give it a higher density"
        )
    return tuple(counts)


def describe_thinning(density: float | None, allocation: Allocation | None) -> str:
    """Whichever of the two settings were given, as they would be written in a call."""
    settings = {"density": density, "allocation": allocation}
    return ", ".join(f"{name}={value}" for name, value in settings.items() if value is not None)


def _checked_density(density: float | None) -> float:
    if density is None:
        return 1.0
    if not isinstance(density, numbers.Real) or not 0 < float(density) <= 1:
        raise InputError(f"density={density} must be one plain number, above 0 and at most 1")
    return float(density)


def _layer_densities(sizes: Sizes, density: float | None, allocation: Allocation) -> list[float]:
    complaint = (
        f"allocation={allocation} must be {', '.join(ALLOCATIONS)}, or {len(sizes) - 1} densities from 0 to 1: one "
        f"for each layer of layers={format_widths(sizes)} after the input"
    )
    try:
        densities = [float(part) for part in (allocation.split("/") if isinstance(allocation, str) else allocation)]
    except (TypeError, ValueError):
        raise InputError(complaint) from None
    if len(densities) != len(sizes) - 1 or not all(0 <= share <= 1 for share in densities):
        raise InputError(complaint)
    if density is not None:
        raise InputError(
            f"allocation={allocation} already gives each layer its density, so leave out density={density}"
        )
    return densities


def _share_out(total: int, weights: list[int], capacities: list[int]) -> list[Fraction]:
    """Shares `total` in proportion to the weights. A layer that would overflow is filled, and the rest rescaled."""
    links_left, weight_left = Fraction(total), sum(weights)
    shares = [Fraction(0)] * len(weights)
    fullest_first = sorted(range(len(weights)), key=lambda layer: Fraction(capacities[layer], weights[layer]))
    for layer in fullest_first:
        shares[layer] = min(links_left * weights[layer] / weight_left, Fraction(capacities[layer]))
        links_left -= shares[layer]
        weight_left -= weights[layer]
    return shares


def _round_keeping_total(shares: list[Fraction]) -> list[int]:
    """Rounds every share down, and gives the links left over to the shares with the largest remainders."""
    counts = [math.floor(share) for share in shares]
    largest_remainder_first = sorted(range(len(shares)), key=lambda layer: counts[layer] - shares[layer])
    for layer in largest_remainder_first[: int(sum(shares)) - sum(counts)]:
        counts[layer] += 1
    return counts
