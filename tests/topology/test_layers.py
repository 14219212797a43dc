import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax import InputError
from swjax.topology.layers import count_possible_links, count_regular_links, format_widths, parse_layers, spans


@pytest.mark.parametrize(
    ("layers", "sizes"),
    [("5x3", (5, 5, 5)), ("9-4-2-2", (9, 4, 2, 2)), ("9-4x2-1", (9, 4, 4, 1)), ((2, 1), (2, 1)), ("3×2", (3, 3))],
)
def test_notation(layers, sizes):
    assert parse_layers(layers) == sizes


@pytest.mark.parametrize("layers", ["", "5", "5x1", "5x0", "0-3", "5--3", "-5-3", "5.5-2", "a", (2.5, 1), 7, None])
def test_impossible_shapes_are_named(layers):
    with pytest.raises(InputError, match="layers="):
        parse_layers(layers)


@pytest.mark.parametrize("layers", ["5x999999999", "70000-2", "1x65537"])
def test_the_limit_on_neurons(layers):
    assert len(parse_layers("1x65536")) == 65_536
    with pytest.raises(InputError, match="limit of 65,536 neurons"):
        parse_layers(layers)


@given(st.text("0123456789x- ,.٣", max_size=12) | st.text(max_size=6))
def test_any_text_parses_or_is_refused(text):
    try:
        sizes = parse_layers(text)
    except InputError as problem:
        assert "\n" not in str(problem)
    else:
        assert len(sizes) >= 2
        assert min(sizes) >= 1


@given(st.lists(st.integers(1, 9), min_size=2, max_size=6).map(tuple))
def test_spelling_and_link_counts(sizes):
    assert parse_layers(format_widths(sizes)) == sizes
    assert count_regular_links(sizes) == (spans(sizes) == 1).sum()
    assert count_possible_links(sizes) == (spans(sizes) > 0).sum()
