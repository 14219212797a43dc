"""Writes measured figures into a page of the manual, so that none is pasted by hand."""

from pathlib import Path

from swjax.errors import InputError


def write_block(page: Path, name: str, text: str) -> None:
    r"""Put `text` between the lines `<!-- begin NAME -->` and `<!-- end NAME -->` of a Markdown file.

    Example:
        >>> page = getfixture("tmp_path") / "page.md"
        >>> _ = page.write_text("<!-- begin speed -->\nold\n<!-- end speed -->\n")
        >>> write_block(page, "speed", "new")
        >>> page.read_text()
        '<!-- begin speed -->\n\nnew\n\n<!-- end speed -->\n'
    """
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->"
    before, _, rest = page.read_text("utf-8").partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise InputError(f"{page} has no lines {begin.strip()} and {end}")
    # Markdown needs a blank line between a comment and a table.
    page.write_text(f"{before}{begin}\n{text.strip()}\n\n{end}{after}", "utf-8")
