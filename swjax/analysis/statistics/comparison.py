"""The paired comparison of each arm with a baseline."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.arms import arm_frame, other_names, partial_notice
from swjax.analysis.metrics import CONVERGENCE_METRICS, describe, is_final_score
from swjax.analysis.statistics.baselines import Baseline
from swjax.analysis.statistics.intervals import Estimate, mean_interval, share_difference_interval
from swjax.analysis.statistics.judgement import Evidence, ranked_sample, verdict, weigh
from swjax.analysis.statistics.oddities import NO_PATH, UNCHANGED
from swjax.analysis.statistics.pairing import Pair, Pairing, pair_arms
from swjax.analysis.statistics.significance import (
    MIN_UNTIED_PAIRS,
    are_independent_outcomes,
    holm,
    rank_biserial,
    rank_test,
)
from swjax.analysis.text_tables import NOT_APPLICABLE, Table, arm_table, format_estimate, format_number, format_p
from swjax.analysis.wirings import has_no_path, kept_first_wiring, link_counts
from swjax.errors import InputError

# Arms whose numbers of links differ by more than this share of the baseline's get a note.
LINK_TOLERANCE = 0.1


def compare(
    result: xr.Dataset,
    baseline: Baseline = None,
    metric: str | None = None,
    *,
    epoch: int | None = None,
    tune: str | None = None,
) -> pd.DataFrame:
    """Compares each arm, trial by trial, with the baseline that shares its other labels.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        baseline: A label ("rprop", 0), "dimension=label", or {dimension: label}. By default Rprop, the
            regular network, or else the first label.
        metric: A variable with one number a trial, or "capped_epochs". By default the test score, else
            the capped epochs where there is a target, else the training error.
        epoch: Compare the weights of this recorded epoch, and not the kept weights.
        tune: A dimension, such as "learning_rate". Each arm takes its best value on half of the trials,
            and is compared on the other half.

    Returns:
        A row for each distinct arm but the baselines. `difference` is the arm's mean minus the baseline's, with a
        95% interval from `low` to `high`. `verdict` follows `p_holm`, which allows for all the rows at once; an arm
        that diverges is worse. `note` says so, and explains whatever else is missing or doubtful.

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
    evidence = [weigh(pair) for pair in pairs]
    rows = [_row(pairing, pair, each) for pair, each in zip(pairs, evidence, strict=True)]
    frame = arm_frame([pair.arm for pair in pairs], rows, without=pairing.tune)
    adjusted, tested = np.ones(len(frame)), frame["trials"].to_numpy() > 0
    adjusted[tested] = holm(frame["p"].to_numpy()[tested])
    frame.insert(frame.columns.get_loc("p") + 1, "p_holm", adjusted)
    frame.insert(frame.columns.get_loc("p") + 2, "verdict", list(map(verdict, pairs, evidence, adjusted)))
    if any(pair.twins for pair in pairs):
        frame["same_as"] = [other_names(pair.arms) for pair in pairs]
    return frame.assign(partial=True) if partial_notice(pairs[0].arm.result) else frame


def _row(pairing: Pairing, pair: Pair, evidence: Evidence) -> dict[str, Any]:
    paired = pair.paired()
    arm_scores, baseline_scores = (np.where(paired, scores, np.nan) for scores in pair.scores(pair.metric))
    estimate, interval = _difference(pair)
    ranked = ranked_sample(pair)
    arm_diverged, baseline_diverged = pair.diverged()
    row: dict[str, Any] = {"baseline": pairing.baseline_name(pair), "metric": pair.metric}
    if pairing.tune:
        row |= {
            pairing.tune: pair.arm.labels[pairing.tune],
            f"baseline_{pairing.tune}": pair.baseline.labels[pairing.tune],
            "at_edge": pairing.at_edge(pair.arm),
            "baseline_at_edge": pairing.baseline_at_edge(pair),
        }
    row["trials"] = int(paired.sum())
    if pair.arm.has_repeats:
        row["graphs"] = estimate.trials
    return row | {
        "mean": mean_interval(pair.sample(arm_scores).values).mean,
        "baseline_mean": mean_interval(pair.sample(baseline_scores).values).mean,
        "difference": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "interval": interval,
        "effect_size": rank_biserial(ranked.values),
        "p": evidence.p,
        "test": evidence.test,
        "p_wilcoxon": np.nan if ranked.overlap else rank_test(ranked.values).p,
        "judged_by": evidence.grounds,
        "diverged": int(arm_diverged.sum()),
        "baseline_diverged": int(baseline_diverged.sum()),
        "sampling": pair.arm.sampling,
        "note": "; ".join(_notes(pairing, pair, evidence, int(paired.sum()))),
    }


def _difference(pair: Pair) -> tuple[Estimate, str]:
    """The mean difference with its interval, cut to what two scores can differ by, and the name of that interval."""
    differences, overlap = pair.differences(pair.metric)
    if pair.metric == "converged" and are_independent_outcomes(differences, overlap):
        return share_difference_interval(differences), "Agresti-Min"
    arm_scores, baseline_scores = pair.scores(pair.metric)
    arm_low, arm_high = pair.arm.limits(pair.metric, arm_scores)
    baseline_low, baseline_high = pair.baseline.limits(pair.metric, baseline_scores)
    estimate = mean_interval(differences, overlap).clipped(arm_low - baseline_high, arm_high - baseline_low)
    return estimate, "corrected resampled t" if overlap else "paired t"


def _notes(pairing: Pairing, pair: Pair, evidence: Evidence, trials: int) -> list[str]:
    if trials == 0:
        return [_why_unpaired(pair)]
    differences = pair.differences(pair.metric).values
    arm_diverged, baseline_diverged = (int(diverged.sum()) for diverged in pair.diverged())
    every_one_diverged = trials in (arm_diverged, baseline_diverged)
    untied = np.count_nonzero(differences)
    few_differ = 0 < untied < MIN_UNTIED_PAIRS and untied <= len(differences) / 2
    unit = pair.arm.unit
    notes = {
        f"diverged in {arm_diverged:,} of {trials:,} trials": arm_diverged,
        f"baseline diverged in {baseline_diverged:,} of {trials:,} trials": baseline_diverged,
        "judged by ranks": evidence.grounds == "ranks" and not every_one_diverged,
        f"one {unit}": len(differences) == 1,
        f"equal in every {unit}": untied == 0 and not every_one_diverged,
        f"few {unit}s differ": few_differ and not every_one_diverged,
        "infinite values have no mean": np.isinf(differences).any(),
        "neither converged": pair.metric in CONVERGENCE_METRICS and not np.nansum(pair.scores("converged")),
        "the losses differ in kind": pair.metric == "training_loss" and _losses_differ(pair),
        f"{pairing.tune} at the grid's edge": pairing.at_edge(pair.arm),
        f"baseline's {pairing.tune} at the grid's edge": pairing.baseline_at_edge(pair),
    }
    return [note for note, applies in notes.items() if applies] + _oddity_notes(pair) + _size_notes(pair)


def _why_unpaired(pair: Pair) -> str:
    """The note for an arm and a baseline that have no trial in common with a score."""
    both = pair.arm, pair.baseline
    if not all(arm.has("error") for arm in both):
        return "not run"
    title = describe(pair.metric).title
    reasons = (f"both have no {title}", f"one of the two has no {title}", "no compared trial has run in both")
    return reasons[sum(arm.has(pair.metric) for arm in both)]


def _oddity_notes(pair: Pair) -> list[str]:
    """The notes that count the paired trials with no path to an output, and those whose wiring never changed."""
    paired = pair.paired()
    notes = []
    for arm, whose in ((pair.arm, ""), (pair.baseline, "in the baseline, ")):
        found = {NO_PATH: has_no_path(arm, pair.epoch)}
        if pair.epoch is None:  # Only the kept links are stored.
            found[UNCHANGED] = kept_first_wiring(arm)
        for oddity, mask in found.items():
            if count := mask[pair.trials][paired].sum():
                notes.append(whose + oddity.phrase(count, paired.sum()))
    return notes


def _losses_differ(pair: Pair) -> bool:
    return pair.arm.settings.get("loss") != pair.baseline.settings.get("loss")


def _size_notes(pair: Pair) -> list[str]:
    """A note if the two networks differ much in links, or failing that in live links: size may explain the result."""
    paired = pair.paired()
    for name in ("links", "live_links"):
        counts = (link_counts(arm, name, pair.epoch) for arm in (pair.arm, pair.baseline))
        in_arm, in_baseline = (each[pair.trials][paired].mean() for each in counts)
        if abs(in_arm - in_baseline) > LINK_TOLERANCE * in_baseline:
            return [f"{in_arm:,.0f} {describe(name).title} against {in_baseline:,.0f}"]
    return []


def difference_of(row: Any) -> Estimate:
    """The difference in a row of `compare`'s frame, with its interval."""
    return Estimate(row.difference, row.low, row.high, getattr(row, "graphs", row.trials))


def _holds_diverged_scores(row: Any) -> bool:
    """Whether a row's difference holds the last finite scores of diverged trials, which may be anything."""
    return is_final_score(row.metric) and bool(row.diverged or row.baseline_diverged)


def verdict_text(row: Any) -> str:
    """A row's verdict, which names divergence where that decided it."""
    reasons = {"worse": ": diverges", "better": ": baseline diverges"} if row.judged_by == "divergence" else {}
    return row.verdict + reasons.get(row.verdict, "")


def comparison_table(pairing: Pairing, frame: pd.DataFrame) -> Table:
    """The frame from `compare_pairs(pairing)`, as a table of text."""
    rows = [_cells(row) for row in frame.itertuples()]
    notes = [_method_note(frame)]
    if any(map(_holds_diverged_scores, frame.itertuples())):
        notes.append("A diverged trial loses to any other in the tests. In the means it keeps its last finite score.")
    if pairing.tune:
        notes.append(f"Each arm's {pairing.tune} was chosen on half of the trials, and is compared on the other half.")
    # What every row shares is said once, to leave room for the verdict and the note.
    shared = {column: rows[0][column] for column in ("baseline", "metric", "note") if frame[column].nunique() == 1}
    if said_once := " ".join(f"{column.capitalize()}: {text}." for column, text in shared.items() if text):
        notes.insert(0, said_once)
    table = arm_table([pair.arms for pair in pairing.contrasts], rows, notes)
    return table._replace(cells=table.cells.drop(columns=list(shared)))


def _method_note(frame: pd.DataFrame) -> str:
    """The note that names the intervals and the tests which these rows rest on."""
    tests = " or ".join(frame["test"].unique())
    intervals = " or ".join(frame["interval"].unique())
    return (
        f"Differences are arm minus baseline, with 95% {intervals} intervals. Test: {tests}. Verdicts follow the"
        " p-values, which carry Holm's correction for the whole table; the intervals do not. Effect is the"
        " rank-biserial correlation."
    )


def _cells(row: Any) -> dict[str, str]:
    metric = describe(row.metric)
    difference = difference_of(row)
    cells = {
        "baseline": row.baseline,
        "metric": metric.title,
        "pairs": f"{difference.trials:,}",
        "mean": format_number(row.mean, metric.percent),
        "difference": format_estimate(difference, metric.percent),
        "effect": f"{row.effect_size:z.2f}",
        "p (Holm)": format_p(row.p_holm),
        "verdict": verdict_text(row),
        "note": row.note,
    }
    if _holds_diverged_scores(row) and row.trials in (row.diverged, row.baseline_diverged):
        cells["difference"] = NOT_APPLICABLE
        cells["mean"] = "diverged" if row.diverged == row.trials else cells["mean"]
    return cells
