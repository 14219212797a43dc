"""Simulates studies in which the arms do not differ, and counts false findings and intervals that miss.

    python benchmarks/calibration.py [TABLE ...]

It writes its tables into docs/calibration.md. Each simulated study is one label of a dimension `study`, so all go
through the code that a real result does.
"""

import json
import sys

import numpy as np
import pandas as pd
import xarray as xr
from manual import write_block
from scipy import stats

from swjax.analysis.arms import list_arms
from swjax.analysis.statistics.comparison import compare
from swjax.analysis.statistics.convergence import convergence_frame
from swjax.analysis.statistics.correlation import rank_correlation
from swjax.analysis.statistics.intervals import LEVEL
from swjax.analysis.statistics.pairing import pair_arms
from swjax.analysis.statistics.significance import holm
from swjax.analysis.statistics.summary import summarize
from swjax.analysis.text_tables import Table

STUDIES = 1000
LIMIT = 2000
TABLE_ROWS, TRAINING_ROWS, TEST_ROWS = 200, 100, 50
FURTHER_TRIALS = 1000  # These give the true mean on one table.
NEIGHBOURS = 30  # a row's nearest training row is all but surely among these

# The metric, its true mean, and a way to draw it for [study, arm, trial].
SCORES = {
    "normal": ("error", 0.3, lambda rng, shape: rng.normal(0.3, 0.03, shape)),
    "exponential": ("error", 0.1, lambda rng, shape: rng.exponential(0.1, shape)),
    "log-normal": ("error", np.exp(0.5), lambda rng, shape: rng.lognormal(0, 1, shape)),
    "10% stuck": ("error", 0.09, lambda rng, shape: rng.normal(0.05, 0.01, shape) + 0.4 * (rng.random(shape) < 0.1)),
    # Only the first arm is skewed, so the differences are skewed too. The two means are equal.
    "one arm skewed": ("error", np.exp(0.5), lambda rng, shape: rng.lognormal([[0], [0.48]], [[1], [0.2]], shape)),
    "tied accuracies": ("test_accuracy", 0.985, lambda rng, shape: rng.binomial(174, 0.985, shape) / 174),
    "80% converge": ("converged", 0.8, lambda rng, shape: rng.random(shape) < 0.8),
}


def as_result(scores: dict[str, np.ndarray], sampling: str = "generated", fixed_test: bool = False) -> xr.Dataset:
    """A result that holds these arrays [study, arm, trial]."""
    shape = next(iter(scores.values())).shape
    scores = {"error": np.ones(shape), "epochs_run": np.ones(shape), "converged": np.zeros(shape)} | scores
    # Distinct settings, or two studies with the same outcomes would count as one.
    settings = [json.dumps({"epochs": LIMIT, "target_mse": 1.0, "seed": i}) for i in range(shape[0] * shape[1])]
    coordinates = {
        "study": np.arange(shape[0]),
        "arm": np.arange(shape[1]),
        "sampling": sampling,
        "fixed_test": fixed_test,
        "test_train_ratio": TEST_ROWS / TRAINING_ROWS,
        "arm_settings": (("study", "arm"), np.reshape(settings, shape[:2])),
    }
    return xr.Dataset({name: (("study", "arm", "trial"), values) for name, values in scores.items()}, coordinates)


def rates(result: xr.Dataset, metric: str, true_mean: float) -> dict[str, float]:
    """The shares of studies in which the test rejects, and in which each interval covers the truth."""
    frame = compare(result, {"arm": 0}, metric)
    means = [arm.estimate(metric) for arm in list_arms(result.isel(arm=0))]
    return {
        "false findings": (frame.p < LEVEL).mean(),
        "difference covered": ((frame.low <= 0) & (frame.high >= 0)).mean(),
        "mean covered": np.mean([mean.low <= true_mean <= mean.high for mean in means]),
    }


def independent(name: str, trials: int, studies: int) -> dict[str, float]:
    """The rates for trials that share nothing, as with generated patterns."""
    metric, true_mean, draw = SCORES[name]
    return rates(as_result({metric: draw(np.random.default_rng(0), (studies, 2, trials))}), metric, true_mean)


def diverging(share: float, trials: int, studies: int) -> dict[str, float]:
    """The rates when two arms diverge equally often, and when only the second does but is otherwise better."""
    rng = np.random.default_rng(0)
    errors = rng.normal(0.3, 0.03, (studies, 2, trials))
    diverges = rng.random(errors.shape) < share

    def judged(errors: np.ndarray, diverges: np.ndarray) -> pd.DataFrame:
        scores = {"error": np.where(diverges, 1e20, errors), "status": np.where(diverges, "non_finite", "")}
        return compare(as_result(scores), {"arm": 0}, "error")

    one_sided = judged(errors - [[0], [0.01]], diverges & [[False], [True]])
    return {
        "both diverge: false findings": (judged(errors, diverges).p < LEVEL).mean(),
        "one diverges: found worse for it": ((one_sided.p < LEVEL) & (one_sided.judged_by == "divergence")).mean(),
    }


def repeated(graphs: int, repeats: int, studies: int) -> dict[str, float]:
    """The rates when graphs make half of the variance, and are drawn anew for each arm. The last lacks a trial."""
    rng = np.random.default_rng(0)
    graph = np.arange(graphs * repeats - 1) // repeats
    errors = rng.normal(0.3, 0.02, (studies, 2, graphs))[..., graph] + rng.normal(0, 0.02, (studies, 2, len(graph)))
    by_trial = as_result({"error": errors})
    by_graph = by_trial.assign_coords(graph=("trial", graph))
    return {
        "uncorrected": (stats.ttest_rel(errors[:, 1], errors[:, 0], axis=1).pvalue < LEVEL).mean(),
        **rates(by_graph, "error", 0.3),
        "mean share between graphs": summarize(by_graph.isel(arm=0)).between_graphs.mean(),
    }


def correlated(graphs: int, pearson: float, studies: int) -> dict[str, float]:
    """The coverage for four arms whose graphs of one number share 80% of the variance of measure and score."""
    rng = np.random.default_rng(0)
    truth = 6 / np.pi * np.arcsin(pearson / 2)  # Spearman's ρ of a normal pair
    numbers = np.tile(np.arange(graphs), 4)
    covered = []
    for _ in range(studies):
        x, noise = 0.8**0.5 * rng.normal(size=(2, graphs))[:, numbers] + 0.2**0.5 * rng.normal(size=(2, 4 * graphs))
        y = pearson * x + (1 - pearson**2) ** 0.5 * noise
        estimate = rank_correlation(x, y, numbers)
        covered.append(estimate.low <= truth <= estimate.high)
    return {"correlation covered": np.mean(covered)}


def resampled_study(
    rng: np.random.Generator, trials: int, learner: str, fixed_test: bool = False
) -> dict[str, np.ndarray]:
    """The scores on splits of one new table. Each arm sees one of two inputs, which are equally useful."""
    x = rng.normal(size=(2, TABLE_ROWS))
    y = x.sum(axis=0) + rng.normal(size=TABLE_ROWS)
    places = rng.random((trials, TABLE_ROWS))
    if fixed_test:
        places[:, -TEST_ROWS:] += 1
    order = places.argsort(axis=1)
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
    """The rates for the test error, and then false findings on the training rows and among the paper's marks."""
    rng = np.random.default_rng(0)
    draws = [resampled_study(rng, trials, learner) for _ in range(studies)]
    result = as_result({name: np.stack([draw[name] for draw in draws]) for name in draws[0]}, "resampled")
    naive = stats.ttest_rel(result.test_error[:, 1], result.test_error[:, 0], axis=1)
    marks = convergence_frame(pair_arms(result, {"arm": 0})).query("tested")
    return {
        "uncorrected": (naive.pvalue < LEVEL).mean(),
        **rates(result, "test_error", float(result.test_error.mean())),
        "training error": (compare(result, {"arm": 0}, "error").p < LEVEL).mean(),
        "Convergence mark": (marks.p_convergence < LEVEL).mean(),
        "Epochs mark": (marks.p_epochs < LEVEL).mean(),
        "Generalisation mark": (marks.p_generalisation < LEVEL).mean(),
    }


def with_fixed_test(trials: int, studies: int) -> dict[str, float]:
    """The coverage of two truths when every trial has the same test rows: that on those rows, and that on new ones."""
    rng = np.random.default_rng(0)
    errors = np.stack(
        [resampled_study(rng, trials + FURTHER_TRIALS, "least squares", True)["test_error"] for _ in range(studies)]
    )
    frame = compare(as_result({"test_error": errors[..., :trials]}, "resampled", True), {"arm": 0}, "test_error")
    on_these_rows = (errors[:, 1, trials:] - errors[:, 0, trials:]).mean(axis=1)
    return {
        "difference on these rows covered": ((frame.low <= on_these_rows) & (frame.high >= on_these_rows)).mean(),
        "difference on new data covered": ((frame.low <= 0) & (frame.high >= 0)).mean(),
    }


def selection(trials: int, studies: int) -> dict[str, float]:
    """The false findings among seven equal arms: in any of six comparisons, and for the best against the first."""
    result = as_result({"error": np.random.default_rng(0).normal(0.3, 0.03, (studies, 7, trials))})
    families = compare(result, {"arm": 0}, "error").p.to_numpy().reshape(studies, 6)
    return {
        "any of six, uncorrected": np.mean([(p < LEVEL).any() for p in families]),
        "any of six, Holm": np.mean([(holm(p) < LEVEL).any() for p in families]),
        "tuned": (compare(result, {"arm": 0}, "error", tune="arm").p < LEVEL).mean(),
    }


# For each table: its simulation, the names of that function's first arguments, and their values in each row.
TABLES = {
    "independent": (independent, ["scores", "trials"], [(name, n) for name in SCORES for n in (5, 10, 30, 64)]),
    "diverging": (diverging, ["share that diverges", "trials"], [(0.1, 20), (0.1, 100), (0.5, 20), (0.5, 100)]),
    "repeats": (repeated, ["graphs", "repeats"], [(6, 10), (20, 3)]),
    "correlation": (correlated, ["graphs an arm", "Pearson's r"], [(8, 0.0), (8, 0.6), (25, 0.6)]),
    "resampled": (
        resampled,
        ["learner", "trials"],
        [("least squares", 10), ("least squares", 100), ("nearest neighbour", 100)],
    ),
    "fixed_test": (with_fixed_test, ["trials"], [(8,), (24,)]),
    "selection": (selection, ["trials"], [(64,)]),
}


def main(names: list[str]) -> None:
    for name in names:
        simulate, arguments, cases = TABLES[name]
        percentages = pd.DataFrame([simulate(*case, STUDIES) for case in cases]).map(lambda rate: f"{100 * rate:.1f}")
        table = Table(pd.concat([pd.DataFrame(cases, columns=arguments).astype(str), percentages], axis=1))
        print(f"{name}, % of {STUDIES} studies\n{table}\n", flush=True)
        write_block("docs/calibration.md", name, table.markdown())


if __name__ == "__main__":
    main(sys.argv[1:] or list(TABLES))
