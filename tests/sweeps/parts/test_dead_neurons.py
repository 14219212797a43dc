"""The rule that moves links to dead neurons."""

import jax
import networkx as nx
import numpy as np
import pytest

import swjax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.shapes import Shapes
from swjax.topology.layers import hidden_slice
from swjax.topology.links import check_links, reach_of

FAMILIES = ["watts_strogatz", "barabasi_albert", "erdos_renyi", "modular"]


def wiring_of(**settings):
    return Shapes().resolve(Grid.of(check({"layers": "6-12x5-4"} | settings)).shared)[1]


def masks_of(**settings):
    return swjax.to_mask(wiring_of(**settings).links(np.arange(8)))


def count_dead(mask, n_inputs=6, n_outputs=4):
    graph, n = nx.DiGraph(mask), len(mask)
    reached = nx.multi_source_dijkstra_path_length(graph, set(range(n_inputs)))
    reaching = nx.multi_source_dijkstra_path_length(graph.reverse(), set(range(n - n_outputs, n)))
    return n - len(reached.keys() & reaching.keys())


@pytest.mark.parametrize("name", WIRINGS)
def test_every_wiring_can_be_revived_with_its_links_and_its_reach(name):
    # This shuffle takes links from the narrow end layers, which then need more to serve every neuron.
    density = 0.3 if name == "span_shuffle" else 0.2
    settings = {"wiring": name, "density": density, "rewire_fraction": 0.1}
    wiring = wiring_of(**settings, dead_neurons="revive")
    links, kept = wiring.links(np.arange(8)), masks_of(**settings, dead_neurons="keep")
    check_links(links, name)
    span, within = reach_of(links)
    assert span <= wiring.span and within <= wiring.within
    revived = swjax.to_mask(links)
    assert sum(map(count_dead, kept)) > 0 == sum(map(count_dead, revived))
    np.testing.assert_array_equal(revived.sum((1, 2)), kept.sum((1, 2)))
    np.testing.assert_array_equal(masks_of(**settings), revived if name in FAMILIES else kept)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_full_family_keeps_its_ends_and_moves_one_link_for_each_lack(name):
    revived, kept = masks_of(wiring=name), masks_of(wiring=name, dead_neurons="keep")
    assert sum(map(count_dead, revived)) == 0
    hidden = hidden_slice((6, 60, 4))
    n_lacking = (~kept.any(1)[:, hidden]).sum() + (~kept.any(2)[:, hidden]).sum()
    assert (revived & ~kept).sum() == (revived & ~kept)[:, hidden, hidden].sum() <= n_lacking


def test_a_layer_with_too_few_links_uses_each_for_another_neuron():
    masks = masks_of(layers="6-12-4", wiring="mlp", allocation="0.1/1", dead_neurons="revive")
    assert masks[:, :6].any(1).sum(1).tolist() == [7] * 8


def test_the_functions_revive_only_on_request():
    key = jax.random.key(0)
    assert count_dead(np.asarray(swjax.barabasi_albert(key, "6-5x12-4"))) > 0
    assert count_dead(np.asarray(swjax.barabasi_albert(key, "6-5x12-4", dead_neurons="revive"))) == 0
