import functools

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import stats

import swjax
from swjax.topology.draws import hidden_graphs as drawing
from swjax.topology.families import modular
from swjax.topology.layers import forward_pairs, hidden_slice, parse_layers

KEYS = jax.random.split(jax.random.key(0), 150)
FAMILIES = {
    "watts_strogatz": functools.partial(swjax.watts_strogatz, p=0.7),
    "barabasi_albert": swjax.barabasi_albert,
    "erdos_renyi": swjax.erdos_renyi,
    "modular": modular,
}
RING, GROWN = "2-6x6-2", "2-3x12-2"  # 36 hidden neurons, with 36 * 5 links and with 3 * (36 - 3).


def hidden_graphs(masks, layers):
    hidden = hidden_slice(parse_layers(layers))
    return [nx.from_numpy_array(mask[hidden, hidden]) for mask in np.asarray(masks)]


def assert_same_mean(ours, theirs):
    error = np.hypot(stats.sem(ours), stats.sem(theirs))
    assert (abs(np.mean(ours, 0) - np.mean(theirs, 0)) <= 4 * error + 1e-9).all()


def sorted_degrees(graphs):
    return np.array([sorted(degree for _, degree in graph.degree) for graph in graphs])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("layers", ["3-5-7-2-4", "1-1-2-1", "2-4-4-1"])
def test_only_the_hidden_links_move_and_their_count_stays(family, layers):
    sizes, regular = parse_layers(layers), np.asarray(swjax.regular(layers))
    masks = np.array(jax.jit(jax.vmap(lambda key: FAMILIES[family](key, layers)))(KEYS))
    assert (masks.sum((1, 2)) == regular.sum()).all()
    assert not masks[:, ~forward_pairs(sizes)].any()
    assert len(np.unique(masks, axis=0)) > 1
    hidden = hidden_slice(sizes)
    masks[:, hidden, hidden] = regular[hidden, hidden]
    assert (masks == regular).all()


def test_watts_strogatz_follows_networkx_from_ring_to_random():
    draw = jax.jit(jax.vmap(lambda key, p: swjax.watts_strogatz(key, RING, p), (0, None)))
    assert nx.utils.edges_equal(hidden_graphs(draw(KEYS, 0.0), RING)[0].edges, nx.watts_strogatz_graph(36, 10, 0).edges)
    for p in (0.03, 0.2, 1.0):
        ours = hidden_graphs(draw(KEYS, p)[:60], RING)
        theirs = [nx.watts_strogatz_graph(36, 10, p, seed=seed) for seed in range(60)]
        assert_same_mean(sorted_degrees(ours), sorted_degrees(theirs))
        for measure in (nx.average_clustering, nx.average_shortest_path_length):
            assert_same_mean(*([measure(graph) for graph in graphs] for graphs in (ours, theirs)))


def test_a_ring_with_part_of_a_lap_is_even():
    (graph,) = hidden_graphs([swjax.watts_strogatz(KEYS[0], "2-3x4-2", 0)], "2-3x4-2")  # 27 links on 12 neurons.
    assert set(graph.edges) - set(nx.watts_strogatz_graph(12, 4, 0).edges) == {(0, 3), (4, 7), (8, 11)}


@pytest.mark.parametrize(
    ("family", "generator"),
    [
        ("barabasi_albert", lambda seed: nx.barabasi_albert_graph(36, 3, seed=seed)),
        ("erdos_renyi", lambda seed: nx.gnm_random_graph(36, 99, seed=seed)),
    ],
)
def test_degrees_follow_networkx(family, generator):
    ours = hidden_graphs(jax.jit(jax.vmap(lambda key: FAMILIES[family](key, GROWN)))(KEYS), GROWN)
    theirs = [generator(seed) for seed in range(len(KEYS))]
    assert_same_mean(sorted_degrees(ours), sorted_degrees(theirs))
    assert_same_mean(*([[graph.degree[i] for i in range(36)] for graph in graphs] for graphs in (ours, theirs)))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("layers", ["5-5", "5-40-5", "5-1-1-5"])
def test_too_few_hidden_neurons(family, layers):
    with pytest.raises(swjax.InputError, match="too few hidden neurons"):
        FAMILIES[family](KEYS[0], layers)


@pytest.mark.parametrize("p", [-0.1, 1.5, float("nan"), [0.1, 0.2]])
def test_p_is_a_probability(p):
    with pytest.raises(swjax.InputError, match="one probability"):
        swjax.watts_strogatz(KEYS[0], RING, p)


def test_p_defaults_to_a_tenth():
    np.testing.assert_array_equal(swjax.watts_strogatz(KEYS[0], RING), swjax.watts_strogatz(KEYS[0], RING, 0.1))


def test_large_scale_free_graphs_follow_networkx_too(monkeypatch):
    monkeypatch.setattr(drawing, "MOST_LISTED", 0)
    ours = hidden_graphs(jax.vmap(lambda key: swjax.barabasi_albert(key, GROWN))(KEYS), GROWN)
    theirs = [nx.barabasi_albert_graph(36, 3, seed=seed) for seed in range(len(KEYS))]
    assert_same_mean(sorted_degrees(ours), sorted_degrees(theirs))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("density", [0.03, 0.1, 0.5])  # The first leaves fewer hidden links than hidden neurons.
def test_a_thinned_family_keeps_the_ends_and_the_count(family, density):
    layers = "8-12-12-12-4"
    thin, mask = (
        np.array(swjax.sparse(KEYS[0], layers, density)),
        np.array(FAMILIES[family](KEYS[0], layers, density=density)),
    )
    assert mask.sum() == thin.sum()
    mask[8:44, 8:44] = thin[8:44, 8:44]
    np.testing.assert_array_equal(mask, thin)


@pytest.mark.parametrize(("layers", "n_between"), [("2-4x10-2", 14), (RING, 180 - 4 * 36)])
def test_modules_hold_all_links_but_the_share_p_if_those_fit(layers, n_between):
    (graph,) = hidden_graphs(modular(KEYS[0], layers)[None], layers)
    assert sum(a % 4 != b % 4 for a, b in graph.edges) == n_between
