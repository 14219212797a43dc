"""Finds out whether a file writes its decimals with a point or a comma."""

import math
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.tables.cells import to_number
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import shown


def find_decimal_mark(path: Path, rows: list[Row], has_semicolons: bool) -> str | None:
    """The result is the mark under which every number can be read, or None if both marks give the same numbers.

    Cells such as 1.5 and 1,5 can be read under only one mark, and settle it. A cell such as 1,234 can be read under
    both, and is an error if no other cell settles it. So is 1.234 between semicolons, where commas are the usual mark.
    """
    if not has_semicolons and not any("," in "".join(row.cells) for row in rows):
        return "."

    # Going upwards leaves each distinct cell with the first line that holds it.
    first_lines = {cell: row.line for row in reversed(rows) for cell in row.cells}
    evidence: dict[str, str] = {}
    doubt = None
    for cell, line in first_lines.items():
        with_point, with_comma = to_number(cell, "."), to_number(cell, ",")
        if with_point == with_comma or (math.isnan(with_point) and math.isnan(with_comma)):
            continue
        example = f"{shown(cell)} on line {line}"
        if math.isnan(with_comma):
            evidence["."] = example
        elif math.isnan(with_point):
            evidence[","] = example
        elif "," in cell or has_semicolons:
            doubt = example

    if len(evidence) == 2:
        raise InputError(f"{path} has both {evidence['.']} and {evidence[',']}: use one decimal mark, or set --decimal")
    if evidence:
        return next(iter(evidence))
    if doubt:
        raise InputError(f"{path}: {doubt} may have decimals or thousands; set --decimal=. or --decimal=,")
    return None
