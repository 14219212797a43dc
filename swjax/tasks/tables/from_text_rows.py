"""Turns the cells of a text file or a sheet into a table."""

from itertools import chain
from pathlib import Path

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import numbers_and_words
from swjax.tasks.tables.decimal_mark import find_decimal_mark
from swjax.tasks.tables.layout import Hints, TextRows
from swjax.tasks.tables.sections import Sections, find_sections
from swjax.tasks.tables.table import Column, Table, listed, shown


def table_from_text_rows(path: Path, text_rows: TextRows, hints: Hints) -> Table:
    """Every row becomes the header, data, or a title that the summary lists."""
    min_rows = 1 if hints.is_for_prediction else 2
    if len(text_rows.rows) < min_rows:
        raise InputError(f"{path} holds no rows of data")
    sections = find_sections(path, text_rows.rows, hints)
    _check_data(path, sections, text_rows.separators)
    decimal = hints.decimal or find_decimal_mark(
        path, sections.data, has_semicolons=text_rows.separators == "semicolons"
    )
    return Table(
        source=str(path),
        columns=_columns(sections, decimal or "."),
        places=np.array([f"{path} line {row.line}" for row in sections.data], object),
        held_out=np.zeros(len(sections.data), bool),
        notes=(_layout_note(text_rows, sections, decimal),),
        decimal=decimal,
        is_text=True,
    )


def _check_data(path: Path, sections: Sections, separators: str) -> None:
    if not sections.data:
        raise InputError(f"{path} holds no rows of data")
    for row in sections.data:
        if not row.fits(sections.width):
            raise InputError(
                f"{path} line {row.line} does not fit the table: it has {len(row.cells)} instead of {sections.width} "
                f"cells between {separators}, starting with {shown(row.cells[0])}"
            )


def _columns(sections: Sections, decimal: str) -> tuple[Column, ...]:
    all_cells = chain.from_iterable(row.cells[: sections.width] for row in sections.data)
    cells_by_column = np.fromiter(all_cells, object).reshape(-1, sections.width).T
    columns = []
    for index, cells in enumerate(cells_by_column):
        name = sections.header.cells[index] if sections.header else None
        numbers, words = numbers_and_words(cells, decimal)
        columns.append(Column(name, index + 1, cells, numbers, words))
    return tuple(columns)


def _layout_note(text_rows: TextRows, sections: Sections, decimal: str | None) -> str:
    """This line of the summary says how the file was read."""
    facts = [text_rows.separators, f"header on line {sections.header.line}" if sections.header else "no header"]
    if decimal == ",":
        facts.append("decimal commas")
    if sections.titles:
        facts.append(f"skipped line {listed(str(row.line) for row in sections.titles)}")
    return "layout: " + "; ".join(facts + text_rows.notes)
