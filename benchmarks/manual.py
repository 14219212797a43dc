"""Writes measured figures into the manual, so that none is pasted by hand."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def write_block(page: str | Path, name: str, text: str) -> None:
    """Puts `text` between the lines `<!-- begin NAME -->` and `<!-- end NAME -->` of a page of the repository."""
    path = ROOT / page
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->"
    before, _, rest = path.read_text("utf-8").partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise SystemExit(f"{path} has no lines {begin.strip()} and {end}")
    # Markdown needs a blank line between a comment and a table.
    path.write_text(f"{before}{begin}\n{text.strip()}\n\n{end}{after}", "utf-8")
