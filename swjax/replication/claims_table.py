"""The judged claims in three forms: tables for a page, text for a terminal, and numbers for a CSV file."""

import collections
import math
import textwrap
from collections.abc import Sequence

import pandas as pd

from swjax.analysis.text_tables import NOTE_WIDTH, Table
from swjax.replication.findings_text import KEY, describe_finding
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, NOT_RUN, NOT_TESTABLE, REPLICATES, Finding, Judgement

# A claim's source starts with the name of its paper, as in "ESLA Fig. 1".
PAPERS = ("Small-world", "ESLA")
PRIMARY_READING = "primary"
UNDER_RECONSTRUCTION = " under our reconstruction"
RECONSTRUCTION_NOTE = (
    "Verdicts on the ESLA paper hold under our reconstruction: our copy has lost its equations and tables, so the"
    " update rule, the networks and the targets are ours."
)


def claim_tables(judgements: Sequence[Judgement]) -> dict[str, Table]:
    """The tables of the claims by their headings. A table that would be empty is left out."""
    tested = [judgement for judgement in judgements if judgement.verdict != NOT_TESTABLE]
    untested = [judgement for judgement in judgements if judgement.verdict == NOT_TESTABLE]
    tables = {"Tally": _tally_table(judgements)}
    for paper in PAPERS:
        tables[f"{paper} paper"] = _paper_table(_of_paper(paper, tested))
    tables["Other readings"] = _readings_table(judgements)
    tables[NOT_TESTABLE.capitalize()] = _untested_table(untested)
    return {heading: table for heading, table in tables.items() if not table.cells.empty}


def claims_text(judgements: Sequence[Judgement]) -> str:
    """The claims for a terminal. The tables are too wide for one, so each claim becomes a paragraph."""
    paragraphs = [_paragraph(judgement) for judgement in judgements]
    notes = [textwrap.fill(note, NOTE_WIDTH) for note in _notes(judgements)]
    return "\n\n".join([*paragraphs, *notes, str(_tally_table(judgements))])


def claims_frame(judgements: Sequence[Judgement]) -> pd.DataFrame:
    """A frame with a row of unrounded numbers for each check under each reading. A claim without checks gets one."""
    rows = []
    for primary in judgements:
        for reading, judgement in {PRIMARY_READING: primary, **primary.readings}.items():
            claim: dict[str, str | float] = {
                "source": judgement.source,
                "claim": judgement.claim,
                "reading": reading,
                "verdict": _qualified_verdict(judgement),
            }
            if judgement.findings:
                rows += [claim | _numbers(finding) for finding in judgement.findings]
            else:
                rows.append(claim)
    return pd.DataFrame(rows)


def _numbers(finding: Finding) -> dict[str, str | float]:
    mean, low, high, trials = finding.estimate or (math.nan, math.nan, math.nan, math.nan)
    return {
        "check": finding.check.label,
        "estimate": mean,
        "low": low,
        "high": high,
        "trials": trials,
        "margin_low": finding.check.margin.low,
        "margin_high": finding.check.margin.high,
        "check_verdict": finding.verdict,
    }


def _tally_table(judgements: Sequence[Judgement]) -> Table:
    """The number of each paper's claims that got each verdict."""
    verdicts = [REPLICATES, FAILS, INCONCLUSIVE]
    if any(judgement.verdict == NOT_RUN for judgement in judgements):
        verdicts.append(NOT_RUN)
    rows, notes = [], []
    for paper in PAPERS:
        claims = _of_paper(paper, judgements)
        if not claims:
            continue
        counts = collections.Counter(claim.verdict for claim in claims)
        row = {
            "paper": paper + UNDER_RECONSTRUCTION if _any_reconstructed(claims) else paper,
            "claims": str(len(claims) - counts[NOT_TESTABLE]),
        }
        rows.append(row | {verdict: str(counts[verdict]) for verdict in verdicts})
        if counts[NOT_TESTABLE]:
            notes.append(f"Apart from these, {counts[NOT_TESTABLE]} claims of the {paper} paper are {NOT_TESTABLE}.")
    return Table(pd.DataFrame(rows), notes)


def _paper_table(judgements: Sequence[Judgement]) -> Table:
    """One paper's claims, each with its checks and its verdict."""
    rows = []
    for judgement in judgements:
        _paper, _, place = judgement.source.partition(" ")
        verdict = "\n".join([judgement.verdict, *_under_other_readings(judgement)])
        rows.append({"source": place, "claim": judgement.claim, "estimate": _checks(judgement), "verdict": verdict})
    return Table(pd.DataFrame(rows), _notes(judgements))


def _readings_table(judgements: Sequence[Judgement]) -> Table:
    """The failed claims under each other reading. A claim's text stands only in the first of its rows."""
    rows = []
    for primary in judgements:
        claim = primary.claim
        for reading, judgement in primary.readings.items():
            checks = _checks(judgement)
            rows.append({"claim": claim, "reading": reading, "estimate": checks, "verdict": judgement.verdict})
            claim = ""
    return Table(pd.DataFrame(rows))


def _untested_table(judgements: Sequence[Judgement]) -> Table:
    return Table(pd.DataFrame({"source": judgement.source, "claim": judgement.claim} for judgement in judgements))


def _paragraph(judgement: Judgement) -> str:
    heading = textwrap.fill(f"{judgement.source}: {judgement.claim}", NOTE_WIDTH)
    checks = [describe_finding(finding) for finding in judgement.findings]
    verdict = ", ".join([_qualified_verdict(judgement), *_under_other_readings(judgement)])
    return "\n    ".join([heading, *checks, f"=> {verdict}"])


def _checks(judgement: Judgement) -> str:
    return "\n".join(describe_finding(finding) for finding in judgement.findings)


def _under_other_readings(judgement: Judgement) -> list[str]:
    """The lines that say under which other readings a failed claim holds, or is left open."""
    if not judgement.readings:
        return []
    holding = [reading for reading, other in judgement.readings.items() if other.verdict == REPLICATES]
    undecided = [reading for reading, other in judgement.readings.items() if other.verdict == INCONCLUSIVE]
    lines = [f"holds under {'; '.join(holding) or 'no reading'}"]
    if undecided:
        lines.append(f"inconclusive under {'; '.join(undecided)}")
    return lines


def _notes(judgements: Sequence[Judgement]) -> list[str]:
    return [KEY, RECONSTRUCTION_NOTE] if _any_reconstructed(judgements) else [KEY]


def _of_paper(paper: str, judgements: Sequence[Judgement]) -> list[Judgement]:
    return [judgement for judgement in judgements if judgement.source.startswith(paper)]


def _any_reconstructed(judgements: Sequence[Judgement]) -> bool:
    """Whether any of these verdicts rests on our reconstruction of the ESLA paper."""
    return any(judgement.verdict not in (NOT_RUN, NOT_TESTABLE) for judgement in _of_paper("ESLA", judgements))


def _qualified_verdict(judgement: Judgement) -> str:
    return judgement.verdict + UNDER_RECONSTRUCTION if _any_reconstructed([judgement]) else judgement.verdict
