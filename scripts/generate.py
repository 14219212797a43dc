"""Writes what follows from the settings: the typed keywords of `sweep` and `survey`, and the manual's table.

python scripts/generate.py
"""

import re
from pathlib import Path

from swjax.settings import values
from swjax.settings.definitions import GRAPH_SETTINGS, PART_NAMES, SETTINGS
from swjax.sweeps.parts.built_in import BUILT_IN
from swjax.topology.ends import ends_as_text

ROOT = Path(__file__).parents[1]
TYPES = {
    values.layers: "Shape",
    values.hidden: "Shape",
    values.column: "str | int",
    values.marker: "str | float",
    values.split: "Shares",
    values.allocation: "Shares",
    values.momentum: "float",
    ends_as_text: "str | Mapping[str, Iterable[object]]",
    values.boolean: "bool",
    values.text: "str | PathLike[str]",
    values.shard: "str | tuple[int, int]",
    values.functions: "Mapping[str, Callable[[Any], object]]",
    values.options: "Mapping[str, object]",
}
HEAD = '''"""The keywords of `sweep` and `survey`, for editors and type checkers. Written by scripts/generate.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")
Many: TypeAlias = T | Sequence[T] | NDArray[Any]
Shape: TypeAlias = str | int | tuple[int, ...]
Shares: TypeAlias = str | Sequence[float]
'''


def keyword(name: str) -> str:
    """The line that gives one keyword its type."""
    convert, role = SETTINGS[name].convert, SETTINGS[name].role
    if name in PART_NAMES:
        return f"    {name}: object\n"
    annotation = convert.kind.__name__ if isinstance(convert, values.Number) else TYPES.get(convert, "str")
    if role in ("arm", "columns"):
        annotation = f"Many[{annotation}]"
    return f"    {name}: {annotation} | None\n"


def keywords() -> str:
    """The source of keywords.py."""
    graphs = "".join(map(keyword, GRAPH_SETTINGS))
    others = "".join(keyword(name) for name in SETTINGS if name not in GRAPH_SETTINGS)
    return (
        f"{HEAD}\n\nclass SurveyKeywords(TypedDict, total=False):\n{graphs}\n\n"
        f"class SweepKeywords(SurveyKeywords, total=False):\n{others}"
        "    arms: Mapping[str, Mapping[str, object]] | None\n"
    )


def row(name: str) -> str:
    """One setting's row in the manual's table."""
    built_in = f" Built in: {', '.join(BUILT_IN[name])}." if name in BUILT_IN else ""
    is_dimension = "yes" if SETTINGS[name].role in ("arm", "options") else ""
    return f"| `{name}` | {is_dimension} | {SETTINGS[name].description}{built_in} |\n"


def settings_page() -> str:
    """The manual's page, with a fresh table between its markers."""
    table = f"\n| Setting | A list is a dimension | Meaning |\n|---|---|---|\n{''.join(map(row, SETTINGS))}\n"
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    return re.sub(r"(?<=<!-- begin settings -->\n).*(?=<!-- end settings -->)", lambda _: table, page, flags=re.DOTALL)


GENERATED = {"swjax/settings/keywords.py": keywords, "docs/settings.md": settings_page}

if __name__ == "__main__":
    for path, content in GENERATED.items():
        (ROOT / path).write_text(content(), "utf-8")
