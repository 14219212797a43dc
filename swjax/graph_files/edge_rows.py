"""Gathers the links in an edge list's rows, a batch at a time, so that a large file needs little memory."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swjax.graph_files.kind_names import names_gap_junctions
from swjax.graph_files.listing import Direction, KindNumbers, Listing, Nodes, check_limits
from swjax.graph_files.sheets import SPREADSHEET_ERROR, fault_in, is_number, number_in
from swjax.tasks.tables.cells import MISSING
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import shown

_BATCH_ROWS = 500
_WHOLE_FLOAT = re.compile(r"-?[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]+)")
# These are left in a name when a file has another syntax than an edge list's.
_STRAY_SYNTAX = re.compile(r"^[-<>=→←]+$|->|<-|[:;,]$|\n|^[(\[{][^)\]}]*$|^[^(\[{]*[)\]}]$|^[\[{].*[\]}]$")


class Columns(NamedTuple):
    """Where the parts of a link lie in a row.

    Attributes:
        width: The number of columns.
        direction: The column that may say "Directed" or "Undirected".
        kind: The column that gives each link's kind.
        ignored: The columns that have no part in a link.
        connector: What must stand between the two names, such as "->".
        titled: Whether a header names the columns. Rows may then end early, and a weight need not be a number.
    """

    source: int
    target: int
    width: int
    weight: int | None = None
    direction: int | None = None
    kind: int | None = None
    ignored: Sequence[int] = ()
    connector: str | None = None
    titled: bool = False


class EdgeRows:
    """The rows of an edge list that have been read so far.

    Attributes:
        directions: The values in the column that may say "Directed" or "Undirected", in lower case.
        ignored_gap_junctions: The first row that names gap junctions in an ignored column, if there is one.
    """

    def __init__(self, columns: Columns, two_sided: bool = False) -> None:
        self.nodes = Nodes()
        self.directions: set[str] = set()
        self.ignored_gap_junctions: Row | None = None
        self.n_rows = 0
        self._columns = columns
        self._two_sided = two_sided
        self._kinds = KindNumbers()
        self._kind_batches = [np.empty(0, np.int32)]
        self._batches = [np.empty((4, 0), np.int32)]  # The line, source, target and presence of each link.

    def add(self, rows: Iterable[Row]) -> "EdgeRows":
        """Reads more rows."""
        rows = iter(rows)
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            self._add_batch(batch)
        return self

    def _add_batch(self, batch: list[Row]) -> None:
        columns = self._columns
        lines, cells = zip(*batch, strict=True)
        by_column = list(itertools.zip_longest(*cells, fillvalue=""))
        by_column += [("",) * len(batch)] * (columns.width - len(by_column))
        if not self._are_links(by_column):
            row = next(row for row in batch if not self._is_link(row))
            raise fault_in(row, "is not a link like the others, with two names and as many columns")

        sources, targets = by_column[columns.source], by_column[columns.target]
        if self._two_sided:
            sources, targets = [f"left {name}" for name in sources], [f"right {name}" for name in targets]
        is_present = np.ones(len(batch), bool)
        if columns.weight is not None:
            is_present = np.fromiter(map(number_in, by_column[columns.weight]), float) != 0
        if columns.direction is not None:
            self.directions.update(map(str.lower, set(by_column[columns.direction])))
        if columns.kind is not None:
            self._kind_batches.append(self._kinds.numbers(by_column[columns.kind])[is_present])
        for column in columns.ignored:
            self._look_for_gap_junctions(batch, by_column[column])
        ends = self.nodes.numbers(sources), self.nodes.numbers(targets)
        self._batches.append(np.array([lines, *ends, is_present], np.int32))
        self.n_rows += len(batch)
        check_limits(n_links=self.n_rows // 2)  # A link may be listed both ways.

    def _look_for_gap_junctions(self, batch: Sequence[Row], cells: Sequence[str]) -> None:
        words = (cell for cell in dict.fromkeys(cells) if cell[:1].isalpha())
        if not self.ignored_gap_junctions and (cell := next(filter(names_gap_junctions, words), None)):
            self.ignored_gap_junctions = batch[cells.index(cell)]

    def _are_links(self, by_column: Sequence[Sequence[str]]) -> bool:
        """Whether every cell in these columns is what its column should hold."""
        columns = self._columns
        if "" in by_column[columns.source] or "" in by_column[columns.target]:
            return False
        if any(map(any, by_column[columns.width :])):
            return False
        if columns.connector and set(by_column[1]) != {columns.connector}:
            return False
        return columns.titled or columns.weight is None or all(map(is_number, by_column[columns.weight]))

    def _is_link(self, row: Row) -> bool:
        padding = [""] * (self._columns.width - len(row.cells))
        return self._are_links([[cell] for cell in (*row.cells, *padding)])

    def row_of(self, *names: str) -> Row | None:
        """The first row that has all of these names as its ends, if there is one."""
        if not all(name in self.nodes.number_of for name in names):
            return None
        _, source, target, _ = np.concatenate(self._batches, axis=1)
        numbers = [self.nodes.number_of[name] for name in names]
        return self._first_row(np.all([(source == number) | (target == number) for number in numbers], axis=0))

    def first_of_weight_zero(self) -> Row | None:
        """The first row whose weight is 0, if there is one."""
        *_, presence = np.concatenate(self._batches, axis=1)
        return self._first_row(presence == 0)

    def _first_row(self, is_wanted: np.ndarray) -> Row | None:
        """The line and the two names of the first of the wanted rows."""
        if not is_wanted.any():
            return None
        line, source, target, _ = np.concatenate(self._batches, axis=1)[:, np.argmax(is_wanted)].tolist()
        return Row(line, [self.nodes.names[source], self.nodes.names[target]])

    def listing(self, direction: Direction) -> Listing:
        """The links of all the rows, once their names have been checked."""
        for name, fault in _unsound_names(self.nodes.names):
            if row := self.row_of(name):
                raise fault_in(row, f"has the name {shown(name)}, {fault}")
        _, source, target, presence = np.concatenate(self._batches, axis=1)
        kinds = self._kinds.kinds(np.concatenate(self._kind_batches))
        listing = Listing(self.nodes.names, source[presence == 1], target[presence == 1], direction, kinds=kinds)
        n_absent = np.count_nonzero(presence == 0)
        return listing.with_notes(f"left out {n_absent:,} links of weight 0") if n_absent else listing


def _unsound_names(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The cells that are unlikely to be just the name of a node, each with the reason."""
    known = set(names)
    is_numbered = len(known - MISSING) > 1 and all(map(is_number, known - MISSING))
    for name in names:
        plainer = _plainer(name)
        if _STRAY_SYNTAX.search(name):
            yield name, "which looks like part of another format than an edge list"
        elif SPREADSHEET_ERROR.fullmatch(name) or (is_numbered and name in MISSING):
            yield name, "which marks a missing value"
        elif plainer != name and plainer in known:
            yield name, f"and {shown(plainer)} is a name too; write one node in one way"


def _plainer(name: str) -> str:
    """The name without what may be a comment, or the integer that a float such as "2.0" or "2e+00" spells."""
    if _WHOLE_FLOAT.fullmatch(name) and float(name).is_integer():
        return str(int(float(name)))
    return re.sub(r"\s+#\s.*", "", name)
