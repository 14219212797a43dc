"""Writes figures to files, and sections of tables and figures to one self-contained HTML page."""

import base64
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from swjax.analysis.figures.canvas import to_png
from swjax.analysis.text_tables import Table

LONG_CELL = 36  # characters


class Section(NamedTuple):
    """A heading and what stands under it. All of its text is plain, never markup.

    Attributes:
        images: PNG files to embed, each under the text that describes it.
        listing: Text whose lines and spacing are kept.
    """

    title: str
    text: str = ""
    table: Table | None = None
    images: Sequence[tuple[str, Path]] = ()
    listing: str = ""


def save_figure(figure: Figure, folder: Path, name: str) -> list[Path]:
    """Writes `name.png` and `name.pdf`, and returns their paths in that order."""
    png, pdf = folder / f"{name}.png", folder / f"{name}.pdf"
    png.write_bytes(to_png(figure))
    with mpl.rc_context({"pdf.fonttype": 42}):  # journals refuse the default Type 3 fonts
        figure.savefig(pdf, metadata={"CreationDate": None})
    return [png, pdf]


def write_page(
    path: Path, title: str, sections: Sequence[Section], *, warning: str = "", facts: Mapping[str, str] | None = None
) -> Path:
    """Writes a page that needs no other file and no network. `facts` are listed at its foot."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("swjax.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(base64=_base64, kind_of_column=_kind_of_column)
    template = environment.get_template("page.html")
    path.write_text(template.render(title=title, sections=sections, warning=warning, facts=facts), encoding="utf-8")
    return path


def _kind_of_column(cells: Collection[str]) -> str:
    """The CSS class of a column. Cells with line breaks keep them, and long ones wrap."""
    if any("\n" in cell for cell in cells):
        return "lines"
    return "long" if any(len(cell) > LONG_CELL for cell in cells) else ""


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode("ascii")
