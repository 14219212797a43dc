"""The rule that turns intervals into verdicts."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from swjax.analysis.statistics.intervals import Estimate
from swjax.replication.scores import NotRun, Results

REPLICATES, FAILS, INCONCLUSIVE, NOT_RUN = "replicates", "does not replicate", "inconclusive", "not run"
NOT_TESTABLE = "not testable from our copy"


class Margin(NamedTuple):
    """A check fails if its interval lies wholly outside `low` to `high`, and holds if it lies inside.

    Where `directional`, the paper says only that the effect is positive, and `low` is the least that would matter. An
    interval that reaches `low` then holds as soon as it excludes 0.
    """

    low: float = -math.inf
    high: float = math.inf
    percent: bool = False
    directional: bool = False
    whole: bool = False  # A count, shown without decimals.

    def judge(self, estimate: Estimate) -> str:
        """The verdict on one interval.

        Example:
            >>> margin = Margin(0.05, directional=True)
            >>> [margin.judge(Estimate(0.02, low, high, 64)) for low, high in [(0.01, 0.1), (-0.1, 0.1), (0.01, 0.04)]]
            ['replicates', 'inconclusive', 'does not replicate']
        """
        if estimate.high < self.low or estimate.low > self.high:
            return FAILS
        inside = estimate.low > 0 if self.directional else self.low <= estimate.low and estimate.high <= self.high
        return REPLICATES if inside else INCONCLUSIVE


class Check(NamedTuple):
    """One number that a claim implies."""

    label: str
    measure: Callable[[Results], Estimate]
    margin: Margin


class Claim(NamedTuple):
    """What a paper says, which is true only if all its checks are. With none, our copy lacks what a test needs."""

    text: str
    checks: Sequence[Check]


class Finding(NamedTuple):
    """`estimate` is None for a check that was not run."""

    check: Check
    estimate: Estimate | None
    verdict: str


class Judgement(NamedTuple):
    """`readings` has the same claim under other readings of its paper, by their names."""

    source: str
    claim: str
    findings: list[Finding]
    verdict: str
    readings: Mapping[str, "Judgement"] = {}


def judge(source: str, claim: Claim, results: Results) -> Judgement:
    """One failed check refutes a claim. Short of that, a claim with a check that was not run gets no verdict."""
    findings = [_measure(check, results) for check in claim.checks]
    verdicts = {finding.verdict for finding in findings}
    overall = next((each for each in (FAILS, NOT_RUN, INCONCLUSIVE, REPLICATES) if each in verdicts), NOT_TESTABLE)
    return Judgement(source, claim.text, findings, overall)


def _measure(check: Check, results: Results) -> Finding:
    try:
        estimate = check.measure(results)
    except NotRun:
        return Finding(check, None, NOT_RUN)
    return Finding(check, estimate, check.margin.judge(estimate))
