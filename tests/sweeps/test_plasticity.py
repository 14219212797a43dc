"""Wirings that learn, through a sweep. tests/training/plasticity holds the rules to their definitions."""

import functools

import dense_rules
import jax
import jax.extend
import networkx as nx
import numpy as np
import oracles
import pytest
from running import SMALL, assert_same_numbers, force_backend, splits, sweep

import swjax
from swjax.settings.checking import check
from swjax.sweeps.plan.groups import group_arms
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import pool, workers
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.streams import key_words
from swjax.sweeps.sweep import Sweep
from swjax.topology.allocation import allocate
from swjax.training.backends.work import Hardware
from swjax.training.data import Data
from swjax.training.plasticity.timing import Amounts
from swjax.training.state import Epochs
from swjax.training.trial import advance_tile

pytestmark = pytest.mark.slow

HALF = {"density": 0.5, "n_rewire": 0, "trials": 3, "optimizer": "esla"}
SET = HALF | {"plasticity": "set", "update_every": 4, "regrow": "forward"}
HUB = {"hub": lambda net: net.mask.sum(0).max()}


@pytest.fixture(autouse=True)
def quick_to_compile(monkeypatch):
    force_backend(monkeypatch, "kernel", tile=3)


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


def interrupt_tenth_epoch(monkeypatch):
    """Makes a sweep save each epoch, and stop at the tenth. It gives the list of the epochs that pools start from."""
    advance, epochs = pool.Pool.advance, []

    def cut_off(self):
        epochs.append(self.epoch)
        if len(epochs) == 10:
            raise KeyboardInterrupt
        advance(self)

    monkeypatch.setattr(pool, "_CHUNK_SECONDS", 1e-9)
    monkeypatch.setattr(workers, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(pool.Pool, "advance", cut_off)
    return epochs


@pytest.mark.parametrize("settings", [SET | {"track": HUB}, HALF | {"plasticity": "lottery"}], ids=["set", "lottery"])
def test_a_run_that_is_cut_off_resumes_to_the_same_numbers(settings, tmp_path, monkeypatch):
    expected, calls = sweep(**settings), interrupt_tenth_epoch(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        sweep(**settings, out=tmp_path)
    assert_same_numbers(sweep(**settings, out=tmp_path), expected)
    assert calls[10] == calls[9] > calls[0]
    assert (expected.links == 14).all()


def test_the_kept_weights_are_never_from_before_pruning_ended():
    rng = np.random.default_rng(0)
    task = rng.normal(size=(60, 3)), rng.choice(list("abc"), 60)  # Nothing can be learnt, so early weights are best.
    result = sweep(**HALF | {"task": task, "patterns": None, "plasticity": "prune", "update_every": 4, "epochs": 40})
    assert (result.validation_error_curve.idxmin("epoch") < 30).any()
    assert (result.kept_epoch > 30).all()
    assert (result.links == 14).all()
    assert (result.links_curve.diff("epoch") <= 0).all()
    assert (result.links_curve.sel(epoch=0) == 27).all()


def test_skipping_the_empty_room_changes_no_number(monkeypatch):
    settings = HALF | {"plasticity": "snip", "optimizer": "adam", "l2": 0.1}
    expected = sweep(**settings)
    force_backend(monkeypatch, "kernel", tile=3, chunk=8)
    np.testing.assert_allclose(sweep(**settings).weights, expected.weights, rtol=1e-5, atol=1e-7)


def test_the_flops_follow_the_links_of_each_step_and_the_dense_gradients():
    flops = sweep(**HALF | {"plasticity": ["static", "granet"], "update_every": 4}).training_flops
    assert (flops.sel(plasticity="static") == 6 * 14 * 6 * 30).all()  # It has 14 links, 6 rows and 30 steps.

    expected, n_links, final = 0, 27, np.array(allocate((3,) * 4, 0.5))
    for step in range(30):
        if step in (4, 8, 12, 16, 20, 22):
            expected += 6 * (6 * n_links + 2 * 27)
            n_links = (final + np.round((9 - final) * (1 - step / 22) ** 3)).sum()
        expected += 6 * 6 * n_links
    assert (flops.sel(plasticity="granet") == expected).all()


def test_each_round_of_a_ticket_has_its_density_its_scores_and_its_flops():
    ticket = sweep(**HALF | {"plasticity": "lottery", "optimizer": "adam", "learning_rate": 0.05, "rewind": 2})
    first = swjax.network(sweep(n_rewire=0, trials=1, epochs=0), trial=0)
    learner = dense_rules.Learner(first.params, first.mask, first.layers, rate=0.05, epsilon=1e-8)
    rows = splits(trials=1)[0].train
    rounds = dense_rules.lottery(learner, [(rows.x, rows.y)] * 30, 14, rewind=2)

    errors = [abs(oracles.outputs(params, mask, rows.x, first.layers) - rows.y).mean() for params, mask in rounds]
    np.testing.assert_allclose(ticket.error_by_round[0], errors, rtol=1e-3)
    np.testing.assert_allclose(ticket.density_by_round, [np.array([27, 22, 17, 14]) / 27] * 3, rtol=1e-6)
    assert (ticket.training_flops == 6 * (27 + 22 + 17 + 14) * 6 * 30).all()


def test_a_changed_rule_is_another_run():
    def key(power):
        mine = swjax.Plasticity(keep=lambda weight, gradient: abs(weight) ** power, grow="random")
        return Sweep(check(SMALL | SET | {"plasticity": {"mine": mine}})).cells[0].key

    assert key(1) == key(1) != key(2)


def test_rules_that_differ_only_on_the_real_layers_are_two_arms():
    def to_hubs(share):
        def grow(mask):
            least_degree = jax.lax.top_k(mask.sum(1), int(share * len(mask)))[0][-1]
            return (mask.sum(1, keepdims=True) >= least_degree) + 0 * mask

        return swjax.Plasticity(lambda weight: abs(weight), grow)

    rules = {"few": to_hubs(0.25), "more": to_hubs(0.28)}
    few, more = Sweep(check(SMALL | HALF | {"layers": "40-40-3", "plasticity": rules})).cells
    assert few.key != more.key


def test_a_ticket_follows_from_its_own_trial_when_more_trials_bring_more_rounds(tmp_path, monkeypatch):
    graphs = [np.asarray(swjax.regular("3x4")), np.asarray(swjax.all_forward("3x4"))]  # They need 3 and 6 rounds.
    first_seed = int(key_words(0, 0)[0, 0])
    settings = HALF | {"wiring": lambda seed: graphs[seed != first_seed], "n_rewire": None}
    settings |= {"plasticity": "lottery", "epochs": 6}
    alone, expected = sweep(**settings | {"trials": 1}), sweep(**settings)
    np.testing.assert_array_equal(expected.weights[:1], alone.weights)

    epochs = interrupt_tenth_epoch(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        sweep(**settings | {"trials": 1}, out=tmp_path)
    assert_same_numbers(sweep(**settings, out=tmp_path), expected)
    assert expected.density_by_round.count("round").values.tolist() == [4, 7, 7]
    assert -12 < epochs[9] < -6
    assert epochs.count(-19) == 2  # The first trial starts once, and the others pass that epoch once.


@pytest.mark.parametrize("rule", ["prune", "snip", "lottery"])
def test_a_trial_that_diverges_keeps_a_pruned_network_that_gives_its_scores(rule):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 3)), rng.normal(size=(60, 3))
    settings = HALF | {"task": (x, y), "optimizer": "sgd", "learning_rate": 1e4, "max_generalization_loss": 1e30}
    result = sweep(**settings, patterns=None, plasticity=rule)
    assert (result.status == "non_finite").all()
    assert (result.links == 14).all()
    assert (result.kept_epoch > 0).all() or rule == "lottery"  # That has diverged before its epoch 0.
    network = swjax.network(result, trial=1)
    rows = network.rows("test")
    assert abs(network(x[rows]) - y[rows]).mean() == pytest.approx(result.test_error[1].item(), rel=1e-3)


RING = nx.cycle_graph(12)


@pytest.mark.parametrize(
    "settings",
    [
        {"wiring": RING, "layers": None},
        {"wiring": RING, "layers": None, "embedding": "unroll"},
        {"wiring": RING, "layers": None, "control": "random", "plasticity": "lottery"},
        {"wiring": lambda key, layers, density: swjax.sparse(key, layers, density, "uniform")},
        {"wiring": "all_forward"},
        {"wiring": "newman_watts", "n_rewire": 5},
    ],
    ids=["graph", "unrolled", "control", "function", "all_forward", "newman_watts"],
)
def test_pruning_is_planned_to_end_with_the_static_arms_links(settings):
    def amounts_and_links(**changes):
        ((program, arms),) = Sweep(check(SMALL | HALF | {"n_rewire": None} | settings | changes)).groups
        start = prepare(Piece(program, arms * 3, np.arange(3)))
        return start.problem.amounts, start.links.count

    amounts, first_links = amounts_and_links(plasticity=settings.get("plasticity", "prune"))
    _, static_links = amounts_and_links(plasticity="static")
    assert (first_links > static_links).all()
    np.testing.assert_array_equal(jax.vmap(Amounts.final_counts)(amounts).sum(1), static_links)


def test_pruning_a_graph_ends_with_the_static_arms_links():
    result = sweep(**HALF | {"wiring": RING, "layers": None, "n_rewire": None, "plasticity": "prune"})
    assert (result.links == 12 + (5 * 12 + 12 * 5) // 2).all()


def test_by_default_a_wiring_changes_before_the_first_network_is_kept():
    rng = np.random.default_rng(0)
    task = rng.normal(size=(60, 3)), rng.choice(list("abc"), 60)  # Nothing can be learnt, so early weights are best.
    result = sweep(**HALF | {"task": task, "patterns": None, "plasticity": "set", "epochs": 200})
    assert (result.kept_epoch < 100).all()
    assert (result.link_source.values != result.first_link_source.values).any(axis=1).all()


def test_the_default_update_every_follows_the_steps_in_an_epoch():
    settings = SMALL | HALF | {"plasticity": "rigl", "optimizer": "adam", "patterns": 400, "batch_size": [0, 100, 1]}
    assert [arm.used["update_every"] for arm in Sweep(check(settings)).cells] == [4, 16, 100]


def test_rigl_and_lottery_each_have_their_share_and_the_summary_is_true_of_both():
    settings = SMALL | HALF | {"plasticity": ["rigl", "lottery"]}
    assert [arm.plasticity.timing.most_share for arm in Sweep(check(settings)).cells] == [0.3, 0.2]
    planned = Sweep(check(settings | {"drop_fraction": 0.4, "prune_fraction": 0.5}))
    assert [arm.plasticity.timing.most_share for arm in planned.cells] == [0.4, 0.5]
    assert "plasticity=lottery prunes all layers together" in planned.manifest["data"]


def test_a_list_may_end_where_a_rule_cannot_act():
    assert len(Sweep(check(SMALL | HALF | {"plasticity": "set", "density": [1, 0.5]})).cells) == 2


def loops_around_updates(jaxpr, innermost=None):
    """The kind of the innermost loop around each operation of an optimiser's update. A scan has a fixed length."""
    for operation in jaxpr.eqns:
        if "update" in str(operation.source_info.name_stack):
            yield innermost
        name = operation.primitive.name
        for inner in jax.extend.core.jaxprs_in_params(operation.params):
            yield from loops_around_updates(inner, name if name in ("scan", "while") else innermost)


@pytest.mark.parametrize("rule", ["set", "granet", "cht", "lottery"])
@pytest.mark.parametrize(("platform", "lowered_for"), [("gpu", "cuda"), ("tpu", "tpu")])
def test_the_rules_lower_for_accelerators_and_step_in_loops_of_fixed_length(rule, platform, lowered_for, monkeypatch):
    monkeypatch.undo()
    every = {"rewind": 2} if rule == "lottery" else {"update_every": 4}
    cells = Sweep(check(SMALL | HALF | every | {"plasticity": rule, "optimizer": "sgd", "batch_size": 2})).cells
    ((program, arms),) = group_arms(cells, Hardware(platform), {})
    backend, start = program.backend, prepare(Piece(program, arms * 3, np.arange(3)))
    tile = jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, backend.trial_axis), (start.state, start.problem))
    advance = jax.jit(functools.partial(advance_tile, backend, program.protocol, program.updater))
    traced = advance.trace(*tile, Data(), Epochs(*np.int32([-1, 9, 9])))
    text = traced.lower(lowering_platforms=(lowered_for,)).as_text()
    assert set(loops_around_updates(traced.jaxpr.jaxpr)) == {"scan"}
    assert "callback" not in text
    assert "tensor<?" not in text
    assert text.count("stablehlo.dot_general") == text.count("precision = [HIGHEST, HIGHEST]")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plasticity": "rigel"}, "did you mean rigl"),
        ({"plasticity": "prune"}, "set density"),
        ({"plasticity": "set", "density": 0.5, "update_every": 22}, "would never change"),
        ({"plasticity": ["static", "rigl"]}, "plasticity=rigl can never change the wiring"),
        ({"plasticity": "set", "density": 0.5, "drop_fraction": 0.01}, "can never change the wiring"),
        ({"plasticity": "snip", "density": 1}, "can never change the wiring"),
        ({"plasticity": "lottery", "density": 0.5, "drop_fraction": 0.5}, "lottery takes prune_fraction"),
        ({"plasticity": "lottery", "density": 0.5, "prune_fraction": 1}, "below 1"),
        (
            {"wiring": np.triu(np.ones((12, 12), bool), 3), "plasticity": ["static", "prune"], "density": 0.5},
            "use arms",
        ),
        ({"plasticity": "set", "density": 0.5, "rewind": 3}, "rewind is set, but no arm uses it"),
        ({"plasticity": "cht", "density": 0.001, "layers": "9000-100-3"}, "an array of 81,000,000 numbers"),
        ({"sparsity": 0.9}, "did you mean density"),
        ({"arms": {"one": {"track": HUB}, "other": {}}}, "one for the whole sweep"),
        ({"plasticity": "prune", "density": 0.5, "regrow": "forward"}, "regrow is set, but no arm uses it"),
        ({"update_every": 5}, "update_every is set, but no arm uses it"),
        ({"track": {"error": lambda net: 0}}, "results use that name"),
        ({"track": {"degrees": lambda net: net.mask.sum(0)}}, "must give one number"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(swjax.InputError, match=message):
        sweep(n_rewire=None, **settings)
