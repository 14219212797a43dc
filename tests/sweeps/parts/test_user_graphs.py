"""Users' graphs, from networkx and from files, as the hidden part of a network or as the whole."""

import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from running import force_backend, splits

import swjax
from swjax.cli.main import main
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.shapes import Shapes

SETTINGS = {"patterns": 6, "optimizer": "sgd", "learning_rate": 0.5, "trials": 6, "epochs": 30, "progress": False}
HIDDEN = slice(5, 17)
HIDDEN_DEFAULTS = {"control": "none", "embedding": "direct", "ends": "all"}


@pytest.fixture(autouse=True)
def one_program(monkeypatch):
    force_backend(monkeypatch, "kernel", tile=6, room=200)


def ring(seed, p):
    return nx.connected_watts_strogatz_graph(12, 4, p, seed=seed)


def random_dag(seed):
    graph = nx.DiGraph(nx.gnp_random_graph(12, 0.25, seed=seed).edges)
    graph.add_nodes_from(range(12))
    return graph


def outputs(network, x):
    """One neuron after another."""
    values = np.pad(x, ((0, 0), (0, len(network.mask) - x.shape[1]))).astype(float)
    for neuron in range(x.shape[1], len(network.mask)):
        weights = np.where(network.mask[:, neuron], network.params["w"][:, neuron], 0)
        values[:, neuron] = 1 / (1 + np.exp(-values @ weights - network.params["b"][neuron]))
    return values[:, -network.layers[-1] :]


def test_a_generators_parameter_is_a_dimension_and_repeats_share_a_graph():
    result = swjax.sweep(**SETTINGS, wiring={"ring": ring}, wiring_options={"p": [0, 0.5]}, repeats=3)
    assert result.error.dims == ("wiring", "p", "trial")
    assert result["graph"].values.tolist() == [0, 0, 0, 1, 1, 1]
    assert (result.links == 5 * 12 + 24 + 12 * 5).all()
    assert (result.hidden_clustering.sel(p=0) == 0.5).all()

    networks = [swjax.network(result, wiring="ring", p=0.5, trial=trial) for trial in range(6)]
    assert [np.array_equal(each.mask, networks[0].mask) for each in networks] == [True] * 3 + [False] * 3
    assert len(np.unique(result.error.sel(p=0.5))) == 6
    trial, (x, y) = result.sel(wiring="ring", p=0.5, trial=4), splits(layers="5-12-5")[4].train
    assert trial.hidden_clustering == pytest.approx(nx.average_clustering(nx.Graph(networks[4].mask[HIDDEN, HIDDEN])))
    assert trial.error == pytest.approx(abs(outputs(networks[4], x) - y).mean(), rel=1e-4)
    np.testing.assert_allclose(networks[4](x), outputs(networks[4], x), atol=1e-5)
    assert trial.error < trial.error_curve.sel(epoch=0)


def test_dags_of_different_depths_share_an_arm():
    result = swjax.sweep(**SETTINGS, wiring=random_dag, ends=["all", "sources_sinks"])
    masks = [swjax.network(result, ends="sources_sinks", trial=trial).mask for trial in range(6)]
    assert len({nx.dag_longest_path_length(nx.DiGraph(mask[HIDDEN, HIDDEN])) for mask in masks}) > 1
    for mask in masks:
        np.testing.assert_array_equal(mask[0, HIDDEN], ~mask[HIDDEN, HIDDEN].any(0))
        np.testing.assert_array_equal(mask[HIDDEN, -1], ~mask[HIDDEN, HIDDEN].any(1))
    assert (result.mse < result.mse_curve.sel(epoch=0)).all()


def test_whole_dags_of_different_depths_bring_their_ends():
    graphs = [nx.DiGraph([(0, 1), (1, 2), (2, 3)]), nx.DiGraph([(0, 1), (0, 2), (1, 3), (2, 3)])]
    measures = swjax.survey(wiring={"dags": graphs}, trials=2)
    assert (measures.attrs["layers"], measures.links.values.tolist()) == ("1-2-1", [[3, 4]])


def test_a_file_is_read_counted_and_extended(tmp_path, capsys):
    path, out = tmp_path / "cells.csv", tmp_path / "run"
    path.write_text("".join(f"n{a},n{b}\n" for a, b in [*nx.cycle_graph(12).edges, (3, 3), (0, 1)]))
    words = ["sweep", f"--wiring={path}", f"--out={out}", "--patterns=6", "--optimizer=sgd", "--epochs=30"]
    assert main([*words, "--trials=6"]) == 0
    assert "12 links; dropped 1 self-links and 1 repeated links" in capsys.readouterr().out
    first = swjax.load(out)
    assert json.loads(first.arm_settings.item())["layers"] == "5-12-5"
    assert nx.is_isomorphic(nx.Graph(swjax.network(first, trial=0).mask[HIDDEN, HIDDEN]), nx.cycle_graph(12))
    np.testing.assert_array_equal(swjax.sweep(config=out / "config.toml", out=out, trials=8).error[:6], first.error)


def resolved(**given):
    """The wiring of a sweep with one arm, drawn but not trained."""
    (settings,) = Grid.of(check(given)).cells()
    return Shapes().resolve(settings)[1]


def test_links_and_sparse_matrices_are_wirings():
    masks = np.stack([swjax.embed(ring(seed, 0.5), 5, 5)[0] for seed in range(3)])
    links = [swjax.to_links(mask, "5-12-5", room=150) for mask in masks]
    stacked = swjax.Links(
        np.stack([each.source for each in links]), np.stack([each.target for each in links]), "5-12-5"
    )
    matrices = [scipy.sparse.csr_array(mask) for mask in masks]
    for several in (links, stacked, lambda: stacked, matrices):
        wiring = resolved(wiring={"mine": several}, trials=3, layers="5-12-5")
        np.testing.assert_array_equal(swjax.to_mask(wiring.links(np.arange(3))), masks)
    for one in (links[1], lambda: links[1], scipy.sparse.coo_matrix(masks[1], dtype=float), lambda: matrices[1]):
        wiring = resolved(wiring=one, trials=3, layers="5-12-5")
        np.testing.assert_array_equal(swjax.to_mask(wiring.links(np.array([2]))), masks[[1]])
    assert resolved(wiring=links[0]).sizes == (5, 12, 5)


def test_a_large_sparse_graph_needs_no_square_array():
    graph = nx.cycle_graph(20_000)
    resolved(wiring=nx.cycle_graph(3))  # Imports are not measured.
    tracemalloc.start()
    wiring = resolved(wiring=graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert wiring.most_links == 5 * 20_000 + 20_000 + 20_000 * 5
    assert peak < 20_000**2 / 8


def test_a_generators_role_does_not_depend_on_trials():
    """Its first graph alone could be a whole network, but the next ones have other numbers of sources."""
    wirings = [resolved(wiring=random_dag, trials=trials) for trials in (1, 2, 20)]
    assert [(wiring.sizes, wiring.used) for wiring in wirings] == [((5, 12, 5), HIDDEN_DEFAULTS)] * 3


def test_a_generator_counts_by_what_it_draws():
    few, many = (resolved(wiring=ring, wiring_options={"p": 0.5}, trials=trials) for trials in (2, 20))
    assert few.fingerprint == many.fingerprint == resolved(wiring=lambda seed: ring(seed, 0.5)).fingerprint
    assert few.fingerprint != resolved(wiring=ring, wiring_options={"p": 0.4}).fingerprint
    assert few.graph_digests == many.graph_digests[:2]
    assert len(set(many.graph_digests)) == 20


def test_directed_is_used_by_files_alone(tmp_path):
    (path := tmp_path / "cells.txt").write_text("b c\nc a\nB a\n")
    undirected, directed = resolved(wiring=path), resolved(wiring=path, directed=True)
    assert (undirected.sizes, undirected.used) == ((5, 4, 5), HIDDEN_DEFAULTS)
    assert (directed.sizes, directed.used) == ((2, 1, 1), {"directed": True, "control": "none", "embedding": "direct"})
    assert "inputs are 'B', 'b', and its outputs 'a'" in directed.summary
    assert "differ only in case or spacing: 'B' and 'b'" in directed.summary
    assert (
        resolved(
            wiring=nx.path_graph(3),
            directed=True,
        ).used
        == HIDDEN_DEFAULTS
    )


def test_a_survey_takes_several_wirings(tmp_path):
    measures = swjax.survey(layers="5-12-5", wiring=["mlp", {"ring": ring}], wiring_options={"p": [0, 1]}, trials=4)
    assert measures.links.mean("trial").values.tolist() == [[120, 120], [144, 144]]
    words = ["--layers=3x4", "--wiring=mlp,watts_strogatz,erdos_renyi", "--rewire_fraction=0,1", "--trials=4"]
    assert main(["topology", *words, f"--out={tmp_path}"]) == 0
    assert len((tmp_path / "topology.csv").read_text().splitlines()) == 1 + 3 * 2 * 4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"wiring": nx.cycle_graph(3, nx.DiGraph)}, "0 -> 1 -> 2 -> 0.*embedding=unroll"),
        ({"wiring": lambda seed: nx.path_graph(3 + seed % 5)}, "equal numbers of inputs, hidden neurons and outputs"),
        ({"wiring": nx.path_graph(4), "hidden": 5}, "5-4-5, not 5x3"),
        ({"wiring": swjax.Links(np.array([1]), np.array([0]), "1-1")}, "links neuron 1 to 0"),
        ({"wiring": swjax.Links(np.array([0]), np.array([1]), "1-1"), "layers": "1-1-1"}, "layers 1-1, not 1x3"),
        ({"wiring": scipy.sparse.eye_array(3), "layers": "1-1-1"}, "links neuron 0 to itself"),
        ({"wiring": ring}, "asks for 'p'.*wiring_options"),
        ({"wiring": ring, "wiring_options": {"p": 0, "k": 2}}, "wiring_options has 'k'"),
        ({"wiring": "mlp", "ends": ["all", "sources_sinks"]}, "ends is a list"),
        ({"wiring": "watts_strogatz", "layers": "5-8-5"}, "hidden"),
        ({"wiring": "missing.graphml"}, "neither a file"),
        ({"trials": 7, "repeats": 8}, "repeats=8 is above trials=7"),
    ],
)
def test_unusable_graphs_are_refused(given, message):
    with pytest.raises(swjax.InputError, match=message):
        swjax.sweep(**SETTINGS | given)
