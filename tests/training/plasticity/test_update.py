"""What holds after any update, whatever the scores."""

import functools

import dense_rules
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.topology.layers import forward_pairs, spans
from swjax.topology.links import check_links
from swjax.training.objective import Signals
from swjax.training.plasticity import growth, published
from swjax.training.plasticity.examining import examine
from swjax.training.plasticity.grids import gradient_from
from swjax.training.plasticity.scoring import Evidence
from swjax.training.plasticity.selection import highest, lowest, packed_to_front, places_among
from swjax.training.plasticity.timing import Amounts
from swjax.training.plasticity.update import change_each_layer, count_by_layer

SIZES, N, ROOM = (5, 3, 3, 2), 13, 70
AWKWARD = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.5, np.inf, -np.inf, np.nan])


@functools.cache
def mover(rule, regrow):
    scorer = examine(published.RULES[rule], [(SIZES, 100)], regrow, None, None)

    def move(links, weights, signals, share, seed):
        evidence = Evidence(seed, 0.5, weights, dense_gradient=gradient_from(signals))
        return change_each_layer(scorer, links, evidence, counts=None, share=share, most_share=1.0, regrow=regrow)

    return jax.jit(move)


@given(st.lists(AWKWARD, min_size=9, max_size=9), st.lists(st.booleans(), min_size=9, max_size=9), st.integers(0, 9))
def test_the_lowest_are_those_of_a_stable_sort(scores, among, count):
    scores, among, count = np.float32(scores), np.array(among), min(count, sum(among))
    order = np.argsort(np.nan_to_num(scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf), kind="stable")
    assert np.flatnonzero(jax.jit(lowest)(scores, among, count)).tolist() == sorted(order[among[order]][:count])
    order = np.argsort(-np.nan_to_num(scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf), kind="stable")
    assert np.flatnonzero(jax.jit(highest)(scores, among, count)).tolist() == sorted(order[among[order]][:count])


@given(st.lists(st.booleans(), min_size=70, max_size=70).map(np.array))
def test_a_flags_place_is_the_number_of_those_before_it(flags):
    assert np.asarray(jax.jit(places_among)(flags))[flags].tolist() == list(range(flags.sum()))
    packed = jax.jit(packed_to_front, static_argnums=2)(np.arange(1, 71), flags, 50)
    assert packed.tolist() == [*(1 + np.flatnonzero(flags)), *[0] * 50][:50]


@pytest.mark.parametrize(("rule", "regrow"), [("set", "forward"), ("rigl", "adjacent"), ("cht", "forward")])
@given(st.integers(0, 999), st.floats(0, 1), st.floats(0, 1), AWKWARD)
def test_counts_are_exact_and_links_are_sound_even_if_all_scores_tie(rule, regrow, seed, density, share, value):
    mask = forward_pairs(SIZES) & (np.random.default_rng(seed).random((N, N)) < density)
    links, signals = swjax.to_links(mask, SIZES, ROOM), Signals(*np.full((2, N, 2), value, np.float32))
    change = mover(rule, regrow)(links, np.full(ROOM, value, np.float32), signals, share, np.uint32(seed))
    moved = jax.tree.map(np.asarray, change.links)

    check_links(moved, "the wiring")
    np.testing.assert_array_equal(count_by_layer(moved), count_by_layer(links))
    allowed = spans(SIZES) == 1 if regrow == "adjacent" else spans(SIZES) > 0
    is_new = ~mask[moved.source, moved.target] & moved.present
    np.testing.assert_array_equal(change.is_new, is_new)
    assert allowed[moved.source, moved.target][is_new].all()
    np.testing.assert_array_equal(moved.source[~is_new], links.source[~is_new])
    if not (allowed & ~mask).any():
        assert not is_new.any()


def test_random_growth_is_uniform_over_the_links_that_are_not_kept():
    mask = np.zeros((N, N), bool)
    mask[[0, 1, 2, 3], [5, 5, 6, 7]] = True
    links, scores = swjax.to_links(mask, SIZES, ROOM), np.arange(ROOM, dtype=np.float32)
    move = jax.vmap(mover("set", "forward"), (None, None, None, None, 0))
    grown = swjax.to_mask(move(links, scores, Signals(None, None), 0.5, jnp.arange(3000, dtype=jnp.uint32)).links)
    counts = np.asarray(grown.sum(0))[:5, 5:8]
    assert counts[2, 1] == counts[3, 2] == 3000
    assert stats.chisquare(counts[counts < 3000]).pvalue > 0.001


def test_growth_in_blocks_finds_what_one_product_does(monkeypatch):
    rng = np.random.default_rng(0)
    links = swjax.to_links((spans(SIZES) == 1) & (rng.random((N, N)) < 0.5), SIZES, ROOM)
    arguments = links, rng.random(ROOM, np.float32), Signals(*rng.normal(size=(2, N, 4))), 0.6, np.uint32(0)
    expected = mover("rigl", "adjacent")(*arguments)
    monkeypatch.setattr(growth, "_CELLS_SCORED_AT_ONCE", 6)
    jax.tree.map(np.testing.assert_array_equal, mover.__wrapped__("rigl", "adjacent")(*arguments), expected)
    assert expected.is_new.any()


def test_cht_keeps_a_link_in_proportion_to_a_power_of_its_importance():
    weights = np.array([[1.0, -2.0, 0.0], [0.5, 0.0, 3.0]])
    source, column = np.nonzero(weights)

    def best(key):
        return published.relative_importance(weights[source, column], source, 2 + column, 5, key, progress=0.5).argmax()

    counts = np.bincount(jax.jit(jax.vmap(best))(jax.random.split(jax.random.key(0), 8000)))
    odds = dense_rules.importance(weights)[source, column] ** 2
    assert stats.chisquare(counts, 8000 * odds / odds.sum()).pvalue > 0.001


def test_a_layer_with_less_than_its_share_passes_the_rest_on():
    amounts = Amounts(0, first_counts=np.array([12, 3, 20]), allotted_counts=np.array([10, 8, 5]))
    assert amounts.final_counts().tolist() == [12, 3, 8]
