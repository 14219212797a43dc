"""The report on one run: tables to print, a page, figures and a CSV."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from swjax.analysis.arms import has_curve, list_arms, partial_notice, shared_metric
from swjax.analysis.figures.differences import difference_figure
from swjax.analysis.figures.overview import overview_figures
from swjax.analysis.page import Section, save_figure, write_page
from swjax.analysis.statistics.comparison import compare_pairs, comparison_table
from swjax.analysis.statistics.convergence import convergence_table
from swjax.analysis.statistics.pairing import Baseline, pair_arms
from swjax.analysis.statistics.summary import summary_table
from swjax.analysis.tidy import write_trials
from swjax.errors import InputError

MAX_OVERVIEW_FIGURES = 8


class Report(NamedTuple):
    """The tables as text to print, and the files written, the page first."""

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
    """Write `report.html`, `trials.csv` and the figures, as PNG and PDF, to `folder`.

    The keywords are those of `swjax.compare`. A bad one is refused before anything is written.

    Example:
        >>> result = xr.Dataset({"error": ("trial", [0.3, 0.4])})
        >>> [path.name for path in write_report(result, getfixture("tmp_path")).paths]
        ['report.html', 'trials.csv', 'overview.png', 'overview.pdf']
    """
    folder = Path(folder)
    pairing = pair_arms(result, baseline, metric, epoch=epoch, tune=tune)
    when = "" if epoch is None else f" at epoch {epoch:,}"
    parts: list[tuple[Section, str, Iterable[Figure]]] = [
        (Section("Final results", table=summary_table(result)), "overview", overview_figures(result))
    ]
    if pairing.contrasts or epoch is not None:
        frame = compare_pairs(pairing)
        section = Section(f"Paired comparison{when}", table=comparison_table(pairing, frame))
        parts.append((section, "differences", [difference_figure(pairing, frame)]))
    if any(pair.arm.has("converged") for pair in pairing.pairs):
        text = f"Each arm at its best {tune}, on the half of the trials that did not choose it." if tune else ""
        parts.append((Section(f"Convergence{when}", text, convergence_table(pairing)), "", []))
    if has_curve(result, "error") and any(shared_metric([arm]) != "error" for arm in list_arms(result)):
        parts.append((Section("Training error"), "training", overview_figures(result, "error")))
    try:
        paths = _write_files(result, folder, parts)
    except OSError as error:
        raise InputError(f"cannot write the report to {folder}: {error.strerror or error}") from error
    return Report("\n\n".join(f"{section.title}\n\n{section.table}" for section, _, _ in parts if section.table), paths)


def _write_files(result: xr.Dataset, folder: Path, parts: list[tuple[Section, str, Iterable[Figure]]]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [write_trials(result, folder / "trials.csv")]
    sections = []
    for section, name, figures in parts:
        images = []
        for number, figure in enumerate(itertools.islice(figures, MAX_OVERVIEW_FIGURES), start=1):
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
