"""`Listing`: the nodes and links that a reader found in a file, and what the file says about their directions."""

import dataclasses
import enum
import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swjax.topology.layers import MAX_LINKS, MAX_NEURONS
from swjax.topology.named_graph import NamedGraph, named_graph


class Direction(enum.Enum):
    """What a file says about the directions of its links."""

    DECLARED = "It declares a directed graph."
    IMPLIED = "A header, arrows or a matrix give each link a direction. If all go both ways, it is undirected."
    HINTED = "It speaks of directions, but does not plainly give them."
    UNSTATED = "It says nothing."
    DENIED = "It declares an undirected graph."


class Kinds(NamedTuple):
    """The kinds of a file's links: link k is of the kind `names[of_link[k]]`."""

    names: Sequence[str]
    of_link: np.ndarray

    def is_among(self, wanted: Collection[str]) -> np.ndarray:
        """Which links are of one of these kinds."""
        wanted = set(wanted)
        return np.array([name in wanted for name in self.names], bool)[self.of_link]


class KindNumbers:
    """Numbers the kinds in a file as they come. Links whose kind is left empty have the kind "blank"."""

    def __init__(self) -> None:
        self._number_of: dict[str, int] = defaultdict(itertools.count().__next__)

    def numbers(self, kinds: Iterable[str]) -> np.ndarray:
        """The number of each kind. A new kind gets the next number."""
        return np.fromiter((self._number_of[kind or "blank"] for kind in kinds), np.int32)

    def kinds(self, of_link: np.ndarray) -> Kinds | None:
        """The kinds of links that have these numbers, or None if no link has been given a kind."""
        names = list(self._number_of)
        return Kinds(names, of_link) if names not in ([], ["blank"]) else None


def kinds_of(kind_of_link: Iterable[str]) -> Kinds | None:
    """The kinds of links, given the name of each link's kind."""
    numbering = KindNumbers()
    return numbering.kinds(numbering.numbers(kind_of_link))


@dataclasses.dataclass(frozen=True)
class Listing:
    """A file's links as it lists them: link k joins `names[source[k]]` to `names[target[k]]`.

    Attributes:
        notes: They tell the user what was left out.
        attributes: Those of the nodes, by name.
        kinds: The kind of each link, if the file gives kinds.
        title: The name of the sheet or the variable that holds the links.
        doubt: What to tell the user if the direction is HINTED, in place of the usual advice.
    """

    names: Sequence[Hashable]
    source: np.ndarray
    target: np.ndarray
    direction: Direction
    notes: Sequence[str] = ()
    attributes: Mapping[Hashable, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    kinds: Kinds | None = None
    title: str = ""
    doubt: str = ""

    def with_notes(self, *notes: str) -> "Listing":
        """The listing with these further notes."""
        return dataclasses.replace(self, notes=[*self.notes, *notes])


class Nodes:
    """Numbers the names in a file as they come, and refuses the file as soon as there are too many."""

    def __init__(self) -> None:
        self.number_of: dict[str, int] = defaultdict(itertools.count().__next__)

    @property
    def names(self) -> list[str]:
        """The names so far, in the order of their numbers."""
        return list(self.number_of)

    def numbers(self, names: Iterable[str]) -> np.ndarray:
        """The number of each name. A new name gets the next number."""
        numbers = np.fromiter(map(self.number_of.__getitem__, names), np.int32)
        check_limits(n_nodes=len(self.number_of))
        return numbers


def check_limits(n_nodes: int = 0, n_links: int = 0) -> None:
    """Refuses a file that is known to hold at least this many nodes or links, if that is too many."""
    if n_nodes > MAX_NEURONS:
        raise ValueError(f"it has more nodes than the limit of {MAX_NEURONS:,} neurons")
    if n_links > MAX_LINKS:
        raise ValueError(f"it has more links than the limit of {MAX_LINKS:,}")


def graph_of(listing: Listing, directed: bool | None) -> NamedGraph:
    """The graph of a listing. The user's setting `directed` decides where it is given, and the file otherwise."""
    if not listing.names:
        raise ValueError("it has no nodes")
    if directed and listing.direction is Direction.DENIED:
        raise ValueError("it says that links are undirected, so directed=True has no directions to go by")
    source, target = listing.source, listing.target
    if listing.direction in (Direction.DECLARED, Direction.DENIED):
        directed = listing.direction is Direction.DECLARED if directed is None else directed
    elif not directed:
        is_mutual = _is_mutual(listing)
        if is_mutual.all():
            is_first_mention = source <= target
            source, target, directed = source[is_first_mention], target[is_first_mention], False
        elif directed is None:
            directed = _has_directions(listing, is_mutual & (source != target))
    check_limits(len(listing.names), len(source))
    return named_graph(listing.names, source, target, directed, attributes=listing.attributes)


def _is_mutual(listing: Listing) -> np.ndarray:
    """Which links are also listed the other way round."""
    n = np.int64(len(listing.names))
    forward = listing.source * n + listing.target
    backward = np.sort(listing.target * n + listing.source)
    return backward.take(np.searchsorted(backward, forward), mode="clip") == forward  # `np.isin` takes far longer.


def _has_directions(listing: Listing, is_mutual: np.ndarray) -> bool:
    """Whether a file that does not give every link both ways is directed. If that is in doubt, the user must say."""
    advice = "set directed=True if each link runs from its first name to its second, or else directed=False"
    if listing.direction is Direction.HINTED:
        raise ValueError(listing.doubt or f"it does not plainly say whether its links have directions; {advice}")
    if listing.direction is Direction.UNSTATED and is_mutual.any():
        link = np.argmax(is_mutual)
        first, second = listing.names[listing.source[link]], listing.names[listing.target[link]]
        raise ValueError(f"it gives only some links both ways, such as {first!r} and {second!r}; {advice}")
    return listing.direction is Direction.IMPLIED
