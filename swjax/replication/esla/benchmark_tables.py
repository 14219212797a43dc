"""The ESLA paper's tables, at its q and at a tuned one, and the tables of the landscape and the ablation."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from swjax.analysis.statistics.convergence import convergence_table
from swjax.analysis.statistics.intervals import mean_interval, share_interval
from swjax.analysis.statistics.pairing import pair_arms
from swjax.analysis.text_tables import NOT_APPLICABLE, Table, format_estimate
from swjax.replication.scores import Results, find, read
from swjax.settings.checking import Given
from swjax.sweeps.sweep import Sweep

DATA_SETS = ("cancer1", "diabetes1", "thyroid1")
PROBLEMS = (*DATA_SETS, "xor", "parity3", "parity5")
PAPER_Q = {"cancer1": 1.7, "diabetes1": 1.6}  # The others were in the lost tables.


def tuned_q(results: Results, problem: str) -> float:
    """The q at which ESLA takes the fewest capped epochs, in trials with another seed."""
    return _best_q(find(results, f"{problem}_tuning"))


def run_at_reported_q(settings: Given, tried: xr.Dataset) -> xr.Dataset:
    """Runs a problem at its tuned q, and at the paper's where our copy gives it."""
    tuned = _best_q(tried)
    return Sweep(settings | {"q": sorted({tuned, PAPER_Q.get(settings["task"], tuned)})}).run()


def _best_q(tried: xr.Dataset) -> float:
    return read({"": tried}, "", "capped_epochs").mean("trial").idxmin().item()


def at_q(results: Results, problem: str, tuned: bool) -> xr.Dataset:
    """The part of a problem's result with the three optimisers at one q, since the paper gives HLS the q of ESLA."""
    return find(results, problem, q=tuned_q(results, problem) if tuned else PAPER_Q[problem])


def benchmarks(results: Results) -> dict[str, Table]:
    """The paper's table of all the problems, at the paper's q and at the tuned q."""
    problems = [problem for problem in PROBLEMS if problem in results]
    paper = {problem: at_q(results, problem, tuned=False) for problem in problems if problem in PAPER_Q}
    tuned = {problem: at_q(results, problem, tuned=True) for problem in problems}
    edges = [each for each in problems if tuned_q(results, each) in results[f"{each}_tuning"]["q"][[0, -1]]]
    choice = "q gave ESLA the fewest capped epochs in separate trials."
    if edges:
        choice += f" It lies at the edge of the grid for {', '.join(edges)}."
    known = f"Our copy of the paper gives q only for {' and '.join(PAPER_Q)}."
    parts = {"At the paper's q": (paper, known), "At the tuned q": (tuned, choice)}
    return {heading: _stack(_with_q(sweeps), "rprop", note) for heading, (sweeps, note) in parts.items() if sweeps}


def ablation(results: Results) -> dict[str, Table]:
    """The table of ESLA without its decay and without its kick, against the whole of ESLA."""
    return {
        "Against the whole of ESLA": _stack(results, "esla", "Rprop has no q, so its two rows are the same trials.")
    }


def landscape(results: Results) -> dict[str, Table]:
    """The table of how often, and how directly, each optimiser finds the landscape's global minimum."""
    rows = []
    for (q, optimizer), part in results[""].drop_vars("path").stack(arm=("q", "optimizer")).groupby("arm"):
        scores = {name: values.values.ravel() for name, values in part.items()}
        rows.append(
            {
                "q": f"{q:g}",
                "optimizer": optimizer,
                "finds the global minimum": format_estimate(share_interval(scores["found"]), percent=True),
            }
            | {name: format_estimate(mean_interval(scores[name])) for name in ("steps", "oscillations")}
        )
    note = "Steps and oscillations are means over the starts from which that optimiser finds the global minimum."
    return {"Paths": Table(pd.DataFrame(rows), [f"Over {results[''].sizes['trial']:,} starts. {note}"])}


def _with_q(results: Results) -> Results:
    return {problem: result.expand_dims("q") for problem, result in results.items()}


def _stack(results: Mapping[str, xr.Dataset], baseline: str, note: str) -> Table:
    """The table of all the problems. Holm's correction stays within each."""
    tables = {problem: convergence_table(pair_arms(result, baseline)) for problem, result in results.items()}
    cells = pd.concat({problem: table.cells for problem, table in tables.items()}, names=["problem"])
    notes = dict.fromkeys(each for table in tables.values() for each in table.notes)
    return Table(cells.reset_index("problem").fillna(NOT_APPLICABLE), [note, *notes])
