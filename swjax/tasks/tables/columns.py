"""Decides which of a column's cells are missing and which name categories. Text that leaves a doubt is refused."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import MISSING, factorize, spelling, to_number
from swjax.tasks.tables.notations import is_date_notation
from swjax.tasks.tables.quantities import are_bands, quantities_among
from swjax.tasks.tables.table import MAX_MAGNITUDE, Column, Table, shown

_MISSING_WORDS = [marker for marker in MISSING if marker.isalpha()]


def missing_markers(table: Table, entries: Sequence[str]) -> dict[int, list[str]]:
    """The result holds each position's markers. An entry is `MARKER` for every column, or `COLUMN:MARKER` for one."""
    markers: dict[int, list[str]] = {column.position: [] for column in table.columns}
    for entry in entries:
        reference, _, marker = (part.strip() for part in entry.rpartition(":"))
        columns = [table.find(reference, "missing")] if reference else table.columns
        for column in columns:
            markers[column.position].append(marker)
    return markers


def without_markers(column: Column, markers: Collection[str]) -> Column:
    """A cell that holds one of the markers becomes missing."""
    for marker in markers:
        numbers = np.where(column.numbers == to_number(marker, "."), np.nan, column.numbers)
        words = np.where(column.words == marker, "", column.words)
        column = replace(column, numbers=numbers, words=words)
    return column


def as_categories(column: Column) -> Column:
    """Cells are taken as they are written, so that NA among other words is a word."""
    words = column.words
    if column.is_word.any():
        words = np.where(np.isin(column.cells, _MISSING_WORDS), column.cells, words)
    return as_codes(replace(column, words=words, categorical=True))


def as_codes(column: Column) -> Column:
    """The column's numbers become words if that tells more of them apart, as it does 1.1 and 1.10."""
    if column.cells.dtype != object:
        return column
    is_number = ~np.isnan(column.numbers)
    cells, codes = factorize(column.cells[is_number])
    # 2.0 is only how a float writes 2, so the two are one code.
    written = np.array([re.sub(r"[.,]0{1,2}$", "", cell) for cell in cells], object)
    if len(set(written)) == len(np.unique(column.numbers[is_number])):
        return column
    words = column.words.copy()
    words[is_number] = written[codes]
    return replace(column, numbers=np.full(len(words), np.nan), words=words)


def check_magnitude(table: Table, column: Column) -> None:
    """Numbers that are too large to train on are refused."""
    huge = np.abs(column.numbers) >= MAX_MAGNITUDE
    if huge.any():
        value = column.numbers[huge][0]
        raise InputError(f"{table.first_place(huge)}: {value:g} in {column} is beyond ±{MAX_MAGNITUDE:g}")


def check_categories(table: Table, column: Column) -> None:
    """Numbers, dates and amounts that would quietly become categories are refused."""
    counts = column.word_counts
    numbers = column.numbers[~np.isnan(column.numbers)]
    is_mostly_numbers = len(numbers) >= counts.total() or len(np.unique(numbers)) > len(counts)
    if is_mostly_numbers:
        expected = "a date" if is_date_notation(column.notation) else "a number"
        fault = f"is not {expected} like the others"
        raise _refusal(table, column, next(iter(counts)), f"{fault}: correct it, name it in --missing")

    quantities = quantities_among(counts)
    n_cells = sum(counts[word] for word in quantities)
    is_mostly_quantities = n_cells > counts.total() / 2 or len(quantities) > len(counts) / 2
    if is_mostly_quantities and not are_bands(quantities):
        fault = "looks like a date or has a unit, but the column has no single reading"
        advice = "write dates as 2024-01-31 and amounts in one unit, set --decimal, --drop the column"
        raise _refusal(table, column, quantities[0], f"{fault}: {advice}")


def check_spellings(table: Table, column: Column) -> None:
    """A category that is written in two ways is refused."""
    counts = column.word_counts
    spellings: dict[str, str] = {}
    for word in sorted(counts):
        other = spellings.setdefault(spelling(word), word)
        if other != word:
            rarer = word if counts[word] <= counts[other] else other
            place = table.first_place(column.words == rarer)
            raise InputError(
                f"{place}: {column} has both {shown(other)} and {shown(word)}: use one, "
                f"or give --categorical={table.reference(column)}"
            )


def check_missing_class(table: Table, target: Column, markers: Collection[str]) -> None:
    """A word like NA is refused if it is about as common as a class, or is in capitals as all the classes are."""
    classes = target.word_counts
    if not classes or target.notation:
        return
    for word, count in Counter(target.cells[~target.present]).items():
        if word not in _MISSING_WORDS or word in markers or count == 1:
            continue
        is_as_common = count >= min(classes.values()) / 2
        all_are_in_capitals = word.isupper() and all(name.isupper() for name in classes)
        if is_as_common or all_are_in_capitals:
            reference = table.reference(target)
            raise InputError(
                f"{table.first_place(target.cells == word)}: {shown(word)} in {target} may be a class or a missing "
                f"value: keep its {count} rows with --categorical={reference}, or drop them with --missing={word}"
            )


def _refusal(table: Table, column: Column, word: str, fault: str) -> InputError:
    place = table.first_place(column.words == word)
    return InputError(f"{place}: {shown(word)} in {column} {fault}, or give --categorical={table.reference(column)}")
