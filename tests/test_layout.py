import re
from pathlib import Path

import pytest

ORDER = ("errors", "topology", "optim", "tasks", "training", "sweeps", "analysis", "replication", "cli")
PACKAGE = Path(__file__).parents[1] / "swjax"


@pytest.mark.parametrize("folder", ORDER[1:])
def test_imports_run_one_way(folder):
    source = "".join(path.read_text("utf-8") for path in (PACKAGE / folder).glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) swjax\.(\w+)", source, re.MULTILINE))
    assert imported
    assert imported <= ({"optim"} if folder == "optim" else set(ORDER[: ORDER.index(folder) + 1]))
