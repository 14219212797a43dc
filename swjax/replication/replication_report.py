"""The report of `swjax reproduce`: one page, the figures, and the tables as Markdown and CSV."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from swjax.analysis.figures.canvas import add_warning
from swjax.analysis.page import Section, save_figure, write_page
from swjax.analysis.run_report import Report
from swjax.analysis.text_tables import Table
from swjax.replication.claims_table import claim_tables, claims_frame, claims_text
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.manual import write_manual
from swjax.replication.scores import Results
from swjax.replication.verdicts import Judgement

QUICK = "QUICK RUN: too few trials and epochs to cite."


def write_report(
    results: Mapping[str, Results],
    judgements: Sequence[Judgement],
    folder: Path,
    quick: bool = False,
    skipped: Sequence[str] = (),
    manual: Path | None = None,
) -> Report:
    """Draws each experiment's results, and writes it all to `folder`, and to the pages in `manual`."""
    warning = QUICK if quick else ""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tables = {name: EXPERIMENTS[name].tables(own) for name, own in results.items()}
    details = [
        section
        for name, own in results.items()
        for section in [_figure_section(name, own, folder, warning), *_sections(tables[name], EXPERIMENTS[name].source)]
    ]
    sections = [Section("Skipped", listing="\n".join(skipped))] if skipped else []
    paths = [folder / "report.html", folder / "figures", _write_markdown(folder / "tables.md", details, warning)]
    if judgements:
        tables["claims"] = claim_tables(judgements)
        sections += _sections(tables["claims"], "Claims")
        paths += [_write_markdown(folder / "claims.md", sections, warning), folder / "claims.csv"]
        claims_frame(judgements).assign(quick=quick).to_csv(paths[-1], index=False)
        text = claims_text(judgements)
    else:
        text = "\n\n".join(f"{section.title}\n\n{section.table}" for section in details if section.table)
    write_page(paths[0], "swjax reproduce", sections + details, warning=warning, facts=_facts(results))
    if manual:
        paths += write_manual(manual, tables, folder / "figures")
    return Report("\n\n".join(filter(None, [warning, text, *skipped, warning])), paths)


def _figure_section(name: str, results: Results, folder: Path, warning: str) -> Section:
    experiment = EXPERIMENTS[name]
    title, figure = f"{experiment.source}: {experiment.subject}", experiment.figure(results)
    add_warning(figure, warning)
    png, _ = save_figure(figure, folder / "figures", name)
    trials = " or ".join(f"{count:,}" for count in sorted({result.sizes["trial"] for result in results.values()}))
    return Section(title, f"Preset {name}; trials: {trials}.", images=[(title, png)])


def _sections(tables: Mapping[str, Table], source: str) -> list[Section]:
    return [Section(f"{source}. {heading}", table=table) for heading, table in tables.items()]


def _write_markdown(path: Path, sections: Sequence[Section], warning: str) -> Path:
    parts = [f"### {section.title}\n\n{section.table.markdown()}" for section in sections if section.table]
    path.write_text("\n\n".join([f"**{warning}**"] * bool(warning) + parts) + "\n", encoding="utf-8")
    return path


def _facts(results: Mapping[str, Results]) -> dict[str, str]:
    attributes = {
        key: value for own in results.values() for result in own.values() for key, value in result.attrs.items()
    }
    return {"device": attributes["device"], **json.loads(attributes["versions"])} if "versions" in attributes else {}
