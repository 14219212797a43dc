"""Writes a run's tables and figures into the two pages of the manual that report it. Imports no JAX."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from swjax.analysis.manual import write_block
from swjax.errors import InputError

if TYPE_CHECKING:
    from swjax.analysis.text_tables import Table

PAGES = ("replication.md", "studies.md")


def find_pages(manual: Path) -> list[Path]:
    pages = [manual / name for name in PAGES]
    if not all(page.is_file() for page in pages):
        raise InputError(f"manual={manual} must be the folder that holds {' and '.join(PAGES)}")
    return pages


def write_manual(manual: Path, tables: Mapping[str, Mapping[str, "Table"]], figures: Path) -> list[Path]:
    """A page asks for a table by a block named "EXPERIMENT: HEADING", and for a figure by showing it."""
    blocks = {f"{name}: {heading}": table for name, own in tables.items() for heading, table in own.items()}
    pages = find_pages(manual)
    (manual / "figures").mkdir(exist_ok=True)
    for page in pages:
        text = page.read_text("utf-8")
        for name in re.findall(r"<!-- begin (.+) -->", text):
            if name not in blocks:
                raise InputError(f"{page} asks for the table {name!r}, which this run does not make")
            write_block(page, name, blocks[name].markdown())
        for image in re.findall(r"\]\(figures/([\w.]+)\)", text):
            if (figures / image).exists():
                shutil.copyfile(figures / image, manual / "figures" / image)
    return pages
