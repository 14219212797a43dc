"""The text of accuracies and errors in percentage points, with the two decimals that MNIST calls for."""

from swjax.analysis.statistics.intervals import Estimate


def points(share: float) -> str:
    """A share in percentage points."""
    return f"{100 * share:z.2f}"


def points_interval(estimate: Estimate) -> str:
    """A mean share and its interval, in percentage points.

    Example:
        >>> points_interval(Estimate(0.0148, 0.014, 0.0156, 4))
        '1.48 [1.40, 1.56]'
    """
    if estimate.trials < 2:
        return points(estimate.mean)
    return f"{points(estimate.mean)} [{points(estimate.low)}, {points(estimate.high)}]"
