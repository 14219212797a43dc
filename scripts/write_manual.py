"""Rewrites the tables and figures of docs/replication.md and docs/studies.md from finished runs. It trains nothing.

    swjax reproduce --out=runs/papers
    python scripts/write_manual.py runs/papers

It takes any number of runs, which may have been made with --only. A block that none of them holds is left as it is.
The blocks that count the papers' claims need one run with all the papers' experiments.
The tables of the presets `optimizers` and `prechelt` are rewritten too if their runs are given. So are the table and
figures of docs/sparse-training.md, from the run and the report of that page's first commands.
"""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import pandas as pd

import swjax
from swjax.analysis.statistics.summary import summary_table
from swjax.analysis.text_tables import Table
from swjax.replication.claims_table import PAPERS, PRIMARY_READING, UNDER_RECONSTRUCTION
from swjax.replication.replication_report import CONTENTS_FILE
from swjax.replication.selection import select
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, REPLICATES
from swjax.settings.config import read_config

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "benchmarks"))
from manual import write_block  # noqa: E402

PAGES = ("replication.md", "studies.md")
# The test classification errors in % of Prechelt (1994), as the mean and standard deviation of 60 runs.
PRECHELT = {
    "cancer1": {"all_forward": (1.47, 0.60), "mlp": (1.38, 0.49)},
    "diabetes1": {"all_forward": (24.57, 3.53), "mlp": (24.10, 1.91)},
    "thyroid1": {"all_forward": (2.32, 0.67), "mlp": (2.38, 0.35)},
}


def read_contents(run: Path) -> dict[str, Any]:
    """The contents of the run's report. A quick run is refused, and so is one that lacked a data set."""
    if not (run / CONTENTS_FILE).is_file():
        raise SystemExit(f"{run} holds no finished run of swjax reproduce")
    contents = json.loads((run / CONTENTS_FILE).read_text("utf-8"))
    if contents["quick"]:
        raise SystemExit(f"the manual reports full runs, and {run} was made with --quick")
    if contents["skipped"]:
        raise SystemExit(f"the manual needs every data set. {contents['skipped'][0]}")
    return contents


def blocks_of(run: Path, contents: dict[str, Any]) -> dict[str, str]:
    """The text of each block that this run can fill, by its name."""
    blocks = {name: table for name, table in contents["tables"].items() if not name.startswith("claims: ")}
    blocks |= {f"{name}: Answer": answer for name, answer in contents["answers"].items()}
    for name, about in contents["experiments"].items():
        blocks[f"{name}: Figure"] = f"![{about['title']}](figures/{name}.png)"
    if set(select("papers")) <= set(contents["experiments"]):
        blocks |= contents["tables"] | {"findings": findings(run), "experiments": experiments(contents)}
    return blocks


def findings(run: Path) -> str:
    """Each paper's claims, listed by their verdicts."""
    checks = pd.read_csv(run / "claims.csv")
    checks["verdict"] = checks["verdict"].str.removesuffix(UNDER_RECONSTRUCTION)
    claims = checks[checks["reading"] == PRIMARY_READING].drop_duplicates("claim")
    headings = {REPLICATES: "replicate", FAILS: "do not replicate", INCONCLUSIVE: "stay inconclusive"}
    paragraphs = []
    for paper in PAPERS:
        for verdict, heading in headings.items():
            listed = claims[claims["source"].str.startswith(paper) & (claims["verdict"] == verdict)]
            if len(listed):
                paragraphs.append(f"**{paper} paper: claims that {heading}**")
                paragraphs.append("\n".join(f"- {claim}" for claim in listed["claim"]))
    retried = checks[checks["reading"] != PRIMARY_READING]
    rescued = retried[retried["verdict"] == REPLICATES]
    paragraphs.append(
        f"Of the {retried['claim'].nunique()} failed claims that were run again under"
        f" [other readings](#other-readings), {rescued['claim'].nunique()} hold under at least one."
    )
    return "\n\n".join(paragraphs)


def experiments(contents: dict[str, Any]) -> str:
    """The table of the papers' experiments and their numbers of trials, with what they ran on."""
    rows = [{"preset": f"`{name}`"} | contents["experiments"][name] for name in select("papers")]
    facts = ", ".join(f"{name} {value}" for name, value in contents["facts"].items())
    return Table(pd.DataFrame(rows).rename(columns={"title": "experiment"}), [f"This run: {facts}."]).markdown()


def optimizers(run: Path) -> str:
    """The table of each optimiser's share converged and mean capped epochs, on each problem."""
    rows = []
    for problem in read_config("optimizers", {}):
        summary = swjax.summarize(swjax.load(run / problem))
        cells = {arm.Index: f"{arm.converged:.1%} ({arm.capped_epochs:,.0f})" for arm in summary.itertuples()}
        rows.append({"problem": problem} | cells)
    return Table(pd.DataFrame(rows)).markdown()


def prechelt(run: Path) -> str:
    """The table of our test classification errors beside Prechelt's."""
    rows = []
    for problem, published in PRECHELT.items():
        errors = 100 * (1 - swjax.load(run / problem)["test_accuracy"])
        for wiring, (mean, deviation) in published.items():
            ours = errors.sel(wiring=wiring).values
            rows.append(
                {
                    "problem": problem,
                    "wiring": wiring,
                    "ours": f"{ours.mean():.2f} ± {ours.std(ddof=1):.2f}",
                    "Prechelt's": f"{mean:.2f} ± {deviation:.2f}",
                    "within his deviation": "yes" if abs(ours.mean() - mean) < deviation else "no",
                }
            )
    return Table(pd.DataFrame(rows)).markdown()


def write_page(page: Path, blocks: dict[str, str], figures: dict[str, Path]) -> None:
    """Fills the page's blocks, copies those of the figures that it then shows, and says which blocks it left."""
    names = re.findall(r"<!-- begin (.+) -->", page.read_text("utf-8"))
    for name in names:
        if name in blocks:
            write_block(page, name, blocks[name])
    for image in re.findall(r"\]\(figures/([\w.]+)\)", page.read_text("utf-8")):
        if image in figures:
            shutil.copyfile(figures[image], page.parent / "figures" / image)
    left = [name for name in names if name not in blocks]
    print(f"{page.name}: wrote {len(names) - len(left)} blocks. Left as they were: {'; '.join(left) or 'none'}.")


def write_rules(page: Path, first: Path, densities: Path) -> None:
    """Fills the page on sparse training with the summaries and the figures of its two sweeps."""
    more_rules = swjax.load(densities).sel(density=0.02, plasticity=["cht", "granet"])
    blocks = {"rules": summary_table(swjax.load(first)).markdown(), "more rules": summary_table(more_rules).markdown()}
    figures = {
        "plasticity.png": first / "figure.png",
        "plasticity_pixels.png": first / "report" / "pixels.png",
        "densities.png": densities / "figure.png",
    }
    write_page(page, blocks, figures)


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="*", help="folders of swjax reproduce; a later one wins")
    parser.add_argument("--optimizers", type=Path, help="the folder of swjax sweep --config=optimizers")
    parser.add_argument("--prechelt", type=Path, help="the folder of swjax sweep --config=prechelt")
    parser.add_argument("--rules", type=Path, nargs=2, help="the folders of the two sweeps of docs/sparse-training.md")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="the folder of the manual")
    arguments = parser.parse_args(words)

    blocks: dict[str, str] = {}
    figures: dict[str, Path] = {}
    for run in arguments.runs:
        contents = read_contents(run)
        blocks |= blocks_of(run, contents)
        figures |= {f"{name}.png": run / "figures" / f"{name}.png" for name in contents["experiments"]}
    if arguments.optimizers:
        blocks["optimizers"] = optimizers(arguments.optimizers)
    if arguments.prechelt:
        blocks["prechelt"] = prechelt(arguments.prechelt)
    for page in PAGES:
        write_page(arguments.docs.resolve() / page, blocks, figures)
    if arguments.rules:
        write_rules(arguments.docs.resolve() / "sparse-training.md", *arguments.rules)


if __name__ == "__main__":
    main(sys.argv[1:])
