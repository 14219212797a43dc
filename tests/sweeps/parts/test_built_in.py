"""What every row of the tables of wirings, optimisers and tasks must do."""

import hashlib

import numpy as np
import pytest
from running import SMALL, splits, sweep

import swjax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.parts.built_in import OPTIMIZERS, TASKS, WIRINGS
from swjax.sweeps.parts.shapes import Shapes
from swjax.topology.layers import spans
from swjax.topology.links import check_links, reach_of

LINKS = {"all_forward": 54, "newman_watts": 35, "cut_only": 19, "residual": 33, "input_output": 36}


# Hashes of the first 16 masks of 3x4 with n_rewire=4. A change here changes the graphs of every stored seed.
DIGESTS = {
    "small_world": "11c2352d53fa",
    "mlp": "8b736dcc6a51",
    "all_forward": "8ca99c5e8c29",
    "random_dag": "4e8b577164b5",
    "degree_shuffle": "081b456a9c86",
    "span_shuffle": "b35c30a40d8e",
    "newman_watts": "3777953def30",
    "cut_only": "31d03707387a",
    "residual": "5b46bddf1c12",
    "input_output": "448224ad492c",
    "watts_strogatz": "80fb9e7222e3",
    "barabasi_albert": "986e95499ea4",
    "erdos_renyi": "d001383d0542",
    "modular": "c0c67c51cbf2",
}


def resolve(**settings):
    return Shapes().resolve(Grid.of(check(settings)).shared)[1]


@pytest.mark.parametrize("name", WIRINGS)
def test_a_wiring_draws_the_graphs_that_it_always_has(name):
    for thinning in ({}, {"density": 1}):
        links = resolve(layers="3x4", n_rewire=4, wiring=name, dead_neurons="keep", **thinning).links(np.arange(16))
        assert hashlib.sha256(swjax.to_mask(links).tobytes()).hexdigest()[:12] == DIGESTS[name]


@pytest.mark.parametrize("name", WIRINGS)
@pytest.mark.parametrize(
    "settings",
    [
        {"layers": "3x4", "n_rewire": 8},
        {"layers": "6-9-8-4", "density": 0.3, "n_rewire": 0},
        {"layers": "600-900-500-40", "density": 0.002, "rewire_fraction": 0.1},
    ],
)
def test_a_wiring_draws_what_it_tells_the_plan(name, settings):
    wiring = resolve(wiring=name, **settings)
    links = wiring.links(np.arange(3))
    check_links(links, name)
    assert links.source.dtype == links.target.dtype == np.int32
    assert (np.diff(links.source.astype(int) * links.n_neurons + links.target) > 0).all()
    assert set(links.count) == {wiring.most_links}
    assert reach_of(links) == (wiring.span, wiring.within)
    np.testing.assert_array_equal(wiring.links(np.array([2, 0, 2])).target, links.target[[2, 0, 2]])
    assert wiring.used.get("density") == settings.get("density")


@pytest.mark.parametrize("name", WIRINGS)
def test_link_counts(name):
    assert resolve(**SMALL | {"wiring": name}).most_links == LINKS.get(name, 27)
    thinned = resolve(layers="784-300-100-10", wiring=name, density=0.02, rewire_fraction=0.1)
    added = {"newman_watts": 532, "cut_only": -532, "residual": 110, "input_output": 7840, "all_forward": 1785}
    assert thinned.most_links == 5324 + added.get(name, 0)


def test_the_arms_of_a_trial_share_their_thinned_start():
    def masks(**settings):
        return swjax.to_mask(resolve(layers="6-9-8-4", **settings).links(np.arange(2)))

    thin = masks(wiring="mlp", density=0.3)
    assert (thin[0] != thin[1]).any()
    assert (thin <= masks(wiring="mlp", density=0.5)).all()
    assert ((thin & ~masks(density=0.3, n_rewire=3)).sum((1, 2)) <= 3).all()
    np.testing.assert_array_equal(masks(wiring="residual", density=0.3) & (spans((6, 9, 8, 4)) == 1), thin)


def test_watts_strogatz_says_its_default_p_and_keeps_a_given_zero():
    default = resolve(layers="5-6x6-5", wiring="watts_strogatz")
    assert default.used == {"rewire_fraction": 0.1, "dead_neurons": "revive"}
    assert "p = 0.1" in default.summary
    for zero in ({"rewire_fraction": 0}, {"n_rewire": 0}):
        assert resolve(layers="5-6x6-5", wiring="watts_strogatz", **zero).used["rewire_fraction"] == 0


@pytest.mark.parametrize("settings", [{"layers": "5000x3"}, {"layers": "2000x5", "wiring": "all_forward"}])
def test_too_many_links_are_refused(settings):
    with pytest.raises(swjax.InputError, match="over the limit of 16,000,000"):
        resolve(**settings)


def test_surveys_of_thinned_and_large_networks():
    thinned = swjax.survey(layers="6-9-8-4", density=0.5, rewire_fraction=[0, 1], trials=2)
    assert thinned.n_rewire.values.tolist() == [0, 79]
    several = swjax.survey(layers="6-9-8-4", density=[0.5, 1], rewire_fraction=[0, 1], trials=2)
    assert several.links.sel(rewire_fraction=1, trial=0).values.tolist() == [79, 158]
    assert swjax.survey(layers="3x4", wiring="cut_only", trials=1).n_rewire.max() == 27
    large = swjax.survey(layers="3000-2000-10", wiring="mlp", density=0.001, trials=1)
    assert "example" not in large
    assert large.links.item() == 6020


def test_control_wirings_in_a_sweep():
    result = sweep(wiring=["small_world", "degree_shuffle", "random_dag"], trials=64)
    rewired, shuffled = (swjax.network(result, wiring=name, trial=2).mask for name in ("small_world", "degree_shuffle"))
    np.testing.assert_array_equal(rewired.sum(0), shuffled.sum(0))
    random = result.sel(wiring="random_dag").mean("trial")
    assert (random.clustering_ratio, random.path_length_ratio) == pytest.approx((1, 1), abs=0.1)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimiser_lowers_the_error_at_its_defaults(name):
    curve = sweep(optimizer=name).mse_curve
    assert (curve.isel(epoch=-1) < curve.isel(epoch=0)).all()


@pytest.mark.parametrize("name", TASKS)
def test_a_task_fits_its_layers_and_depends_on_the_seed_alone(name):
    ends = {"xor": (2, 1), "parity": (3, 1)}.get(name, (3, 3))
    settings = {"task": name, "layers": (ends[0], 4, ends[1]), "trials": 2}
    if name in ("xor", "parity"):  # Their inputs decide their patterns.
        settings["patterns"] = None
    for split, again in zip(splits(**settings), splits(**settings), strict=True):
        assert (split.train.x.shape[1], split.train.y.shape[1]) == ends
        assert set(np.unique(split.train.y)) == {0, 1}
        np.testing.assert_equal(split.train, again.train)
