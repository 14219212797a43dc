"""The table of a paper on sparse training: a row for each rule, and a column for each density."""

import pandas as pd
import xarray as xr

from swjax.analysis.arms import ArmResult, distinct, label_text, list_arms, partial_notice, shared_metric
from swjax.analysis.metrics import FLOPS, describe
from swjax.analysis.statistics.cost import differ_in_cost
from swjax.analysis.statistics.oddities import ODDITIES, oddity_notes
from swjax.analysis.statistics.summary import NOTES, flops_cell, score_cell, score_notes, tuned_cells, with_edge_mark
from swjax.analysis.text_tables import NOT_APPLICABLE, Table, sampling_notes


def density_table(result: xr.Dataset) -> Table:
    """The headline scores by density, and below them any tuned values and training FLOPs in the same way.

    Each combination of the other labels has a row, and the densities keep the order in which they were given.

    Example:
        >>> errors = ("plasticity", "density", "trial"), [[[0.1], [0.3]]]
        >>> print(density_table(xr.Dataset({"error": errors}, {"plasticity": ["set"], "density": [0.5, 0.1]})).cells)
                          plasticity density 0.5 density 0.1
        0  training error        set       0.100       0.300
    """
    arms = list_arms(result)
    with_flops = differ_in_cost(arms)
    blocks: dict[str, list[dict[str, str]]] = {}
    for first in (arm for arm in arms if arm.index["density"] == 0):
        labels = {name: label_text(label) for name, label in first.labels.items() if name != "density"}
        for quantity, cells in _rows(first.along("density"), with_flops).items():
            block = blocks.setdefault(quantity, [])
            # Only the first row of a block names its quantity.
            block.append({"": "" if block else quantity} | labels | cells)
    rows = [row for block in blocks.values() for row in block]
    return Table(pd.DataFrame(rows).fillna(NOT_APPLICABLE), _notes(distinct(arms), with_flops), partial_notice(result))


def _rows(arms: list[ArmResult], with_flops: bool) -> dict[str, dict[str, str]]:
    """The cells of arms that differ only in density, by quantity and then by column."""
    headline = shared_metric(arms if any(arm.trials for arm in arms) else list_arms(arms[0].result))
    rows: dict[str, dict[str, str]] = {}
    for arm in arms:
        cells = {describe(headline).title: "not run"}
        if arm.trials:
            cells = {describe(headline).title: with_edge_mark(score_cell(arm, headline), arm)} | tuned_cells(arm)
            if with_flops:
                cells[describe(FLOPS).title] = flops_cell(arm)
        column = f"density {label_text(arm.labels['density'])}"
        for quantity, cell in cells.items():
            rows.setdefault(quantity, {})[column] = cell
    return rows


def _notes(arms: list[ArmResult], with_flops: bool) -> list[str]:
    notes = score_notes(arms)
    if with_flops:
        notes.append(NOTES[describe(FLOPS).title])
    if diverged := sum(arm.diverged().sum() for arm in arms):
        notes.append(f"{diverged:,} of {sum(arm.trials for arm in arms):,} trials diverged. {NOTES['diverged']}")
    notes += [note for oddity in ODDITIES for note in oddity_notes(oddity, arms)]
    return notes + sampling_notes(arms)
