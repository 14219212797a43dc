"""The table of Anastasiadis and Magoulas (2006), and beside it the figures that keep the failed trials."""

from typing import Any

import numpy as np
import pandas as pd

from swjax.analysis.arms import arm_frame, partial_notice
from swjax.analysis.statistics.intervals import LEVEL, mean_interval
from swjax.analysis.statistics.pairing import Pair, Pairing
from swjax.analysis.statistics.significance import holm, paired_differences, rank_test, share_test
from swjax.analysis.text_tables import NOT_APPLICABLE, Table, arm_table, format_number, format_p

NOTES = [
    "Epochs and Generalisation (test accuracy) are means over the converged trials only, as in the ESLA paper, and"
    " Performance is Convergence × Generalisation. (+) marks a difference from the baseline, in either direction, that"
    " is significant at 0.05 by Wilcoxon's test with no correction for many tests; (-) marks one that is not.",
    "The last two columns keep the failed trials: capped epochs count them as the whole limit, and McNemar's test of"
    " convergence carries Holm's correction.",
]
RESAMPLED_NOTE = "Where test rows are resampled, the corrected resampled t-test takes the place of both of these tests."


def convergence_frame(pairing: Pairing) -> pd.DataFrame:
    """A frame with a row for each of `pairing.pairs`, baselines included. Shares are fractions.

    `epochs` and `generalisation` are NaN for an arm whose `convergence` is 0. Each `p_` column tests the arm
    against its baseline; those of `epochs` and `generalisation` use the trials in which both converged.

    Example:
        >>> import xarray as xr
        >>> from swjax.analysis.statistics.pairing import pair_arms
        >>> trials = {"error": [0.1, 0.4], "converged": [True, False], "epochs_run": [30, 100]}
        >>> settings = {"arm_settings": '{"epochs": 100, "target_mse": 0.02}'}
        >>> result = xr.Dataset({name: ("trial", values) for name, values in trials.items()}, settings)
        >>> convergence_frame(pair_arms(result)).loc[0, ["epochs", "convergence", "capped_epochs"]].tolist()
        [30.0, 0.5, 65.0]
    """
    pairs = pairing.pairs
    frame = arm_frame([pair.arm for pair in pairs], [_row(pair) for pair in pairs])
    tested = np.array([not pair.is_baseline and pair.differences("converged").values.size > 0 for pair in pairs])
    adjusted = np.ones(len(frame))
    adjusted[tested] = holm(frame["p_convergence"].to_numpy()[tested])
    frame = frame.assign(p_convergence_holm=adjusted, tested=tested)
    return frame.assign(partial=True) if partial_notice(pairs[0].arm.result) else frame


def _row(pair: Pair) -> dict[str, Any]:
    converged = np.array(pair.scores("converged"))
    convergence = _mean(pair, converged[0])
    row = {"trials": int(np.sum(~np.isnan(converged[0]))), "convergence": convergence}
    for column, metric in {"epochs": "epochs_run", "generalisation": "test_accuracy"}.items():
        # A trial that has converged by the chosen epoch has ended, so its final scores are known by then.
        values, baseline = np.where(converged == 1, pair._replace(epoch=None).scores(metric), np.nan)
        row[column] = _mean(pair, values)
        differences = pair.sample_of_differences(paired_differences(values, baseline), metric)
        row[f"p_{column}"] = rank_test(*differences).p
    none_converged = convergence == 0 and pair.arm.has("test_accuracy")
    return row | {
        "performance": 0.0 if none_converged else convergence * row["generalisation"],
        "capped_epochs": _mean(pair, pair.scores("capped_epochs")[0]),
        # On outcomes of 0 or 1, Wilcoxon's exact test and McNemar's are one and the same.
        "p_convergence": share_test(*pair.differences("converged")).p,
    }


def _mean(pair: Pair, values: np.ndarray) -> float:
    return mean_interval(pair.sample(values).values).mean


def convergence_table(pairing: Pairing) -> Table:
    """The frame from `convergence_frame` as a table of text, with the paper's marks."""
    rows = [_cells(row) for row in convergence_frame(pairing).itertuples()]
    is_resampled = any(pair.arm.resamples_test_rows for pair in pairing.pairs)
    notes = [*NOTES, RESAMPLED_NOTE] if is_resampled else NOTES
    table = arm_table([pair.arms for pair in pairing.pairs], rows, notes)
    if any(pair.arm.has("test_accuracy") for pair in pairing.pairs):
        return table
    return table._replace(cells=table.cells.drop(columns=["Generalisation", "Performance"]))


def _cells(row: Any) -> dict[str, str]:
    return {
        "Epochs": "none converged" if row.convergence == 0 else _marked(row, "epochs"),
        "Convergence": _marked(row, "convergence"),
        "Generalisation": _marked(row, "generalisation"),
        "Performance": format_number(row.performance, percent=True),
        "capped epochs": format_number(row.capped_epochs),
        "McNemar p": format_p(row.p_convergence_holm) if row.tested else NOT_APPLICABLE,
    }


def _marked(row: Any, column: str) -> str:
    text = format_number(getattr(row, column), percent=column != "epochs")
    if not row.tested or text == NOT_APPLICABLE:
        return text
    return f"{text} ({'+' if getattr(row, f'p_{column}') < LEVEL else '-'})"
