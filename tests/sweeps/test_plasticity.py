"""Wirings that learn, through a sweep. tests/training/plasticity holds the rules to their definitions."""

import functools

import jax
import numpy as np
import oracles
import pytest
from running import SMALL, assert_same_numbers, force_schedule, splits, sweep

import swjax
from swjax.settings.checking import check
from swjax.sweeps.plan.groups import group_arms
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import pool, workers
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.sweep import Sweep
from swjax.training.data import Data
from swjax.training.schedules.work import Hardware
from swjax.training.state import Epochs
from swjax.training.trial import advance_tile

HALF = {"density": 0.5, "n_rewire": 0, "trials": 3, "optimizer": "esla"}
SET = HALF | {"plasticity": "set", "update_every": 4, "regrow": "forward"}
HUB = {"hub": lambda net: net.mask.sum(0).max()}


@pytest.fixture(autouse=True)
def quick_to_compile(monkeypatch):
    force_schedule(monkeypatch, "links", tile=3)


def test_arms_share_their_start_and_the_curves_follow_the_wiring():
    result = sweep(**SET | {"plasticity": ["static", "set"], "track": HUB})
    static, moving = result.sel(plasticity="static"), result.sel(plasticity="set")
    np.testing.assert_array_equal(moving.first_link_source, static.link_source)
    np.testing.assert_array_equal(moving.first_link_target, static.link_target)
    np.testing.assert_allclose(moving.error_curve.sel(epoch=4), static.error_curve.sel(epoch=4), rtol=1e-5)
    assert (moving.links_curve == 14).all()
    assert (moving.shortcut_share_curve.sel(epoch=4) == 0).all()

    for trial, split in enumerate(splits(trials=3)):
        network, last = swjax.network(moving, trial=trial), moving.sel(trial=trial, epoch=30)
        outputs = oracles.outputs(network.params, network.mask, split.train.x, network.layers)
        assert last.error == pytest.approx(abs(outputs - split.train.y).mean(), rel=1e-4)
        assert last.hub == last.hub_curve == network.mask.sum(0).max()
        source, target = np.nonzero(network.mask)
        assert last.shortcut_share_curve == pytest.approx(np.mean(target // 3 - source // 3 > 1))
        assert last.d_global_curve == pytest.approx(float(swjax.d_global(network.mask)), rel=1e-5)
    assert moving.shortcut_share.mean() > 0


@pytest.mark.parametrize("settings", [SET | {"track": HUB}, HALF | {"plasticity": "lottery"}], ids=["set", "lottery"])
def test_a_run_that_is_cut_off_resumes_to_the_same_numbers(settings, tmp_path, monkeypatch):
    expected, advance, calls = sweep(**settings), pool.Pool.advance, []

    def cut_off(self):
        calls.append(self.epoch)
        if len(calls) == 10:
            raise KeyboardInterrupt
        advance(self)

    monkeypatch.setattr(pool, "_CHUNK_SECONDS", 1e-9)
    monkeypatch.setattr(workers, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(pool.Pool, "advance", cut_off)
    with pytest.raises(KeyboardInterrupt):
        sweep(**settings, out=tmp_path)
    assert_same_numbers(sweep(**settings, out=tmp_path), expected)
    assert calls[10] == calls[9] > calls[0]
    assert (expected.links == 14).all()


def test_the_kept_weights_are_never_from_before_pruning_ended():
    rng = np.random.default_rng(0)
    task = rng.normal(size=(60, 3)), rng.choice(list("abc"), 60)  # Nothing can be learnt, so early weights are best.
    result = sweep(**HALF | {"task": task, "plasticity": "prune", "update_every": 4, "epochs": 40})
    assert (result.validation_error_curve.idxmin("epoch") < 30).any()
    assert (result.kept_epoch > 30).all()
    assert (result.links == 14).all()
    assert (result.links_curve.diff("epoch") <= 0).all()
    assert (result.links_curve.sel(epoch=0) == 27).all()


def test_skipping_the_empty_room_changes_no_number(monkeypatch):
    settings = HALF | {"plasticity": "snip", "optimizer": "adam", "l2": 0.1}
    expected = sweep(**settings)
    force_schedule(monkeypatch, "links", tile=3, chunk=8)
    np.testing.assert_allclose(sweep(**settings).weights, expected.weights, rtol=1e-5)


def test_a_changed_rule_or_tracked_function_is_another_run():
    def mine(power):
        return {"mine": swjax.Plasticity(keep=lambda weight, gradient: abs(weight) ** power, grow="random")}

    def key(**settings):
        return Sweep(check(SMALL | SET | settings)).cells[0].key

    assert key(plasticity=mine(1)) == key(plasticity=mine(1)) != key(plasticity=mine(2))
    assert key(track=HUB) != key(track={"hub": lambda net: net.mask.sum()})


@pytest.mark.parametrize("rule", ["set", "rigl", "prune", "lottery"])
@pytest.mark.parametrize(("platform", "lowered_for"), [("gpu", "cuda"), ("tpu", "tpu")])
def test_the_rules_lower_for_accelerators(rule, platform, lowered_for, monkeypatch):
    monkeypatch.undo()
    every = {} if rule == "lottery" else {"update_every": 4}
    cells = Sweep(check(SMALL | HALF | every | {"plasticity": rule, "optimizer": "sgd", "batch_size": 2})).cells
    ((program, arms),) = group_arms(cells, Hardware(platform), {})
    schedule, start = program.schedule, prepare(Piece(program, arms * 3, np.arange(3)))
    tile = jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, schedule.trial_axis), (start.state, start.problem))
    advance = jax.jit(functools.partial(advance_tile, schedule, program.protocol, program.rule))
    text = (
        advance.trace(*tile, Data(), Epochs(*np.int32([-1, 9, 9]))).lower(lowering_platforms=(lowered_for,)).as_text()
    )
    assert "callback" not in text
    assert "tensor<?" not in text
    assert text.count("stablehlo.dot_general") == text.count("precision = [HIGHEST, HIGHEST]")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plasticity": "rigel"}, "did you mean rigl"),
        ({"plasticity": "prune"}, "set density"),
        ({"plasticity": "set", "density": 0.5}, "would never change"),
        ({"plasticity": "prune", "density": 0.5, "regrow": "forward"}, "regrow is set, but no arm uses it"),
        ({"update_every": 5}, "update_every is set, but no arm uses it"),
        ({"track": {"error": lambda net: 0}}, "results use that name"),
        ({"track": {"degrees": lambda net: net.mask.sum(0)}}, "must give one number"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(swjax.InputError, match=message):
        sweep(n_rewire=0, **settings)
