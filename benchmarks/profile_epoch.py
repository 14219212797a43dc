"""Where an epoch's time goes: XLA's own trace of a sweep's kernels, summed by the part of the step that they end in.

python benchmarks/profile_epoch.py [--write]
"""

import collections
import gzip
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from training import FIXED
from workload import write_table

import jax  # isort: skip (it must start after the core is chosen)

from swjax.settings.checking import check
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import compiled
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.run.trial_data import shared_data
from swjax.sweeps.sweep import Sweep
from swjax.training.state import Epochs

PARTS = {
    "scores": "Curves",
    "rows": "Fetching rows",
    "forward": "Forward",
    "backward": "Backward",
    "passes": "Both in one call",
    "update": "Update",
}
_EPOCHS = Epochs(*np.int32([10**7, 10**7 + 300, 10**8]))  # Far from any mark of the curves.
_UP_TO_A_MARK = Epochs(*np.int32([0, 1, 10]))
_ON_MNIST = {
    f"Adam, MNIST, density {density}": ({"task": "mnist", "density": density, "trials": 1}, _UP_TO_A_MARK)
    for density in (0.02, 0.1)
}


def rows() -> Iterator[tuple[str, ...]]:
    small = {label: (settings, _EPOCHS) for label, (settings, _) in list(FIXED.items())[:3]}
    for label, (settings, epochs) in (small | _ON_MNIST).items():
        ((program, arms),) = Sweep(check(settings)).groups
        backend = program.backend
        start = prepare(Piece(program, arms * backend.tile, np.arange(backend.tile)))
        tile = jax.tree.map(
            lambda leaf, axis=backend.trial_axis: np.moveaxis(leaf, 0, axis), (start.state, start.problem)
        )
        shared = shared_data(program.data, arms[0].example, jax.devices()[0])
        arguments = jax.device_put((*tile, shared, epochs))
        train = compiled.trainer(program).jitted.lower(*arguments).compile()
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                jax.block_until_ready(train(*arguments))
            events = json.loads(gzip.decompress(next(Path(folder).rglob("*.json.gz")).read_bytes()))["traceEvents"]

        scopes = dict(re.findall(r'%(\S+) = .*op_name="([^"]*)"', train.as_text()))
        time: collections.Counter[str] = collections.Counter()
        for event in events:
            if "hlo_op" in event.get("args", {}) and not event["name"].startswith(("while", "cond")):
                time[next((part for part in PARTS if f"/{part}/" in scopes.get(event["name"], "")), "")] += event["dur"]
        yield label, backend.name, *(f"{time[part] / time.total():.0%}" for part in (*PARTS, ""))


if __name__ == "__main__":
    write_table("kernels", ("Work", "Backend", *PARTS.values(), "The rest"), rows())
