"""The trials whose networks are not what their arm's name suggests. They are counted, and stay in the means."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swjax.analysis.arms import ArmResult
from swjax.analysis.wirings import has_no_path, is_plastic, kept_first_wiring

# Where more arms than this have an oddity, one note gives their total.
MAX_NAMED_ARMS = 4


class Oddity(NamedTuple):
    """An oddity is one way in which a trial's network can mislead.

    Attributes:
        column: The name of its count in the frame of `summarize`.
        title: The heading of its count in a table.
        of_one, of_many: What is said of one such trial, and of several.
        applies_to: Tells whether an arm's trials can be checked for it.
        find: Gives a mask of the arm's trials that have it.
    """

    column: str
    title: str
    of_one: str
    of_many: str
    applies_to: Callable[[ArmResult], bool]
    find: Callable[[ArmResult], np.ndarray]

    def count(self, arm: ArmResult) -> int:
        """The number of the arm's trials that have it."""
        return int(self.find(arm).sum())

    def phrase(self, count: int, trials: int) -> str:
        """The words for so many of so many trials.

        Example:
            >>> NO_PATH.phrase(1, 4)
            '1 of 4 trials has no path to an output'
        """
        noun = "trial" if trials == 1 else "trials"
        return f"{count:,} of {trials:,} {noun} {self.of_one if count == 1 else self.of_many}"


NO_PATH = Oddity(
    column="no_path",
    title="no path",
    of_one="has no path to an output",
    of_many="have no path to an output",
    applies_to=lambda arm: arm.has("live_links"),
    find=has_no_path,
)
UNCHANGED = Oddity(
    column="unchanged_wiring",
    title="unchanged wiring",
    of_one="kept a wiring that never changed",
    of_many="kept a wiring that never changed",
    applies_to=is_plastic,
    find=kept_first_wiring,
)
ODDITIES = (NO_PATH, UNCHANGED)


def oddity_notes(oddity: Oddity, arms: Sequence[ArmResult]) -> list[str]:
    """The notes that count the trials with this oddity: one for each arm that has any, or one for them all."""
    counts = {arm: count for arm in arms if (count := oddity.count(arm))}
    named = [(arm.name(), count, arm.trials) for arm, count in counts.items()]
    if len(named) > MAX_NAMED_ARMS:
        named = [(f"In {len(counts):,} arms", sum(counts.values()), sum(arm.trials for arm in counts))]
    notes = []
    for name, count, trials in named:
        start = f"{name}: " if name else ""
        notes.append(f"{start}{oddity.phrase(count, trials)}. Such trials stay in the means.")
    return notes
