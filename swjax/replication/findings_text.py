"""The line of text that reports one check of a claim."""

import math

from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.text_tables import format_estimate, format_number
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, NOT_RUN, REPLICATES, Finding, Margin

MARKS = {REPLICATES: "✓", FAILS: "✗", INCONCLUSIVE: "?", NOT_RUN: "–"}
KEY = (
    "Each line is a check, with its 95% interval and its margin: ✓ holds, ✗ the interval excludes the margin,"
    " ? neither, – not run. A claim replicates if all its checks hold, and does not if one fails."
)


def describe_finding(finding: Finding) -> str:
    """The check's mark, label, estimate and margin, as in "✓ below regular: 25.4% [22.8, 27.8] (margin 5.0%)"."""
    check, estimate, verdict = finding
    value = NOT_RUN if estimate is None else _describe_estimate(estimate, check.margin)
    return f"{MARKS[verdict]} {check.label}: {value} ({_describe_margin(check.margin)})"


def _describe_estimate(estimate: Estimate, margin: Margin) -> str:
    if margin.whole:
        return f"{estimate.mean:,g} [{estimate.low:,g}, {estimate.high:,g}]"
    return format_estimate(estimate, margin.percent)


def _describe_margin(margin: Margin) -> str:
    if margin.whole:
        return f"{margin.low:,g} to {margin.high:,g}"
    low = format_number(margin.low, margin.percent)
    high = format_number(margin.high, margin.percent)
    if margin.directional:
        return f"margin {low}"
    if margin.low == -math.inf:
        return f"at most {high}"
    if margin.high == math.inf:
        return f"at least {low}"
    return f"{low} to {high}"
