"""The curves that the host records at each mark: measures of a wiring that changes, and the user's tracked numbers."""

import numpy as np

from swjax.results.folder import Arrays
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.plan.tracking import tracked_numbers
from swjax.sweeps.run.diagnostics import CURVE_MEASURES, measure_for_curves
from swjax.sweeps.run.preparation import Start
from swjax.topology.links import Links
from swjax.training.host import take_trials
from swjax.training.parameters import Parameters


def observed_names(piece: Piece) -> list[str]:
    """The names of a piece's observed curves. There are none for a static wiring without `track`."""
    measures = CURVE_MEASURES if piece.program.protocol.plasticity else ()
    return [*measures, *(piece.arms[0].settings.track or ())]


def observe(piece: Piece, start: Start, rows: np.ndarray, links: Links, parameters: Parameters) -> np.ndarray:
    """The values [row, name] of these rows of a piece, whose networks are given in link form."""
    values = measure_for_curves(links) if piece.program.protocol.plasticity else {}
    values |= track(piece, start, rows, links, parameters)
    return np.stack([values[name] for name in observed_names(piece)], axis=1)


def track(piece: Piece, start: Start, rows: np.ndarray, links: Links, parameters: Parameters) -> Arrays:
    """Each of the user's tracked numbers, for these rows of a piece."""
    names = piece.arms[0].settings.track or ()
    values = {name: np.empty(len(rows), np.float32) for name in names}
    for place, row in enumerate(rows.tolist() if names else ()):
        trial = piece.arms[row], int(piece.graphs[row]), start.splits[row], take_trials(start.links, row)
        for name, value in tracked_numbers(*trial, *take_trials((links, parameters), place)).items():
            values[name][place] = value
    return values
