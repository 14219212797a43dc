"""What a user's optimiser is given, and what it sees."""

import functools

import numpy as np
import optax
import pytest
from running import sweep

import swjax


def test_what_an_optimiser_sees_does_not_depend_on_the_other_arms():
    settings = {"optimizer": {"clipped": optax.chain(optax.clip_by_block_rms(0.01), optax.sgd(2.0))}}
    alone, among = sweep(n_rewire=0, **settings), sweep(n_rewire=[0, 8], **settings)
    np.testing.assert_allclose(among.error.sel(n_rewire=0), alone.error, rtol=1e-5)


def test_a_function_gets_every_setting_that_it_names():
    result = sweep(optimizer={"adamw": optax.adamw}, learning_rate=0.05, weight_decay=[0, 5])
    free, decayed = abs(result.weights).mean(["trial", result.weights.dims[-1]]).values.ravel()
    assert decayed < free / 2


def test_a_wrapper_is_not_taken_for_the_optimiser_whose_name_it_has():
    frozen = functools.wraps(swjax.rprop)(lambda **_: optax.set_to_zero())
    curve = sweep(optimizer=frozen).error_curve
    assert (curve == curve.sel(epoch=0)).all()


def test_each_layer_may_have_its_own_optimiser():
    tx = optax.multi_transform({"frozen": optax.set_to_zero(), "free": optax.sgd(1.0)}, ["frozen", "free", "frozen"])
    before = swjax.network(sweep(epochs=0), trial=0).params
    after = swjax.network(sweep(optimizer={"middle": tx}), optimizer="middle", trial=0).params
    changed = (before["w"] != after["w"]).any(0) | (before["b"] != after["b"])
    assert np.flatnonzero(changed).tolist() == [6, 7, 8]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"optimizer": {"ahead": optax.lookahead(optax.sgd(0.1), 5, 0.5)}}, "optax.lookahead needs two"),
        ({"optimizer": {"sgd": optax.sgd}, "learning_rate": 1, "weight_decay": [0, 5]}, "weight_decay is a list"),
        ({"optimizer": optax.contrib.sam(optax.sgd(0.1), optax.sgd(0.1), opaque_mode=True)}, "evaluates the loss"),
        ({"q": [1.1, 1.2]}, "q is a list, but no arm"),
        ({"optimizer": "esla_restart", "batch_size": 2}, "batch_size=2"),
    ],
)
def test_what_would_fail_or_do_nothing_is_refused(given, message):
    with pytest.raises(swjax.InputError, match=message):
        sweep(**given)
