"""The graph measures of the small-world paper, under any reading of its Eqs. 1 and 2."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.shapes import Shapes
from swjax.topology.draws.pairs import between_layers
from swjax.topology.layers import Sizes, count_regular_links, parse_layers
from swjax.topology.measuring.batches import Graphs, Measures, measure_lists
from swjax.topology.measuring.references import RandomGraphs


class _Definitions(NamedTuple):
    """One reading of the paper's equations, on one shape."""

    sizes: Sizes
    directed: bool
    layer_mates: bool


def _d_global(graphs: Graphs, _: _Definitions) -> np.ndarray:
    return 1 / graphs.paths().efficiency(graphs.n_neurons)


def _d_local(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return 1 / graphs.local_efficiency(definitions.layer_mates)


def _clustering_ratio(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return graphs.clustering() / _of_random_dags(definitions)[0]


def _path_length_ratio(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return graphs.paths().mean_length() / _of_random_dags(definitions)[1]


_MEASURES: dict[str, Callable[[Graphs, _Definitions], np.ndarray]] = {
    "d_global": _d_global,
    "d_local": _d_local,
    "clustering_ratio": _clustering_ratio,
    "path_length_ratio": _path_length_ratio,
}


def measure_connectivity(
    measures: Sequence[str], directed: bool = True, layer_mates: bool = True, **settings: Any
) -> xr.Dataset:
    """These measures of a sweep's graphs over (n_rewire, trial). Unlike `survey`, it spends no time on any others.

    Example:
        >>> lengths = measure_connectivity(["d_global"], directed=False, layers="1-1-1", n_rewire=[0], trials=1)
        >>> round(lengths.d_global.item(), 4)  # 3 / (1 + 1 + 1/2)
        1.2
    """
    grid, shapes = Grid.of(check(settings)), Shapes()
    definitions = _Definitions(parse_layers(settings["layers"]), directed, layer_mates)

    def measure(graphs: Graphs) -> Measures:
        return {name: _MEASURES[name](graphs if directed else graphs.undirected, definitions) for name in measures}

    wirings = [shapes.resolve(cell)[1] for cell in grid.cells()]
    parts = [measure_lists(measure, links) for wiring in wirings for links in wiring.batches(grid.shared.trials)]
    values = {name: np.concatenate([part[name] for part in parts]).reshape(len(wirings), -1) for name in measures}
    return xr.Dataset({name: (("n_rewire", "trial"), values[name]) for name in measures}, grid.dimensions)


@functools.cache
def _of_random_dags(definitions: _Definitions) -> np.ndarray:
    """The mean clustering and path length of random DAGs with as many links as the regular network."""
    sizes = definitions.sizes
    references = RandomGraphs(between_layers(sizes), sizes, definitions.directed, interpolated=False)
    return references.means(np.array([count_regular_links(sizes)]))[:, 0]
