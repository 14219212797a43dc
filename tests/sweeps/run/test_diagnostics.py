import jax
import networkx as nx
import numpy as np
import pytest

import swjax
from swjax.sweeps.run import diagnostics
from swjax.topology.layers import forward_pairs, spans
from swjax.topology.links import stack_links

SIZES = (3, 4, 5, 2)


def measure(masks):
    return diagnostics.measure_links(stack_links([swjax.to_links(mask, SIZES) for mask in masks]))


def clustering_and_path_length(mask):
    graph = nx.from_numpy_array(np.asarray(mask), create_using=nx.DiGraph)
    lengths = [d for _, row in nx.all_pairs_shortest_path_length(graph) for d in row.values() if d]
    return np.array([nx.average_clustering(graph.to_undirected()), np.mean(lengths)])


def ratios(mask):
    measures = measure([mask])
    return np.concatenate([measures["clustering_ratio"], measures["path_length_ratio"]])


def test_ratios_are_to_the_first_random_dags():
    mask = np.asarray(swjax.rewire(jax.random.key(0), swjax.regular(SIZES), SIZES, 9))
    references = jax.vmap(lambda seed: swjax.random_dag(jax.random.key(seed), SIZES))(np.arange(64))
    expected = clustering_and_path_length(mask) / np.mean([*map(clustering_and_path_length, references)], axis=0)
    assert ratios(mask) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("n_links", [45, 87, 88])
def test_references_have_links_within_layers_if_the_graph_has(n_links):
    rng, masks = np.random.default_rng(0), np.zeros((60, 14, 14), bool)
    for mask in masks:
        mask.flat[rng.choice(np.flatnonzero(forward_pairs(SIZES)), n_links, replace=False)] = True
    expected = clustering_and_path_length(masks[0]) / np.mean([*map(clustering_and_path_length, masks)], axis=0)
    assert ratios(masks[0]) == pytest.approx(expected, rel=0.05)


def test_a_graph_measures_the_same_in_any_company():
    rng = np.random.default_rng(0)
    masks = (rng.random((6, 14, 14)) < np.linspace(0, 1, 6)[:, None, None]) & forward_pairs(SIZES)
    masks = np.concatenate([masks, masks & (spans(SIZES) > 0)])[rng.integers(12, size=40)]
    together = measure(masks)
    for row, mask in enumerate(masks):
        for name, value in (swjax.graph_measures(mask, SIZES) | swjax.hidden_measures(mask, SIZES)).items():
            np.testing.assert_array_equal(together[name][row], value)
        np.testing.assert_array_equal(
            [together["clustering_ratio"][row], together["path_length_ratio"][row]], ratios(mask)
        )
    assert {values.dtype for values in together.values()} == {np.dtype(np.float32)}


def test_a_fixed_graph_is_measured_once_and_other_layers_anew(monkeypatch):
    measured, measure_lists = [], diagnostics.measure_lists

    def counting(measure, links):
        measured.append(len(links.source))
        return measure_lists(measure, links)

    monkeypatch.setattr(diagnostics, "measure_lists", counting)
    monkeypatch.setattr(diagnostics, "_remembered", {})
    links = stack_links([swjax.regular(SIZES, as_links=True)] * 3)
    first, again = diagnostics.measure_links(links), diagnostics.measure_links(links)
    np.testing.assert_equal(again, first)
    assert measured == [1]
    more_outputs = diagnostics.measure_links(swjax.Links(links.source, links.target, (3, 4, 7)))
    assert more_outputs["io_path_length"][0] < first["io_path_length"][0]


def test_a_large_random_dag_is_like_its_references():
    links = swjax.random_dag(jax.random.key(1), "300-300-200-10", density=0.1, as_links=True)
    measures = diagnostics.measure_links(stack_links([links]))
    assert [*measures["clustering_ratio"], *measures["path_length_ratio"]] == pytest.approx([1, 1], abs=0.05)
