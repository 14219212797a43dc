"""What a sweep will need, worked out before it starts."""

import collections
import math
from collections.abc import Mapping

from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.settings.grid import Grid
from swjax.sweeps.plan import memory
from swjax.sweeps.plan.groups import Group
from swjax.sweeps.plan.pieces import MAX_TILES, PIECE_BYTES, Piece
from swjax.training.marks import marks_until

MAX_RESULT_BYTES = 64 * 10**9
_LIBRARIES_BYTES = 5 * 10**8
_ARMS_LISTED = 40
_COMMAND_SECONDS = 3.5  # Imports, the summary and the figure.
_HELPERS_SECONDS = 1.5  # Compiling what draws a program's trials.


def result_bytes(groups: list[Group], n_cells: int) -> int:
    """The size of the result, in which every trial has room for the largest network and the most scores."""
    settings = groups[0].arms[0].settings
    programs = [group.program for group in groups]
    network_bytes = max(8 * program.backend.room + 4 * program.backend.net.n_neurons for program in programs)
    n_scores = max(len(program.score_names) for program in programs)
    curve_bytes = 4 * n_scores * len(marks_until(settings.epochs))
    # A trial whose wiring changes holds its first links too, and one with its own split says which rows it had.
    first_links_bytes = max(4 * program.backend.room if program.protocol.plasticity else 0 for program in programs)
    row_bytes = max(sum(program.data.rows) if program.data.sampling == "resampled" else 0 for program in programs)
    influence_bytes = max(4 * arm.net.sizes[0] if arm.task.image_shape else 0 for _, arms in groups for arm in arms)
    trial_bytes = network_bytes + first_links_bytes + row_bytes + influence_bytes + curve_bytes + 200
    return n_cells * settings.trials * trial_bytes


def working_bytes(groups: list[Group], n_trials: int, n_workers: Mapping[str, int]) -> int:
    """The memory of the tasks' rows, and of the pieces in training at one time. The host and a device hold each."""
    tables = {id(arm.example.rows): arm.example.rows for group in groups for arm in group.arms}
    table_bytes = sum(rows.x.nbytes + rows.y.nbytes for rows in tables.values())
    most = 0
    for program, arms in groups:
        tile_bytes = program.trial_bytes * program.backend.tile
        n_tiles = ceil_div(n_trials * len(arms), program.backend.tile)
        piece_bytes = min(MAX_TILES * tile_bytes, max(tile_bytes, PIECE_BYTES))
        most = max(most, 2 * min(n_tiles * tile_bytes, n_workers[program.platform] * piece_bytes))
    return 2 * table_bytes + most


def check_memory(result: int, working: int) -> int:
    """Gives the peak memory, or refuses a sweep that does not fit. Writing the result holds it three times."""
    if result > MAX_RESULT_BYTES:
        raise InputError(
            f"the result would take {size_text(result)}, above the limit of {size_text(MAX_RESULT_BYTES)}; lower trials"
        )
    peak, total = _LIBRARIES_BYTES + working + 3 * result, memory.host_memory()
    if peak > total:
        setting = "trials" if 3 * result > working else "patterns or layers"
        raise InputError(
            f"this sweep needs about {size_text(peak)} of memory, and may use {size_text(total)}; lower {setting}"
        )
    return peak


def describe_plan(
    grid: Grid, groups: list[Group], pieces: list[Piece], result: int, peak: int, n_workers: Mapping[str, int]
) -> str:
    """The text that a dry run prints."""
    n_cells, n_arms = math.prod(map(len, grid.axes.values())), sum(len(group.arms) for group in groups)
    lines = [f"Arms: {n_cells:,}, of which distinct: {n_arms:,}. Programs to compile: {len(groups)}."]
    for program, arms in groups:
        backend = program.backend
        for arm in arms:
            shown = ("layers", "task", "wiring", "n_rewire", "optimizer", *program.optimizer.traced)
            described = arm.description | arm.description.get("wiring_options", {})
            names = [name for name in dict.fromkeys([*shown, *grid.dimensions]) if described.get(name) is not None]
            settings = " ".join(f"{name}={described[name]}" for name in names)
            lines.append(f"  {settings}  ({backend.name}, tiles of {backend.tile})")
    if len(lines) > _ARMS_LISTED + 1:
        lines[_ARMS_LISTED + 1 :] = [f"  and {len(lines) - _ARMS_LISTED - 1:,} more"]
    compiling = sum(_HELPERS_SECONDS + program.backend.compile_seconds(program.work) for program, _ in groups)
    n_pieces = collections.Counter(piece.program.platform for piece in pieces)
    n_busy = {platform: min(n_workers[platform], count) for platform, count in n_pieces.items()}
    training = sum(piece.seconds / n_busy[piece.program.platform] for piece in pieces)
    n_in_all = sum(n_workers[platform] for platform in {program.platform for program, _ in groups})
    duration = _duration(_COMMAND_SECONDS + compiling + training)
    return "\n".join([
        *lines,
        f"Trials still to run: {sum(len(piece.trials) for piece in pieces):,}, on {n_in_all} cores or devices.",
        f"Memory: about {size_text(peak)}. Result: about {size_text(result)}.",
        f"Estimated time: roughly {duration}, if every trial takes all its epochs.",
    ])  # fmt: skip


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def size_text(n_bytes: int) -> str:
    """A number of bytes, as messages show it."""
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.1f} MB"
