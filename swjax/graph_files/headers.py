"""What the titles of an edge list's columns mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# The titles of the two ends, once case, punctuation and nouns are gone: "Source ID" is "source", and "node1" is "1".
_DIRECTED_ENDS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("pre", "post"),
    ("presynaptic", "postsynaptic"),
    ("sender", "receiver"),
    ("origin", "destination"),
    ("parent", "child"),
)
SOURCE_WORDS = frozenset(source for source, _ in _DIRECTED_ENDS)
TARGET_WORDS = frozenset(target for _, target in _DIRECTED_ENDS)
_UNDIRECTED_ENDS = (("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"))
_NOUN = re.compile(r"node|neuron|vertex|cell|gene|protein|interactor|name|(pt)?root|body|id")
_WEIGHT = re.compile(r"weight|strength|score|synapses|capacity|frequency|count$|^(w|n|nbr|value|connected|linked)$")
_LABEL = re.compile(r"time|date|year|type|kind|label|layer|index|direct|unnamed|id$|^(t|key)$")
_KIND = re.compile(r"(link|edge|syn|synapse|conn|connection|interaction|relation|relationship)?(type|kind|class)")


class Ends(NamedTuple):
    """The columns that hold the two ends of a link, and whether their titles give it a direction."""

    source: int
    target: int
    directed: bool


def end_columns(header: Sequence[str]) -> Ends | None:
    """The columns that a header names as the ends of a link, if it names any.

    Example:
        >>> end_columns(["weight", "Target ID", "Source ID"])
        Ends(source=2, target=1, directed=True)
    """
    titles = [_plain(title) for title in header]
    roles = [_NOUN.sub("", title) for title in titles]
    candidates = []
    for first, second in (*_DIRECTED_ENDS, *_UNDIRECTED_ENDS):
        if first not in roles or second not in roles:
            continue
        source = roles.index(first)
        if titles[source] in ("1", "a"):  # Without a noun, these are far more often nodes than titles.
            continue
        # Among source_id, target_name and target_id, the first goes with the last.
        partner = titles[source].replace(first, second, 1)
        target = titles.index(partner) if partner in titles else roles.index(second)
        candidates.append(Ends(source, target, directed=(first, second) in _DIRECTED_ENDS))
    # In node1,node2,from,to the leftmost pair are the ends.
    return min(candidates) if candidates else _only_pair_of_identifiers(titles)


def _only_pair_of_identifiers(titles: Sequence[str]) -> Ends | None:
    """The columns with titles such as from_account_id and to_account_id, if just one pair has that form."""
    pairs = {
        Ends(column, titles.index(partner), directed=True)
        for column, title in enumerate(titles)
        if title.endswith("id")
        for first, second in _DIRECTED_ENDS
        if title.startswith(first) and (partner := second + title.removeprefix(first)) in titles
    }
    return pairs.pop() if len(pairs) == 1 else None


def is_noun(word: str) -> bool:
    """Whether the word only says that something is a node, as "neuron" does."""
    return bool(_NOUN.fullmatch(word))


def is_weight(title: str) -> bool:
    """Whether a column with this title may hold the strength of a link."""
    return bool(_WEIGHT.search(_plain(title)))


def is_label(title: str) -> bool:
    """Whether a column with this title plainly holds something other than strengths, such as times or identifiers."""
    return bool(_LABEL.search(_plain(title)))


def weight_column(header: Sequence[str]) -> int | None:
    """The column titled "weight", or else the only one with a title such as "strength" or "score"."""
    titles = [_plain(title) for title in header]
    if "weight" in titles:
        return titles.index("weight")
    candidates = [column for column, title in enumerate(header) if is_weight(title)]
    return candidates[0] if len(candidates) == 1 else None


def type_column(header: Sequence[str]) -> int | None:
    """The column in which Gephi says whether each link is directed."""
    titles = [_plain(title) for title in header]
    return titles.index("type") if "type" in titles else None


def kind_column(header: Sequence[str]) -> int | None:
    """The column with a title such as "kind" or "synapse_type". Plain "type" comes last, as Gephi uses it otherwise."""
    titles = [_plain(title) for title in header]
    candidates = [column for column, title in enumerate(titles) if _KIND.fullmatch(title)]
    return min(candidates, key=lambda column: titles[column] == "type", default=None)


def hints_at_directions(title: str) -> bool:
    """Whether a title speaks of directions, as "target_airport" does."""
    words = set(re.split(r"[\W_]+", title.lower()))
    return bool(words & (SOURCE_WORDS | TARGET_WORDS))


def _plain(title: str) -> str:
    """The title in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", title.lower())
