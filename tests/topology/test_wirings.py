import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.topology.layers import forward_pairs, spans

SIZES = (3, 4, 2, 4, 3)
SPAN = spans(SIZES)
REGULAR = SPAN == 1
KEY = jax.random.key(0)
seeds = st.integers(0, 2**31 - 1)


def test_regular_by_hand():
    np.testing.assert_array_equal(swjax.regular("2-1-1"), [[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])


@pytest.mark.parametrize(("layers", "links"), [("5x5", 100), ("5x8", 175), ("10x10", 900), ("15x15", 3150)])
def test_link_counts_of_table_1(layers, links):
    assert swjax.regular(layers).sum() == links


@given(seeds, st.integers(0, 200))
def test_each_step_moves_at_most_one_link_forward(seed, n):
    before, after = (np.asarray(swjax.rewire(jax.random.key(seed), REGULAR, SIZES, count)) for count in (n, n + 1))
    assert after.sum() == REGULAR.sum()
    assert not after[SPAN <= 0].any()
    assert (before != after).sum() in (0, 2)


def test_traced_counts_and_both_kinds_of_key_agree():
    counts = jnp.array([0, 1, 33, 70])
    stack = jax.jit(jax.vmap(lambda n: swjax.rewire(KEY, REGULAR, SIZES, n)))(counts)
    np.testing.assert_array_equal(stack[0], REGULAR)
    for mask, n in zip(stack, counts.tolist(), strict=True):
        np.testing.assert_array_equal(mask, swjax.rewire(jax.random.PRNGKey(0), REGULAR, SIZES, n))


def test_one_step_has_the_papers_distribution():
    # 1-1-1 has two links and one absent pair, so half of all steps put the cut link back.
    masks = jax.vmap(lambda key: swjax.rewire(key, swjax.regular("1x3"), "1x3", 1))(jax.random.split(KEY, 4000))
    absent = [int((~masks[:, i, j]).sum()) for i, j in [(0, 2), (0, 1), (1, 2)]]
    assert stats.chisquare(absent, [2000, 1000, 1000]).pvalue > 0.001


@pytest.mark.parametrize(
    "draw", [lambda key: swjax.rewire(key, REGULAR, SIZES, 500), lambda key: swjax.random_dag(key, SIZES)]
)
def test_the_random_end_is_uniform(draw):
    masks = np.asarray(jax.vmap(draw)(jax.random.split(KEY, 1000)))
    assert (masks.sum((1, 2)) == REGULAR.sum()).all()
    assert stats.chisquare(masks.sum(0)[SPAN > 0]).pvalue > 0.001


@pytest.mark.parametrize("mask", [SPAN > 0, SPAN > 9])
def test_full_and_empty_masks_cannot_change(mask):
    np.testing.assert_array_equal(swjax.rewire(KEY, mask, SIZES, 40), mask)
    np.testing.assert_array_equal(swjax.degree_shuffle(KEY, mask, SIZES), mask)


def test_bad_arguments():
    with pytest.raises(swjax.InputError, match="n_rewire=-1"):
        swjax.rewire(KEY, REGULAR, SIZES, -1)
    with pytest.raises(swjax.InputError, match="does not fit"):
        swjax.rewire(KEY, REGULAR, "5x5", 1)


@given(seeds)
def test_shuffles_keep_what_they_promise(seed):
    key = jax.random.key(seed)
    mask = np.asarray(swjax.rewire(key, REGULAR, SIZES, 15))
    degrees, lengths = (np.asarray(shuffle(key, mask, SIZES)) for shuffle in (swjax.degree_shuffle, swjax.span_shuffle))
    for axis in (0, 1):
        np.testing.assert_array_equal(degrees.sum(axis), mask.sum(axis))
    assert sorted(SPAN[lengths]) == sorted(SPAN[mask])
    assert not degrees[SPAN <= 0].any()
    assert (degrees != mask).any()
    assert (lengths != mask).any()


@given(seeds, st.integers(0, 30))
def test_adding_and_cutting_alone(seed, n):
    added, cut = (np.asarray(wiring(jax.random.key(seed), SIZES, n)) for wiring in (swjax.newman_watts, swjax.cut_only))
    assert added[REGULAR].all()
    assert added[SPAN > 1].sum() == n == added.sum() - REGULAR.sum()
    assert cut[REGULAR].sum() == cut.sum() == REGULAR.sum() - n


def test_fixed_shortcuts_by_hand():
    def shortcuts(mask):
        assert mask[spans((2, 1, 3, 1)) == 1].all()
        return np.argwhere(np.asarray(mask & ~swjax.regular("2-1-3-1"))).tolist()

    assert shortcuts(swjax.residual("2-1-3-1")) == [[0, 3], [1, 4], [2, 6]]
    assert shortcuts(swjax.input_output("2-1-3-1")) == [[0, 6], [1, 6]]
    assert len(shortcuts(swjax.all_forward("2-1-3-1"))) == 9


TAKE_A_MASK = [lambda key, mask, layers: swjax.rewire(key, mask, layers, 30), swjax.degree_shuffle, swjax.span_shuffle]


@pytest.mark.parametrize("wiring", TAKE_A_MASK)
def test_links_within_layers_do_not_disturb_the_others(wiring):
    within = forward_pairs(SIZES) & (SPAN == 0)
    mask = np.asarray(swjax.rewire(KEY, REGULAR, SIZES, 15))
    np.testing.assert_array_equal(wiring(KEY, mask | within, SIZES), wiring(KEY, mask, SIZES) | within)


@pytest.mark.parametrize("wiring", TAKE_A_MASK)
@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (REGULAR.T, "neuron 3 to 0, .* transposed"),
        (REGULAR | REGULAR.T, "symmetric"),
        (REGULAR | np.eye(16, dtype=bool), "neuron 0 to itself"),
        (REGULAR | np.eye(16, k=1, dtype=bool), "0 to 1, which is an input"),
        (REGULAR | np.eye(16, k=-15, dtype=bool), "15 to 0, but"),
    ],
)
def test_masks_that_do_not_feed_forward(wiring, mask, message):
    with pytest.raises(swjax.InputError, match=f"^the mask links .*{message}"):
        wiring(KEY, jnp.asarray(mask), SIZES)


@pytest.mark.parametrize("wiring", [swjax.random_dag, swjax.newman_watts, swjax.cut_only])
@pytest.mark.parametrize("count", [-1, 0.5, np.nan, jnp.array(-2), [1, 2], "3"])
def test_counts_are_whole_numbers(wiring, count):
    with pytest.raises(swjax.InputError, match=r"^n_.* number"):
        wiring(KEY, SIZES, count)
