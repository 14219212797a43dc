"""Spearman's rank correlation, with an interval that allows for points that share their luck."""

import numpy as np

from swjax.analysis.statistics.intervals import Estimate, t_quantile

MIN_CLUSTERS = 5
MAX_JACKKNIFE_GROUPS = 100
# Fieller, Hartley and Pearson's variance of atanh(ρ), for n independent points, is this over n − 3.
RANK_VARIANCE = 1.06


def rank_correlation(x: np.ndarray, y: np.ndarray, clusters: np.ndarray) -> Estimate:
    """Spearman's ρ with its 95% interval, from a jackknife of atanh(ρ) that leaves out whole clusters.

    Points of one cluster may depend on each other, as arms do that share a trial's data and initial weights.
    The variance is never taken to be less than that of independent points.
    The estimate is NaN where x or y is constant, and its `trials` counts the clusters.

    Example:
        >>> x = np.arange(5.0)
        >>> round(rank_correlation(x, np.array([1, 3, 2, 5, 4]), clusters=x).mean, 2)
        0.8
    """
    labels, clusters = np.unique(clusters, return_inverse=True)
    rho = _spearman(x, y)
    if np.isnan(rho):
        return Estimate(np.nan, np.nan, np.nan, len(labels))
    unbounded = Estimate(rho, -1.0, 1.0, len(labels))
    if len(labels) < MIN_CLUSTERS:
        return unbounded
    n_groups = min(len(labels), MAX_JACKKNIFE_GROUPS)
    kept = (clusters % n_groups != group for group in range(n_groups))
    left_out = np.array([_spearman(x[points], y[points]) for points in kept])
    if np.isnan(left_out).any():
        return unbounded
    limit = 1 - 1 / len(x) ** 2  # keeps atanh finite when the ranks agree perfectly
    variance = (n_groups - 1) * np.arctanh(np.clip(left_out, -limit, limit)).var()
    variance = max(variance, RANK_VARIANCE / (len(x) - 3))
    margin = t_quantile(n_groups - 1) * np.sqrt(variance)
    centre = np.arctanh(np.clip(rho, -limit, limit))
    return Estimate(rho, rho, rho, len(labels)).widened(np.tanh(centre - margin), np.tanh(centre + margin))


def _spearman(x: np.ndarray, y: np.ndarray) -> float:
    from scipy import stats  # Every sweep imports this module for its figure, and `scipy.stats` is slow to import.

    if len(np.unique(x)) < 2 or len(np.unique(y)) < 2:
        return np.nan
    return float(np.corrcoef(stats.rankdata([x, y], axis=1))[0, 1])
