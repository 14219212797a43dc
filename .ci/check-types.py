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

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "mistakes.py").write_text(MISTAKES)
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        examples = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        name = f"page_{page.stem.replace('-', '_')}.py"
        Path(folder, name).write_text("\n".join(["import swjax", *examples]), "utf-8")
    # The examples use libraries that have no types. If swjax had none, the mistakes would go unflagged.
    options = ["--warn-unused-ignores", "--ignore-missing-imports"]
    sys.exit(subprocess.run([sys.executable, "-m", "mypy", *options, "."], cwd=folder).returncode)
