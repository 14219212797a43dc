"""The judged claims as tables, as text for a terminal, and as numbers."""

import collections
import math
import textwrap
from collections.abc import Sequence

import pandas as pd

from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.text_tables import NOTE_WIDTH, Table, format_estimate, format_number
from swjax.replication.verdicts import (
    FAILS,
    INCONCLUSIVE,
    NOT_RUN,
    NOT_TESTABLE,
    REPLICATES,
    Finding,
    Judgement,
    Margin,
)

_PAPERS = ("Small-world", "ESLA")  # Each begins the sources of its claims.
_MARKS = {REPLICATES: "✓", FAILS: "✗", INCONCLUSIVE: "?", NOT_RUN: "–"}
_KEY = (
    "Each line is a check, with its 95% interval and its margin: ✓ holds, ✗ the interval excludes the margin,"
    " ? neither, – not run. A claim replicates if all its checks hold, and does not if one fails."
)
_UNDER_RECONSTRUCTION = " under our reconstruction"
_RECONSTRUCTION = (
    "Verdicts on the ESLA paper hold under our reconstruction: our copy has lost its equations and tables, so the"
    " update rule, the networks and the targets are ours."
)


def claim_tables(judgements: Sequence[Judgement]) -> dict[str, Table]:
    """The tally, each paper's claims, the other readings, and what cannot be tested; less any that would be empty."""
    tested = [judgement for judgement in judgements if judgement.verdict != NOT_TESTABLE]
    untested = [{"source": each.source, "claim": each.claim} for each in judgements if each.verdict == NOT_TESTABLE]
    tables = {
        "Tally": _tally(judgements),
        **{f"{paper} paper": _claims(_of_paper(paper, tested)) for paper in _PAPERS},
        "Other readings": _readings(judgements),
        NOT_TESTABLE.capitalize(): Table(pd.DataFrame(untested)),
    }
    return {heading: table for heading, table in tables.items() if len(table.cells)}


def claims_text(judgements: Sequence[Judgement]) -> str:
    """The tables are too wide for a terminal, so each claim becomes a paragraph."""
    notes = [_KEY, *[_RECONSTRUCTION] * any(map(_is_reconstructed, judgements))]
    filled = [textwrap.fill(note, NOTE_WIDTH) for note in notes]
    return "\n\n".join([*map(_paragraph, judgements), *filled, str(_tally(judgements))])


def claims_frame(judgements: Sequence[Judgement]) -> pd.DataFrame:
    """A row for each check under each reading, with its numbers unrounded; and one for a claim that has no check."""
    return pd.DataFrame(
        {"source": own.source, "claim": own.claim, "reading": reading, "verdict": _verdict(own)} | numbers
        for judgement in judgements
        for reading, own in {"primary": judgement, **judgement.readings}.items()
        for numbers in [*map(_numbers, own.findings)] or [{}]
    )


def _numbers(finding: Finding) -> dict[str, object]:
    check, estimate, verdict = finding
    return {
        "check": check.label,
        **dict(zip(("estimate", "low", "high", "trials"), estimate or [math.nan] * 4, strict=True)),
        "margin_low": check.margin.low,
        "margin_high": check.margin.high,
        "check_verdict": verdict,
    }


def _of_paper(paper: str, judgements: Sequence[Judgement]) -> list[Judgement]:
    return [judgement for judgement in judgements if judgement.source.startswith(paper)]


def _tally(judgements: Sequence[Judgement]) -> Table:
    shown = [REPLICATES, FAILS, INCONCLUSIVE, *{NOT_RUN} & {judgement.verdict for judgement in judgements}]
    rows, notes = [], []
    for paper in _PAPERS:
        own = _of_paper(paper, judgements)
        counts = collections.Counter(judgement.verdict for judgement in own)
        if untestable := counts.pop(NOT_TESTABLE, 0):
            notes.append(f"Apart from these, {untestable} claims of the {paper} paper are {NOT_TESTABLE}.")
        if own:
            name = paper + _UNDER_RECONSTRUCTION * any(map(_is_reconstructed, own))
            rows.append({"paper": name, "claims": str(counts.total())} | {each: str(counts[each]) for each in shown})
    return Table(pd.DataFrame(rows), notes)


def _claims(judgements: Sequence[Judgement]) -> Table:
    rows = [
        {
            "source": judgement.source.partition(" ")[2],
            "claim": judgement.claim,
            "estimate": _describe_findings(judgement),
            "verdict": "\n".join([judgement.verdict, *_under_other_readings(judgement)]),
        }
        for judgement in judgements
    ]
    return Table(pd.DataFrame(rows), [_KEY, *[_RECONSTRUCTION] * any(map(_is_reconstructed, judgements))])


def _readings(judgements: Sequence[Judgement]) -> Table:
    rows = [
        {
            "claim": "" if position else judgement.claim,
            "reading": reading,
            "estimate": _describe_findings(own),
            "verdict": own.verdict,
        }
        for judgement in judgements
        for position, (reading, own) in enumerate(judgement.readings.items())
    ]
    return Table(pd.DataFrame(rows))


def _under_other_readings(judgement: Judgement) -> list[str]:
    holding, undecided = (
        "; ".join(reading for reading, own in judgement.readings.items() if own.verdict == verdict)
        for verdict in (REPLICATES, INCONCLUSIVE)
    )
    lines = [f"holds under {holding or 'no reading'}", *[f"inconclusive under {undecided}"] * bool(undecided)]
    return lines if judgement.readings else []


def _paragraph(judgement: Judgement) -> str:
    verdict = ", ".join([_verdict(judgement), *_under_other_readings(judgement)])
    lines = [*map(_describe_finding, judgement.findings), f"=> {verdict}"]
    heading = textwrap.fill(f"{judgement.source}: {judgement.claim}", NOTE_WIDTH)
    return "\n    ".join([heading, *lines])


def _is_reconstructed(judgement: Judgement) -> bool:
    return judgement.source.startswith("ESLA") and judgement.verdict not in (NOT_RUN, NOT_TESTABLE)


def _verdict(judgement: Judgement) -> str:
    return judgement.verdict + _UNDER_RECONSTRUCTION * _is_reconstructed(judgement)


def _describe_findings(judgement: Judgement) -> str:
    return "\n".join(map(_describe_finding, judgement.findings))


def _describe_finding(finding: Finding) -> str:
    check, estimate, verdict = finding
    value = NOT_RUN if estimate is None else _describe_estimate(estimate, check.margin)
    return f"{_MARKS[verdict]} {check.label}: {value} ({_describe_margin(check.margin)})"


def _describe_estimate(estimate: Estimate, margin: Margin) -> str:
    if margin.whole:
        return f"{estimate.mean:,g} [{estimate.low:,g}, {estimate.high:,g}]"
    return format_estimate(estimate, margin.percent)


def _describe_margin(margin: Margin) -> str:
    if margin.whole:
        return f"{margin.low:,g} to {margin.high:,g}"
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
