"""What a stored network tells of its rows, its neurons and its first wiring."""

import dataclasses

import networkx as nx
import numpy as np
import pytest

import swjax
from swjax.results.assembly import _complete_static_arms
from swjax.training.activations import ACTIVATIONS
from swjax.training.architecture import Architecture
from swjax.training.host import on_host
from swjax.training.pure.passes import neuron_values

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(80, 2, 3))
LABELS = np.digitize(IMAGES[:, 0, 0] + IMAGES[:, 1, 2] + RNG.normal(size=80), [-0.7, 0.7])
WORM = nx.DiGraph([("AVAL", "RIML"), ("RIML", "$DD$"), ("$DD$", "AVAL")])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    out = tmp_path_factory.mktemp("stored") / "run"
    unrolled = {"wiring": WORM, "embedding": "unroll", "rounds": 2, "node_width": 2}
    swjax.sweep(task=(IMAGES, LABELS), **unrolled, trials=2, epochs=20, out=out, progress=False)
    return swjax.load(out)


@pytest.fixture
def net(result):
    return swjax.network(result, trial=0)


def test_the_test_rows_give_the_stored_accuracy(result):
    nets = [swjax.network(result, trial=trial) for trial in range(2)]
    for net, accuracy in zip(nets, result["test_accuracy"].values, strict=True):
        parts = [net.rows(part) for part in ("train", "validation", "test")]
        assert sorted(np.concatenate(parts)) == list(range(80))
        assert np.mean(net.predict(IMAGES[parts[2]]) == LABELS[parts[2]]) == pytest.approx(accuracy)
        np.testing.assert_allclose(net.scaling.input_offset, IMAGES[parts[0]].mean(0).ravel(), atol=1e-6)
    assert nets[0].rows("test").tolist() != nets[1].rows("test").tolist()


def test_images_predict_in_the_shape_that_was_trained_on(net):
    np.testing.assert_array_equal(net(IMAGES), net(IMAGES.reshape(80, 6)))
    np.testing.assert_allclose(net(IMAGES[3]), net(IMAGES)[3], atol=1e-6)
    with pytest.raises(swjax.InputError, match=r"shape \(3, 2\), but .* \(2, 3\)"):
        net(IMAGES.transpose(0, 2, 1))


def test_activations_end_in_the_outputs(net):
    values = net.activations(IMAGES)
    assert values.shape == (80, 6 + 12 + 3)
    np.testing.assert_allclose(values[:, -3:], net(IMAGES), atol=1e-5)
    assert net.activations(IMAGES[0]).shape == (21,)
    assert net.activations(IMAGES[:0]).shape == (0, 21)


@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_neuron_values_agree_with_one_neuron_after_another(activation):
    links, _ = swjax.embed(nx.gnm_random_graph(12, 25, seed=0), 3, 2, as_links=True)
    rng = np.random.default_rng(1)
    params = {"w": rng.normal(size=links.room), "b": rng.normal(size=17)}
    expected = np.pad(rng.normal(size=(4, 3)), ((0, 0), (0, 14)))
    function = ACTIVATIONS["relu"].function if activation == "relu" else lambda total: 1 / (1 + np.exp(-total))
    for neuron in range(3, 17):
        into = links.target == neuron
        total = expected[:, links.source[into]] @ params["w"][into] + params["b"][neuron]
        expected[:, neuron] = function(total) if neuron < 15 else total
    with on_host():
        values = neuron_values(params, links, expected[:, :3], Architecture(links.layers, 1, activation, "linear"))
    np.testing.assert_allclose(values, expected, atol=1e-4)


def test_a_knock_out_equals_zero_weights(net):
    is_cut = np.isin(net.links.source, [7]) | np.isin(net.links.target, [7])
    is_cut |= (net.links.source == 0) & (net.links.target == 8)
    zeroed = dataclasses.replace(net, link_params=net.link_params | {"w": np.where(is_cut, 0, net.link_params["w"])})
    cut = net.without(neurons=[7], links=[(0, 8)])
    np.testing.assert_allclose(cut(IMAGES), zeroed(IMAGES), atol=1e-6)
    assert cut.links.count == net.links.count - is_cut.sum()
    assert cut.first_links is net.first_links is net.links
    assert net.without(neurons=range(21)).predict(IMAGES).shape == (80,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"neurons": [21]}, "neurons are 0 to 20"),
        ({"neurons": "RIMR"}, "no neuron named 'RIMR'"),
        ({"links": [(0, 20)]}, "no link from 0 to 20"),
        ({"links": (0, 8)}, "pairs"),
    ],
)
def test_what_is_not_there_cannot_be_knocked_out(net, given, message):
    with pytest.raises(swjax.InputError, match=message):
        net.without(**given)


def test_a_static_arm_gets_first_links_and_flat_curves():
    links = np.array([[[1, 2, 3]], [[4, 0, 0]]], np.uint16)
    tables = {"links": np.array([[3.0], [1.0]]), "links_curve": np.array([[[np.nan, np.nan]], [[2, 1]]])}
    for end in ("source", "target"):
        tables |= {f"link_{end}": links, f"first_link_{end}": np.array([[[0, 0]], [[4, 5]]], np.uint16)}
    _complete_static_arms(tables)
    assert tables["links_curve"].tolist() == [[[3, 3]], [[2, 1]]]
    assert tables["first_link_source"].tolist() == tables["first_link_target"].tolist() == [[[1, 2, 3]], [[4, 5, 0]]]


def test_nodes_keep_their_names(net):
    one_round = ("$DD$", "$DD$", "AVAL", "AVAL", "RIML", "RIML")
    assert net.names[6:] == (*one_round, *one_round, "0", "1", "2")
    graph = net.graph()
    named = {(graph.nodes[a]["name"], graph.nodes[b]["name"]) for a, b in graph.subgraph(range(6, 18)).edges}
    assert named == {*WORM.edges, *((node, node) for node in WORM)}
    assert net.neurons("AVAL").tolist() == [8, 9, 14, 15]
    assert not net.without(neurons=["AVAL"]).mask[[8, 9, 14, 15]].any()
    assert net.without(links=[("AVAL", "RIML")]).links.count == net.links.count - 4
    texts = {text.get_text() for text in swjax.draw_network(net.links, names=net.names).texts}
    assert {"AVAL", r"\$DD\$"} <= texts
