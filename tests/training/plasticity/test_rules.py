"""Each rule, step by step, against dense float64 NumPy."""

import dataclasses
import functools

import dense_rules
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swjax
from swjax.optim.hashing import mix, seed_of
from swjax.topology.allocation import allocate
from swjax.training.backends import choice
from swjax.training.backends.work import Hardware
from swjax.training.parameters import link_form_to_dense
from swjax.training.pure.whole_trials import train_trial
from swjax.training.shuffling import shuffled_order

pytestmark = pytest.mark.slow

SIZES, KEY, EPOCHS, RATE, EPSILON = (7, 6, 6, 3), jax.random.key(3), 4, 0.05, 1e-3
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(12, 7)).astype(np.float32), RNG.random((12, 3), np.float32)
FULL = np.asarray(swjax.regular(SIZES))
SPARSE = FULL & (RNG.random(FULL.shape) < 0.55)
ADAM = optax.adam(RATE, eps=EPSILON)


@functools.cache
def order_of(epoch):
    return np.asarray(shuffled_order(mix(seed_of(KEY), epoch), len(X)))


def batches(batch_size=4):
    """The batches of `train`, in its order."""
    return [(X[rows], Y[rows]) for epoch in range(EPOCHS) for rows in order_of(epoch).reshape(-1, batch_size)]


def learner_on(mask, key=KEY):
    return dense_rules.Learner(swjax.init_params(key, mask, SIZES, 1.0), mask, SIZES, RATE, EPSILON)


def train(mask, optimizer=ADAM, batch_size=4, **plasticity):
    links = swjax.to_links(mask, SIZES)
    params = swjax.init_params(KEY, links, SIZES, 1.0)
    return swjax.train(KEY, params, links, X, Y, SIZES, optimizer, epochs=EPOCHS, batch_size=batch_size, **plasticity)


def assert_agree(done, expected):
    np.testing.assert_array_equal(swjax.to_mask(done.wiring), expected.mask)
    for name, values in link_form_to_dense(done.params, done.wiring).items():
        np.testing.assert_allclose(values, expected.params[name], atol=2e-5)


@pytest.fixture
def on_backend(monkeypatch):
    def force(name):
        def choose(work):
            hardware = Hardware("gpu" if name == "accelerator" else "cpu")
            return choice.BACKENDS[name].propose(
                dataclasses.replace(work, hardware=hardware, may_use_kernel=name != "plain")
            )

        monkeypatch.setattr(choice, "choose_backend", choose)
        train_trial.clear_cache()

    yield force
    train_trial.clear_cache()


@pytest.mark.parametrize("name", ["plain", "lanes", "matmul", "kernel", "accelerator"])
def test_rigl_grows_shortcuts_alike_on_every_backend(name, on_backend):
    on_backend(name)
    expected = learner_on(SPARSE)
    dense_rules.rigl(expected, batches(), every=2, forward=True)
    assert (expected.mask & ~FULL).any()
    assert_agree(train(SPARSE, plasticity="rigl", update_every=2, regrow="forward"), expected)


@pytest.mark.parametrize(("batch_size", "every"), [(0, 4), (4, 7)])
def test_strides_that_pass_a_change_or_a_mark_take_no_step_too_many(batch_size, every, on_backend, monkeypatch):
    monkeypatch.setitem(globals(), "EPOCHS", 14)
    on_backend("accelerator")
    expected = learner_on(SPARSE)
    dense_rules.rigl(expected, batches(batch_size or len(X)), every)
    assert_agree(train(SPARSE, batch_size=batch_size, plasticity="rigl", update_every=every), expected)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"keep": lambda w, g: w}, "keep asks for 'w'"),
        ({"keep": lambda weight: weight, "grow": lambda momentum: momentum}, "grow asks for 'momentum'"),
        ({"keep": lambda weight: weight, "grow": lambda weight: weight}, "grow asks for 'weight'"),
        ({"keep": lambda *both: both[0]}, "must name one of weight, gradient"),
        ({"keep": lambda w=1: w}, "must name one of weight, gradient"),
    ],
)
def test_a_score_that_names_something_else_is_refused(scores, message):
    with pytest.raises(swjax.InputError, match=message):
        swjax.Plasticity(**scores)


def test_a_users_rule_on_full_batches_and_an_optimiser_that_is_not_elementwise():
    def keep(gradient, weight, floor=0.01):
        return abs(weight) * (floor + abs(gradient))

    mine = swjax.Plasticity(keep=keep, grow=lambda gradient: abs(gradient))
    never_clips = optax.chain(optax.clip_by_global_norm(1e9), ADAM)
    expected = learner_on(SPARSE)
    dense_rules.rigl(expected, [(X, Y)] * EPOCHS, every=1, keep=lambda weight, gradient: keep(gradient, weight))
    assert_agree(train(SPARSE, never_clips, batch_size=0, plasticity=mine, update_every=1), expected)


def test_gradual_pruning():
    expected = learner_on(FULL)
    dense_rules.prune(expected, batches(), every=2, final_counts=np.array(allocate(SIZES, 0.3)))
    assert expected.mask.sum() == round(0.3 * FULL.sum())
    assert_agree(train(FULL, plasticity="prune", density=0.3, update_every=2), expected)


def test_granet():
    expected, pruned, final_counts = learner_on(FULL), learner_on(FULL), np.array(allocate(SIZES, 0.3))
    dense_rules.granet(expected, batches(), 2, final_counts)
    dense_rules.prune(pruned, batches(), 2, final_counts)
    assert (expected.mask != pruned.mask).any()
    assert_agree(train(FULL, plasticity="granet", density=0.3, update_every=2), expected)


def test_cht(monkeypatch):
    def noise(shape):
        return np.random.default_rng(0).gumbel(size=shape) * (len(shape) == 2)

    monkeypatch.setattr(jax.random, "gumbel", lambda key, shape, dtype: noise(shape))
    expected = learner_on(SPARSE)
    dense_rules.cht(expected, batches(), every=2, noise=noise)
    assert (expected.mask != SPARSE).any()
    assert_agree(train(SPARSE, plasticity="cht", update_every=2), expected)


@pytest.mark.parametrize("name", ["lanes", "kernel"])
def test_a_score_sees_one_layer_at_a_time_with_its_ages_and_the_optimisers_state(name, on_backend):
    def keep(weight, age, opt_state, present, source, target):
        saliency = abs(weight) * optax.tree.get(opt_state, "nu") ** 0.5 / age
        return abs(saliency - saliency.mean(where=present)) * (1 + source / 30 + target / 100)  # No two links tie.

    def grow(gradient, mask, progress):
        return abs(gradient) / (abs(gradient).mean(0) + 1e-6) + progress * mask.sum(1, keepdims=True)

    on_backend(name)
    expected = learner_on(SPARSE)
    for progress, gradient in dense_rules.changes(expected, batches(), every=2):
        saliency = abs(expected.params["w"]) * expected.square["w"] ** 0.5 / expected.age
        gradients = []
        for rows, _, columns in dense_rules.layer_columns(SIZES):
            saliency[:, columns] -= saliency[:, columns][expected.mask[:, columns]].mean()
            gradients.append(gradient[rows, columns])
        scores = abs(saliency) * (1 + np.arange(sum(SIZES))[:, None] / 30 + np.arange(sum(SIZES)) / 100)
        expected.move(scores, lambda kept, at=progress, left=gradients: grow(left.pop(0), kept, at), 0.3)
    mine = swjax.Plasticity(keep, grow)
    assert_agree(train(SPARSE, plasticity=mine, update_every=2, drop_schedule="constant"), expected)


def test_a_ticket_rewinds_to_a_step_of_its_first_round():
    expected = learner_on(FULL)
    dense_rules.lottery(expected, batches(), FULL.sum() // 2, rewind=5)
    assert_agree(train(FULL, plasticity="lottery", density=0.5, rewind=5), expected)


def test_snip():
    expected = learner_on(FULL)
    dense_rules.snip(expected, batches(), round(0.3 * FULL.sum()))
    assert_agree(train(FULL, plasticity="snip", density=0.3), expected)


def test_a_lottery_ticket_and_its_control_share_their_mask():
    ticket, control, other_key = learner_on(FULL), learner_on(FULL), jax.random.key(4)
    dense_rules.lottery(ticket, batches(), FULL.sum() // 2)
    dense_rules.lottery(control, batches(), FULL.sum() // 2, learner_on(FULL, other_key).params)
    fresh = swjax.init_params(other_key, swjax.to_links(FULL, SIZES), SIZES, 1.0)
    done = train(FULL, plasticity="lottery", density=0.5)
    assert_agree(done, ticket)
    assert_agree(train(FULL, plasticity="lottery_control", density=0.5, control_params=fresh), control)
    np.testing.assert_array_equal(ticket.mask, control.mask)
    assert done.epochs_run == done.opt_state[0].count / 3 == EPOCHS


def test_a_ticket_has_its_own_rounds_whatever_is_traced_or_trains_beside_it():
    masks = np.stack([FULL, np.asarray(swjax.all_forward(SIZES))])

    def ticket(mask):
        params = swjax.init_params(KEY, mask, SIZES, 1.0)
        options = {"plasticity": "lottery", "density": 0.5, "prune_fraction": 0.2}
        return swjax.train(KEY, params, mask, X, Y, SIZES, ADAM, epochs=EPOCHS, batch_size=4, **options)

    for mask, found in zip(masks, jax.vmap(ticket)(masks).wiring, strict=True):
        expected = learner_on(mask)
        dense_rules.lottery(expected, batches(), FULL.sum() // 2)
        np.testing.assert_array_equal(found, expected.mask)


def test_set_in_a_users_loop_drops_the_least_weights_and_starts_new_links_afresh():
    @jax.jit
    def step(key, params, state, mask):
        params, state, _ = swjax.train_step(params, state, mask, X, Y, SIZES, ADAM)
        return swjax.update_wiring(key, params, state, mask, X, Y, SIZES, ADAM, "set")

    expected, params, mask = learner_on(SPARSE), swjax.init_params(KEY, SPARSE, SIZES, 1.0), SPARSE
    state = ADAM.init(params)
    for key in jax.random.split(KEY, 4):
        params, state, mask = step(key, params, state, mask)
        expected.step(X, Y)
        # The random growth is taken as it came; all else must follow from the rule.
        expected.move(abs(expected.params["w"]), np.asarray(mask, float), 0.3)
        np.testing.assert_array_equal(mask, expected.mask)
        np.testing.assert_allclose(params["w"], expected.params["w"], atol=2e-5)
    assert (mask != SPARSE).any()


def test_one_change_of_a_full_network_is_refused():
    params = swjax.init_params(KEY, FULL, SIZES)
    with pytest.raises(swjax.InputError, match="can never change"):
        swjax.update_wiring(KEY, params, ADAM.init(params), FULL, X, Y, SIZES, ADAM, "set")


@pytest.mark.parametrize("told", [{}, {"activation": "relu"}, {"loss": "cross_entropy"}])
def test_a_gradient_is_never_taken_of_a_network_that_was_guessed(told):
    params = swjax.init_params(KEY, SPARSE, SIZES)
    with pytest.raises(swjax.InputError, match="needs the activation and the loss"):
        swjax.update_wiring(KEY, params, ADAM.init(params), SPARSE, X, Y, SIZES, ADAM, "rigl", **told)


def test_a_new_link_gets_the_first_step_size_of_the_rprop_family():
    links, tx = swjax.to_links(SPARSE, SIZES), swjax.esla_restart(KEY, 0.25)
    done = train(SPARSE, tx, batch_size=0)
    params, state, moved = swjax.update_wiring(
        KEY, done.params, done.opt_state, links, X, Y, SIZES, tx, "rigl", activation="sigmoid", loss="squared"
    )
    is_new = (moved.source != links.source) | (moved.target != links.target)
    before, after = done.opt_state.inner_state.step_sizes["w"], state.inner_state.step_sizes["w"]
    assert is_new.any()
    np.testing.assert_array_equal(after, jnp.where(is_new, 0.25, before))
    np.testing.assert_array_equal(state.best_params["w"], params["w"])


@pytest.mark.parametrize(
    ("plasticity", "message"),
    [
        ({"plasticity": "rigel"}, "one of static, set"),
        ({"plasticity": "prune"}, "give density"),
        ({"plasticity": "set", "density": 0.5}, "density is given"),
        ({"plasticity": "set", "update_every": 9}, "would never change"),
        ({"plasticity": "set", "update_every": 2}, "can never change"),
        ({"plasticity": "prune", "density": 1.0}, "can never change"),
        ({"plasticity": "lottery", "density": 0.5, "drop_fraction": 0.1}, "it takes .*prune_fraction"),
        ({"plasticity": "lottery_control", "density": 0.5}, "control_params"),
        ({"plasticity": swjax.Plasticity(keep=lambda weight, gradient: weight.sum()), "density": 0.5}, "each link"),
        ({"plasticity": swjax.Plasticity(keep=lambda weight, gradient: np.abs(weight)), "density": 0.5}, "in JAX"),
        ({"plasticity": swjax.Plasticity(lambda weight: abs(weight - weight.mean())), "density": 0.5}, "where=present"),
        ({"plasticity": swjax.Plasticity(lambda opt_state: opt_state.velocity), "density": 0.5}, "velocity"),
        ({"plasticity": swjax.Plasticity(lambda weight: weight, lambda mask: mask.sum(0))}, r"array of \(7, 6\)"),
        ({"plasticity": "lottery", "density": 0.5, "rewind": 13}, "past the end of a round, which has 12 steps"),
        ({"plasticity": "set", "drop_schedule": "linear"}, "one of cosine, constant"),
    ],
)
def test_what_cannot_work_is_refused(plasticity, message):
    with pytest.raises(swjax.InputError, match=message):
        train(FULL, **plasticity)
