import pytest

import swjax
from swjax.errors import InputError
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.jobs import Request
from swjax.replication.selection import select
from swjax.settings.config import read_config
from swjax.sweeps.sweep import Sweep

SWEEPS = sorted(EXPERIMENTS.keys() - {"small_world_fig1", "small_world_fig2", "small_world_table1", "esla_fig1"})
ON_IMAGES = [name for name in SWEEPS if EXPERIMENTS[name].answer]


def test_every_preset_of_a_group_is_an_experiment():
    assert sorted(select()) == sorted(EXPERIMENTS)


@pytest.mark.parametrize("only", ["fig3", "", "esla,nothing", "quickstart"])
def test_an_unknown_experiment_is_refused(only):
    with pytest.raises(InputError, match="is no experiment"):
        select(only)


@pytest.mark.parametrize("name", SWEEPS)
def test_a_quick_run_is_part_of_the_full_one(name):
    assert EXPERIMENTS[name].quick.keys() <= read_config(name, {}).keys()


@pytest.mark.parametrize("name", ["esla_tables", *select("studies")])
def test_tuning_never_sees_the_reported_trials(name):
    reported = {settings.get("seed", 0) for settings in read_config(name, {}).values()}
    assert Request(name, None, {}).reproduce_table()["tuning"]["seed"] not in reported


@pytest.mark.parametrize(
    "name", [*sorted(set(SWEEPS) - set(ON_IMAGES)), "graph_map", "optimizers", "prechelt", "quickstart"]
)
def test_every_sweep_of_a_preset_is_accepted(public_data, monkeypatch, name):
    monkeypatch.setenv("SWJAX_DATA_DIR", str(public_data / "proben1"))
    assert all(Sweep(settings).manifest["arms"] for settings in read_config(name, {"trials": 3}).values())


@pytest.mark.parametrize("name", sorted(EXPERIMENTS.keys() - set(SWEEPS)))
def test_a_preset_that_is_no_sweep_says_what_runs_it(name):
    with pytest.raises(InputError, match=f"swjax reproduce --only={name}"):
        read_config(name, {})


@pytest.mark.parametrize("name", ["esla_tables", "esla_q_range", "esla_ablation"])
def test_all_presets_pose_the_same_six_problems(name):
    def problems(preset):
        return {(each["task"], each["layers"], each["target_mse"]) for each in read_config(preset, {}).values()}

    assert problems(name) == problems("optimizers")
    assert len(problems(name)) == 6


@pytest.mark.parametrize(
    ("problem", "means", "deviations"),
    [("cancer1", (1.47, 1.38), (0.60, 0.49)), ("diabetes1", (24.57, 24.10), (3.53, 1.91))],
)
@pytest.mark.real_compiler
@pytest.mark.slow
def test_prechelts_errors_are_met_within_his_standard_deviation(public_data, monkeypatch, problem, means, deviations):
    monkeypatch.setenv("SWJAX_DATA_DIR", str(public_data / "proben1"))
    result = swjax.sweep(config=f"prechelt:{problem}", progress=False)
    errors = 100 * (1 - result.test_accuracy.sel(wiring=["all_forward", "mlp"]).mean(["learning_rate", "trial"]))
    assert (abs(errors - list(means)) < list(deviations)).all()
