import numpy as np
import pytest

from swjax.analysis.figures.drawing import Example, topology_figure
from swjax.analysis.figures.wiring_diagram import draw_network
from swjax.errors import InputError
from swjax.topology.links import Links, to_links


def test_shortcuts_are_drawn_apart_between_the_right_neurons():
    mask = np.zeros((5, 5), bool)
    mask[0, 2] = mask[1, 3] = True
    adjacent, shortcuts, _ = draw_network(mask, (2, 1, 2)).collections
    assert adjacent.get_segments()[0].tolist() == [[0, 0.5], [1, 0]]
    assert shortcuts.get_segments()[0][[0, -1]].tolist() == [[0, -0.5], [2, 0.5]]
    with pytest.raises(InputError, match="does not fit"):
        draw_network(mask, (2, 2))


def test_links_are_drawn_as_their_mask_is():
    mask = np.triu(np.ones((3, 3), bool), 1)
    from_mask, from_links = draw_network(mask, "1-1-1"), draw_network(to_links(mask, "1-1-1", room=5))
    for expected, drawn in zip(from_mask.collections[:2], from_links.collections[:2], strict=True):
        np.testing.assert_array_equal(drawn.get_segments(), expected.get_segments())


def test_of_many_links_some_are_drawn_and_the_picture_says_so():
    neurons = np.arange(30_000)
    ax = draw_network(Links(neurons, neurons + 30_000, (30_000, 30_000)))
    assert len(ax.collections[0].get_segments()) == 4000
    assert ax.texts[0].get_text() == "a random 4,000 of the 30,000 links"


def test_an_infinite_length_is_explained(made_up):
    measures = made_up(n_rewire=[0, 10])[["d_global", "d_local"]]
    figure = topology_figure(measures, [Example("regular", np.eye(3, k=1, dtype=bool), (1, 1, 1))])
    assert [ax.get_title("left") for ax in figure.axes[1:]] == [
        "Global connectivity length",
        "Local connectivity length",
    ]
    assert "infinite" in figure.axes[-1].get_xlabel()


@pytest.mark.parametrize("layers", [(2, 8, 1), None])
def test_a_hidden_graph_stands_on_a_ring(layers):
    mask = np.zeros((11, 11), bool)
    mask[:2, 2:10] = mask[2:10, 10] = True
    mask[2:10, 2:10] = np.eye(8, k=1)
    ends, inner, neurons = draw_network(mask, layers).collections
    assert (len(ends.get_segments()), len(inner.get_segments())) == (24, 7)
    np.testing.assert_allclose(np.linalg.norm(neurons.get_offsets()[2:10], axis=1), 1)


def test_layers_are_inferred_from_a_layered_mask():
    mask = np.zeros((5, 5), bool)
    mask[:2, 2] = mask[2, 3:] = True
    assert draw_network(mask).collections[-1].get_offsets()[:, 0].tolist() == [0, 0, 1, 2, 2]
    with pytest.raises(InputError, match="square"):
        draw_network(mask[1:])


@pytest.mark.parametrize("dimensions", [{}, {"wiring": ["a", "b"]}, {"wiring": ["a", "b"], "p": [0, 1], "k": [2, 4]}])
def test_a_survey_may_have_any_dimensions(made_up, dimensions):
    measures = made_up(**dimensions)[["d_global"]]
    figure = topology_figure(measures.assign(hidden_clustering=measures.d_global), [])
    figure.draw_without_rendering()
    assert figure.axes[-1].get_title("left") == "Hidden graph's clustering"
