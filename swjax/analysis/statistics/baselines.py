"""The place of the baseline in a result: its position in each dimension that defines it."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from swjax.analysis.arms import arm_dimensions, check_dimension, is_numeric, label_text, varied_dimensions
from swjax.errors import InputError

Baseline = str | float | Mapping[str, str | float] | None

# A default baseline is looked for in these dimensions, in order. Each comes with its usual control.
DEFAULT_BASELINES = {
    "optimizer": "rprop",
    "control": "none",
    "plasticity": "static",
    "wiring": "mlp",
    "n_rewire": 0,
    "rewire_fraction": 0,
    "density": 1,
    "arm": None,
}


def default_baseline(result: xr.Dataset, tune: str | None) -> dict[str, int]:
    """The usual control of the first swept dimension that has one, or else a dimension's first label."""
    varied = varied_dimensions(result)
    preferred = [dimension for dimension in DEFAULT_BASELINES if dimension in varied]
    # Scores on different tasks are seldom worth comparing.
    ranked = sorted(preferred + varied, key=lambda dimension: (dimension == "task", dimension == tune))
    if not ranked:
        return {}
    return {ranked[0]: _position(result, ranked[0], DEFAULT_BASELINES.get(ranked[0])) or 0}


def locate_baseline(result: xr.Dataset, baseline: str | float | Mapping[str, Any]) -> dict[str, int]:
    """The place of a baseline that is given as a label, as "dimension=label", or as a mapping."""
    if isinstance(baseline, Mapping):
        return {dimension: _required_position(result, dimension, label) for dimension, label in baseline.items()}
    positions = {dimension: _position(result, dimension, baseline) for dimension in arm_dimensions(result)}
    found = {dimension: position for dimension, position in positions.items() if position is not None}
    if len(found) > 1:
        example = f"{next(iter(found))}={baseline}"
        raise InputError(f"baseline={baseline!r} is a label of {' and '.join(found)}; name one, as in {example!r}")
    if found:
        return found
    if isinstance(baseline, str) and "=" in baseline:
        assignments = (part.partition("=") for part in baseline.split(","))
        return locate_baseline(result, {dimension.strip(): label.strip() for dimension, _, label in assignments})
    choices = "; ".join(f"{dimension}: {_choices(result, dimension)}" for dimension in arm_dimensions(result))
    raise InputError(f"baseline={baseline!r} is no label of this result ({choices or 'it has one arm'})")


def _required_position(result: xr.Dataset, dimension: str, label: Any) -> int:
    check_dimension(result, "baseline", dimension)
    position = _position(result, dimension, label)
    if position is None:
        raise InputError(f"baseline: {dimension} has no label {label!r}; choose from {_choices(result, dimension)}")
    return position


def _position(result: xr.Dataset, dimension: str, wanted: Any) -> int | None:
    """The position of a label, or None. Labels are matched as text, since a command line gives "1e-2" for 0.01."""
    if is_numeric(result, dimension):
        try:
            wanted = float(wanted)
        except (TypeError, ValueError):
            return None
    labels = [label_text(label) for label in result[dimension].values]
    return labels.index(label_text(wanted)) if label_text(wanted) in labels else None


def _choices(result: xr.Dataset, dimension: str) -> str:
    return ", ".join(map(label_text, result[dimension].values))
