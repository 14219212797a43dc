"""From a table's columns to the numbers that a network learns from."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import to_number
from swjax.tasks.tables.identifiers import why_identifier
from swjax.tasks.tables.table import MAX_MAGNITUDE, MAX_VALUES, Column, Table, listed, shown
from swjax.tasks.tables.targets import Targets, encode_targets

MIN_ROWS = 4  # two to train on, one to validate and one to test


class Choices(NamedTuple):
    """What the user said about the columns."""

    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    missing: Sequence[str] = ()
    problem: str | None = None
    n_outputs: int | None = None
    group: str | int | None = None


class Examples(NamedTuple):
    """Unscaled inputs `x` [row, input], NaN where missing. `held_out` marks the rows of a separate test file."""

    x: np.ndarray
    inputs: tuple[str, ...]
    targets: Targets
    held_out: np.ndarray
    summary: tuple[str, ...]


def encode(table: Table, target_positions: Sequence[int], choices: Choices) -> Examples:
    """Every column that is neither a target nor dropped becomes one input, or one for each of its categories."""
    dropped, kept, categorical = (
        {table.find(reference, setting).position for reference in getattr(choices, setting)}
        for setting in ("drop", "keep", "categorical")
    )
    if clash := dropped & {*kept, *target_positions}:
        raise InputError(f"--drop names {table.columns[min(clash) - 1]}, which --target or --keep names too")
    table = _mark_missing(table, choices.missing)
    labelled = np.all([table.columns[position - 1].present for position in target_positions], axis=0)
    table = table.take(labelled)
    if (n := np.sum(~table.held_out)) < MIN_ROWS:
        raise InputError(f"{table.source} has {n} rows with a target, and a split needs at least {MIN_ROWS}")

    used = [
        replace(column, categorical=column.categorical or column.position in categorical)
        for column in table.columns
        if column.position not in dropped
    ]
    target_columns = [column for column in used if column.position in target_positions]
    others = [column for column in used if column.position not in target_positions]
    columns = [column for column in others if column.present[~table.held_out].any()]
    if not columns:
        raise InputError(f"{table.source} has no column left to use as an input")
    for column in target_columns + columns:
        _check_magnitude(table, column)
    for column in columns + (target_columns if choices.problem is None else []):
        if not column.categorical and column.is_word.any():
            _check_words(table, column)
    targets = encode_targets(table, target_columns, choices.problem, choices.n_outputs)
    for column in columns:
        if column.position not in kept | categorical and (reason := why_identifier(column.take(~table.held_out))):
            raise InputError(
                f"{table.source}: {column} looks like an id ({reason}), which can give the answer away: "
                f"leave it out with --drop={_reference(table, column)}, or use it with --keep"
            )

    x, inputs = _inputs(table, columns)
    gaps = [(column, np.sum(~column.present)) for column in columns]
    facts = {
        "categorical": listed(str(column) for column in columns if _has_categories(column)),
        "missing values": listed(f"{count} in {column}" for column, count in gaps if count) or "none",
        "rows dropped for lack of a target": np.sum(~labelled),
        "dropped": listed(str(table.columns[position - 1]) for position in sorted(dropped)),
        "left out as empty": listed(str(column) for column in others if not column.present[~table.held_out].any()),
    }
    summary = (
        f"{table.source}: {len(x)} rows, {len(inputs)} inputs",
        targets.summary,
        *(f"{topic}: {fact}" for topic, fact in facts.items() if fact),
        *table.notes,
    )
    return Examples(x, inputs, targets, table.held_out, summary)


def _mark_missing(table: Table, markers: Sequence[str]) -> Table:
    """Blank the cells that equal a marker, which is `MARKER` for every column or `COLUMN:MARKER` for one."""
    columns = list(table.columns)
    for entry in markers:
        reference, _, marker = (part.strip() for part in entry.rpartition(":"))
        number = to_number(marker, ".")
        for i in [table.find(reference, "missing").position - 1] if reference else range(len(columns)):
            numbers, words = columns[i].numbers, columns[i].words
            columns[i] = replace(
                columns[i],
                numbers=np.where(numbers == number, np.nan, numbers),
                words=np.where(words == marker, "", words),
            )
    return replace(table, columns=tuple(columns))


def _check_magnitude(table: Table, column: Column) -> None:
    if (huge := np.abs(column.numbers) >= MAX_MAGNITUDE).any():
        value = column.numbers[huge][0]
        raise InputError(f"{table.first_place(huge)}: {value:g} in {column} is beyond ±{MAX_MAGNITUDE:g}")


def _check_words(table: Table, column: Column) -> None:
    """Refuse text that would quietly become the wrong categories."""
    words = sorted(set(column.words[column.is_word]))
    numbers = column.numbers[~np.isnan(column.numbers)]
    way_out = f"or give --categorical={_reference(table, column)}"
    where = f"{table.first_place(column.is_word)}: {shown(column.words[column.is_word][0])} in {column}"
    if len(numbers) >= column.is_word.sum() or len(np.unique(numbers)) > len(words):
        raise InputError(f"{where} is not a number like the others: correct it, name it in --missing, {way_out}")
    if len(words) > 10 and all(re.match(r"[-+($€£¥ ]*\d[\d.,:/-]*( ?\D*|[T ][\d:.+Z-]+)$", word) for word in words):
        raise InputError(f"{where} looks like a date or has a unit: write plain numbers, --drop the column, {way_out}")
    spellings: dict[str, str] = {}
    for word in words:
        plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".")
        if len(word) > 2 and (other := spellings.setdefault(plain, word)) != word:
            place = table.first_place(column.words == min(word, other, key=list(column.words).count))
            raise InputError(f"{place}: {column} has both {shown(other)} and {shown(word)}: use one, {way_out}")


def _reference(table: Table, column: Column) -> str:
    """How to name the column on a command line."""
    names = [other.name for other in table.columns]
    if column.name and column.name.isidentifier() and names.count(column.name) == 1:
        return column.name
    return f"#{column.position}" if str(column.position) in names else str(column.position)


def _has_categories(column: Column) -> bool:
    return column.categorical or bool(column.is_word.any())


def _inputs(table: Table, columns: list[Column]) -> tuple[np.ndarray, tuple[str, ...]]:
    blocks, names = [], []
    for column in columns:
        if not _has_categories(column):
            blocks.append(column.numbers[:, None])
            names.append(column.label)
            continue
        categories, codes = column.categories()
        known = np.unique(codes[~table.held_out & (codes >= 0)])  # one seen only in the test file gets no neuron
        names += [f"{column.label}={categories[code]}" for code in known]
        if len(names) * len(codes) > MAX_VALUES:
            raise InputError(
                f"{table.source}: the {len(known):,} categories of {column} take rows × inputs over the limit of "
                f"{MAX_VALUES:,}: --drop it"
            )
        blocks.append(np.where(codes[:, None] < 0, np.nan, codes[:, None] == known))
    return np.hstack(blocks), tuple(names)
