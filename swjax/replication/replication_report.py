"""The report of `swjax reproduce`: one page, the figures, and the tables as Markdown, CSV and JSON."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from swjax.analysis.figures.canvas import add_warning
from swjax.analysis.page import Section, save_figure, write_page
from swjax.analysis.run_report import Report
from swjax.analysis.text_tables import NOTE_WIDTH, Table
from swjax.replication.claims_table import claim_tables, claims_frame, claims_text
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.scores import Results
from swjax.replication.verdicts import Judgement

QUICK = "QUICK RUN: too few trials and epochs to cite."
CONTENTS_FILE = "report.json"


def write_report(
    results: Mapping[str, Results],
    judgements: Sequence[Judgement],
    folder: Path,
    quick: bool = False,
    skipped: Sequence[str] = (),
) -> Report:
    """Draws each experiment's results, and writes the figures, the tables and the claims to `folder`."""
    warning = QUICK if quick else ""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tables, details = {}, []
    for name, sweeps in results.items():
        tables[name] = EXPERIMENTS[name].tables(sweeps)
        details.append(_figure_section(name, sweeps, folder, warning))
        details += _table_sections(tables[name], EXPERIMENTS[name].source)
    page = folder / "report.html"
    paths = [page, folder / "figures", _write_markdown(folder / "tables.md", details, warning)]

    sections = [Section("Skipped", listing="\n".join(skipped))] if skipped else []
    answers = {name: answer(sweeps) for name, sweeps in results.items() if (answer := EXPERIMENTS[name].answer)}
    if judgements:
        tables["claims"] = claim_tables(judgements)
        sections += _table_sections(tables["claims"], "Claims")
        claims_frame(judgements).assign(quick=quick).to_csv(folder / "claims.csv", index=False)
        paths += [_write_markdown(folder / "claims.md", sections, warning), folder / "claims.csv"]
        text = claims_text(judgements)
    else:
        text = "\n\n".join(f"{section.title}\n\n{section.table}" for section in details if section.table)

    summaries = [Section(_describe_experiment(name, results[name])["title"], answers[name]) for name in answers]
    printed_answers = [f"{each.title}\n{textwrap.fill(each.text, NOTE_WIDTH)}" for each in summaries]

    facts = _facts(results)
    write_page(page, "swjax reproduce", summaries + sections + details, warning=warning, facts=facts)
    contents = {
        "quick": quick,
        "skipped": list(skipped),
        "facts": facts,
        "experiments": {name: _describe_experiment(name, sweeps) for name, sweeps in results.items()},
        "answers": answers,
        "tables": {f"{name}: {title}": table.markdown() for name in tables for title, table in tables[name].items()},
    }
    (folder / CONTENTS_FILE).write_text(json.dumps(contents, indent=1), "utf-8")
    paragraphs = [warning, text, *printed_answers, *skipped, warning]
    return Report("\n\n".join(filter(None, paragraphs)), [*paths, folder / CONTENTS_FILE])


def _describe_experiment(name: str, results: Results) -> dict[str, str]:
    """The experiment's title, and the numbers of trials that its sweeps have."""
    experiment = EXPERIMENTS[name]
    counts = sorted({result.sizes["trial"] for result in results.values()})
    trials = " or ".join(f"{count:,}" for count in counts)
    return {"title": f"{experiment.source}: {experiment.subject}", "trials": trials}


def _figure_section(name: str, results: Results, folder: Path, warning: str) -> Section:
    figure = EXPERIMENTS[name].figure(results)
    add_warning(figure, warning)
    png, _ = save_figure(figure, folder / "figures", name)
    about = _describe_experiment(name, results)
    return Section(about["title"], f"Preset {name}; trials: {about['trials']}.", images=[(about["title"], png)])


def _table_sections(tables: Mapping[str, Table], source: str) -> list[Section]:
    return [Section(f"{source}. {heading}", table=table) for heading, table in tables.items()]


def _write_markdown(path: Path, sections: Sequence[Section], warning: str) -> Path:
    parts = [f"**{warning}**"] if warning else []
    parts += [f"### {section.title}\n\n{section.table.markdown()}" for section in sections if section.table]
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return path


def _facts(results: Mapping[str, Results]) -> dict[str, str]:
    """The device and the versions of the first sweep that records them."""
    for sweeps in results.values():
        for result in sweeps.values():
            if "versions" in result.attrs:
                return {"device": result.attrs["device"], **json.loads(result.attrs["versions"])}
    return {}
