import json

import numpy as np
import xarray as xr

from swjax.replication.studies import controls, depth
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
    assert "confounded by the size of the first weights" in depth.tables({"tuned": result})["Summary"].markdown()
    sweeps = {"paper_rate": result.isel(optimizer=0, layers=0), "best_rate": result.isel(optimizer=1, layers=0)}
    assert controls.tables(sweeps)["Summary"].cells.to_numpy().tolist() == [
        ["the paper's", "random_dag", "none", "mlp"],
        ["each arm's best", "none", "mlp", "random_dag"],
    ]
