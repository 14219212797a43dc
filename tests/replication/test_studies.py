import json

import numpy as np
import xarray as xr

from swjax.replication.effects import reduction
from swjax.replication.studies import controls, depth, families
from swjax.replication.studies.prediction import held_out_losses
from swjax.replication.studies.rates import run_at_best_rates


def test_each_arm_runs_at_the_rate_that_was_best_for_it():
    arms, rates = {"regular": {"wiring": "mlp"}, "full": {"wiring": "all_forward"}}, [0.01, 0.1, 1.0]
    labels = {"arm": list(arms), "init_scale": [0.5, 1.0], "learning_rate": rates}
    best = xr.DataArray([[0.01, 0.1], [1.0, 0.1]], {name: labels[name] for name in ("arm", "init_scale")})
    errors = abs(best - xr.DataArray(rates, {"learning_rate": rates})).expand_dims(trial=2, axis=-1)
    settings = {"arms": arms, "init_scale": [0.5, 1.0], "learning_rate": rates, "layers": "2-2-2", "patterns": 4}
    settings |= {"optimizer": "sgd", "epochs": 1, "trials": 2, "progress": False}

    result = run_at_best_rates(settings, errors.to_dataset(name="error"))
    ran = [json.loads(each) for each in result["arm_settings"].values.ravel()]
    assert [(arm["wiring"], arm["init_scale"], arm["learning_rate"]) for arm in ran] == [
        *(("mlp", 0.5, 0.01), ("mlp", 1.0, 0.1), ("all_forward", 0.5, 1.0), ("all_forward", 1.0, 0.1))
    ]
    assert result["learning_rate"].values.tolist() == best.values.tolist()
    assert result["at_edge"].values.tolist() == [[True, False], [True, False]]


def test_a_measure_that_only_names_the_family_predicts_nothing():
    rng = np.random.default_rng(0)
    cause = rng.normal(np.arange(4)[:, None], 1.5, (4, 64))
    label = rng.normal(np.array([1, 3, 0, 2])[:, None], 0.01, (4, 64))
    errors = rng.normal(cause, 0.3)
    assert reduction(*held_out_losses(np.exp(-cause), errors)).low > 0.8
    assert reduction(*held_out_losses(label, errors)).mean < 0.05


def test_the_summaries_list_each_rival_under_its_verdict():
    labels = {"optimizer": ["sgd", "adam"], "layers": ["5x5"], "wiring": ["small_world", "mlp", "random_dag"]}
    means = np.array([[[0.2, 0.4, 0.1]], [[0.2, 0.2, 0.3]]])[..., None]
    noise = 0.01 * np.array([[1, -1] * 8, [-1, 1] * 8, [0, 0] * 8])
    errors = xr.DataArray(means + noise, labels | {"trial": range(16)})
    measures = ["links", "live_links", "clustering_ratio", "path_length_ratio", "io_path_length"]
    result = xr.Dataset(
        dict.fromkeys(["error", *measures, "no_input_neurons", "no_output_neurons"], errors)
        | {"initial_gradient_norm": errors.expand_dims(layer=[1], axis=-1)},
        {"learning_rate": 0.1, "at_edge": False},
    )
    assert depth.tables({"tuned": result})["Summary"].cells.to_numpy().tolist() == [
        ["the regular network", "5x5", "sgd", "adam", "none"],
        ["the random DAG", "5x5", "adam", "none", "sgd"],
    ]
    sweeps = {"paper_rate": result.isel(optimizer=0, layers=0), "best_rate": result.isel(optimizer=1, layers=0)}
    assert controls.tables(sweeps)["Summary"].cells.to_numpy().tolist() == [
        ["the paper's", "random_dag", "none", "mlp"],
        ["each arm's best", "none", "mlp", "random_dag"],
    ]


def test_the_family_tables_tell_better_from_faster_and_find_the_predictor():
    rng = np.random.default_rng(0)
    labels = {"arm": ["small world", "lattice", "random", "regular"], "optimizer": ["sgd"], "trial": range(32)}

    def noise():
        return xr.DataArray(rng.random((4, 1, 32)), labels)

    final = 0.1 * noise() + xr.DataArray([0.1, 0.15, 0.1, 0.2], dims="arm")
    midway = 0.01 * noise() + xr.DataArray([0.5, 0.2, 0.5, 0.5], dims="arm")
    curve = xr.concat([xr.ones_like(final), midway, final], xr.DataArray([0, 50, 100], dims="epoch", name="epoch"))
    unrelated = ("small_world_index", "hidden_clustering", "hidden_path_length", "degree_heterogeneity", "links")
    result = xr.Dataset(
        {name: noise() for name in (*unrelated, "live_links", "io_path_length")}
        | {"error": final, "mse_curve": curve.transpose(..., "epoch"), "d_global": 1 / final}
        | {"initial_gradient_norm": noise().expand_dims(layer=[1], axis=-1)},
        {"learning_rate": 0.1, "at_edge": False},
    )
    tables = families.tables({"task": result})
    assert tables["Better"].cells["lattice"].item().endswith("worse")
    assert tables["Faster"].cells["lattice"].item().endswith("better")
    assert tables["Summary"].cells.iloc[0].tolist() == ["lattice", "1", "0", "0", "1"]
    skill = tables["Prediction"].cells.iloc[0, 2:].map(lambda text: float(text.partition("%")[0]))
    assert skill.idxmax() == "D_global"
