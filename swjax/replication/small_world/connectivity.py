"""The graph measures of the small-world paper, under any reading of its Eqs. 1 and 2."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.shapes import Shapes
from swjax.topology import structure
from swjax.topology.layers import Sizes, count_regular_links, parse_layers, spans
from swjax.topology.paths import Graphs
from swjax.topology.references import RandomGraphs, shuffled

_CELLS_AT_ONCE = 2**24


class _Definitions(NamedTuple):
    sizes: Sizes
    directed: bool
    layer_mates: bool


def _d_global(graphs: Graphs, _: _Definitions) -> np.ndarray:
    return 1 / structure.distances(graphs)["efficiency"]


def _d_local(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return 1 / structure.local_efficiency(graphs, definitions.sizes, definitions.layer_mates)["efficiency"]


def _clustering_ratio(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return structure.clustering(graphs)["clustering"] / _of_random_dags(definitions)[0]


def _path_length_ratio(graphs: Graphs, definitions: _Definitions) -> np.ndarray:
    return structure.distances(graphs)["path_length"] / _of_random_dags(definitions)[1]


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
    trials = np.arange(grid.shared.trials)
    batches = np.array_split(trials, 1 + len(trials) * sum(definitions.sizes) ** 2 // _CELLS_AT_ONCE)

    def measure(masks: Graphs) -> structure.Measures:
        graphs = masks if directed else structure.undirected(masks)
        return {name: _MEASURES[name](graphs, definitions) for name in measures}

    wirings = [shapes.resolve(cell)[1] for cell in grid.cells()]
    parts = [structure.in_batches(measure, wiring.masks(batch)) for wiring in wirings for batch in batches]
    values = {name: np.concatenate([part[name] for part in parts]).reshape(len(wirings), -1) for name in measures}
    return xr.Dataset({name: (("n_rewire", "trial"), values[name]) for name in measures}, grid.dimensions)


@functools.cache
def _of_random_dags(definitions: _Definitions) -> np.ndarray:
    """The mean clustering and path length of random DAGs with as many links as the regular network."""
    sizes = definitions.sizes
    references = RandomGraphs(shuffled(spans(sizes) > 0), sum(sizes), definitions.directed, interpolated=False)
    return references.means(np.array([count_regular_links(sizes)]))[:, 0]
