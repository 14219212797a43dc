"""Paired comparisons of each arm with a baseline."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.arms import arm_frame, partial_notice
from swjax.analysis.metrics import CONVERGENCE_METRICS, describe
from swjax.analysis.statistics.intervals import LEVEL, Estimate, bootstrap_interval, mean_interval
from swjax.analysis.statistics.pairing import Baseline, Pair, Pairing, pair_arms
from swjax.analysis.statistics.significance import holm, mcnemar_test, rank_biserial, t_test, wilcoxon_test
from swjax.analysis.tables import Table, arm_table, format_estimate, format_number, format_p
from swjax.errors import InputError

# With fewer untied pairs than this, even a clean sweep has a chance above 5%.
MIN_UNTIED_PAIRS = 6


def compare(
    result: xr.Dataset,
    baseline: Baseline = None,
    metric: str | None = None,
    *,
    epoch: int | None = None,
    tune: str | None = None,
) -> pd.DataFrame:
    """Compare each arm, trial by trial, with the baseline that shares its other labels.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        baseline: A label ("rprop", 0), "dimension=label", or {dimension: label}. By default Rprop, the
            regular network, or else the first label.
        metric: A variable with one number a trial, or "capped_epochs". By default the test score, else
            the capped epochs where there is a target, else the training error.
        epoch: Compare at this recorded epoch, not at the end.
        tune: A dimension, such as "learning_rate". Each arm takes its best value on half of the trials,
            and is compared on the other half.

    Returns:
        A row for each arm but the baselines. `difference` is the arm's mean minus the baseline's, with a
        95% interval from `low` to `high`. `verdict` follows `p_holm`, which allows for all the rows at
        once. `note` explains whatever is missing or doubtful.

    Example:
        >>> errors = [[0.30, 0.42, 0.35, 0.38, 0.33, 0.41, 0.36], [0.21, 0.30, 0.27, 0.26, 0.25, 0.28, 0.27]]
        >>> result = xr.Dataset({"error": (("n_rewire", "trial"), errors)}, {"n_rewire": [0, 20]})
        >>> row = compare(result, baseline=0).loc[20]
        >>> print(f"{row.difference:.2f}", row.verdict)
        -0.10 better
    """
    return compare_pairs(pair_arms(result, baseline, metric, epoch=epoch, tune=tune))


def compare_pairs(pairing: Pairing) -> pd.DataFrame:
    """The frame that `compare` returns, with a row for each of `pairing.contrasts`."""
    pairs = pairing.contrasts
    if not pairs:
        raise InputError("there is nothing to compare: no arm differs from its baseline")
    frame = arm_frame([pair.arm for pair in pairs], [_row(pairing, pair) for pair in pairs], without=pairing.tune)
    adjusted, tested = np.ones(len(frame)), frame["trials"].to_numpy() > 0
    adjusted[tested] = holm(frame["p"].to_numpy()[tested])
    frame.insert(frame.columns.get_loc("p") + 1, "p_holm", adjusted)
    frame.insert(frame.columns.get_loc("p") + 2, "verdict", [_verdict(row) for row in frame.itertuples()])
    return frame.assign(partial=True) if partial_notice(pairs[0].arm.result) else frame


def _row(pairing: Pairing, pair: Pair) -> dict[str, Any]:
    values, baseline = pair.scores(pair.metric)
    both = ~np.isnan(values) & ~np.isnan(baseline)
    differences, overlap = pair.differences(pair.metric), pair.overlap(pair.metric)
    estimate = bootstrap_interval(differences, overlap)
    if describe(pair.metric).percent:
        estimate = estimate.clipped(-1.0, 1.0)
    test = mcnemar_test if pair.metric == "converged" else t_test
    row: dict[str, Any] = {"baseline": pairing.baseline_name(pair), "metric": pair.metric}
    if pairing.tune:
        row |= {
            pairing.tune: pair.arm.labels[pairing.tune],
            f"baseline_{pairing.tune}": pair.baseline.labels[pairing.tune],
            "at_edge": pairing.at_edge(pair.arm),
            "baseline_at_edge": pairing.baseline_at_edge(pair),
        }
    return row | {
        "trials": estimate.trials,
        "mean": mean_interval(values[both]).mean,
        "baseline_mean": mean_interval(baseline[both]).mean,
        "difference": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "effect_size": rank_biserial(differences),
        "p": test(differences, overlap),
        "p_wilcoxon": wilcoxon_test(differences, overlap),
        "sampling": pair.arm.sampling,
        "note": "; ".join(_notes(pairing, pair, differences)),
    }


def _notes(pairing: Pairing, pair: Pair, differences: np.ndarray) -> list[str]:
    if len(differences) == 0:
        started = pair.arm.has("error") and pair.baseline.has("error")
        lacking = started and not (pair.arm.has(pair.metric) and pair.baseline.has(pair.metric))
        return [f"one of the two has no {describe(pair.metric).title}" if lacking else "not run"]
    failures = pair.arm.count("non_finite"), pair.baseline.count("non_finite")
    untied = np.count_nonzero(differences)
    notes = {
        "one trial": len(differences) == 1,
        "equal in every trial": untied == 0,
        "too few trials differ": len(differences) > 1 and 0 < untied < MIN_UNTIED_PAIRS,
        "infinite values have no mean": np.isinf(differences).any(),
        "neither converged": pair.metric in CONVERGENCE_METRICS and not np.nansum(pair.scores("converged")),
        f"non-finite trials: {failures[0]} against {failures[1]}": any(failures),
        f"{pairing.tune} at the grid's edge": pairing.at_edge(pair.arm),
        f"baseline's {pairing.tune} at the grid's edge": pairing.baseline_at_edge(pair),
    }
    return [note for note, applies in notes.items() if applies]


def _verdict(row: Any) -> str:
    if row.trials == 0:
        return "no data"
    if row.p_holm >= LEVEL:
        return "no clear difference"
    direction = describe(row.metric).direction
    if direction == 0:
        return "higher" if row.difference > 0 else "lower"
    return "better" if direction * row.difference > 0 else "worse"


def comparison_table(pairing: Pairing, frame: pd.DataFrame) -> Table:
    """The frame from `compare_pairs(pairing)`, as text."""
    rows = [_cells(row) for row in frame.itertuples()]
    notes = [
        "Differences are arm minus baseline, with 95% paired bootstrap intervals. Verdicts follow the p-values, which"
        " carry Holm's correction for the whole table; the intervals do not. Effect is the rank-biserial correlation."
    ]
    if pairing.tune:
        notes.append(f"Each arm's {pairing.tune} was chosen on half of the trials, and is compared on the other half.")
    # What every row shares is said once, to leave room for the verdict and the note.
    shared = {column: rows[0][column] for column in ("baseline", "metric", "note") if frame[column].nunique() == 1}
    if said_once := " ".join(f"{column.capitalize()}: {text}." for column, text in shared.items() if text):
        notes.insert(0, said_once)
    table = arm_table([pair.arm for pair in pairing.contrasts], rows, notes)
    return table._replace(cells=table.cells.drop(columns=list(shared)))


def _cells(row: Any) -> dict[str, str]:
    metric = describe(row.metric)
    return {
        "baseline": row.baseline,
        "metric": metric.title,
        "pairs": f"{row.trials:,}",
        "mean": format_number(row.mean, metric.percent),
        "difference": format_estimate(Estimate(row.difference, row.low, row.high, row.trials), metric.percent),
        "effect": f"{row.effect_size:z.2f}",
        "p (Holm)": format_p(row.p_holm),
        "verdict": row.verdict,
        "note": row.note,
    }
