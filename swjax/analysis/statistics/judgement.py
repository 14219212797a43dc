"""Whether an arm differs from its baseline, which way, and on what grounds."""

from typing import NamedTuple

import numpy as np

from swjax.analysis.metrics import describe, is_final_score
from swjax.analysis.statistics.intervals import LEVEL
from swjax.analysis.statistics.pairing import Pair
from swjax.analysis.statistics.significance import MIN_UNTIED_PAIRS, share_test, signed_ranks, t_test, wilcoxon_test
from swjax.analysis.statistics.units import Sample


class Evidence(NamedTuple):
    """A test's p-value; whether it finds the arm above the baseline (1) or below (−1); and what it looked at."""

    p: float
    sign: float
    grounds: str


def weigh(pair: Pair) -> Evidence:
    """The evidence of the scores, or of divergence where one of the two diverges clearly more often."""
    scores = _evidence_of_scores(pair)
    direction = describe(pair.metric).direction
    extra_failures = pair.sample(np.subtract(*pair.diverged(), dtype=float)).values
    if direction == 0 or not extra_failures.any():
        return scores
    divergence = Evidence(share_test(extra_failures), -direction * np.sign(extra_failures.sum()), "divergence")
    if _only_one_ever_trains(pair):
        return divergence
    if np.count_nonzero(extra_failures) < MIN_UNTIED_PAIRS:
        return scores
    # Two tests are two chances of a false finding, so each p is doubled.
    scores, divergence = (each._replace(p=min(1.0, 2 * each.p)) for each in (scores, divergence))
    if divergence.p >= LEVEL:
        return min(scores, divergence)
    if scores.sign == divergence.sign:
        return divergence._replace(p=min(scores.p, divergence.p))
    return divergence  # Good scores in the other trials do not make up for it.


def ranked_sample(pair: Pair) -> Sample:
    """The differences for a test of ranks, in which a diverged trial loses to any other and ties with its like."""
    if not _is_judged_by_ranks(pair):
        return pair.differences(pair.metric)
    own, other = pair.diverged()
    worst = -describe(pair.metric).direction * np.inf
    differences = np.select([own & other, own, other], [0, worst, -worst], pair.trial_differences(pair.metric))
    return pair.sample(signed_ranks(differences), pair.overlap(pair.metric))


def verdict(pair: Pair, evidence: Evidence, adjusted_p: float) -> str:
    """What the evidence says once its p-value allows for the other comparisons."""
    paired = ~np.isnan(pair.trial_differences(pair.metric))
    if not paired.any():
        return "no data"
    direction = describe(pair.metric).direction
    if direction and all(diverged[paired].all() for diverged in pair.diverged()):
        return "both diverged"
    # An arm that never trains is worse without a test, however few the trials.
    if adjusted_p >= LEVEL and not (direction and _only_one_ever_trains(pair)):
        return "no clear difference"
    if direction == 0:
        return "higher" if evidence.sign > 0 else "lower"
    return "better" if direction == evidence.sign else "worse"


def _only_one_ever_trains(pair: Pair) -> bool:
    """Whether one of the two diverged in every trial, and the other in none."""
    paired = np.sum(~np.isnan(pair.trial_differences(pair.metric)))
    return sorted(diverged.sum() for diverged in pair.diverged()) == [0, paired]


def _evidence_of_scores(pair: Pair) -> Evidence:
    if _is_judged_by_ranks(pair):
        ranks = ranked_sample(pair)
        return Evidence(wilcoxon_test(*ranks), np.sign(signed_ranks(ranks.values).sum()), "ranks")
    differences, overlap = pair.differences(pair.metric)
    test = share_test if pair.metric == "converged" else t_test
    p = test(differences, overlap)
    return Evidence(p, np.sign(differences.sum()) if p < 1 else 0.0, "means")


def _is_judged_by_ranks(pair: Pair) -> bool:
    """A mean says nothing once it holds the score of a diverged trial."""
    return is_final_score(pair.metric) and bool(np.any(pair.diverged()))
