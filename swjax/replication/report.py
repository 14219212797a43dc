"""The report of `swjax reproduce`: one page, the figures, and the tables as Markdown and CSV."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from swjax.analysis.figures.canvas import add_warning
from swjax.analysis.page import Section, save_figure, write_page
from swjax.analysis.report import Report
from swjax.replication.claims_table import claims_frame, claims_table, claims_text
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.scores import Results
from swjax.replication.verdicts import judge

QUICK = "QUICK RUN: too few trials and epochs to cite."


def write_report(results: Mapping[str, Results], folder: Path, quick: bool, skipped: Sequence[str]) -> Report:
    """Judges and draws each experiment's results, and writes it all to `folder`."""
    warning = QUICK if quick else ""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    judgements = [
        judge(EXPERIMENTS[name].source, claim, own)
        for name, own in results.items()
        for claim in EXPERIMENTS[name].claims
    ]
    details = [section for name, own in results.items() for section in _sections(name, own, folder, warning)]
    sections = [Section("Skipped", listing="\n".join(skipped))] if skipped else []
    paths = [folder / "report.html", folder / "figures", _write_markdown(folder / "tables.md", details, warning)]
    if judgements:
        table = claims_table(judgements)
        sections.append(Section("Claims", table=table))
        paths += [_write_markdown(folder / "claims.md", sections[-1:], warning), folder / "claims.csv"]
        claims_frame(judgements).assign(quick=quick).to_csv(paths[-1], index=False)
        text = claims_text(table)
    else:
        text = "\n\n".join(f"{section.title}\n\n{section.table}" for section in details if section.table)
    write_page(paths[0], "swjax reproduce", sections + details, warning=warning, facts=_facts(results))
    return Report("\n\n".join(filter(None, [warning, text, *skipped, warning])), paths)


def _sections(name: str, results: Results, folder: Path, warning: str) -> list[Section]:
    experiment = EXPERIMENTS[name]
    title, figure = f"{experiment.source}: {experiment.subject}", experiment.figure(results)
    add_warning(figure, warning)
    png, _ = save_figure(figure, folder / "figures", name)
    trials = " or ".join(f"{count:,}" for count in sorted({result.sizes["trial"] for result in results.values()}))
    tables = experiment.tables(results) if experiment.tables else {}
    return [
        Section(title, f"Preset {name}; trials: {trials}.", images=[(title, png)]),
        *(Section(f"{experiment.source}. {heading}", table=table) for heading, table in tables.items()),
    ]


def _write_markdown(path: Path, sections: Sequence[Section], warning: str) -> Path:
    parts = [f"### {section.title}\n\n{section.table.markdown()}" for section in sections if section.table]
    path.write_text("\n\n".join([f"**{warning}**"] * bool(warning) + parts) + "\n", encoding="utf-8")
    return path


def _facts(results: Mapping[str, Results]) -> dict[str, str]:
    attributes = {
        key: value for own in results.values() for result in own.values() for key, value in result.attrs.items()
    }
    return {"device": attributes["device"], **json.loads(attributes["versions"])} if "versions" in attributes else {}
