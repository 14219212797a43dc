"""What every row of the tables of wirings, optimisers and tasks must do."""

import networkx as nx
import numpy as np
import pytest
from running import SMALL, splits, sweep

import swjax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.built_in import OPTIMIZERS, TASKS, WIRINGS
from swjax.sweeps.parts.shapes import Shapes
from swjax.topology.layers import spans

LINKS = {"all_forward": 54, "newman_watts": 35, "cut_only": 19, "residual": 33, "input_output": 36}


@pytest.mark.parametrize("name", WIRINGS)
def test_a_wiring_draws_what_it_tells_the_plan(name):
    wiring = Shapes().resolve(Grid.of(check(SMALL | {"wiring": name})).shared)[1]
    masks = wiring.masks(np.arange(16))
    advances = spans(wiring.sizes)[masks.any(0)]
    assert set(masks.sum((1, 2))) == {LINKS.get(name, 27)} == {wiring.most_links}
    assert advances.min() >= 1 - wiring.within
    assert advances.max() <= wiring.span
    assert all(nx.is_directed_acyclic_graph(nx.DiGraph(mask)) for mask in masks)
    np.testing.assert_array_equal(wiring.masks(np.array([9, 2])), masks[[9, 2]])


def test_control_wirings_in_a_sweep():
    result = sweep(wiring=["small_world", "degree_shuffle", "random_dag"], trials=64)
    rewired, shuffled = (swjax.network(result, wiring=name, trial=2).mask for name in ("small_world", "degree_shuffle"))
    np.testing.assert_array_equal(rewired.sum(0), shuffled.sum(0))
    random = result.sel(wiring="random_dag").mean("trial")
    assert (random.clustering_ratio, random.path_length_ratio) == pytest.approx((1, 1), abs=0.1)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimiser_lowers_the_error_at_its_defaults(name):
    curve = sweep(optimizer=name).mse_curve
    assert (curve.isel(epoch=-1) < curve.isel(epoch=0)).all()


@pytest.mark.parametrize("name", TASKS)
def test_a_task_fits_its_layers_and_depends_on_the_seed_alone(name):
    ends = {"xor": (2, 1), "parity": (3, 1)}.get(name, (3, 3))
    settings = {"task": name, "layers": (ends[0], 4, ends[1]), "trials": 2}
    for split, again in zip(splits(**settings), splits(**settings), strict=True):
        assert (split.train.x.shape[1], split.train.y.shape[1]) == ends
        assert set(np.unique(split.train.y)) == {0, 1}
        np.testing.assert_equal(split.train, again.train)
