"""The manual's code runs, and the manual names everything."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from running import force_backend

import swjax
from swjax.cli.main import main
from swjax.settings.definitions import SETTINGS
from swjax.sweeps.sweep import Sweep

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def brief(tmp_path, monkeypatch):
    """Runs the manual's sweeps for few epochs, in an empty folder, on the backend that compiles soonest."""
    plan = Sweep.__init__
    monkeypatch.setattr(Sweep, "__init__", lambda self, given: plan(self, given | {"epochs": 10}))
    force_backend(monkeypatch, "kernel")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/api.md",
        "docs/extending.md",
        "docs/your-graphs.md",
        "docs/sparse-training.md",
    ],
)
@pytest.mark.slow
def test_python_examples_run(page, brief, capsys):
    # PyTorch is no dependency. The tests of a network's export run that example.
    exec("\n".join(block for block in blocks(page, "python") if not block.startswith("import torch")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(("library", "block", "name"), [("equinox", 1, "in_equinox"), ("flax.nnx", 2, "in_flax")])
@pytest.mark.slow
def test_a_sparse_head_learns_and_rewires(library, block, name):
    pytest.importorskip(library, exc_type=ImportError)  # Flax 0.12.12 cannot be imported beside JAX 0.12.2.
    page, examples = {}, blocks("docs/your-model.md", "python")
    exec(examples[0] + examples[block], page)
    _, wirings, last_loss = page[name]
    first_mask, mask = swjax.to_mask(page["first_wirings"]["head"]), swjax.to_mask(wirings["head"])
    assert mask.sum() == first_mask.sum() > (mask & first_mask).sum()
    assert last_loss < 0.2  # Guessing gives ln 4.


def test_the_tutorial_reaches_its_map_in_under_twenty_lines():
    assert len(blocks("docs/tutorial.md", "python")[0].splitlines()) < 20


@pytest.mark.slow
def test_the_readmes_commands_run(brief):
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("swjax ")]
    assert len(commands) > 3
    for words in commands:
        if words[0] == "reproduce":  # The replication has its own, shorter tests.
            words = ["reproduce", "--only=small_world_fig1"]
        if "--task=mnist" in words:  # So have the rules. Made-up rows spare the download.
            words = [*words, "--task=argmax", "--layers=40x4", "--update_every=1", "--dry_run"]
        assert main(words) == 0


def test_every_setting_and_public_name_is_documented():
    settings, api = ((ROOT / "docs" / page).read_text("utf-8") for page in ("settings.md", "api.md"))
    assert [name for name in SETTINGS if f"`{name}`" not in settings] == []
    assert [name for name in swjax.__all__ if f"`{name}" not in api] == []


def test_generated_files_are_current():
    for path, content in runpy.run_path(str(ROOT / "scripts" / "generate.py"))["GENERATED"].items():
        assert (ROOT / path).read_text("utf-8") == content(), "run python scripts/generate.py"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
