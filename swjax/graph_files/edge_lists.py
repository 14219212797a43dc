"""An edge list in cells of text. Each row must be a link, the header, or a title or a count above the links."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from swjax.graph_files.edge_rows import Columns, EdgeRows
from swjax.graph_files.headers import Ends, end_columns, hints_at_directions, is_weight, type_column, weight_column
from swjax.graph_files.listing import Direction, Listing
from swjax.graph_files.sheets import Sheet, fault_in, is_number, number_in, without_trailing_blanks
from swjax.tasks.tables.layout import Row
from swjax.tasks.tables.table import listed, shown

_CONNECTORS = {"->": Direction.IMPLIED, "-->": Direction.IMPLIED, "→": Direction.IMPLIED, "--": Direction.DENIED}
_TOP_ROWS = 10
_NAME_THE_ENDS = "start with a header that names the ends, as node1,node2, or source,target for directed links"


def read_edge_list(sheet: Sheet) -> Listing:
    """The links of a sheet. A row whose weight is 0 names two nodes, but no link."""
    if sheet.header:
        return _read_under_header(sheet, sheet.header, sheet.rows())
    titled = top_header(sheet.rows())
    rows = sheet.rows()
    above = []
    for first in rows:
        if first == titled or (not titled and sum(map(bool, first.cells)) > 1):
            break
        above.append(first)
    else:
        raise fault_in(above[0], "does not name two nodes") if above else ValueError("it has no links")

    cells = without_trailing_blanks(first.cells)
    ends = end_columns(cells)
    if len(cells) > 2 and cells[1] in _CONNECTORS:
        weight = 3 if len(cells) > 3 else None
        links = EdgeRows(Columns(0, 2, width=min(len(cells), 4), weight=weight, connector=cells[1]))
        listing = links.add(itertools.chain([first], rows)).listing(_CONNECTORS[cells[1]])
    elif (ends and ends.directed) or not _has_form_of_link(cells):
        _check_header(first, ends)
        listing = _read_under_header(sheet, cells, rows)
        return _with_titles(listing, above)
    else:
        plain = Columns(0, 1, width=len(cells), weight=2 if len(cells) == 3 else None)
        links = EdgeRows(plain).add(rows)
        if _is_header(first, links):
            _check_no_header_among(links, cells, Ends(0, 1, directed=False))
            return _with_titles(links.listing(_direction(sheet, cells, links)), above)
        _check_not_counts(first, links)
        if ends:
            _check_no_header_among(links, cells, ends)
        notes = [f"took line {first.line} for a link, since other lines name its nodes"] if ends else []
        listing = links.add([first]).listing(sheet.direction, notes)
    _check_no_header_among(links, [], None)
    _check_counts(above, links)
    return listing


def top_header(rows: Iterator[Row]) -> Row | None:
    """The row near the top that names the ends of links, if all rows above it are narrower, as titles are."""
    widest_title = 0
    for row in itertools.islice(rows, _TOP_ROWS):
        n_cells = sum(map(bool, row.cells))
        if n_cells > widest_title and end_columns(row.cells):
            return row
        widest_title = max(widest_title, n_cells)
    return None


def _has_form_of_link(cells: Sequence[str]) -> bool:
    """Whether the cells are two names, and perhaps a number."""
    return all(cells) and (len(cells) == 2 or (len(cells) == 3 and is_number(cells[2])))


def _check_header(row: Row, ends: Ends | None) -> None:
    """Refuses a first row that is no link, unless it names the ends or has only weights after two other titles."""
    cells = without_trailing_blanks(row.cells)
    if ends or (len(cells) > 2 and all(cells) and all(map(is_weight, cells[2:]))):
        return
    raise fault_in(
        row,
        f"is not two names and perhaps a weight, so {_NAME_THE_ENDS}; a matrix has as many rows as columns, and an "
        "adjacency list needs the suffix .adjlist",
    )


def _read_under_header(sheet: Sheet, header: Sequence[str], rows: Iterator[Row]) -> Listing:
    """The links in rows whose columns have these titles."""
    ends = end_columns(header) or Ends(0, 1, directed=False)
    weight = weight_column(header)
    columns = Columns(ends.source, ends.target, len(header), weight, type_column(header), titled=True)
    links = EdgeRows(columns, sheet.two_sided).add(rows)
    if not links.n_rows:
        raise ValueError("it has a header and no links")
    if not sheet.header:
        _check_no_header_among(links, header, ends)
    used = (ends.source, ends.target, weight)
    ignored = [shown(title) for column, title in enumerate(header) if title and column not in used]
    return links.listing(
        _direction(sheet, header, links), [f"ignored the columns {listed(ignored)}"] if ignored else []
    )


def _direction(sheet: Sheet, header: Sequence[str], links: EdgeRows) -> Direction:
    """What the comments, Gephi's column "Type" and the header say about directions, in that order of authority."""
    if sheet.direction not in (Direction.UNSTATED, Direction.HINTED):
        return sheet.direction
    if links.kinds == {"undirected"}:
        return Direction.DENIED
    if links.kinds & {"undirected", "mutual"} or any("direct" in title.lower() for title in header):
        return Direction.HINTED
    ends = end_columns(header)
    if ends and ends.directed:
        return Direction.IMPLIED
    if "directed" in links.kinds or any(map(hints_at_directions, header)):
        return Direction.HINTED
    return sheet.direction


def _is_header(first: Row, others: EdgeRows) -> bool:
    """Whether a first row that has the form of a link is a header. One that could be either is refused."""
    names = others.nodes.names
    if not names:
        if end_columns(first.cells):
            raise ValueError("it has a header and no links")
        return False
    if any(cell in others.nodes.number_of or is_number(cell) for cell in first.cells[:3] if cell):
        return False
    patterns = set(map(_pattern, names))
    is_like_a_link = any(_pattern(cell) in patterns for cell in first.cells[:2])
    is_like_a_header = bool(end_columns(first.cells)) or all(map(is_number, names))
    if is_like_a_link == is_like_a_header:
        raise fault_in(first, f"could be a header or a link; {_NAME_THE_ENDS}")
    return is_like_a_header


def _pattern(name: str) -> str:
    """The name with each run of digits as 0, so that "n7" and "n12" have one pattern."""
    return re.sub(r"[0-9]+", "0", name)


def _check_no_header_among(links: EdgeRows, header: Sequence[str], ends: Ends | None) -> None:
    """Refuses a header among the links, where joining or sorting files has put it."""
    names = links.nodes.names
    if ends:
        titles = header[ends.source], header[ends.target]
    elif (found := end_columns(names)) and found.directed:
        titles = names[found.source], names[found.target]
    else:
        return
    if row := links.row_of(*titles):
        raise fault_in(row, "is a header among the links; only the first line may be one")


def _check_not_counts(first: Row, others: EdgeRows) -> None:
    """Refuses a first row that could give the numbers of nodes and links, such as "5 6"."""
    numbers = [number_in(cell) for cell in without_trailing_blanks(first.cells)]
    n_nodes = len(others.nodes.number_of)
    counts_nodes = numbers[0] == n_nodes or (numbers[0] > n_nodes and first.cells[0] not in others.nodes.number_of)
    is_matrix_size = len(numbers) == 2 or numbers[0] == numbers[1]
    if others.n_rows > 1 and numbers[-1] == others.n_rows and counts_nodes and is_matrix_size:
        raise fault_in(first, f"could count the nodes and links, or be a link; remove it, or {_NAME_THE_ENDS}")


def _check_counts(above: Sequence[Row], links: EdgeRows) -> None:
    """Refuses lone cells above a list without a header, unless they are its numbers of nodes and of links."""
    counts = [len(links.nodes.number_of), links.n_rows]
    for place, row in enumerate(above):
        if place >= len(counts) or number_in("".join(row.cells)) != counts[place]:
            raise fault_in(row, "is neither a link nor the number of nodes or of links; start a comment with '# '")


def _with_titles(listing: Listing, titles: Sequence[Row]) -> Listing:
    """The listing, with a note on each title above the header."""
    notes = [f"took line {row.line} for a title" for row in titles]
    return dataclasses.replace(listing, notes=[*notes, *listing.notes])
