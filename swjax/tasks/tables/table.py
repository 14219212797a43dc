"""Columns of cells, from a file or from arrays, before any of them is an input or a target."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from swjax.errors import InputError

MAX_MAGNITUDE = 1e30  # leaves room below the largest float32
MAX_VALUES = 100_000_000  # rows × neurons, after one-hot coding


@dataclass(frozen=True)
class Column:
    """Each cell is a number, a word or missing: `numbers` is NaN and `words` is "" where it is something else.

    `name` is None without a header, and `position` counts from 1.
    """

    name: str | None
    position: int
    numbers: np.ndarray
    words: np.ndarray
    categorical: bool = False

    def __str__(self) -> str:
        return f"column {shown(self.name)}" if self.name else f"column {self.position}"

    @property
    def label(self) -> str:
        return self.name or f"column {self.position}"

    @property
    def is_word(self) -> np.ndarray:
        return self.words != ""

    @property
    def present(self) -> np.ndarray:
        return self.is_word | ~np.isnan(self.numbers)

    def take(self, rows: np.ndarray | slice) -> "Column":
        return replace(self, numbers=self.numbers[rows], words=self.words[rows])

    def categories(self) -> tuple[list[str], np.ndarray]:
        """The distinct values in order, numbers first, and each cell's index among them, or -1 if it is missing."""
        is_number, is_word = ~np.isnan(self.numbers), self.is_word
        codes = np.full(len(self.numbers), -1)
        numbers, codes[is_number] = np.unique(self.numbers[is_number], return_inverse=True)
        words = {word: code for code, word in enumerate(sorted(set(self.words[is_word])), len(numbers))}
        codes[is_word] = [words[word] for word in self.words[is_word]]
        return [f"{number + 0:.15g}" for number in numbers] + list(words), codes


@dataclass(frozen=True)
class Table:
    """`places` names each row for messages, and `held_out` marks those of a separate test file."""

    source: str
    columns: tuple[Column, ...]
    places: np.ndarray
    held_out: np.ndarray
    notes: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Table":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, places=self.places[rows], held_out=self.held_out[rows])

    def first_place(self, rows: np.ndarray) -> str:
        return self.places[rows.argmax()]

    def find(self, reference: str | int, setting: str) -> Column:
        """The column that a setting gives by name or by number."""
        text = str(reference).strip()
        found = [column for column in self.columns if column.name == text] or [
            column for column in self.columns if column.name and column.name.casefold() == text.casefold()
        ]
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
        partners = tuple(test.find(column.name or column.position, "test_file") for column in table.columns)
    columns = tuple(
        replace(ours, numbers=np.append(ours.numbers, theirs.numbers), words=np.append(ours.words, theirs.words))
        for ours, theirs in zip(table.columns, partners, strict=True)
    )
    notes = (*table.notes, *(f"test file: {note}" for note in test.notes))
    held_out = np.append(table.held_out, np.ones_like(test.held_out))
    return Table(table.source, columns, np.append(table.places, test.places), held_out, notes)


def is_one_hot(y: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def shown(text: str) -> str:
    """A user's text, quoted and cut to fit a one-line message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Iterable[str], most: int = 8) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
