"""The report on one run: tables to print, a page, figures and a CSV."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from swjax.analysis.arms import has_curve, has_densities, list_arms, partial_notice, shared_metric
from swjax.analysis.figures.differences import difference_figure
from swjax.analysis.figures.overview import BestBy, overview_figures
from swjax.analysis.figures.pixel_maps import has_influence
from swjax.analysis.figures.rounds import DENSITY_BY_ROUND, recorded_rounds
from swjax.analysis.figures.structure_plots import structure_figures
from swjax.analysis.figures.wiring_changes import curve_figures, degree_figures, pixel_figures
from swjax.analysis.metrics import BALANCED
from swjax.analysis.page import Section, save_figure, write_page
from swjax.analysis.statistics.baselines import Baseline
from swjax.analysis.statistics.comparison import compare_pairs, comparison_table
from swjax.analysis.statistics.convergence import convergence_table
from swjax.analysis.statistics.density_table import density_table
from swjax.analysis.statistics.graph_points import MAP_MEASURES, count_places, structure_groups
from swjax.analysis.statistics.pairing import Pairing, pair_arms
from swjax.analysis.statistics.summary import summary_table
from swjax.analysis.statistics.tuning import tuned_result
from swjax.analysis.tidy import write_trials
from swjax.errors import InputError

MAX_OVERVIEW_FIGURES = 8
MIN_MAPPED_GRAPHS = 5
DEGREES_TEXT = "After is the wiring of the kept weights. A curve that reaches further right has larger hubs."
LINKS_TEXT = "Links do not show what a network uses: a pixel that hardly varies may have many."
INFLUENCE_TEXT = (
    "A pixel's influence is its standard deviation in the training rows, times the slope of the outputs along it under"
    " the kept weights. Trials that diverged, or in which no pixel has any, are left out of its means."
)
MORE_FIGURES_TEXT = f"Only the first {MAX_OVERVIEW_FIGURES} figures are drawn, so some arms are not in them."
ROUNDS_TEXT = (
    "Each point is a round, scored by its last weights. The first is the full network, and the last is the ticket."
)
STRUCTURE_TEXT = (
    "Final scores, with Spearman's rank correlation and its 95% interval. A correlation does not show that the measure"
    " is the cause: others change with it."
)


class Part(NamedTuple):
    """A part is a section of the page with its figures. `name` is the stem of their files, and of the table's."""

    name: str
    section: Section
    figures: Iterable[Figure] = ()


class Report(NamedTuple):
    """A report has its tables as text to print, and the files that were written, the page first."""

    text: str
    paths: list[Path]


def write_report(
    result: xr.Dataset,
    folder: str | Path,
    *,
    baseline: Baseline = None,
    metric: str | None = None,
    epoch: int | None = None,
    tune: str | None = None,
) -> Report:
    """Writes `report.html`, `trials.csv`, the tables as LaTeX, and the figures as PNG and PDF, to `folder`.

    The keywords are those of `swjax.compare`. A bad one is refused before anything is written.
    """
    folder = Path(folder)
    pairing = pair_arms(result, baseline, metric, epoch=epoch, tune=tune)
    when = "" if epoch is None else f" at epoch {epoch:,}"
    # Every table and figure shows an arm at the same tuned value: the one that the comparison uses.
    tuned = tuned_result(result, tune, metric, epoch)
    arms = list_arms(tuned)
    best_by = BestBy(metric, epoch)
    parts = _final_results(tuned, best_by)
    if any(map(recorded_rounds, arms)):
        rounds = overview_figures(tuned, x=DENSITY_BY_ROUND)
        parts.append(Part("rounds", Section("Rounds of pruning", ROUNDS_TEXT), rounds))
    if pairing.contrasts or epoch is not None:
        parts.append(_comparison("differences", f"Paired comparison{when}", pairing))
    if metric is None and pairing.contrasts and any(arm.has_unequal_classes for arm in arms):
        balanced = pairing.on_metric(BALANCED)
        parts.append(_comparison("balanced", f"Paired comparison of balanced accuracy{when}", balanced))
    if any(pair.arm.has("converged") for pair in pairing.pairs):
        text = f"Each arm at its best {tune}, on the half of the trials that did not choose it." if tune else ""
        parts.append(Part("convergence", Section(f"Convergence{when}", text, convergence_table(pairing))))
    parts += _wiring_changes(tuned)
    parts += _structure(tuned, metric)
    if has_curve(result, "error") and any(shared_metric([arm]) != "error" for arm in arms):
        parts.append(Part("training", Section("Training error"), overview_figures(tuned, "error", best_by=best_by)))
    if tune is not None:
        section = Section(f"Every {tune}, in all the trials", table=summary_table(result))
        parts.append(Part("tuning", section, overview_figures(result, metric, x=tune)))
    try:
        paths = _write_files(result, folder, parts)
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror or error}") from error
    tables = [f"{part.section.title}\n\n{part.section.table}" for part in parts if part.section.table]
    return Report("\n\n".join(tables), paths)


def _final_results(result: xr.Dataset, best_by: BestBy) -> list[Part]:
    """The overview. With several densities its table has a column for each, and the table of arms comes after it."""
    figures = overview_figures(result, best_by=best_by)
    if not has_densities(result):
        return [Part("overview", Section("Final results", table=summary_table(result)), figures)]
    return [
        Part("overview", Section("Final results", table=density_table(result)), figures),
        Part("arms", Section("Each arm", table=summary_table(result))),
    ]


def _comparison(name: str, title: str, pairing: Pairing) -> Part:
    frame = compare_pairs(pairing)
    return Part(name, Section(title, table=comparison_table(pairing, frame)), [difference_figure(pairing, frame)])


def _wiring_changes(result: xr.Dataset) -> list[Part]:
    """The parts on wirings that learn and on tracked numbers. One that would have no figure is left out."""
    parts = []
    for name, section, draw in (
        ("wiring", Section("The wiring during training"), curve_figures),
        ("degrees", Section("Degrees, before and after", DEGREES_TEXT), degree_figures),
        ("pixels", _pixel_section(result), pixel_figures),
    ):
        figures = draw(result)
        if first := next(figures, None):
            parts.append(Part(name, section, itertools.chain([first], figures)))
    return parts


def _pixel_section(result: xr.Dataset) -> Section:
    """The section on pixels, which speaks of influence only if the run has recorded it."""
    if any(map(has_influence, list_arms(result))):
        return Section("Each pixel's links, and its influence", f"{LINKS_TEXT} {INFLUENCE_TEXT}")
    return Section("Each pixel's links", LINKS_TEXT)


def _structure(result: xr.Dataset, metric: str | None) -> list[Part]:
    """The part that shows the score against clustering and path length, if the graphs differ in them."""
    groups = structure_groups(result).values()
    for x, y in MAP_MEASURES:
        if any(count_places(arms, x, y) >= MIN_MAPPED_GRAPHS for arms in groups):
            figures = structure_figures(result, [(x, None), (y, None), (x, y)], metric)
            return [Part("structure", Section("Structure against learning", STRUCTURE_TEXT), figures)]
    return []


def _write_files(result: xr.Dataset, folder: Path, parts: list[Part]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_trials(result, folder / "trials.csv")]
    sections = []
    for name, section, figures in parts:
        if section.table:
            paths.append(folder / f"{name}.tex")
            paths[-1].write_text(section.table.latex(), encoding="utf-8")
        images = []
        for number, figure in enumerate(figures, start=1):
            if number > MAX_OVERVIEW_FIGURES:
                section = section._replace(text=f"{section.text} {MORE_FIGURES_TEXT}".strip())
                break
            png, pdf = save_figure(figure, folder, name if number == 1 else f"{name}-{number}")
            images.append((f"{section.title}: {figure.get_suptitle()}", png))
            paths += [png, pdf]
        sections.append(section._replace(images=images))
    if result.attrs.get("data"):
        sections.append(Section("Data", listing=result.attrs["data"]))
    page = write_page(
        folder / "report.html", "swjax report", sections, warning=partial_notice(result), facts=_facts(result)
    )
    return [page, *paths]


def _facts(result: xr.Dataset) -> dict[str, str]:
    facts = json.loads(result.attrs.get("settings", "{}")) | {"device": result.attrs.get("device")}
    facts |= json.loads(result.attrs.get("versions", "{}"))
    return {name: str(value) for name, value in facts.items() if value is not None}
