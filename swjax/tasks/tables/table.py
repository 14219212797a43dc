"""Columns of cells, from a file or from arrays, before any of them is an input or a target."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import factorize, number_label, spelling

MAX_MAGNITUDE = 1e30  # leaves room below the largest float32
MAX_COLUMNS = 20_000
MAX_VALUES = 100_000_000  # rows × neurons, after one-hot coding


@dataclass(frozen=True)
class Column:
    """Each cell is a number, a word or missing: `numbers` is NaN and `words` is "" where it is something else.

    `name` is None without a header, and `position` counts from 1. `cells` are as they came: text, or an array's
    numbers. `notation` is the date format or the unit in which the numbers were written.
    """

    name: str | None
    position: int
    cells: np.ndarray
    numbers: np.ndarray
    words: np.ndarray
    categorical: bool = False
    notation: dict[str, str] | None = None

    def __str__(self) -> str:
        return f"column {shown(self.name)}" if self.name else f"column {self.position}"

    @property
    def label(self) -> str:
        return self.name or f"column {self.position}"

    @cached_property
    def is_word(self) -> np.ndarray:
        return self.words != ""

    @property
    def present(self) -> np.ndarray:
        return self.is_word | ~np.isnan(self.numbers)

    @property
    def has_categories(self) -> bool:
        return self.categorical or bool(self.is_word.any())

    @cached_property
    def values(self) -> np.ndarray:
        """A number for each cell, equal where the cells are, and NaN where one is missing."""
        if not self.is_word.any():
            return self.numbers
        codes = self.categories[1]
        return np.where(codes < 0, np.nan, codes)

    @cached_property
    def categories(self) -> tuple[list[str], np.ndarray]:
        """The distinct values in order, numbers first, and each cell's index among them, or -1 if it is missing."""
        is_number, is_word = ~np.isnan(self.numbers), self.is_word
        codes = np.full(len(self.numbers), -1)
        numbers, codes[is_number] = np.unique(self.numbers[is_number], return_inverse=True)
        words, word_codes = self.vocabulary
        codes[is_word] = len(numbers) + np.argsort(np.argsort(np.array(words, object)))[word_codes]
        return [*map(number_label, numbers), *sorted(words)], codes

    @cached_property
    def vocabulary(self) -> tuple[list[str], np.ndarray]:
        """The distinct words in the order in which they first come, and the index among them of each word."""
        return factorize(self.words[self.is_word])

    @property
    def word_counts(self) -> Counter[str]:
        words, codes = self.vocabulary
        return Counter(dict(zip(words, np.bincount(codes).tolist(), strict=True)))

    def take(self, rows: np.ndarray) -> "Column":
        """The rows that a mask marks."""
        if rows.all():
            return self
        return replace(self, cells=self.cells[rows], numbers=self.numbers[rows], words=self.words[rows])


@dataclass(frozen=True)
class Table:
    """`places` names each row for messages, and `held_out` marks those of a separate test file.

    `decimal` is the decimal mark, where anything tells it. `is_text` is false where the cells had types of their own.
    """

    source: str
    columns: tuple[Column, ...]
    places: np.ndarray
    held_out: np.ndarray
    notes: tuple[str, ...] = ()
    decimal: str | None = "."
    is_text: bool = False

    def take(self, rows: np.ndarray) -> "Table":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, places=self.places[rows], held_out=self.held_out[rows])

    def without(self, rows: np.ndarray, reason: str) -> "Table":
        """Leaves rows out, and notes it for the summary."""
        if not rows.any():
            return self
        note = f"rows dropped {reason}: {rows.sum()}, first at {self.first_place(rows)}"
        return replace(self.take(~rows), notes=(*self.notes, note))

    def with_columns(self, columns: Iterable[Column]) -> "Table":
        """Puts each column in the place of the one at its position."""
        changed = {column.position: column for column in columns}
        return replace(self, columns=tuple(changed.get(column.position, column) for column in self.columns))

    def at(self, positions: Iterable[int]) -> list[Column]:
        return [self.columns[position - 1] for position in positions]

    def first_place(self, rows: np.ndarray) -> str:
        return self.places[rows.argmax()]

    def reference(self, column: Column) -> str:
        """How to name the column on a command line."""
        names = [other.name for other in self.columns]
        if column.name and column.name.isidentifier() and names.count(column.name) == 1:
            return column.name
        return f"#{column.position}" if str(column.position) in names else str(column.position)

    def named(self, name: str) -> list[Column]:
        """The columns of this name or, if there are none, of this name spelled another way."""
        alike = self._by_spelling.get(spelling(name), [])
        return [column for column in alike if column.name == name] or alike

    @cached_property
    def _by_spelling(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            if column.name is not None:
                index.setdefault(spelling(column.name), []).append(column)
        return index

    def find_name(self, name: str) -> Column:
        """The one column of this name."""
        found = self.named(name)
        if len(found) != 1:
            raise InputError(f"{self.source} has {'more than one' if found else 'no'} column {shown(name)}")
        return found[0]

    def find(self, reference: str | int, setting: str) -> Column:
        """The column that a setting gives by name or by number."""
        text = str(reference).strip()
        found = self.named(text)
        numbered = [column for column in self.columns if str(column.position) == text]
        if numbered and not found:
            return numbered[0]
        # A flag's "2" may arrive as text or as an integer, so the type cannot settle a clash with a name.
        found += [column for column in numbered if column.position != found[0].position]
        forced = [column for column in self.columns if f"#{column.position}" == text]
        if len(found or forced) == 1:
            return (found or forced)[0]
        if found:
            choices = " or ".join(f"'#{column.position}'" for column in found[:5])
            raise InputError(f"--{setting}={text} fits several columns of {self.source}: choose by number, {choices}")
        names = [column.name for column in self.columns if column.name]
        close = difflib.get_close_matches(text, names) or names
        hint = f"a name such as {listed(map(shown, close))}, or" if names else "it has no header, so give"
        raise InputError(
            f"--{setting}: {self.source} has no column {shown(text)}; {hint} a number from 1 to {len(self.columns)}"
        )


def with_test_rows(table: Table, test: Table) -> Table:
    """Both tables as one. Columns are matched by name if both have a header, and otherwise by position."""
    if len(test.columns) != len(table.columns):
        raise InputError(f"{test.source} has {len(test.columns)} columns, but {table.source} has {len(table.columns)}")
    names, test_names = ([column.name for column in each.columns] for each in (table, test))
    partners = test.columns
    if None not in names + test_names and names != test_names:
        partners = tuple(
            test.find_name(column.name) if column.name else test.at([column.position])[0] for column in table.columns
        )
    columns = tuple(map(_joined, table.columns, partners))
    notes = (*table.notes, *(f"test file: {note}" for note in test.notes))
    held_out = np.append(table.held_out, np.ones_like(test.held_out))
    places, decimal = np.append(table.places, test.places), table.decimal or test.decimal
    return replace(table, columns=columns, places=places, held_out=held_out, notes=notes, decimal=decimal)


def _joined(first: Column, second: Column) -> Column:
    cells = [first.cells, second.cells]
    if (first.cells.dtype == object) != (second.cells.dtype == object):  # text in one file, and numbers in the other
        cells = [each.astype(str).astype(object) for each in cells]
    numbers, words = np.append(first.numbers, second.numbers), np.append(first.words, second.words)
    return replace(first, cells=np.concatenate(cells), numbers=numbers, words=words)


def is_one_hot(y: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def shown(text: str) -> str:
    """A user's text, quoted and cut to fit a one-line message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Iterable[str], most: int = 8) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
