"""The manual's code runs, and the manual names everything."""

import re
import shlex
from pathlib import Path

import pytest

import swjax
from swjax.cli.main import main
from swjax.settings.definitions import SETTINGS

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/api.md", "docs/extending.md"])
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("swjax ")]
    assert len(commands) > 3
    for words in commands:  # The replication has its own, shorter tests.
        assert main([*words, *["--only=small_world_fig1"] * (words[0] == "reproduce")]) == 0


def test_every_setting_and_public_name_is_documented():
    settings, api = ((ROOT / "docs" / page).read_text("utf-8") for page in ("settings.md", "api.md"))
    assert [name for name in SETTINGS if f"`{name}`" not in settings] == []
    assert [name for name in swjax.__all__ if f"`{name}" not in api] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
