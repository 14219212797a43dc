from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swjax
from swjax.topology.layers import forward_pairs

seeds = st.integers(0, 10**6)


def shuffled(graph, seed):
    """The same graph, built in another order."""
    rng, copy = np.random.default_rng(seed), graph.__class__()
    for add, items in ((copy.add_nodes_from, list(graph.nodes(data=True))), (copy.add_edges_from, list(graph.edges))):
        add(items[i] for i in rng.permutation(len(items)))
    return copy


@given(seeds)
def test_round_trip_with_links_within_layers(seed):
    sizes = (3, 4, 2, 3)
    mask = (np.random.default_rng(seed).random((12, 12)) < 0.3) & forward_pairs(sizes)
    graph = swjax.to_networkx(mask, sizes)
    back, back_sizes = swjax.from_networkx(graph)
    np.testing.assert_array_equal(back, mask)
    assert back_sizes == sizes
    np.testing.assert_array_equal(swjax.from_networkx(shuffled(graph, seed))[0], mask)


def random_dag(seed):
    """Its links run against the order of the names as often as with it."""
    names = np.random.default_rng(seed).permutation(11).tolist()
    return nx.DiGraph((names[a], names[b]) for a, b in nx.gnm_random_graph(11, 18, seed=seed).edges)


@given(seeds)
def test_a_whole_network_is_ordered_by_layer_and_then_by_name(seed):
    graph = random_dag(seed)
    depth = {node: depth for depth, nodes in enumerate(nx.topological_generations(graph)) for node in nodes}
    by_depth = {node: depth[node] if graph.succ[node] else 99 for node in graph}
    by_role = {node: bool(graph.pred[node]) + (not graph.succ[node]) for node in graph}
    for convert, layer in ((swjax.from_networkx, by_depth), (swjax.dag_network, by_role)):
        nodes = list(nx.lexicographical_topological_sort(graph, key=lambda node, layer=layer: (layer[node], node)))
        mask, sizes = convert(shuffled(graph, seed))
        np.testing.assert_array_equal(mask, nx.to_numpy_array(graph, nodes))
        assert list(sizes) == np.unique(list(layer.values()), return_counts=True)[1].tolist()


@given(seeds)
def test_an_embedded_dag_is_in_networkxs_topological_order(seed):
    graph = random_dag(seed)
    mask, _ = swjax.embed(shuffled(graph, seed), 1, 1)
    nodes = list(nx.lexicographical_topological_sort(graph))
    np.testing.assert_array_equal(mask[1:-1, 1:-1], nx.to_numpy_array(graph, nodes))


@pytest.mark.parametrize(
    "convert", [swjax.from_networkx, swjax.dag_network, partial(swjax.embed, n_inputs=2, n_outputs=3)]
)
def test_links_stand_for_the_mask(convert):
    mask, sizes = convert(random_dag(0))
    links, same_sizes = convert(random_dag(0), as_links=True)
    assert sizes == same_sizes == links.layers
    np.testing.assert_array_equal([links.source, links.target], np.nonzero(mask))


def test_links_and_their_weights_become_a_graph():
    links = swjax.Links(np.array([1, 0, 0]), np.array([2, 0, 1]), "1-1-1")
    graph = swjax.to_networkx(links, weights=[0.5, 9, -1])
    assert sorted(graph.edges(data="weight")) == [(0, 1, -1), (1, 2, 0.5)]
    assert dict(graph.nodes(data="layer")) == {0: 0, 1: 1, 2: 2}
    with pytest.raises(swjax.InputError, match=r"shape \(2,\) do not fit"):
        swjax.to_networkx(links, weights=[1, 2])


def test_the_links_to_inputs_and_outputs_count_towards_the_limit():
    with pytest.raises(swjax.InputError, match=r"16,012,000 links, over the limit.*ends=sources_sinks"):
        swjax.embed(nx.empty_graph(4000), 4000, 3)


def test_sinks_are_outputs_where_layers_are_not_given():
    mask, sizes = swjax.from_networkx(nx.DiGraph([("in", "mid"), ("mid", "far"), ("in", "near")]))
    assert sizes == (1, 1, 2)
    assert np.argwhere(mask).tolist() == [[0, 1], [0, 3], [1, 2]]


def test_dags_of_different_depths_share_a_shape():
    deep = nx.DiGraph([("b", "out"), ("a", "b"), ("in", "a")])
    wide = nx.DiGraph([("in", "a"), ("in", "b"), ("a", "out"), ("b", "out")])
    for graph, links in ((deep, [[0, 1], [1, 2], [2, 3]]), (wide, [[0, 1], [0, 2], [1, 3], [2, 3]])):
        mask, sizes = swjax.dag_network(graph)
        assert (sizes, np.argwhere(mask).tolist()) == ((1, 2, 1), links)
    assert swjax.dag_network(nx.DiGraph([(0, 2), (1, 2)]))[1] == (2, 1)


@pytest.mark.parametrize("convert", [swjax.from_networkx, swjax.dag_network])
@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            nx.DiGraph([("a", "b"), ("b", "c"), ("c", "b")]),
            r"cycle, b -> c -> b, .*embedding=unroll.*embedding=break_cycles",
        ),
        (nx.cycle_graph(500, nx.DiGraph), r"7 -> \.\.\. -> 0,"),
        (nx.path_graph(3), "undirected"),
        (nx.DiGraph(), "0 nodes"),
        (nx.empty_graph(3, nx.DiGraph), "no edges"),
        (np.eye(2), "not ndarray"),
    ],
)
def test_graphs_that_are_no_network(convert, graph, message):
    with pytest.raises(swjax.InputError, match=message):
        convert(graph)


@pytest.mark.parametrize(("layers", "message"), [((0, 0, 1), "feed an input"), ((0, 2, 1), "1 -> 2 runs back")])
def test_edges_against_the_layers(layers, message):
    graph = nx.path_graph(3, nx.DiGraph)
    nx.set_node_attributes(graph, dict(enumerate(layers)), "layer")
    with pytest.raises(swjax.InputError, match=message):
        swjax.from_networkx(graph)


@given(seeds, st.sampled_from([int, str, "n{}".format, lambda i: divmod(i, 11), lambda i: i - 5.5]))
def test_embedding_depends_on_the_order_of_names_alone(seed, name):
    graph = nx.gnm_random_graph(13, 20, seed=seed)
    mask, sizes = swjax.embed(shuffled(nx.relabel_nodes(graph, name), seed), 3, 2)
    expected = np.zeros((18, 18), bool)
    expected[:3, 3:16] = expected[3:16, 16:] = True
    expected[3:16, 3:16] = np.triu(nx.to_numpy_array(graph))
    assert sizes == (3, 13, 2)
    np.testing.assert_array_equal(mask, expected)


@pytest.mark.parametrize("names", [[1, "1", (0, "a")], [frozenset("a"), object(), 3]])
def test_any_names_will_do(names):
    assert swjax.embed(nx.path_graph(names), 1, 1)[0].sum() == 3 + 2 + 3


def test_sources_and_sinks_of_a_dag_against_the_order_of_names():
    graph = nx.MultiDiGraph([(2, 1), (2, 1), (1, 0), (0, 0)])
    graph.add_node(3)
    mask, _ = swjax.embed(graph, 1, 1, ends="sources_sinks")
    assert np.argwhere(mask).tolist() == [[0, 1], [0, 4], [1, 2], [2, 3], [3, 5], [4, 5]]
    with pytest.raises(swjax.InputError, match="ends='some' must be all, sources_sinks"):
        swjax.embed(graph, 1, 1, ends="some")


def test_embedding_drops_self_links_and_repeats_but_leaves_the_original_alone():
    graph = nx.MultiGraph([(0, 1), (1, 0), (0, 1), (1, 1), (1, 1), (1, 2), (3, 3)])
    assert np.argwhere(swjax.embed(graph, 1, 1)[0][1:-1, 1:-1]).tolist() == [[0, 1], [1, 2]]
    assert graph.number_of_edges() == 7
    with pytest.raises(swjax.InputError, match="cycle, 0 -> 1 -> 0"):
        swjax.embed(nx.DiGraph([(0, 0), (0, 1), (1, 0)]), 1, 1)
