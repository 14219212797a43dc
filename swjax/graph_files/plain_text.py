"""An edge list or an adjacency matrix in text. This module takes out the comments, and learns what it can from them."""

import functools
import itertools
import re
from pathlib import Path

from swjax.graph_files.edge_lists import read_edge_list
from swjax.graph_files.headers import end_columns
from swjax.graph_files.listing import Direction, Listing
from swjax.graph_files.sheets import SPREADSHEET_ERROR, Sheet, without_trailing_blanks
from swjax.graph_files.text_matrices import read_matrix
from swjax.tasks.tables.delimited import find_delimiter, split_rows
from swjax.tasks.tables.table import shown

_MARKED_LINE = re.compile(r"(?m)^[ \t]*[#%].*")
_MARKED_WORD = re.compile(r"[ \t]*[#%]\w")
_TOP_COMMENTS = re.compile(r"(?:\s*+[#%].*)*+")
_LATE_COMMENT = re.compile(r"#(?<=[ \t]#)[ \t].*")
_COMMENT_AFTER_NUMBER = re.compile(r"([\t,;|] *[-+.0-9]+) +# .*")
# networkx writes a link as `a b {'weight': 2}`, and a node of a lattice as `(0, 1)`.
_ATTRIBUTES = re.compile(r"(?m)\{(?<=[ \t,;|]\{)(?:.*?'weight': (?:np\.\w+\()?([-+.e0-9]+))?.*\}[ \t]*$")
_TWO_TUPLES = re.compile(r'(?m)^(\([^()"\n]*\))([ \t,;|])(\([^()"\n]*\))')
_KONECT = re.compile(r"\s*% *(sym|asym|bip)\s+(\w+)")
_SNAP = re.compile(r"(?im)^# *(un)?directed graph\b")
_TOP_ROWS = 20


def read_plain_text(path: Path, text: str) -> Listing:
    """The graph in the text of a file whose format has no name."""
    if "\0" in text:
        raise ValueError("it is not text, and its suffix names no format")
    sheet = _sheet(path, text.removesuffix("\x1a"))  # DOS ended a file with this character.
    return read_matrix(sheet) or read_edge_list(sheet)


def _sheet(path: Path, text: str) -> Sheet:
    """The cells of the text. Comments are blanked rather than cut out, so that the lines keep their numbers."""
    has_attributes = bool(_ATTRIBUTES.search(text))
    if has_attributes:
        text = _ATTRIBUTES.sub(lambda attributes: attributes[1] or "1", text)
    if "(" in text:
        text = _TWO_TUPLES.sub(r'"\1"\2"\3"', text)
    comments = _TOP_COMMENTS.match(text)[0]  # type: ignore[index]  # It matches empty text too.
    top_length = len(comments) + 200_000
    sample = _LATE_COMMENT.sub("", _MARKED_LINE.sub("", text[:top_length]))
    if not sample.strip():
        raise ValueError("it has no links, or only lines that start with # or %, which are comments")
    delimiter = find_delimiter(path, sample) or " "
    if "#" in text or "%" in text:
        text = _without_comments(path, text, delimiter, sample)

    rows = functools.partial(split_rows, path, text, delimiter)
    first_cells = without_trailing_blanks(next(rows()).cells) if any(rows()) else ()
    if konect := _KONECT.match(comments):
        kind, weights = konect.groups()
        if weights == "dynamic":
            raise ValueError("it is a KONECT network whose links come and go; save its state at one time")
        header = ["node1", "node2", "weight", "time"][: max(2, len(first_cells))]
        return Sheet(rows, header, Direction.DECLARED if kind == "asym" else Direction.DENIED, kind == "bip")
    if end_columns(first_cells):
        header = []
    elif has_attributes and len(first_cells) == 3:
        header = ["node1", "node2", "weight"]
    else:
        header = _commented_header(comments, delimiter, len(first_cells))
    return Sheet(rows, header, _direction_in(comments))


def _without_comments(path: Path, text: str, delimiter: str, sample: str) -> str:
    """The text without comments. `sample` is its beginning, without any line that starts with a mark.

    A line such as `#red,blue` may be a link. It is one if a name also has a mark where no comment can start, and it
    is a comment if the nodes are numbered. Otherwise the file is refused.
    """
    top = list(itertools.islice(split_rows(path, sample, delimiter), _TOP_ROWS))
    width = max((len(row.cells) for row in top), default=0)
    is_numbered = len(top) > 1 and not any(re.search(r"[^\W\deE]", cell) for row in top[1:] for cell in row.cells[:2])

    @functools.cache
    def names_have_marks() -> bool:
        return bool(re.search(rf'(?m)^(?![ \t]*[#%][\s#%]).*\S[ \t]*{re.escape(delimiter)}[ "]*[#%]\w', text))

    def blanked(match: re.Match[str]) -> str:
        if SPREADSHEET_ERROR.match(match[0]):
            return match[0]
        cells = _cells_of_comment(match[0], delimiter)
        could_be_link = _MARKED_WORD.match(match[0]) and 2 <= len(cells) <= width and not end_columns(cells)
        if not could_be_link or is_numbered:
            return ""
        if names_have_marks():
            return match[0]
        line = text.count("\n", 0, match.start()) + 1
        raise ValueError(
            f"line {line}, {shown(match[0])}, could be a comment or a link; "
            "put a space after the mark of a comment, and quotation marks around a name"
        )

    unmarked = _MARKED_LINE.sub(blanked, text)
    if not _LATE_COMMENT.search(unmarked):
        return unmarked
    # Where spaces do not separate the cells, a name may hold a mark, as "room # 1" does.
    if delimiter == " ":
        return _LATE_COMMENT.sub("", unmarked)
    return _COMMENT_AFTER_NUMBER.sub(r"\1", unmarked)


def _cells_of_comment(comment: str, delimiter: str) -> list[str]:
    words = comment.strip().lstrip("#%")
    cells = words.split(delimiter) if delimiter.strip(" ") and delimiter in words else words.split()
    return [cell.strip() for cell in cells]


def _commented_header(comments: str, delimiter: str, width: int) -> list[str]:
    """The last of the comments at the top that names the ends, and has a title for each column."""
    for comment in reversed(comments.split("\n")):
        cells = _cells_of_comment(comment, delimiter)
        if len(cells) == width and end_columns(cells):
            return cells
    return []


def _direction_in(comments: str) -> Direction:
    """What the comments at the top say. SNAP's files begin with "# Directed graph" or "# Undirected graph"."""
    if snap := _SNAP.search(comments):
        return Direction.DENIED if snap[1] else Direction.IMPLIED
    if re.search(r"(?i)\b(directed|digraph)\b|->|\bfrom\W+to\b|\bsource\W+target\b", comments):
        return Direction.HINTED
    return Direction.UNSTATED
