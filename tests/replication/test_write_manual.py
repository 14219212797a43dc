"""The script that writes a run's tables and figures into the manual."""

import json
import runpy
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

from swjax.replication.selection import select

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "write_manual.py"))
BLOCKS = ("claims: Tally", "findings", "study_worm: Answer", "study_worm: Figure")
PAGE = "".join(f"<!-- begin {name} -->\nstale\n<!-- end {name} -->\n" for name in BLOCKS)


def write_manual(folder, only="papers", **changes):
    """Runs the script on a made-up run and a manual of a few blocks and one figure, and returns the page."""
    for name in ("run/figures", "docs/figures"):
        (folder / name).mkdir(parents=True)
    experiments = {name: {"title": name, "trials": "8"} for name in select(only)}
    contents = {"quick": False, "skipped": [], "facts": {}, "answers": {}, "experiments": experiments}
    (folder / "run/report.json").write_text(json.dumps(contents | {"tables": {"claims: Tally": "the tally"}} | changes))
    claims = [
        ("Small-world Fig. 2", "A.", "primary", "does not replicate"),
        ("Small-world Fig. 2", "A.", "undirected paths", "replicates"),
        ("ESLA tables", "B.", "primary", "replicates under our reconstruction"),
    ]
    pd.DataFrame(claims, columns=["source", "claim", "reading", "verdict"]).to_csv(folder / "run/claims.csv")
    (folder / "run/figures/esla_fig1.png").write_text("new")
    (folder / "run/figures/study_worm.png").write_text("worm")
    (folder / "docs/replication.md").write_text(f"Kept.\n{PAGE}![A figure](figures/esla_fig1.png)\n")
    (folder / "docs/studies.md").touch()
    SCRIPT["main"]([str(folder / "run"), f"--docs={folder / 'docs'}"])
    return (folder / "docs/replication.md").read_text()


def test_it_fills_the_blocks_and_copies_the_figures_that_the_pages_show(tmp_path):
    page = write_manual(tmp_path)
    assert page.startswith("Kept.\n<!-- begin claims: Tally -->\n\nthe tally\n\n<!-- end")
    assert "**Small-world paper: claims that do not replicate**\n\n- A.\n" in page
    assert "**ESLA paper: claims that replicate**\n\n- B.\n" in page
    assert "Small-world paper: claims that replicate" not in page
    assert [path.read_text() for path in tmp_path.glob("docs/figures/*")] == ["new"]


def test_a_partial_run_fills_only_its_blocks_and_leaves_the_tally_of_claims(tmp_path):
    page = write_manual(tmp_path, "study_worm,esla_tables", answers={"study_worm": "No."})
    assert page.count("stale") == 2
    assert "the tally" not in page
    assert "<!-- begin study_worm: Answer -->\n\nNo.\n" in page
    assert "(figures/study_worm.png)" in page
    assert [path.read_text() for path in tmp_path.glob("docs/figures/*")] == ["worm"]


def test_the_tables_of_the_two_further_presets(monkeypatch):
    labels = {"optimizer": ["rprop"], "wiring": ["all_forward", "mlp"], "trial": [0, 1]}
    scores = {"error": [0.1, 0.2], "converged": [1, 0], "epochs_run": [100, 2000], "test_accuracy": [0.98, 0.99]}
    result = xr.Dataset({name: xr.DataArray([[values, values]], labels) for name, values in scores.items()})
    result = result.assign_coords(arm_settings='{"epochs": 2000, "target_mse": 0.1}')
    monkeypatch.setattr("swjax.load", lambda folder: result if "prechelt" in folder.parts else result.isel(wiring=0))
    assert "| xor | 50.0% (1,050) |" in SCRIPT["optimizers"](Path("optimizers"))
    table = SCRIPT["prechelt"](Path("prechelt"))
    assert "| cancer1 | mlp | 1.50 ± 0.71 | 1.38 ± 0.49 | yes |" in table
    assert "| thyroid1 | mlp | 1.50 ± 0.71 | 2.38 ± 0.35 | no |" in table


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"quick": True}, "full run"),
        ({"skipped": ["Skipped cancer1"]}, "every data set"),
    ],
)
def test_anything_but_a_full_run_leaves_the_manual_alone(tmp_path, changes, complaint):
    with pytest.raises(SystemExit, match=complaint):
        write_manual(tmp_path, **changes)
    assert PAGE in (tmp_path / "docs/replication.md").read_text()
