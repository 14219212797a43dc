"""The CSV file of a result, which has a row for each trial and is safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd
import xarray as xr

from swjax.analysis.arms import arm_dimensions, partial_notice

# Text that a spreadsheet would run as a formula. A signed number is only a number.
FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)([\t\r]|\s*[=+\-@])")


def write_trials(result: xr.Dataset, path: Path) -> Path:
    """Writes the labels and scores of every trial, failed and unrun ones included, as CSV.

    Example:
        >>> result = xr.Dataset({"error": (("arm", "trial"), [[0.5]])}, {"arm": ["=1+1"]})
        >>> write_trials(result, getfixture("tmp_path") / "trials.csv").read_text().split()
        ['arm,trial,error', "'=1+1,0,0.5"]
    """
    dimensions = [*arm_dimensions(result), "trial"]
    scores = result.drop_dims(set(result.dims) - set(dimensions))
    if "trial" not in scores.dims:
        scores = scores.expand_dims("trial")
    frame = scores.to_dataframe(dim_order=dimensions).reset_index()
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].map({label: _as_text(str(label)) for label in frame[name].unique()})
    if partial_notice(result):
        frame["partial"] = True
    frame.to_csv(path, index=False, lineterminator="\r\n")  # RFC 4180, which also gets a lone CR in a label quoted
    return path


def _as_text(label: str) -> str:
    return f"'{label}" if FORMULA.match(label) else label
