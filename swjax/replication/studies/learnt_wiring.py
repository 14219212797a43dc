"""Measures a learnt wiring against shuffles of itself.

A shuffle moves every link to a random place between the same two layers. So it has the wiring's layers and its
shortcuts, and differs only in which neurons the links join.
"""

import numpy as np
from scipy import stats

from swjax.analysis.wirings import degrees
from swjax.topology.layers import layer_of, layer_slices
from swjax.topology.links import Links, from_pairs
from swjax.topology.measures import clustering_coefficient, path_length

N_SHUFFLES = 2
# The tail is this share of the hidden neurons: those with the most links for their layer.
TAIL_SHARE = 0.25
MEASURES = ("clustering", "path_length", "degree_spread")


def against_shuffles(links: Links, rng: np.random.Generator) -> dict[str, float]:
    """Each of `MEASURES` over its mean in the shuffles, and `power_law`. A ratio to 0 is NaN."""
    in_wiring = _measures(links)
    in_shuffles = np.mean([_measures(shuffled(links, rng)) for _ in range(N_SHUFFLES)], axis=0)
    ratios = np.divide(in_wiring, in_shuffles, out=np.full(len(MEASURES), np.nan), where=in_shuffles > 0)
    return dict(zip(MEASURES, ratios.tolist(), strict=True)) | {"power_law": power_law_lead(relative_degrees(links))}


def shuffled(links: Links, rng: np.random.Generator) -> Links:
    """A random wiring with as many links as this one between each pair of layers."""
    sizes, layer, slices = links.layers, layer_of(links.layers), layer_slices(links.layers)
    layer_pairs = np.column_stack([layer[links.source], layer[links.target]])[links.present]
    sources, targets = [], []
    for (before, after), count in zip(*np.unique(layer_pairs, axis=0, return_counts=True), strict=True):
        source, target = np.divmod(rng.choice(sizes[before] * sizes[after], count, replace=False), sizes[after])
        sources.append(slices[before].start + source)
        targets.append(slices[after].start + target)
    return from_pairs(np.concatenate(sources), np.concatenate(targets), sizes)


def relative_degrees(links: Links) -> np.ndarray:
    """Each hidden neuron's number of links over its layer's mean, so that a well-linked layer is not taken for hubs."""
    by_layer = [degrees(links)[layer] for layer in layer_slices(links.layers)[1:-1]]
    return np.concatenate([each / each.mean() for each in by_layer if each.any()])


def power_law_lead(sizes: np.ndarray) -> float:
    """The mean log-likelihood of the largest sizes under the best power law, less that under the best exponential.

    Reference:
        Clauset, Shalizi and Newman, Power-law distributions in empirical data, 2009.
    """
    start = np.quantile(sizes[sizes > 0], 1 - TAIL_SHARE)
    tail = sizes[sizes > start]
    if len(tail) == 0:
        return np.nan
    power_law = stats.pareto(1 / np.log(tail / start).mean(), scale=start)
    exponential = stats.expon(start, (tail - start).mean())
    return float(np.mean(power_law.logpdf(tail) - exponential.logpdf(tail)))


def _measures(links: Links) -> np.ndarray:
    spread = relative_degrees(links).std()
    return np.array([clustering_coefficient(links), path_length(links, directed=False), spread], float)
