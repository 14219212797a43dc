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
    """A check is one number that a claim implies, with the margin that it must meet."""

    label: str
    measure: Callable[[Results], Estimate]
    margin: Margin


class Claim(NamedTuple):
    """A claim is true only if all its checks hold. It has none if our copy of the paper lacks what a test needs."""

    text: str
    checks: Sequence[Check]


class Finding(NamedTuple):
    """A finding is the outcome of a check. `estimate` is None for one that was not run."""

    check: Check
    estimate: Estimate | None
    verdict: str


class Judgement(NamedTuple):
    """A judgement is the outcome of a claim. `readings` has its outcomes under other readings, by their names."""

    source: str
    claim: str
    findings: list[Finding]
    verdict: str
    readings: Mapping[str, "Judgement"] = {}


def judge(source: str, claim: Claim, results: Results) -> Judgement:
    """Judges a claim. One failed check refutes it; short of that, a check that was not run leaves it "not run"."""
    findings = [_measure(check, results) for check in claim.checks]
    verdicts = {finding.verdict for finding in findings}
    for verdict in (FAILS, NOT_RUN, INCONCLUSIVE, REPLICATES):
        if verdict in verdicts:
            return Judgement(source, claim.text, findings, verdict)
    return Judgement(source, claim.text, findings, NOT_TESTABLE)


def _measure(check: Check, results: Results) -> Finding:
    try:
        estimate = check.measure(results)
    except NotRun:
        return Finding(check, None, NOT_RUN)
    return Finding(check, estimate, check.margin.judge(estimate))
