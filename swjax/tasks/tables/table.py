"""A table is columns of cells, from a file or from arrays, before any column is an input or a target."""

import difflib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swjax.errors import InputError
from swjax.tasks.tables.cells import factorize, number_label, spelling

MAX_MAGNITUDE = 1e30  # This leaves room below the largest float32.
MAX_COLUMNS = 20_000
MAX_VALUES = 100_000_000  # This bounds rows × columns, and rows × inputs after one-hot coding.

_MAX_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class Column:
    """Each cell is a number, a word or missing. `numbers` is NaN and `words` is "" where it is something else.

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
        """Each cell has a number that equal cells share, or NaN if it is missing."""
        if not self.is_word.any():
            return self.numbers
        _, codes = self.categories
        return np.where(codes < 0, np.nan, codes)

    @cached_property
    def categories(self) -> tuple[list[str], np.ndarray]:
        """These are the distinct values, sorted with numbers first, and each cell's index among them or else -1."""
        is_number = ~np.isnan(self.numbers)
        numbers, number_codes = np.unique(self.numbers[is_number], return_inverse=True)
        words, word_codes = self.vocabulary
        sorted_words, word_ranks = np.unique(np.array(words, object), return_inverse=True)

        codes = np.full(len(self.numbers), -1)
        codes[is_number] = number_codes
        codes[self.is_word] = len(numbers) + word_ranks[word_codes]
        return [*map(number_label, numbers), *sorted_words], codes

    @cached_property
    def vocabulary(self) -> tuple[list[str], np.ndarray]:
        """These are the distinct words in the order in which they first come, and each word's index among them."""
        return factorize(self.words[self.is_word])

    @property
    def word_counts(self) -> Counter[str]:
        words, codes = self.vocabulary
        return Counter(dict(zip(words, np.bincount(codes).tolist(), strict=True)))

    def take(self, rows: np.ndarray) -> "Column":
        """The result has only the rows that the mask marks."""
        if rows.all():
            return self
        return replace(self, cells=self.cells[rows], numbers=self.numbers[rows], words=self.words[rows])


@dataclass(frozen=True)
class Table:
    """`source` names the table in messages, and `places` names each row. `held_out` marks the rows of a test file.

    `notes` are lines for the summary. `decimal` is the decimal mark, where anything tells it. `is_text` is false where
    the cells had types of their own. `kept_rows` is None until a row is dropped or two tables are joined.
    `is_joined_from_arrays` is true where the user gave the inputs and the targets apart, and no row held both.
    """

    source: str
    columns: tuple[Column, ...]
    places: np.ndarray
    held_out: np.ndarray
    notes: tuple[str, ...] = ()
    decimal: str | None = "."
    is_text: bool = False
    kept_rows: np.ndarray | None = None
    is_joined_from_arrays: bool = False

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's number, from 0, in the file or the array that it came from."""
        return np.arange(len(self.places)) if self.kept_rows is None else self.kept_rows

    def take(self, rows: np.ndarray) -> "Table":
        """The result has only the rows that the mask marks."""
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(
            self,
            columns=columns,
            places=self.places[rows],
            held_out=self.held_out[rows],
            kept_rows=self.row_numbers[rows],
        )

    def without(self, rows: np.ndarray, reason: str) -> "Table":
        """The result lacks the rows that the mask marks, and has a note of that for the summary."""
        if not rows.any():
            return self
        note = f"rows dropped {reason}: {rows.sum()}, first at {self.first_place(rows)}"
        return replace(self.take(~rows), notes=(*self.notes, note))

    def with_columns(self, columns: Iterable[Column]) -> "Table":
        """Each of these columns takes the place of the one at its position."""
        changed = {column.position: column for column in columns}
        return replace(self, columns=tuple(changed.get(column.position, column) for column in self.columns))

    def at(self, positions: Iterable[int]) -> list[Column]:
        return [self.columns[position - 1] for position in positions]

    def first_place(self, rows: np.ndarray) -> str:
        """The result names the first row that the mask marks."""
        return self.places[rows.argmax()]

    def reference(self, column: Column) -> str:
        """The result names the column as a flag would."""
        names = [other.name for other in self.columns]
        if column.name and column.name.isidentifier() and names.count(column.name) == 1:
            return column.name
        return f"#{column.position}" if str(column.position) in names else str(column.position)

    def named(self, name: str) -> list[Column]:
        """The result is the columns of this name or, if there are none, of this name spelled another way."""
        alike = self._by_spelling.get(spelling(name), [])
        exact = [column for column in alike if column.name == name]
        return exact or alike

    @cached_property
    def _by_spelling(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            if column.name is not None:
                index.setdefault(spelling(column.name), []).append(column)
        return index

    def find_name(self, name: str) -> Column:
        """Exactly one column must have this name."""
        found = self.named(name)
        if len(found) != 1:
            raise InputError(f"{self.source} has {'more than one' if found else 'no'} column {shown(name)}")
        return found[0]

    def find(self, reference: str | int, setting: str) -> Column:
        """A setting gives a column by its name, by its number, or as `#number` where a name is that number too."""
        # A flag's "2" may arrive as text or as an integer, so the type cannot tell a name from a number.
        text = str(reference).strip()
        positions = [column.position for column in self.named(text)]
        for column in self.columns:
            if text == str(column.position) and column.position not in positions:
                positions.append(column.position)
        if not positions:
            positions = [column.position for column in self.columns if text == f"#{column.position}"]

        if len(positions) == 1:
            return self.at(positions)[0]
        if positions:
            choices = " or ".join(f"'#{position}'" for position in positions[:5])
            raise InputError(f"--{setting}={text} fits several columns of {self.source}: choose by number, {choices}")
        names = [column.name for column in self.columns if column.name]
        suggestions = difflib.get_close_matches(text, names) or names
        hint = f"a name such as {listed(map(shown, suggestions))}, or" if names else "it has no header, so give"
        raise InputError(
            f"--{setting}: {self.source} has no column {shown(text)}; {hint} a number from 1 to {len(self.columns)}"
        )


def with_test_rows(table: Table, test: Table) -> Table:
    """The result is both tables as one. Columns match by name if both have a header, and otherwise by position."""
    if len(test.columns) != len(table.columns):
        raise InputError(f"{test.source} has {len(test.columns)} columns, but {table.source} has {len(table.columns)}")
    names = [column.name for column in table.columns]
    test_names = [column.name for column in test.columns]
    match_by_name = None not in names + test_names and names != test_names

    columns = []
    for column, test_column in zip(table.columns, test.columns, strict=True):
        if match_by_name and column.name:
            test_column = test.find_name(column.name)
        columns.append(_joined(column, test_column))
    return replace(
        table,
        columns=tuple(columns),
        places=np.append(table.places, test.places),
        kept_rows=np.append(table.row_numbers, test.row_numbers),
        held_out=np.append(table.held_out, np.ones_like(test.held_out)),
        notes=(*table.notes, *(f"test file: {note}" for note in test.notes)),
        decimal=table.decimal or test.decimal,
    )


def _joined(first: Column, second: Column) -> Column:
    cells = [first.cells, second.cells]
    if (first.cells.dtype == object) != (second.cells.dtype == object):  # One holds text, and the other numbers.
        cells = [part.astype(str).astype(object) for part in cells]
    numbers, words = np.append(first.numbers, second.numbers), np.append(first.words, second.words)
    return replace(first, cells=np.concatenate(cells), numbers=numbers, words=words)


def check_shape(source: str, n_rows: int, n_columns: int) -> None:
    """A table beyond the limits is refused."""
    if n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_VALUES:
        raise InputError(
            f"{source} has {n_rows:,} rows and {n_columns:,} columns, over the limit of {MAX_COLUMNS:,} columns or "
            f"{MAX_VALUES:,} values"
        )


def is_one_hot(y: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def shown(text: str) -> str:
    """A user's text is quoted, and cut to fit a one-line message."""
    if len(text) > _MAX_SHOWN_CHARACTERS:
        text = text[: _MAX_SHOWN_CHARACTERS - 1] + "…"
    return repr(text)


def listed(items: Iterable[str], most: int = 8) -> str:
    """The first `most` items are joined by commas, and the others are counted."""
    items = list(items)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
