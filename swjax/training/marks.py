"""The epochs at which curves are recorded: ten round numbers a decade, and the last epoch."""

import numpy as np

MAX_EPOCHS = 10**9

_TENTHS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
MARKS = np.unique([0, MAX_EPOCHS, *(tenths * 10**power // 10 for power in range(9) for tenths in _TENTHS)])


def marks_until(epochs: int) -> np.ndarray:
    """The marks of a trial of this many epochs are 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, …, `epochs`."""
    return np.append(MARKS[epochs > MARKS], [epochs])
