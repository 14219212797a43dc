"""The graph measures that a result records for each trial."""

import functools

import jax
import numpy as np

from swjax.sweeps.batched import Batched, take
from swjax.topology.controls import random_dag
from swjax.topology.layers import Sizes
from swjax.topology.measures import graph_measures


def measure_graphs(masks: np.ndarray, sizes: Sizes) -> dict[str, np.ndarray]:
    """`graph_measures` of each mask, with clustering and path length also relative to matched random DAGs."""
    if (masks == masks[0]).all():
        measures = take(_measurer(sizes)(masks[:1]), np.zeros(len(masks), int))
    else:
        measures = _measurer(sizes)(masks)
    for name in ("clustering", "path_length"):
        reference = np.array([_random_reference(sizes, n_links)[name] for n_links in measures["links"].tolist()])
        with np.errstate(invalid="ignore", divide="ignore"):  # Two layers have no triangles to compare: NaN.
            measures[f"{name}_ratio"] = measures[name] / reference
    return {name: values.astype(np.float32) for name, values in measures.items()}


@functools.lru_cache(maxsize=128)
def _measurer(sizes: Sizes) -> Batched:
    return Batched(lambda mask, _: graph_measures(mask, sizes), sum(sizes), optimize=True)


@functools.lru_cache(maxsize=128)
def _random_dags(sizes: Sizes) -> Batched:
    return Batched(
        lambda seed, n_links: random_dag(jax.random.key(seed, impl="threefry2x32"), sizes, n_links), sum(sizes)
    )


@functools.lru_cache(maxsize=4096)
def _random_reference(sizes: Sizes, n_links: int) -> dict[str, np.ndarray]:
    """Means over one batch of uniform DAGs with these layers and links. Larger graphs vary less, and need fewer."""
    draw = _random_dags(sizes)
    measures = _measurer(sizes)(draw(np.arange(draw.size, dtype=np.uint32), np.int32(n_links)))
    return {name: values.mean() for name, values in measures.items()}
