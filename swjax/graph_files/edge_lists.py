"""An edge list in cells of text. Each row must be a link, the header, or a title or a count above the links."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from swjax.graph_files.edge_rows import Columns, EdgeRows
from swjax.graph_files.headers import (
    Ends,
    end_columns,
    hints_at_directions,
    is_label,
    is_weight,
    kind_column,
    type_column,
    weight_column,
)
from swjax.graph_files.kind_names import names_gap_junctions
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
    rows = sheet.rows()
    above, first = _lines_above(rows, top_header(sheet.rows()))
    cells = without_trailing_blanks(first.cells)
    ends = end_columns(cells)
    if len(cells) > 2 and cells[1] in _CONNECTORS:
        weight = 3 if len(cells) > 3 else None
        links = EdgeRows(Columns(0, 2, width=min(len(cells), 4), weight=weight, connector=cells[1]))
        links.add([first]).add(rows)
        _check_counts(above, links)
        return links.listing(_CONNECTORS[cells[1]])
    if (ends and ends.directed) or not _has_form_of_link(cells):
        _check_header(first, ends)
        return _read_under_header(sheet, cells, rows).with_notes(*_notes_on_titles(above))
    return _read_plain_list(sheet, above, first, rows)


def _lines_above(rows: Iterator[Row], header: Row | None) -> tuple[list[Row], Row]:
    """Reads up to the header, or else to the first row with two cells. Returns the rows above it, and that row."""
    above: list[Row] = []
    for row in rows:
        if row == header or (not header and sum(map(bool, row.cells)) > 1):
            return above, row
        if len(above) == _TOP_ROWS:
            break
        above.append(row)
    raise fault_in(above[0], "does not name two nodes") if above else ValueError("it has no links")


def _read_plain_list(sheet: Sheet, above: Sequence[Row], first: Row, others: Iterator[Row]) -> Listing:
    """The links of a list whose first row has the form of a link. The other rows tell whether it is a header."""
    cells = without_trailing_blanks(first.cells)
    has_weights = len(cells) == 3
    links = EdgeRows(Columns(0, 1, width=len(cells), weight=2 if has_weights else None)).add(others)
    could_name_ends = end_columns(cells) is not None
    if could_name_ends:
        _check_not_among(links, cells[:2])
    if _is_header(first, links):
        listing = links.listing(_direction(sheet, cells, links)).with_notes(*_notes_on_titles(above))
        return listing if could_name_ends else listing.with_notes(f"took line {first.line} for a header")

    _check_not_counts(first, links)
    links.add([first])
    _check_counts(above, links)
    _check_not_among(links, _names_like_titles(links.nodes.names))
    listing = links.listing(sheet.direction)
    if could_name_ends:
        listing = listing.with_notes(f"took line {first.line} for a link, since other lines name its nodes")
    return listing.with_notes("took the third column for weights") if has_weights else listing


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
    others = [column for column, title in enumerate(header) if title and column not in (ends.source, ends.target)]
    weight = weight_column(header)
    kind = kind_column([title if column in others else "" for column, title in enumerate(header)])
    ignored = [column for column in others if column not in (weight, kind)]
    is_weight_in_doubt = weight is None and len(others) == 1 and not is_label(header[others[0]])
    if is_weight_in_doubt:
        weight = others[0]
    columns = Columns(ends.source, ends.target, len(header), weight, type_column(header), kind, ignored, titled=True)
    links = EdgeRows(columns, sheet.two_sided).add(rows)
    if not links.n_rows:
        raise ValueError("it has a header and no links")
    if not sheet.header:
        _check_not_among(links, [header[ends.source], header[ends.target]])
    if is_weight_in_doubt and (row := links.first_of_weight_zero()):
        title = shown(header[others[0]])
        raise fault_in(row, f"has 0 under {title}; title that column weight if 0 means no link, and label otherwise")
    listing = links.listing(_direction(sheet, header, links))
    doubt = _doubt_about_gap_junctions([header[column] for column in ignored], links)
    if doubt and listing.direction is not Direction.DENIED:
        listing = dataclasses.replace(listing, direction=Direction.HINTED, doubt=doubt)
        listing = listing.with_notes("did not tell its gap junctions from its other links")
    titles = [shown(header[column]) for column in ignored if column != weight]
    return listing.with_notes(f"ignored the columns {listed(titles)}") if titles else listing


def _doubt_about_gap_junctions(ignored_titles: Sequence[str], links: EdgeRows) -> str:
    """The error for gap junctions that only an ignored column tells from other links, or else empty text."""
    if title := next(filter(names_gap_junctions, ignored_titles), None):
        where = f"the column {shown(title)}"
    elif row := links.ignored_gap_junctions:
        where = f"line {row.line}"
    else:
        return ""
    return (
        f"{where} speaks of gap junctions, which run both ways; give each link's kind in one column titled kind, "
        "for link_kinds to choose from, or set directed=True to run every link as it is listed"
    )


def _direction(sheet: Sheet, header: Sequence[str], links: EdgeRows) -> Direction:
    """What the comments, Gephi's column "Type" and the header say about directions, in that order of authority."""
    if sheet.direction not in (Direction.UNSTATED, Direction.HINTED):
        return sheet.direction
    if links.directions == {"undirected"}:
        return Direction.DENIED
    if links.directions & {"undirected", "mutual"} or any("direct" in title.lower() for title in header):
        return Direction.HINTED
    ends = end_columns(header)
    if ends and ends.directed:
        return Direction.IMPLIED
    if "directed" in links.directions or (not ends and any(map(hints_at_directions, header[:2]))):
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


def _names_like_titles(names: Sequence[str]) -> Sequence[str]:
    """Two names that may be titles rather than nodes, such as the only two words among numbers, or else none."""
    numbers = [name for name in names if is_number(name)]
    words = [name for name in names if not is_number(name)]
    fewer, more = sorted([numbers, words], key=len)
    if len(fewer) == 2 < len(more):
        return fewer
    ends = end_columns(words)
    if ends is None:
        return []
    titles = [words[ends.source], words[ends.target]]
    n_alike = list(map(_pattern, words)).count(_pattern(titles[0]))
    return titles if ends.directed or n_alike == 2 else []  # node1 and node2 are nodes if there is a node3.


def _check_not_among(links: EdgeRows, titles: Sequence[str]) -> None:
    """Refuses a row of these titles among the links, where joining or sorting files may have put a header."""
    if titles and (row := links.row_of(*titles)):
        raise fault_in(row, f"looks like a header among the links; remove it, or {_NAME_THE_ENDS}")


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


def _notes_on_titles(titles: Sequence[Row]) -> list[str]:
    return [f"took line {row.line} for a title" for row in titles]
