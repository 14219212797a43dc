"""Measures how well one measure of a graph predicts its error, when its whole family is left out of the fit."""

import numpy as np
from jaxtyping import Float
from scipy import optimize, stats

ByGraph = Float[np.ndarray, "families trials"]


def held_out_losses(measures: ByGraph, errors: ByGraph) -> Float[np.ndarray, "2 trials"]:
    """Each trial's squared error of prediction, from the measure and from the other families' mean alone.

    The fit is the best monotone curve, so no measure gains or loses by the scale that it is given on. Trials are
    paired, and the losses are in units of the second row's mean, so that tasks can be pooled.

    Example:
        >>> sizes = np.array([[1.0, 2.0], [1.0, 2.0], [1.0, 2.0]])
        >>> held_out_losses(sizes, 10 - sizes).tolist()
        [[0.0, 0.0], [1.0, 1.0]]
    """
    ranks = stats.rankdata(measures, method="dense").reshape(measures.shape)
    losses = np.zeros((2, errors.shape[1]))
    for family, left_out in enumerate(errors):
        other_ranks, other_errors = (np.delete(values, family, axis=0).ravel() for values in (ranks, errors))
        losses[0] += (left_out - np.interp(ranks[family], *_monotone_fit(other_ranks, other_errors))) ** 2
        losses[1] += (left_out - other_errors.mean()) ** 2
    return losses / losses[1].mean()


def _monotone_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct x, and at each the rising or falling curve that is nearest to y in least squares."""
    places, groups, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(groups, y) / counts
    curves = [optimize.isotonic_regression(means, weights=counts, increasing=rises).x for rises in (True, False)]
    return places, min(curves, key=lambda curve: counts @ (curve - means) ** 2)
