"""The judgement of whether an arm differs from its baseline, which way, and on what grounds."""

from typing import Literal, NamedTuple

import numpy as np

from swjax.analysis.metrics import describe, is_final_score
from swjax.analysis.statistics.intervals import LEVEL
from swjax.analysis.statistics.pairing import Pair
from swjax.analysis.statistics.significance import MIN_UNTIED_PAIRS, mean_test, rank_test, share_test, signed_ranks
from swjax.analysis.statistics.units import Sample


class Evidence(NamedTuple):
    """The outcome of a test. `sign` is 1 if it finds the arm above the baseline, and −1 if below."""

    p: float
    test: str
    sign: float
    grounds: Literal["means", "ranks", "divergence"]


def weigh(pair: Pair) -> Evidence:
    """The evidence of the scores, or of divergence where one of the two arms diverges clearly more often."""
    scores = _evidence_of_scores(pair)
    direction = describe(pair.metric).direction
    extra_failures = pair.sample(np.subtract(*pair.diverged(), dtype=float)).values
    if direction == 0 or not extra_failures.any():
        return scores
    divergence = Evidence(*share_test(extra_failures), -direction * np.sign(extra_failures.sum()), "divergence")
    if _only_one_ever_trains(pair):
        return divergence
    if np.count_nonzero(extra_failures) < MIN_UNTIED_PAIRS:
        return scores
    # Two tests are two chances of a false finding, so both take Bonferroni's correction.
    scores = scores._replace(p=min(1.0, 2 * scores.p))
    divergence = divergence._replace(p=min(1.0, 2 * divergence.p))
    stronger = min(scores, divergence, key=lambda evidence: evidence.p)
    if divergence.p >= LEVEL:
        return stronger
    if scores.sign == divergence.sign:
        return stronger._replace(grounds="divergence")
    return divergence  # Good scores in the other trials do not make up for it.


def ranked_sample(pair: Pair) -> Sample:
    """The differences for a test of ranks, in which a diverged trial loses to any other and ties with its like."""
    if not _is_judged_by_ranks(pair):
        return pair.differences(pair.metric)
    arm_diverged, baseline_diverged = pair.diverged()
    worst = -describe(pair.metric).direction * np.inf
    differences = pair.trial_differences(pair.metric)
    differences[arm_diverged] = worst
    differences[baseline_diverged] = -worst
    differences[arm_diverged & baseline_diverged] = 0
    return pair.sample(signed_ranks(differences), pair.overlap(pair.metric))


def verdict(pair: Pair, evidence: Evidence, adjusted_p: float) -> str:
    """The verdict that the evidence gives once its p-value allows for the other comparisons."""
    paired = pair.paired()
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
    """Whether one of the two arms diverged in every trial, and the other in none."""
    return sorted(diverged.sum() for diverged in pair.diverged()) == [0, pair.paired().sum()]


def _evidence_of_scores(pair: Pair) -> Evidence:
    if _is_judged_by_ranks(pair):
        ranks, overlap = ranked_sample(pair)
        # Wilcoxon's test ranks the graphs' means again, whereas the corrected t-test takes them as they are.
        total = ranks.sum() if overlap else signed_ranks(ranks).sum()
        return Evidence(*rank_test(ranks, overlap), np.sign(total), "ranks")
    differences, overlap = pair.differences(pair.metric)
    test = share_test if pair.metric == "converged" else mean_test
    p, name = test(differences, overlap)
    return Evidence(p, name, np.sign(differences.sum()) if p < 1 else 0.0, "means")


def _is_judged_by_ranks(pair: Pair) -> bool:
    """Whether a diverged trial's score would make the means meaningless."""
    return is_final_score(pair.metric) and bool(np.any(pair.diverged()))
