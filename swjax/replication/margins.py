"""The margins that the verdicts rest on. docs/replication.md says how they were set. None may follow a result."""

from swjax.replication.verdicts import Margin

# An error, or a number of epochs, relative to the baseline's.
LOWER = Margin(0.05, percent=True, directional=True)
NOT_LOWER = Margin(high=LOWER.low, percent=True)
# Mean absolute errors, on a scale where guessing gives 0.5.
ERROR_GAIN = Margin(0.02, directional=True)
LITTLE_ERROR_GAIN = Margin(high=ERROR_GAIN.low)

# Graph measures have a much narrower range than errors.
SHORTER = Margin(0.01, percent=True, directional=True)
MORE_CLUSTERED = Margin(0.05, percent=True, directional=True)
PATHS_AS_SHORT = Margin(high=0.25, percent=True)
SAME_SCALING = Margin(-0.1, 0.1, percent=True)

# Differences of shares, in percentage points.
MORE_OFTEN = Margin(0.05, percent=True, directional=True)
ABOUT_AS_OFTEN = Margin(-0.1, percent=True)
MORE_ACCURATE = Margin(0.001, percent=True, directional=True)
AS_ACCURATE = Margin(-0.01, percent=True)


def about(value: float) -> Margin:
    """The margin of a factor of two, for a value that the paper reads off a curve."""
    return Margin(value / 2, 2 * value, whole=isinstance(value, int))


def within_error_bars(value: float, error: float) -> Margin:
    """The margin of twice the paper's error bar."""
    return Margin(value - 2 * error, value + 2 * error, whole=True)


def same_length(value: float) -> Margin:
    """The margin of 5% around a printed length."""
    return Margin(0.95 * value, 1.05 * value)


def same_share(value: float) -> Margin:
    """The margin of five percentage points around a printed share."""
    return Margin(value - 0.05, min(value + 0.05, 1.0), percent=True)
