"""A user's graph against its controls. Nothing is trained here."""

import networkx as nx
import numpy as np
import pytest

import swjax
from swjax.settings.checking import check
from swjax.settings.config import read_config, rerun_config
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms
from swjax.topology.layers import hidden_slice

CONTROLS = ["none", "degree_shuffle", "random", "empty"]
CYCLIC = nx.gnm_random_graph(20, 70, seed=1, directed=True)
RING = nx.watts_strogatz_graph(20, 4, 0)


def arms_of(**settings):
    return resolve_arms(Grid.of(check({"control": CONTROLS, "trials": 3} | settings)))


def masks_of(arm):
    return swjax.to_mask(arm.wiring.links(np.arange(arm.settings.n_graphs)))


def degrees(adjacency, directed):
    return (
        (adjacency.sum(0).tolist(), adjacency.sum(1).tolist())
        if directed
        else (adjacency | adjacency.T).sum(0).tolist()
    )


@pytest.mark.parametrize("density", [None, 0.3])
@pytest.mark.parametrize(
    ("graph", "embedding", "ends"),
    [
        (CYCLIC, "unroll", "all"),
        (CYCLIC, "unroll", "0,1,2/3,4"),
        (CYCLIC, "break_cycles", "sources_sinks"),
        (RING, "direct", "all"),
        (RING, "unroll", "all"),
    ],
)
def test_controls_keep_neurons_ends_and_links(graph, embedding, ends, density):
    arms = arms_of(wiring=graph, embedding=embedding, ends=ends, density=density)
    (sizes,) = {arm.wiring.sizes for arm in arms}
    masks, hidden = np.stack([masks_of(arm) for arm in arms]), hidden_slice(sizes)
    if embedding == "unroll":
        assert masks[..., 5:25, 25:45].diagonal(axis1=-2, axis2=-1).all()
        graphs = masks[..., 5:25, 25:45] & ~np.eye(20, dtype=bool)
    else:
        graphs = masks[..., hidden, hidden].copy()
    real, shuffled, random, empty = graphs
    for trial in range(3):
        assert degrees(shuffled[trial], graph.is_directed()) == degrees(real[0], graph.is_directed())
        assert random[trial].sum() == real[0].sum()
        assert (shuffled[trial] & real[0]).sum() < 0.7 * real[0].sum()
    assert not empty.any()
    assert len({drawn.tobytes() for drawn in [*real, *shuffled, *random]}) == 7
    masks[..., hidden, hidden] = False
    assert (masks == masks[0]).all()


def test_density_thins_the_ends_and_leaves_no_neuron_without_a_link():
    (arm,) = arms_of(wiring=RING, control="none", density=0.25)
    masks = masks_of(arm)
    into, out_of = masks[:, :5, 5:25], masks[:, 5:25, 25:]
    assert into.sum((1, 2)).tolist() == out_of.sum((1, 2)).tolist() == [25] * 3
    assert into.any(1).all() and into.any(2).all() and out_of.any(1).all() and out_of.any(2).all()
    assert (into[0] != into[1]).any()
    assert "keeps 25 links from the inputs and 25 to the outputs" in arm.wiring.summary


def test_a_whole_network_has_controls_too():
    mask = np.asarray(swjax.regular("5x4"))
    real, shuffled, random, empty = (masks_of(arm)[0] for arm in arms_of(wiring={"mask": mask}, layers="5x4"))
    assert (real == mask).all() and degrees(shuffled, True) == degrees(mask, True)
    assert random.sum() == 75 and (random != mask).any() and not empty.any()


def test_more_trials_keep_the_keys_and_the_first_graphs():
    few, many = (arms_of(wiring=CYCLIC, embedding="unroll", density=0.5, trials=trials) for trials in (1, 4))
    assert [arm.key for arm in few] == [arm.key for arm in many]
    assert len({arm.key for arm in few}) == 4
    assert [arm.wiring.graph_digests for arm in few] == [arm.wiring.graph_digests[:1] for arm in many]


def test_the_summary_counts_dropped_links_and_reached_outputs():
    cycle = nx.cycle_graph(5, nx.DiGraph)
    assert "break_cycles dropped 1 of 5 links" in arms_of(wiring=cycle, embedding="break_cycles")[0].wiring.summary
    summary = arms_of(wiring=cycle, embedding="unroll", ends="0/2,3")[0].wiring.summary
    assert "reach 1 of its 2 output nodes" in summary


def test_named_ends_come_from_toml_and_are_rerun(tmp_path):
    (path := tmp_path / "config.toml").write_text('[ends]\ninputs = ["b", "a,1"]\noutputs = [7]\n')
    given = read_config(path, {})[""]
    path.write_text(rerun_config(given))
    assert given == read_config(path, {})[""] == {"ends": "a%2C1,b/7"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wiring": "mlp"}, "control is set, but no arm uses it: it replaces a graph that you give"),
        ({"wiring": RING, "rounds": 2}, "needs a graph of yours with embedding=unroll"),
        ({"wiring": [RING, "degree_shuffle"], "control": None}, "set control=none,degree_shuffle"),
        ({"wiring": RING, "density": 0.001}, "leaves the graph no link"),
    ],
)
def test_settings_that_cannot_apply_are_refused(settings, message):
    with pytest.raises(swjax.InputError, match=message):
        arms_of(**settings)
