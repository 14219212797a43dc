"""Measures the CPU seconds to open a table of just under 100 MB as a task, and to draw one trial's split.

To time another checkout on the same tables, put it first in PYTHONPATH.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from swjax.tasks.sources import open_task


def measurements(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(620_000, 20)).round(4)).add_prefix("x")


def survey(rng: np.random.Generator) -> pd.DataFrame:
    """The answers are words and small whole numbers, so that some rows repeat."""
    n_rows = 1_300_000
    words = {f"q{i}": rng.choice(["never", "seldom", "sometimes", "always"], n_rows) for i in range(8)}
    numbers = {f"n{i}": rng.integers(0, 12, n_rows) for i in range(4)}
    return pd.DataFrame(words | numbers)


def pixels(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(0, 256, (35_000, 784))).add_prefix("p")


def main() -> None:
    print("| Table | Size | Open | Draw a split |\n|---|---|---|---|")
    for make in (measurements, survey, pixels):
        rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            frame = make(rng)
            frame.assign(y=rng.choice(["yes", "no"], len(frame))).to_csv(path, index=False)
            start = time.process_time()
            task = open_task(path, target="y")
            opened = time.process_time()
            task.draw(rng)
            seconds = f"{opened - start:.1f} s | {time.process_time() - opened:.1f} s"
            print(f"| {len(frame):,} rows of {make.__name__} | {path.stat().st_size / 1e6:.0f} MB | {seconds} |")


if __name__ == "__main__":
    main()
