import chex
import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.topology.layers import forward_pairs, layer_of, spans
from swjax.topology.links import stack_links
from swjax.topology.measuring import large_graph, recorded
from swjax.topology.measuring.batches import measure_lists, measure_masks
from swjax.topology.measuring.paths import Counts

# The second needs more than one word of bits, for the graph and for its subgraphs.
SHAPES = [(3, 4, 2, 4, 3), (34, 36, 9)]


def random_mask(sizes, density, seed):
    return (np.random.default_rng(seed).random(spans(sizes).shape) < density) & forward_pairs(sizes)


def lengths(graph):
    return {(i, j): d for i, row in nx.all_pairs_shortest_path_length(graph) for j, d in row.items() if i != j}


def efficiency(graph):
    return sum(1 / d for d in lengths(graph).values()) / max(len(graph) * (len(graph) - 1), 1)


@pytest.mark.parametrize("sizes", SHAPES)
@settings(max_examples=6)
@given(st.floats(0.02, 0.3), st.integers(0, 1000))
def test_measures_agree_with_networkx(sizes, density, seed):
    mask = random_mask(sizes, density, seed)
    graph, layer = swjax.to_networkx(mask, sizes), layer_of(sizes)
    plain, distance = graph.to_undirected(), lengths(graph)
    inputs, outputs = set(range(sizes[0])), set(range(sum(sizes) - sizes[-1], sum(sizes)))
    subgraphs = [graph.subgraph((set(plain[i]) | set(np.flatnonzero(layer == layer[i]))) - {i}).copy() for i in graph]
    fed = inputs | {j for i, j in distance if i in inputs}
    heard = outputs | {i for i, j in distance if j in outputs}
    through = [d for (i, j), d in distance.items() if i in inputs and j in outputs]
    local = np.mean([efficiency(subgraph) for subgraph in subgraphs])

    assert swjax.global_efficiency(mask, directed=False) == pytest.approx(nx.global_efficiency(plain), rel=1e-5)
    usual = swjax.local_efficiency(mask, sizes, directed=False, layer_mates=False)
    assert usual == pytest.approx(nx.local_efficiency(plain), rel=1e-5)
    expected = {
        "d_global": 1 / efficiency(graph) if distance else np.inf,
        "d_local": 1 / local if local else np.inf,
        "clustering": nx.average_clustering(plain),
        "path_length": np.mean(list(distance.values())) if distance else np.inf,
        "links": graph.number_of_edges(),
        "live_links": sum(i in fed and j in heard for i, j in graph.edges),
        "no_input_neurons": sum(not graph.in_degree(i) for i in set(graph) - inputs),
        "no_output_neurons": len(graph) - len(heard),
        "io_path_length": np.mean(through) if through else np.inf,
        "io_pairs_joined": len(through) / (len(inputs) * len(outputs)),
    }
    assert jax.tree.map(float, swjax.graph_measures(mask, sizes)) == pytest.approx(expected, rel=1e-5)
    assert tuple(swjax.dead_neurons(mask, sizes)) == (expected["no_input_neurons"], expected["no_output_neurons"])
    assert swjax.path_length(mask) == pytest.approx(expected["path_length"], rel=1e-5)


def test_vmap_agrees_with_one_at_a_time():
    sizes = SHAPES[0]
    masks = np.stack([random_mask(sizes, density, 0) for density in (0, 0.1, 0.9)])
    together = jax.jit(jax.vmap(lambda mask: (swjax.d_global(mask), swjax.d_local(mask, sizes))))(masks)
    np.testing.assert_allclose(
        together, np.transpose([(swjax.d_global(m), swjax.d_local(m, sizes)) for m in masks]), 1e-6
    )
    assert together[0][0] == np.inf


@settings(max_examples=12)
@given(st.floats(0.05, 0.9), st.integers(0, 1000))
def test_hidden_measures_agree_with_networkx(density, seed):
    graph = nx.gnp_random_graph(20, density, seed=seed)
    degrees = [degree for _, degree in graph.degree]
    measures = swjax.hidden_measures(*swjax.embed(graph, 3, 2))
    assert measures["hidden_clustering"] == pytest.approx(nx.average_clustering(graph), rel=1e-5)
    assert measures["hidden_path_length"] == pytest.approx(np.mean(list(lengths(graph).values())), rel=1e-5)
    assert measures["degree_heterogeneity"] == pytest.approx(np.std(degrees) / np.mean(degrees), rel=1e-5)


def test_sigma_is_relative_to_random_graphs_with_as_many_links():
    def ratio(graphs):
        return np.mean([*map(nx.average_clustering, graphs)]) / np.mean([*map(nx.average_shortest_path_length, graphs)])

    graph = nx.connected_watts_strogatz_graph(35, 10, 0.1, seed=0)
    expected = ratio([graph]) / ratio([nx.gnm_random_graph(35, 175, seed=seed) for seed in range(60)])
    assert swjax.hidden_measures(*swjax.embed(graph, 3, 2))["small_world_index"] == pytest.approx(expected, rel=0.04)


def test_hidden_measures_are_nan_where_undefined():
    assert np.isnan(list(swjax.hidden_measures(swjax.regular("2-2"), "2-2").values())).all()
    unlinked = swjax.hidden_measures(swjax.regular("2-3-2"), "2-3-2")
    assert unlinked.pop("hidden_clustering") == 0
    assert np.isnan(list(unlinked.values())).all()


def test_self_links_are_ignored_under_jit_too():
    sizes = SHAPES[0]
    mask = random_mask(sizes, 0.5, 0)

    def measure(mask):
        return swjax.graph_measures(mask, sizes) | swjax.hidden_measures(mask, sizes)

    chex.assert_trees_all_equal(jax.jit(measure)(mask + np.eye(len(mask))), measure(mask))


def test_links_measure_as_their_masks_do_under_vmap_too():
    sizes = SHAPES[0]
    masks = np.stack([random_mask(sizes, density, 0) for density in (0.1, 0.6)])

    def measure(wiring):
        singles = (
            swjax.d_global(wiring, directed=False),
            swjax.d_local(wiring, sizes),
            swjax.dead_neurons(wiring, sizes),
        )
        return singles, swjax.graph_measures(wiring, sizes), swjax.hidden_measures(wiring, sizes)

    links = stack_links([swjax.to_links(mask, sizes) for mask in masks])
    chex.assert_trees_all_equal(jax.vmap(measure)(links), jax.vmap(measure)(masks))
    assert swjax.d_local(swjax.to_links(masks[1], sizes)) == swjax.d_local(masks[1], sizes)
    with pytest.raises(swjax.InputError, match="for a stack"):
        swjax.d_global(links)


@given(st.floats(0, 0.9), st.integers(0, 1000))
@settings(max_examples=12)
def test_a_sample_of_all_neurons_gives_the_exact_measures(density, seed):
    sizes = SHAPES[0]
    masks = random_mask(sizes, density, seed)[None]
    exact, sampled = (measure_masks(recorded.of_trial, masks, sizes, most_exact) for most_exact in (16, 0))
    chex.assert_trees_all_close(sampled, exact, rtol=1e-9)


KEY, WIDE = jax.random.key(0), (150, 250, 200, 10)
LARGE = {
    "rewired": lambda: swjax.rewire(KEY, swjax.sparse(KEY, WIDE, 0.1, as_links=True), WIDE, 1000),
    "ring": lambda: swjax.watts_strogatz(KEY, WIDE, density=0.03, as_links=True),
    "scale_free": lambda: swjax.barabasi_albert(KEY, WIDE, density=0.03, as_links=True),
}


@pytest.mark.parametrize("name", LARGE)
def test_samples_are_unbiased_and_counts_exact(name, monkeypatch):
    def measure(graphs):
        paths = graphs.paths()
        sampled = {"closeness": paths.closeness, "distance": paths.distance, "clustering": graphs.clustering()}
        return sampled | {"local": graphs.local_efficiency()} | graphs.counts()._asdict()

    links = LARGE[name]()
    exact = measure_lists(measure, stack_links([links]), most_exact=1000)
    monkeypatch.setattr(large_graph, "_WORK", 0)  # This gives the smallest samples.
    feeders = large_graph.LargeGraph.from_pairs(links.source, links.target, WIDE).feeders
    estimates = [measure(large_graph.LargeGraph(feeders, WIDE, seed)) for seed in range(20)]
    for measure_name, value in exact.items():
        values = np.concatenate([estimate[measure_name] for estimate in estimates])
        assert abs(values.mean() - value) <= 4 * stats.sem(values), measure_name
        assert (values.std() == 0) == (measure_name in Counts._fields)


def test_a_long_ring_by_hand():
    mask, layers = swjax.embed(nx.watts_strogatz_graph(2000, 4, 0), 2, 2)
    measures = swjax.hidden_measures(swjax.to_links(mask, layers))
    around = np.minimum(np.arange(1, 2000), np.arange(1999, 0, -1))
    assert measures["hidden_clustering"] == 0.5
    assert measures["hidden_path_length"] == pytest.approx(np.ceil(around / 2).mean())
