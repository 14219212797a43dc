"""How a run stores which rows of the user's data a trial trained, validated and was tested on.

Each row has a code of one byte: 1, 2 or 3 for its part, and 0 as padding. A split that is drawn for each trial is
stored in the variable `row_part`. A fixed split is stored once, in its arm's description.
"""

import base64
import zlib
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from swjax.errors import InputError
from swjax.tasks.task import PARTS, Split, Task


class StoredRows(TypedDict):
    """What an arm's description says of its rows.

    Attributes:
        numbers: The rows' numbers in the user's data, as runs [first, stop) of consecutive ones.
        parts: The codes of a fixed split, compressed with zlib and written in Base64. Otherwise it is None.
    """

    numbers: list[list[int]]
    parts: str | None


def part_codes(splits: Sequence[Split]) -> np.ndarray:
    """The code [trial, row] of each row's part."""
    codes = np.zeros((len(splits), len(splits[0].rows.x)), np.uint8)
    for trial, split in enumerate(splits):
        for code, part in enumerate(PARTS, 1):
            codes[trial, split.numbers[part]] = code
    return codes


def describe_rows(task: Task, example: Split) -> StoredRows | None:
    """What is stored once of a task's rows. Patterns that are generated for each trial have no numbers."""
    if task.sampling == "generated":
        return None
    numbers = np.arange(len(example.rows.x)) if task.row_numbers is None else task.row_numbers
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    fixed_parts = None
    if task.sampling == "fixed":
        fixed_parts = base64.b64encode(zlib.compress(part_codes([example]).tobytes())).decode()
    return StoredRows(numbers=[[int(run[0]), int(run[-1]) + 1] for run in runs], parts=fixed_parts)


def rows_of_part(part: str, stored: StoredRows | None, codes: np.ndarray | None) -> np.ndarray:
    """The rising numbers of a part's rows. `codes` are the trial's `row_part`, if it has any."""
    if part not in PARTS:
        raise InputError(f"part={part!r} is not one of {', '.join(PARTS)}")
    if stored and stored["parts"]:
        codes = np.frombuffer(zlib.decompress(base64.b64decode(stored["parts"])), np.uint8)
    if stored is None or codes is None:
        raise InputError(
            "this network has no row numbers: its patterns were generated, or its result does not hold its split"
        )
    numbers = np.concatenate([np.arange(first, stop) for first, stop in stored["numbers"]])
    return numbers[np.flatnonzero(codes == PARTS.index(part) + 1)]
