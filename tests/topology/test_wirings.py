import functools

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.topology.draws import sampling, threefry
from swjax.topology.layers import forward_pairs, layer_of, spans
from swjax.topology.links import check_links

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


def cells(links):
    present = np.asarray(links.present)
    return set(zip(np.asarray(links.source)[present].tolist(), np.asarray(links.target)[present].tolist(), strict=True))


def test_the_numpy_generator_is_jaxs():
    key = jax.random.key(123)
    keys = np.asarray(jax.random.key_data(key))[None]
    np.testing.assert_array_equal(threefry.bits(keys, 7)[0], jax.random.bits(key, (7,), jnp.uint32))
    np.testing.assert_array_equal(threefry.fold_in(keys, 5)[0], jax.random.key_data(jax.random.fold_in(key, 5)))
    np.testing.assert_array_equal(sampling.permutation(keys, 2000)[0], jax.random.permutation(key, 2000))


@given(seeds, st.integers(0, 300))
def test_rewiring_equals_swaps_in_a_list_of_all_pairs(seed, n):
    key, n_links = jax.random.key(seed), REGULAR.sum()
    pairs = [*np.flatnonzero(REGULAR), *np.flatnonzero(SPAN > 1)]
    firsts, seconds = threefry.threefry(np.asarray(jax.random.key_data(key))[None], np.arange(n))
    for cut, added in zip(firsts % n_links, n_links - 1 + seconds % (len(pairs) - n_links + 1), strict=True):
        if added >= n_links:
            pairs[cut], pairs[added] = pairs[added], pairs[cut]
    assert np.flatnonzero(swjax.rewire(key, REGULAR, SIZES, n)).tolist() == sorted(pairs[:n_links])


def test_samples_of_very_many_candidates_are_uniform_and_nested():
    keys, n_candidates = np.array([[0, 1], [0, 2]], np.uint32), 10**7 + 3
    sample = sampling.choose(keys, n_candidates, 50_000)
    assert all(len(set(row)) == 50_000 and row.min() >= 0 and row.max() < n_candidates for row in sample)
    np.testing.assert_array_equal(sampling.choose(keys, n_candidates, 99), sample[:, :99])
    for bins in (sample[0] * 500 // n_candidates, sample[0] % 784, (sample[0, 1:] - sample[0, :-1]) % 300):
        assert stats.chisquare(np.bincount(bins)).pvalue > 0.001


def test_the_steps_of_a_very_large_network_favour_no_pairs():
    n_pairs = 1_700_000_000  # One word's remainder would pick the lower half 1.5 times as often.
    _, added = sampling.random_steps(np.array([[0, 1]], np.uint32), np.arange(5000), (10, n_pairs))
    assert stats.kstest(added[0] / n_pairs, "uniform").pvalue > 0.001


@given(seeds, st.floats(0.3, 0.6))
def test_thinning_is_nested_and_shared_by_the_wirings(seed, density):
    key, layers = jax.random.key(seed), "6-9-8-4"
    thin = np.asarray(swjax.sparse(key, layers, density))
    assert thin.sum() == round(density * 158)
    assert (thin <= swjax.sparse(key, layers, density + 0.1)).all()
    np.testing.assert_array_equal(swjax.sparse(key, layers, 1), swjax.regular(layers))
    adjacent = spans((6, 9, 8, 4)) == 1
    for wiring in (swjax.residual, swjax.input_output, swjax.all_forward):
        np.testing.assert_array_equal(wiring(layers, key=key, density=density) & adjacent, thin)
    np.testing.assert_array_equal(swjax.newman_watts(key, layers, 5, density=density) & adjacent, thin)
    assert (swjax.cut_only(key, layers, 5, density=density) <= thin).all()


def test_thinning_is_uniform_within_a_layer_and_needs_a_key():
    masks = np.asarray(jax.vmap(lambda key: swjax.sparse(key, "6-9", 0.2))(jax.random.split(KEY, 1000)))
    assert stats.chisquare(masks.sum(0)[:6, 6:].ravel()).pvalue > 0.001
    with pytest.raises(swjax.InputError, match="needs a key"):
        swjax.residual("5x5", density=0.5)
    with pytest.raises(swjax.InputError, match="needs a key"):
        swjax.random_dag(None, "5x5")


GENERATORS = {
    "sparse": functools.partial(swjax.sparse, layers=SIZES, density=0.5),
    "random_dag": functools.partial(swjax.random_dag, layers=SIZES),
    "newman_watts": functools.partial(swjax.newman_watts, layers=SIZES, n_added=7),
    "cut_only": functools.partial(swjax.cut_only, layers=SIZES, n_cut=7),
    "watts_strogatz": functools.partial(swjax.watts_strogatz, layers=SIZES),
    "residual": lambda key, **options: swjax.residual(SIZES, key=key, density=0.5, **options),
}


@pytest.mark.parametrize("name", GENERATORS)
def test_generators_give_the_same_graph_as_links_and_under_jit(name):
    mask = GENERATORS[name](KEY)
    links = jax.jit(functools.partial(GENERATORS[name], as_links=True))(KEY)
    assert links.room == mask.sum()
    np.testing.assert_array_equal([links.source, links.target], np.nonzero(mask))


@pytest.mark.parametrize("wiring", TAKE_A_MASK)
def test_links_in_any_order_give_links_with_the_same_room(wiring):
    mask = swjax.watts_strogatz(KEY, SIZES, 0.5)
    padded = swjax.to_links(mask, SIZES, room=50)
    backwards = swjax.Links(padded.source[::-1], padded.target[::-1], SIZES)
    for draw in (wiring, jax.jit(wiring, static_argnums=2)):
        links = draw(KEY, backwards, SIZES)
        assert links.room == 50
        np.testing.assert_array_equal(swjax.to_mask(links), wiring(KEY, mask, SIZES))


def test_nested_vmaps_over_keys_and_counts():
    keys, counts = jax.random.split(KEY, 3), jnp.array([0, 9])
    draw = jax.vmap(jax.vmap(lambda key, n: swjax.newman_watts(key, SIZES, n, as_links=True), (None, 0)), (0, None))
    links = draw(keys, counts)
    assert (links.count == REGULAR.sum() + counts).all()
    np.testing.assert_array_equal(swjax.to_mask(links)[2, 1], swjax.newman_watts(keys[2], SIZES, 9))


@pytest.mark.parametrize("wiring", TAKE_A_MASK)
def test_under_shard_map(wiring):
    mesh, by_device = jax.sharding.Mesh(jax.devices()[:1], "device"), jax.sharding.PartitionSpec("device")
    keys = jax.random.split(KEY, 2)
    draw = jax.vmap(lambda key: wiring(key, swjax.random_dag(key, SIZES), SIZES))
    sharded = jax.shard_map(draw, mesh=mesh, in_specs=by_device, out_specs=by_device)
    np.testing.assert_array_equal(jax.jit(sharded)(keys), draw(keys))


@pytest.mark.parametrize("wiring", TAKE_A_MASK)
def test_a_traced_backward_link_is_handed_on_for_training_to_notice(wiring):
    backward = np.eye(16, k=-15, dtype=bool)
    assert jax.jit(wiring, static_argnums=2)(KEY, REGULAR | backward, SIZES)[15, 0]


@pytest.mark.parametrize("shuffle", [swjax.degree_shuffle, swjax.span_shuffle])
def test_shuffles_change_an_embedded_graph(shuffle):
    mask, layers = swjax.embed(nx.watts_strogatz_graph(40, 6, 0.2, seed=0), 30, 2)
    mask, within = np.asarray(mask), spans(layers) == 0
    shuffled = np.asarray(shuffle(KEY, mask, layers))
    assert not shuffled[~forward_pairs(layers)].any()
    np.testing.assert_array_equal(shuffled[~within], mask[~within])
    assert shuffled[within].sum() == 120
    assert (shuffled & mask)[within].sum() < 60
    if shuffle is swjax.degree_shuffle:
        np.testing.assert_array_equal([shuffled.sum(0), shuffled.sum(1)], [mask.sum(0), mask.sum(1)])


def test_shuffles_of_a_large_network_keep_what_they_promise():
    layers = (600, 900, 500, 40)
    links = swjax.rewire(KEY, swjax.sparse(KEY, layers, 0.021, as_links=True), layers, 5000)
    by_degree, by_span = swjax.degree_shuffle(KEY, links, layers), swjax.span_shuffle(KEY, links, layers)
    for shuffled in (by_degree, by_span):
        check_links(shuffled, "the shuffle")
        assert len(cells(shuffled) & cells(links)) < 0.1 * links.room
    np.testing.assert_array_equal(by_degree.source, links.source)
    np.testing.assert_array_equal(np.sort(by_degree.target), np.sort(links.target))
    layer = layer_of(layers)
    assert sorted(layer[by_span.target] - layer[by_span.source]) == sorted(layer[links.target] - layer[links.source])


def test_the_largest_network_draws_as_links_but_not_as_a_mask():
    layers = "16384x4"
    links = swjax.rewire(KEY, swjax.sparse(KEY, layers, 1e-5, as_links=True), layers, 4000)
    check_links(links, "the wiring")
    assert links.count == round(3 * 16384**2 * 1e-5)
    with pytest.raises(swjax.InputError, match="pass as_links=True"):
        swjax.sparse(KEY, layers, 1e-5)
    with pytest.raises(swjax.InputError, match="over the limit of 16,000,000"):
        swjax.regular(layers, as_links=True)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ([0, 0], [3, 3], "0 to 3 more than once"),
        ([0], [16], "names neuron 16"),
        ([-1], [3], "names neuron -1"),
        ([0], [1], "which is an input"),
        ([4], [4], "4 to itself"),
        ([5], [0], "transposed"),
        ([0.0], [3.0], "whole numbers"),
        ([0, 1], [3], "source of shape"),
    ],
)
def test_bad_links(source, target, message):
    with pytest.raises(swjax.InputError, match=f"^the wiring .*{message}"):
        swjax.rewire(KEY, swjax.Links(np.array(source), np.array(target), SIZES), SIZES, 1)
