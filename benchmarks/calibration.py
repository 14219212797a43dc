"""Simulates studies in which the arms do not differ, and counts false findings and intervals that miss.

    python benchmarks/calibration.py [independent | resampled | selection]

Each simulated study is one label of a dimension `study`, so all go through the code that a real result does.
"""

import json
import sys

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.statistics.comparison import compare
from swjax.analysis.statistics.convergence import convergence_frame
from swjax.analysis.statistics.intervals import LEVEL
from swjax.analysis.statistics.pairing import pair_arms
from swjax.analysis.statistics.summary import summarize

STUDIES = 1000
LIMIT = 2000
TABLE_ROWS, TRAINING_ROWS, TEST_ROWS = 200, 100, 50
NEIGHBOURS = 30  # a row's nearest training row is all but surely among these

# The metric, its true mean, and a way to draw it for [study, arm, trial].
SCORES = {
    "normal": ("error", 0.3, lambda rng, shape: rng.normal(0.3, 0.03, shape)),
    "log-normal": ("error", np.exp(0.5), lambda rng, shape: rng.lognormal(0, 1, shape)),
    "10% stuck": ("error", 0.09, lambda rng, shape: rng.normal(0.05, 0.01, shape) + 0.4 * (rng.random(shape) < 0.1)),
    # Only the first arm is skewed. The means are equal, but the ranks are not, so Wilcoxon's test should reject.
    "one arm skewed": ("error", np.exp(0.5), lambda rng, shape: rng.lognormal([[0], [0.48]], [[1], [0.2]], shape)),
    "tied accuracies": ("test_accuracy", 0.985, lambda rng, shape: rng.binomial(174, 0.985, shape) / 174),
    "80% converge": ("converged", 0.8, lambda rng, shape: rng.random(shape) < 0.8),
}


def as_result(scores: dict[str, np.ndarray], sampling: str = "generated") -> xr.Dataset:
    """A result from arrays [study, arm, trial]."""
    shape = next(iter(scores.values())).shape
    scores = {"error": np.ones(shape), "epochs_run": np.ones(shape), "converged": np.zeros(shape)} | scores
    coordinates = {
        "study": np.arange(shape[0]),
        "arm": np.arange(shape[1]),
        "sampling": sampling,
        "test_train_ratio": TEST_ROWS / TRAINING_ROWS,
        "arm_settings": json.dumps({"epochs": LIMIT, "target_mse": 1.0}),
    }
    return xr.Dataset({name: (("study", "arm", "trial"), values) for name, values in scores.items()}, coordinates)


def rates(result: xr.Dataset, metric: str, true_mean: float) -> dict[str, float]:
    """How often each test rejects, and how often each interval covers the truth."""
    frame, means = compare(result, {"arm": 0}, metric), summarize(result.isel(arm=0))
    return {
        "test": (frame.p < LEVEL).mean(),
        "Wilcoxon": (frame.p_wilcoxon < LEVEL).mean(),
        "difference covered": ((frame.low <= 0) & (frame.high >= 0)).mean(),
        "mean covered": ((means[f"{metric}_low"] <= true_mean) & (means[f"{metric}_high"] >= true_mean)).mean(),
    }


def independent(name: str, trials: int, studies: int) -> dict[str, float]:
    """Trials that share nothing, as with generated patterns, or initialisations on a fixed split."""
    metric, true_mean, draw = SCORES[name]
    return rates(as_result({metric: draw(np.random.default_rng(0), (studies, 2, trials))}), metric, true_mean)


def resampled_study(rng: np.random.Generator, trials: int, learner: str) -> dict[str, np.ndarray]:
    """Splits of one new table. Each arm sees one of two inputs, which are equally useful in the population."""
    x = rng.normal(size=(2, TABLE_ROWS))
    y = x.sum(axis=0) + rng.normal(size=TABLE_ROWS)
    order = rng.random((trials, TABLE_ROWS)).argsort(axis=1)
    train, test = order[:, :TRAINING_ROWS], order[:, -TEST_ROWS:]
    slope = (x[:, train] * y[train]).sum(-1, keepdims=True) / (x[:, train] ** 2).sum(-1, keepdims=True)
    error = np.abs(slope * x[:, train] - y[train]).mean(-1)
    predicted = slope * x[:, test]
    if learner == "nearest neighbour":
        nearest = np.abs(x[:, :, None] - x[:, None]).argsort(-1)[..., :NEIGHBOURS][:, test]
        is_training = (order.argsort(axis=1) < TRAINING_ROWS)[np.arange(trials)[:, None, None], nearest]
        predicted = y[np.take_along_axis(nearest, is_training.argmax(-1)[..., None], -1)[..., 0]]
    converged = error < 1.2
    return {
        "error": error,
        "test_error": np.abs(predicted - y[test]).mean(-1),
        "test_accuracy": (predicted * y[test] > 0).mean(-1),
        "converged": converged,
        "epochs_run": np.where(converged, np.round(1000 * error), LIMIT),
    }


def resampled(learner: str, trials: int, studies: int) -> dict[str, float]:
    """Rates for the test error, then false findings on the training rows and among the paper's marks."""
    rng = np.random.default_rng(0)
    draws = [resampled_study(rng, trials, learner) for _ in range(studies)]
    result = as_result({name: np.stack([draw[name] for draw in draws]) for name in draws[0]}, "resampled")
    naive = compare(result.assign_coords(sampling="generated"), {"arm": 0}, "test_error")
    marks = convergence_frame(pair_arms(result, {"arm": 0})).query("tested")
    return {
        "uncorrected": (naive.p < LEVEL).mean(),
        **rates(result, "test_error", float(result.test_error.mean())),
        "training error": (compare(result, {"arm": 0}, "error").p < LEVEL).mean(),
        "McNemar": (marks.p_convergence < LEVEL).mean(),
        "Epochs mark": (marks.p_epochs < LEVEL).mean(),
        "Generalisation mark": (marks.p_generalisation < LEVEL).mean(),
    }


def selection(trials: int, studies: int) -> dict[str, float]:
    """Seven equal arms: any finding among six comparisons, and the best arm against the first."""
    result = as_result({"error": np.random.default_rng(0).normal(0.3, 0.03, (studies, 7, trials))})
    families = [compare(result.isel(study=study), 0, "error") for study in range(studies)]
    return {
        "any of six, uncorrected": np.mean([(frame.p < LEVEL).any() for frame in families]),
        "any of six, Holm": np.mean([(frame.p_holm < LEVEL).any() for frame in families]),
        "tuned": (compare(result, {"arm": 0}, "error", tune="arm").p < LEVEL).mean(),
    }


def main(parts: list[str]) -> None:
    tables = {}
    if "independent" in parts:
        tables["independent"] = {(name, n): independent(name, n, STUDIES) for name in SCORES for n in (10, 64, 300)}
    if "resampled" in parts:
        cases = [("least squares", 10), ("least squares", 100), ("least squares", 1000), ("nearest neighbour", 100)]
        tables["resampled"] = {case: resampled(*case, STUDIES) for case in cases}
    if "selection" in parts:
        tables["selection"] = {64: selection(64, STUDIES)}
    for name, rows in tables.items():
        print(f"{name}, % of {STUDIES} studies\n{(100 * pd.DataFrame(rows).T).round(1).to_string()}\n")


if __name__ == "__main__":
    main(sys.argv[1:] or ["independent", "resampled", "selection"])
