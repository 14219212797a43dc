"""Graphs with cycles as hidden neurons, and ends that are named."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swjax
from swjax.topology.cycles import without_cycles
from swjax.topology.ends import ends_as_text, named_ends
from swjax.topology.named_graph import from_networkx_graph, to_networkx_graph

EDGES = st.lists(st.permutations(range(9)).map(lambda nodes: tuple(nodes[:2])), min_size=1, max_size=40, unique=True)


def kept_edges(edges):
    return set(to_networkx_graph(without_cycles(from_networkx_graph(nx.DiGraph(edges)))).edges)


@given(EDGES, st.randoms())
def test_breaking_cycles_keeps_half_the_links_whatever_their_order(edges, random):
    kept = kept_edges(edges)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(kept))
    assert kept <= set(edges) and 2 * len(kept) >= len(edges)
    assert kept_edges(random.sample(edges, len(edges))) == kept
    assert kept_edges(sorted(kept)) == kept


def test_breaking_cycles_drops_the_link_that_they_share():
    edges = [("z", "a"), ("a", "b"), ("a", "c"), ("a", "d"), ("b", "z"), ("c", "z"), ("d", "z")]
    assert set(edges) - kept_edges(edges) == {("z", "a")}


@given(EDGES, st.booleans(), st.integers(2, 4), st.integers(1, 3))
def test_an_unrolled_graph_is_a_kronecker_product(edges, directed, rounds, width):
    graph = nx.DiGraph(edges) if directed else nx.Graph(edges)
    mask, layers = swjax.embed(graph, 3, 2, embedding="unroll", rounds=rounds, node_width=width)
    n = len(graph) * width
    one_round = np.kron(nx.to_numpy_array(graph, sorted(graph)) + np.eye(len(graph)), np.ones((width, width)))
    expected = np.pad(np.kron(np.eye(rounds, k=1), one_round), (3, 2))
    expected[:3, 3 : 3 + n] = expected[-2 - n : -2, -2:] = 1
    assert layers == (3, *[n] * rounds, 2)
    np.testing.assert_array_equal(mask, expected)


def test_named_ends_attach_the_first_and_the_last_round():
    cycle = nx.cycle_graph("abc", nx.DiGraph)
    ends = {"inputs": ["b"], "outputs": ["c", "a"]}
    mask, _ = swjax.embed(cycle, 1, 1, ends, embedding="unroll", rounds=2)
    assert (np.flatnonzero(mask[0]).tolist(), np.flatnonzero(mask[:, 7]).tolist()) == ([2], [4, 6])
    np.testing.assert_array_equal(swjax.embed(cycle, 1, 1, "b/a,c", embedding="unroll", rounds=2)[0], mask)
    assert swjax.embed(cycle, 1, 1, {"inputs": "b"}, embedding="break_cycles")[0].sum() == 1 + 2 + 3


@given(st.lists(st.text(min_size=1), min_size=1), st.lists(st.text(min_size=1), min_size=1))
def test_any_names_survive_as_text(inputs, outputs):
    text = ends_as_text({"inputs": inputs, "outputs": outputs})
    assert named_ends(text) == [sorted(set(inputs)), sorted(set(outputs))]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "embedding=unroll.*embedding=break_cycles"),
        ({"embedding": "fold"}, "not one of direct, break_cycles, unroll"),
        ({"rounds": 2}, "rounds is for embedding='unroll'"),
        ({"embedding": "unroll", "rounds": 1}, "whole number from 2"),
        ({"embedding": "unroll", "rounds": 999, "node_width": 999}, "over the limit"),
        ({"embedding": "unroll", "ends": "sources_sinks"}, "needs a source and a sink"),
        ({"embedding": "unroll", "ends": "0/7"}, "names '7' among its outputs"),
        ({"ends": {"inputs": []}}, "empty list of inputs"),
        ({"ends": {"input": [0]}}, "must be all, sources_sinks, or"),
    ],
)
def test_bad_embeddings_are_refused(given, message):
    with pytest.raises(swjax.InputError, match=message):
        swjax.embed(nx.cycle_graph(3, nx.DiGraph), 2, 1, **given)
