"""Puts the outcomes of a study into a few sentences."""

import math
from collections.abc import Sequence

from swjax.replication.studies.contests import (
    BETTER,
    NO_BASELINE,
    NO_EFFECT,
    OPEN,
    WORSE,
    Contest,
    Outcome,
    largest_effect,
)

_CLAUSES = {
    BETTER: "beats {rivals} by {means} points",
    WORSE: "loses to {rivals} by {means} points",
    NO_BASELINE: "cannot be judged against {rivals}, which did not learn",
}


def short_answer(contest: Contest) -> str:
    """The word or two that say whether the subject beats its rivals."""
    verdicts = {outcome.verdict for outcome in contest.outcomes}
    if verdicts == {BETTER}:
        return "Yes"
    if BETTER in verdicts:
        return "In part"
    return "No" if verdicts <= {WORSE, NO_EFFECT} else "Not shown"


def describe_contest(contest: Contest) -> str:
    """A sentence for each kind of clear outcome, and one that bounds all the other differences."""
    clauses = []
    for verdict, clause in _CLAUSES.items():
        outcomes = [outcome for outcome in contest.outcomes if outcome.verdict == verdict]
        if outcomes:
            means = span([100 * abs(outcome.difference.mean) for outcome in outcomes])
            clauses.append(clause.format(rivals=_rivals(contest, outcomes), means=means))

    close = [outcome for outcome in contest.outcomes if outcome.verdict in (NO_EFFECT, OPEN)]
    if close:
        bound = _bound_text(max(largest_effect(outcome.difference) for outcome in close))
        within = f"is within {bound} points"
        clauses.append(f"{within} in the other cases" if clauses else f"{within} of {contest.every_rival}")
    return f"{contest.subject} {'. It '.join(clauses)}."


def span(values: Sequence[float], decimals: int = 1) -> str:
    """The least and the greatest value, or one number if they read the same.

    Example:
        >>> span([0.52, 1.24, 0.8]), span([0.52, 0.54])
        ('0.5 to 1.2', '0.5')
    """
    return " to ".join(dict.fromkeys(f"{value:.{decimals}f}" for value in (min(values), max(values))))


def listed(words: Sequence[str]) -> str:
    """The words as "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _bound_text(share: float) -> str:
    """A bound in points. It is rounded up, so that it still holds."""
    return f"{math.ceil(1000 * share) / 10:.1f}" if math.isfinite(share) else "any number of"


def _rivals(contest: Contest, outcomes: Sequence[Outcome]) -> str:
    """The words for the rivals in these outcomes. A data set is named only where the other's outcome differs."""
    all_rivals = {outcome.rival for outcome in contest.outcomes}
    all_tasks = {outcome.task for outcome in contest.outcomes}
    rivals_by_place: dict[str, list[str]] = {}
    for rival in dict.fromkeys(outcome.rival for outcome in outcomes):
        tasks = [outcome.task for outcome in outcomes if outcome.rival == rival]
        place = "" if set(tasks) == all_tasks else f" on {listed(tasks)}"
        rivals_by_place.setdefault(place, []).append(rival)
    phrases = [
        (contest.every_rival if set(rivals) == all_rivals else contest.some_rivals.format(listed(rivals))) + place
        for place, rivals in sorted(rivals_by_place.items())
    ]
    return ", and ".join(phrases)
