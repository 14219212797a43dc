"""Whether a matrix's rows feed its columns or the other way round, as the labels around its names tell."""

import re
from collections.abc import Collection

from swjax.graph_files.headers import SOURCE_WORDS, TARGET_WORDS, is_noun

_ROWS, _COLUMNS = "rows", "columns"
_SIDE_OF_WORD = {"row": _ROWS, "rows": _ROWS, "↓": _ROWS, "column": _COLUMNS, "columns": _COLUMNS, "→": _COLUMNS}
_OTHER_SIDE = {_ROWS: _COLUMNS, _COLUMNS: _ROWS}


def do_rows_feed(above: Collection[str], beside: Collection[str], corner: Collection[str]) -> bool | None:
    """True unless the labels say that the columns feed the rows, and None if they leave a doubt.

    Args:
        above: The labels above the names of the columns.
        beside: The labels to the left of the names of the rows.
        corner: The labels in the top left corner.

    Example:
        >>> do_rows_feed(["Pre", "Sensory"], ["Post", "Muscle"], []), do_rows_feed([], [], ["from/to"])
        (False, True)
    """
    feeders: set[str] = set()
    for labels, sides in ((above, [_COLUMNS]), (beside, [_ROWS]), (corner, [_ROWS, _COLUMNS])):
        for label in labels:
            feeders.update(_feeders(label, sides))
    if feeders:
        return feeders == {_ROWS} if len(feeders) == 1 else None
    # One word in the corner may title either side. Only a word for sources agrees with the usual order.
    is_in_doubt = any(_casts_doubt(label) for label in (*above, *beside, *corner))
    return None if is_in_doubt else True


def _feeders(label: str, sides_of_place: list[str]) -> set[str]:
    """The sides that a label calls sources. It speaks of the sides that it names, or else of those where it stands."""
    words = _words(label)
    ends = [word for word in words if _is_end(word)]
    sides = [_SIDE_OF_WORD[word] for word in words if word in _SIDE_OF_WORD]
    if not sides and _is_only_ends(words):
        sides = sides_of_place
    if len(sides) != len(ends):
        return set()
    return {side if end in SOURCE_WORDS else _OTHER_SIDE[side] for side, end in zip(sides, ends, strict=True)}


def _casts_doubt(label: str) -> bool:
    """Whether a label that tells no side's part still speaks of the ends of links."""
    words = _words(label)
    if _is_only_ends(words):
        return any(word in TARGET_WORDS for word in words)
    names_a_side = any(word in _SIDE_OF_WORD for word in words)
    names_both_ends = {"pre", "post"} <= set(words)
    return any(map(_is_end, words)) and (names_a_side or names_both_ends or "synaptic" in label.lower())


def _words(label: str) -> list[str]:
    """The label's words in lower case, with "pre-synaptic" as "pre" and "sources" as "source"."""
    text = re.sub(r"(pre|post)[\W_]?synaptic", r"\1", label.lower())
    words = re.findall(r"[^\W_]+|[↓→]", text)
    return [word[:-1] if word.endswith("s") and _is_end(word[:-1]) else word for word in words]


def _is_end(word: str) -> bool:
    return word in SOURCE_WORDS or word in TARGET_WORDS


def _is_only_ends(words: list[str]) -> bool:
    """Whether the words are a title such as "post" or "source node", rather than a sentence."""
    return all(_is_end(word) or is_noun(word.removesuffix("s")) for word in words)
