"""`rewire_model` on a model of a user's own, against dense float64 NumPy."""

import dense_rules
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swjax
from swjax.training.plasticity import growth
from swjax.training.pure import model

SIZES, KEY, RATE, EPSILON = (7, 6, 3), jax.random.key(0), 0.05, 1e-3
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(12, 7)).astype(np.float32), RNG.random((12, 3), np.float32)
MASK = np.asarray(swjax.regular(SIZES)) & (RNG.random((16, 16)) < 0.5)
DENSE = {"w": np.float32(RNG.normal(size=(16, 16)) * MASK), "b": np.zeros(16, np.float32)}
NEURONS = {"first": slice(0, 13), "second": slice(7, 16)}
ADAM = optax.chain(optax.adam(RATE, eps=EPSILON), swjax.count_age())


def start():
    """The network as two layers, with a parameter that belongs to neither."""
    params, wirings = {"offset": np.float32([1, 2])}, {}
    for (name, neurons), layers in zip(NEURONS.items(), [(7, 6), (6, 3)], strict=True):
        mask = MASK[neurons, neurons]
        wirings[name] = swjax.to_links(mask, layers)
        params[name] = {"w": DENSE["w"][neurons, neurons][mask], "b": DENSE["b"][neurons]}
    return params, ADAM.init(params), wirings


def loss(params, wirings):
    def of_example(x, y):
        for name in NEURONS:
            x = jax.nn.sigmoid(swjax.linear(params[name], wirings[name], x))
        return ((x - y) ** 2).sum() / 2

    return jax.vmap(of_example)(X, Y).sum() + (params["offset"] ** 2).sum()


@jax.jit
def step(params, state, wirings):
    updates, state = ADAM.update(jax.grad(loss)(params, wirings), state)
    return optax.apply_updates(params, updates), state


def rewire(params, state, wirings, rule, **options):
    return swjax.rewire_model(KEY, loss, params, state, wirings, ADAM, rule, **options)


def assert_agree(params, wirings, expected):
    for name, neurons in NEURONS.items():
        links = wirings[name]
        np.testing.assert_array_equal(swjax.to_mask(links), expected.mask[neurons, neurons])
        weights = expected.params["w"][neurons, neurons][links.source, links.target]
        np.testing.assert_allclose(params[name]["w"], weights, atol=2e-5)


def rigl_by_hand(learner):
    learner.move(abs(learner.params["w"]), abs(learner.gradient(X, Y)["w"]), 0.3)


def granet_by_hand(learner):
    present = np.array([learner.mask[:, :13].sum(), learner.mask[:, 13:].sum()])
    counts = present - np.round(0.2 * present).astype(int)
    learner.move(abs(learner.params["w"]), abs(learner.gradient(X, Y)["w"]), 0.3, counts=counts)


def snip_by_hand(learner):
    scores, count = abs(learner.params["w"] * learner.gradient(X, Y)["w"]), learner.mask.sum()
    learner.rewire(dense_rules.highest(scores, learner.mask, count - round(0.3 * count)))


def young_by_hand(learner):
    scores = abs(learner.params["w"]) * learner.square["w"] / learner.age
    learner.move(scores, lambda kept: kept.sum(0) * kept.sum(1)[:, None], 0.3)


YOUNG = swjax.Plasticity(
    keep=lambda weight, age, opt_state: abs(weight) * optax.tree.get(opt_state, "nu") / age,
    grow=lambda mask: mask.sum(0) * mask.sum(1)[:, None],
)


@pytest.mark.parametrize(
    ("rule", "options", "by_hand"),
    [
        ("rigl", {}, rigl_by_hand),
        ("granet", {"prune_fraction": 0.2}, granet_by_hand),
        ("snip", {}, snip_by_hand),
        (YOUNG, {}, young_by_hand),
    ],
    ids=["rigl", "granet", "snip", "young"],
)
def test_a_rule_step_by_step(rule, options, by_hand):
    change = jax.jit(lambda *given: rewire(*given, rule, **options))
    expected, (params, state, wirings) = dense_rules.Learner(DENSE, MASK, SIZES, RATE, EPSILON), start()
    for _ in range(3):
        for _ in range(2):
            params, state = step(params, state, wirings)
            expected.step(X, Y)
        assert_agree(params, wirings, expected)
        offset, its_moment = params["offset"], state[0][0].mu["offset"]
        params, state, wirings = change(params, state, wirings)
        by_hand(expected)
        np.testing.assert_array_equal([params["offset"], state[0][0].mu["offset"]], [offset, its_moment])
    assert_agree(params, wirings, expected)
    assert (expected.mask != MASK).any()


def test_a_layer_too_large_to_hold_grows_by_its_gradient_in_blocks(monkeypatch):
    monkeypatch.setattr(model, "MOST_CELLS_HELD", 20)
    monkeypatch.setattr(growth, "_CELLS_SCORED_AT_ONCE", 20)
    expected = dense_rules.Learner(DENSE, MASK, SIZES, RATE, EPSILON)
    rigl_by_hand(expected)
    params, _, wirings = jax.jit(lambda *given: rewire(*given, "rigl"))(*start())
    assert_agree(params, wirings, expected)


def test_float32_layers_rewire_beside_float64():
    expected = dense_rules.Learner(DENSE, MASK, SIZES, RATE, EPSILON)
    rigl_by_hand(expected)
    with jax.enable_x64():
        params, _, wirings = jax.jit(lambda *given: rewire(*given, "rigl"))(*start())
    assert_agree(params, wirings, expected)


def test_a_score_may_read_a_traced_value_in_one_program_after_another():
    def kept(sign):
        rule = swjax.Plasticity(lambda weight: sign * abs(weight) / abs(weight).max())
        return rewire(*start(), rule)[2]["first"].present

    sizes = abs(start()[0]["first"]["w"])
    for sign in (1.0, -1.0):
        is_kept = jax.jit(lambda sign: kept(sign))(sign)
        assert (sign * sizes)[is_kept].min() > (sign * sizes)[~is_kept].max()


def kept_by(keep, links):
    """The weights that one pruning by this score keeps, where the weights count up from 1."""
    params = {"w": jnp.arange(1.0, links.room + 1), "b": jnp.zeros(links.n_neurons)}
    rule = swjax.Plasticity(keep)
    params, _, links = swjax.rewire_model(KEY, None, params, ADAM.init(params), links, ADAM, rule, drop_fraction=0.5)
    return np.sort(params["w"][links.present])


def test_rules_that_differ_only_in_a_callback_are_told_apart():
    def in_python(sign):
        return lambda weight: jax.pure_callback(lambda values: sign * values, weight, weight)

    links = swjax.to_links(swjax.regular("2-2"), "2-2")
    for sign, expected in [(1, [3, 4]), (-1, [1, 2])] * 3:
        np.testing.assert_array_equal(kept_by(in_python(sign), links), expected)


def test_a_score_is_examined_for_as_many_links_as_it_will_meet():
    def near_rank(rank):
        return lambda weight: -abs(weight - jax.lax.top_k(weight, rank)[0][-1] - 0.25)

    links = swjax.to_links(swjax.regular("60-50"), "60-50")
    for rank in (1500, 2000):
        np.testing.assert_array_equal(kept_by(near_rank(rank), links), 3001 - rank + np.arange(-749, 751))
    with pytest.raises(swjax.InputError, match="must be written in JAX"):
        kept_by(near_rank(50), swjax.to_links(swjax.regular("2-2"), "2-2"))


def test_links_without_slots_are_refused():
    with pytest.raises(swjax.InputError, match="no slots"):
        kept_by(lambda weight: weight, swjax.Links(np.int32([]), np.int32([]), (2, 2)))


def test_later_changes_compile_nothing_and_a_rule_without_gradients_never_calls_the_loss(caplog):
    def change(seed, params, state, wirings):
        options = {"drop_fraction": 0.3 + seed / 10, "progress": seed / 10}
        return swjax.rewire_model(jax.random.key(seed), None, params, state, wirings, ADAM, "cht", **options)

    once = change(0, *jax.device_put(start()))
    with jax.log_compiles():
        twice = change(1, *once)
    assert "Finished XLA compilation" not in caplog.text
    assert (twice[2]["first"].source != once[2]["first"].source).any()


def test_under_vmap_and_scan_each_trial_has_its_own_random_growth():
    def run(key):
        def change(given, key):
            return swjax.rewire_model(key, loss, *given, ADAM, "set"), None

        return jax.lax.scan(change, start(), jax.random.split(key, 3))[0][2]["first"]

    links = jax.jit(jax.vmap(run))(jax.random.split(KEY, 2))
    masks = swjax.to_mask(links)
    assert (masks.sum((1, 2)) == MASK[:13, :13].sum()).all()
    assert (masks[0] != masks[1]).any()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_it_lowers_for_an_accelerator_without_the_kernel(platform):
    traced = jax.jit(lambda *given: rewire(*given, "rigl")).trace(*start())
    program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert "swjax_" not in program and "callback" not in program


HUGE = swjax.Links(np.int32([0]), np.int32([9000]), (9000, 9000))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wirings": {"third": start()[2]["first"]}}, r"wirings\['third'\] needs its weights under the same names"),
        ({"wirings": {"first": MASK}}, "must be swjax.Links"),
        ({"wirings": {}}, "holds no swjax.Links"),
        ({"loss": lambda params, _: loss(params, start()[2])}, r"must pass wirings\['first'\] to swjax.linear"),
        ({"loss": jax.jit(lambda params, _: loss(params, start()[2]))}, "from its own argument"),
        ({"loss": lambda *given: (loss(*given), "more")}, "must give one number"),
        ({"plasticity": "cht"}, "needs progress"),
        ({"plasticity": "granet"}, "give prune_fraction"),
        ({"prune_fraction": 0.1}, "give drop_fraction alone"),
        ({"drop_fraction": 30}, "one number from 0 to 1"),
        ({"plasticity": YOUNG, "opt_state": start()[1][0]}, "swjax.count_age"),
        ({"plasticity": "cht", "progress": 0, "wirings": HUGE, "params": {"w": jnp.ones(1)}}, "9,000 × 9,000"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    given = dict(zip(("params", "opt_state", "wirings"), start(), strict=True))
    with pytest.raises(swjax.InputError, match=message):
        swjax.rewire_model(KEY, **given | {"loss": loss, "optimizer": ADAM, "plasticity": "rigl"} | changes)
