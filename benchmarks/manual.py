"""Writes measured figures into the manual, so that none is pasted by hand."""

from pathlib import Path

from swjax.analysis import manual

ROOT = Path(__file__).parents[1]


def write_block(page: str, name: str, text: str) -> None:
    """Put `text` between the lines `<!-- begin NAME -->` and `<!-- end NAME -->` of a page of the repository."""
    manual.write_block(ROOT / page, name, text)
