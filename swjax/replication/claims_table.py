"""The judged claims as a table, as text for a terminal, and as numbers."""

import collections
import math
import re
import textwrap
from collections.abc import Sequence

import pandas as pd

from swjax.analysis.tables import NOTE_WIDTH, Table, format_estimate, format_number
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, NOT_RUN, REPLICATES, Finding, Judgement, Margin

_MARKS = {REPLICATES: "✓", FAILS: "✗", INCONCLUSIVE: "?", NOT_RUN: "–"}
_KEY = (
    "Each line is a check, with its 95% interval and its margin: ✓ holds, ✗ the interval excludes the margin,"
    " ? neither, – not run. A claim replicates if all its checks hold, and does not if one fails."
)
_RECONSTRUCTION = (
    "Verdicts on the ESLA paper hold under our reconstruction: our copy has lost its equations and tables, so the"
    " update rule, the networks, the targets and the landscape are ours."
)


def claims_table(judgements: Sequence[Judgement]) -> Table:
    """A row for each claim, with a line in it for each check."""
    rows = [
        {
            "source": judgement.source,
            "claim": judgement.claim,
            "estimate": "\n".join(map(_describe_finding, judgement.findings)),
            "verdict": _verdict(judgement),
        }
        for judgement in judgements
    ]
    counts = collections.Counter(judgement.verdict for judgement in judgements)
    tally = "; ".join(f"{verdict}: {counts[verdict]}" for verdict in _MARKS if counts[verdict])
    notes = [f"{tally.capitalize()}.", _KEY, *[_RECONSTRUCTION] * any(map(_is_reconstructed, judgements))]
    return Table(pd.DataFrame(rows), notes)


def claims_text(table: Table) -> str:
    """`claims_table` is too wide for a terminal, so each row becomes a paragraph."""
    paragraphs = [
        f"{textwrap.fill(f'{row.source}: {row.claim}', NOTE_WIDTH)}\n"
        + textwrap.indent(f"{row.estimate}\n=> {row.verdict}", "    ")
        for row in table.cells.itertuples()
    ]
    return "\n\n".join([*paragraphs, *(textwrap.fill(note, NOTE_WIDTH) for note in table.notes)])


def claims_frame(judgements: Sequence[Judgement]) -> pd.DataFrame:
    """A row for each check, with its numbers unrounded."""
    return pd.DataFrame(
        {"source": judgement.source, "claim": judgement.claim, "verdict": _verdict(judgement), "check": check.label}
        | dict(zip(("estimate", "low", "high", "trials"), estimate or [math.nan] * 4, strict=True))
        | {"margin_low": check.margin.low, "margin_high": check.margin.high, "check_verdict": verdict}
        for judgement in judgements
        for check, estimate, verdict in judgement.findings
    )


def _is_reconstructed(judgement: Judgement) -> bool:
    return judgement.source.startswith("ESLA") and judgement.verdict != NOT_RUN


def _verdict(judgement: Judgement) -> str:
    return judgement.verdict + " under our reconstruction" * _is_reconstructed(judgement)


def _describe_finding(finding: Finding) -> str:
    check, estimate, verdict = finding
    value = NOT_RUN if estimate is None else format_estimate(estimate, check.margin.percent)
    text = f"{_MARKS[verdict]} {check.label}: {value} ({_describe_margin(check.margin)})"
    return re.sub(r"\.0+(?![\d%])", "", text) if check.margin.whole else text


def _describe_margin(margin: Margin) -> str:
    low, high = (format_number(limit, margin.percent) for limit in (margin.low, margin.high))
    if margin.directional:
        return f"margin {low}"
    return (
        f"at most {high}"
        if margin.low == -math.inf
        else f"at least {low}"
        if margin.high == math.inf
        else f"{low} to {high}"
    )
