"""The graphs of a result as points, each with its measures and its mean score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.arms import ArmResult, distinct, list_arms, varied_dimensions
from swjax.analysis.metrics import HIDDEN_MEASURES, describe, is_final_score
from swjax.analysis.statistics.correlation import rank_correlation
from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.statistics.units import graph_means

GRAPH_MEASURES = (*HIDDEN_MEASURES, "clustering", "path_length", "d_global", "d_local", "links")
# Clustering and path length: of the hidden graph where it has them, else of the whole network.
MAP_MEASURES = (("hidden_clustering", "hidden_path_length"), ("clustering", "path_length"))


def structure_groups(result: xr.Dataset) -> dict[str, list[ArmResult]]:
    """The distinct arms in named sets. Arms share a set if they differ only in dimensions that change the graph.

    Pooling two optimisers or tasks would put their difference down to structure.
    """
    apart = _kept_apart(result)
    groups: dict[str, list[ArmResult]] = {}
    for arm in list_arms(result):
        groups.setdefault(arm.name(apart), []).append(arm)
    different: dict[tuple[str, ...], str] = {}
    for name, arms in groups.items():
        different.setdefault(tuple(arm.identity for arm in arms), name)
    return {name: distinct(groups[name]) for name in different.values()}


def pools_graphs(arms: Sequence[ArmResult]) -> bool:
    """Whether these arms all belong to one of the `structure_groups`."""
    apart = _kept_apart(arms[0].result)
    return len({arm.name(apart) for arm in arms}) == 1


def _kept_apart(result: xr.Dataset) -> list[str]:
    return [name for name in varied_dimensions(result) if name == "task" or not _changes_graphs(result, name)]


def _changes_graphs(result: xr.Dataset, dimension: str) -> bool:
    for name in GRAPH_MEASURES:
        if name in result and dimension in result[name].dims:
            values, axis = result[name].values, result[name].dims.index(dimension)
            lowest, highest = np.fmin.reduce(values, axis), np.fmax.reduce(values, axis)
            if not np.allclose(lowest, highest, equal_nan=True):
                return True
    return False


def graph_points(arms: Sequence[ArmResult], metric: str, **measures: str) -> pd.DataFrame:
    """A frame with a row for each trained graph: `arm`, `graph`, `score`, `diverged`, and the `measures`."""
    frames = []
    for position, arm in enumerate(arms):
        diverged = arm.diverged() & is_final_score(metric)
        trials = {column: arm.scores(name) for column, name in {"score": metric, **measures}.items()}
        frame = pd.DataFrame({column: graph_means(values, arm.graphs) for column, values in trials.items()})
        frame = frame.assign(arm=position, graph=frame.index, diverged=graph_means(diverged, arm.graphs) > 0)
        frames.append(frame[frame["score"].notna()])
    return pd.concat(frames, ignore_index=True)


def correlation(points: pd.DataFrame, metric: str) -> Estimate:
    """Spearman's ρ of `x` and `score`, in which a graph that diverged ranks worst.

    The graphs with one number, across the arms, share data and initial weights, so they count as one cluster.
    """
    worst = -np.inf if describe(metric).direction > 0 else np.inf
    scores = np.where(points["diverged"], worst, points["score"])
    return rank_correlation(points["x"].to_numpy(), scores, points["graph"].to_numpy())


def count_places(arms: Sequence[ArmResult], x: str, y: str) -> int:
    """The number of different points that the graphs make on a map of two measures. It is 0 unless both vary."""
    places = np.concatenate([np.column_stack([arm.scores(x), arm.scores(y)]) for arm in arms])
    places = np.unique(places[np.isfinite(places).all(axis=1)], axis=0)
    return len(places) if len(places) and np.ptp(places, axis=0).all() else 0
