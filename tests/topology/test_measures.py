import chex
import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swjax
from swjax.topology.layers import forward_pairs, layer_of, spans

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
