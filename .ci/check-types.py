"""Checks that mypy accepts the manual's examples and flags mistakes, with the swjax that this Python has installed."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# mypy reports an ignore that is not needed, so each of these lines must be flagged.
MISTAKES = """import swjax
swjax.sweep(layerz="5x5")  # type: ignore[call-arg]
swjax.survey(trials="many")  # type: ignore[arg-type]
swjax.rewrie  # type: ignore[attr-defined]
"""
# An example may go on from an earlier one, whose other names are then unknown.
PRELUDE = 'import swjax\nresult = swjax.load("run")\n'

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "mistakes.py").write_text(MISTAKES)
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        examples = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        for number, example in enumerate(examples):
            Path(folder, f"{page.stem.replace('-', '_')}_{number}.py").write_text(PRELUDE + example, "utf-8")
    # The examples use libraries that have no types. If swjax had none, the mistakes would go unflagged.
    options = ["--warn-unused-ignores", "--ignore-missing-imports", "--disable-error-code=name-defined"]
    sys.exit(subprocess.run([sys.executable, "-m", "mypy", *options, "."], cwd=folder).returncode)
