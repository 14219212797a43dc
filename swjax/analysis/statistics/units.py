"""The unit of analysis: the trial, or the graph where `repeats` trains each graph several times.

`graphs` holds each trial's graph, as a number from 0. NaN marks a trial that has not run.
"""

from typing import NamedTuple

import numpy as np


class Sample(NamedTuple):
    """A sample holds one value for each unit that has run, and the `overlap` that its intervals and tests need."""

    values: np.ndarray
    overlap: float


def graph_means(values: np.ndarray, graphs: np.ndarray) -> np.ndarray:
    """The mean of each graph's trials, or NaN where none has run.

    Example:
        >>> graph_means(np.array([1, 3, np.nan, 5]), np.array([0, 0, 1, 2])).tolist()
        [2.0, nan, 5.0]
    """
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(graphs, np.where(present, values, 0)) / np.bincount(graphs, present)


def sample_of(values: np.ndarray, graphs: np.ndarray, overlap: float = 0.0) -> Sample:
    """The graphs' means, which are independent where the trials of one graph are not."""
    means = graph_means(values, graphs)
    means, values = means[~np.isnan(means)], values[~np.isnan(values)]
    if overlap and 1 < len(means) < len(values) and np.isfinite(values).all() and means.var() > 0:
        # The luck of the one table scales with the variance of trials, and no averaging over repeats removes it.
        overlap *= values.var(ddof=1) / means.var(ddof=1)
    return Sample(means, overlap)


def share_between_graphs(values: np.ndarray, graphs: np.ndarray) -> float:
    """The share of the trials' variance that is due to their graphs: the one-way intraclass correlation.

    It discounts the spread that luck alone gives the graphs' means. It is NaN without variation or repeats.

    Example:
        >>> share_between_graphs(np.array([1.0, 1.0, 4.0, 4.0]), np.array([0, 0, 1, 1]))
        1.0
    """
    finite = np.isfinite(values)
    values = values[finite]
    _, graphs, sizes = np.unique(graphs[finite], return_inverse=True, return_counts=True)
    n_trials, n_graphs = len(values), len(sizes)
    if not 1 < n_graphs < n_trials or np.ptp(values) == 0:
        return np.nan
    means = graph_means(values, graphs)
    within = np.sum((values - means[graphs]) ** 2) / (n_trials - n_graphs)
    spread_of_means = sizes @ (means - values.mean()) ** 2 / (n_graphs - 1)
    repeats = (n_trials - sizes @ sizes / n_trials) / (n_graphs - 1)
    between = max(0.0, (spread_of_means - within) / repeats)
    return float(between / (between + within))
