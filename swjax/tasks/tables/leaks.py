"""Refuses inputs that give the target away, with which a network would score well without learning anything."""

from collections.abc import Collection

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.identifiers import why_identifier
from swjax.tasks.tables.row_order import leaks_by_order
from swjax.tasks.tables.table import Column, Table, listed
from swjax.tasks.tables.target_copies import copies_of_amounts, copies_of_classes
from swjax.tasks.tables.targets import Targets

_MAX_LISTED = 20


def refuse_leaks(table: Table, inputs: list[Column], targets: Targets, kept: Collection[int]) -> None:
    """One error names every such column. The rows of a test file, and columns at `kept` positions, are not judged."""
    if _is_autoencoder(inputs, targets):
        return
    rows = ~table.held_out
    suspects = [column.take(rows) for column in inputs if column.position not in kept]
    are_classes, is_only_input = targets.classes is not None, len(inputs) == 1
    if targets.classes is None:
        target_columns = list(targets.y[rows].T)
        copies = copies_of_amounts(suspects, target_columns, is_only_input)
    else:
        target_columns = [targets.classes[rows]]
        copies = copies_of_classes(suspects, targets.classes[rows])

    reasons = {}
    for column in suspects:
        if column.position in copies:
            reason = "is a copy of the target"
        elif not column.categorical and (why := why_identifier(column)):
            reason = f"looks like an id ({why})"
        elif any(leaks_by_order(column, target, are_classes, is_only_input) for target in target_columns):
            reason = "looks like an id (it follows the row order, and so does the target)"
        else:
            continue
        reasons[table.reference(column)] = f"{column} {reason}"
    if not reasons:
        return

    pronoun = "it" if len(reasons) == 1 else "them"
    advice = f"give --drop={','.join(reasons)}, or --keep to train on {pronoun} all the same"
    if not copies:
        advice += "; a column of subjects goes in --group"
    raise InputError(
        f"{table.source}: {listed(reasons.values(), _MAX_LISTED)}, which can give the answer away: {advice}"
    )


def _is_autoencoder(inputs: list[Column], targets: Targets) -> bool:
    """There are several targets, and every input is one of them. Such copies are meant."""
    if targets.classes is not None or targets.y.shape[1] == 1:
        return False
    target_columns = {np.asarray(column, float).tobytes() for column in targets.y.T}
    return all(column.numbers.tobytes() in target_columns for column in inputs)
