"""Chooses a file's links by their kind, and gives each kind its direction."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from swjax.graph_files.kind_names import names_gap_junctions, received_kinds, sent_kinds
from swjax.graph_files.listing import Direction, Kinds, Listing
from swjax.tasks.tables.table import listed

_BOTH = ":both"
_MOST_LISTED = 20


def with_chosen_kinds(listing: Listing, link_kinds: Sequence[str], directed: bool | None) -> Listing:
    """The listing with the links that `link_kinds` asks for. Without it, all are kept, unless that leaves a doubt."""
    kinds = listing.kinds
    if kinds is None:
        if link_kinds:
            raise ValueError("link_kinds is set, but its links have no kinds, as a column titled type would give them")
        return _as_gap_junctions(listing) if names_gap_junctions(listing.title) else listing

    is_undirected = directed is False or listing.direction is Direction.DENIED  # Then one copy runs both ways.
    if link_kinds:
        chosen, two_way = _parse(link_kinds, kinds)
    else:
        _check_no_doubt(listing, kinds, is_undirected)
        chosen, two_way = list(kinds.names), list(filter(names_gap_junctions, kinds.names))
    received = [kind for kind in received_kinds(kinds.names) if kind in chosen and kind not in two_way]
    if two_way or received or sent_kinds(chosen):
        listing = _with_directions(listing)

    is_as_listed = kinds.is_among(chosen) & ~kinds.is_among(received)
    is_reversed = kinds.is_among(received if is_undirected else [*received, *two_way])
    kept = _with_links(listing, is_as_listed, is_reversed)
    return _without_nodes_left_bare(kept, listing).with_notes(*_notes(kinds, chosen, two_way, received))


def _as_gap_junctions(listing: Listing) -> Listing:
    """The listing of a sheet or a variable whose title says that all its links are gap junctions."""
    if listing.direction is Direction.DENIED:
        return listing
    every_link = np.ones(len(listing.source), bool)
    both_ways = _with_links(_with_directions(listing), every_link, every_link)
    return both_ways.with_notes(f"ran the gap junctions of {listing.title!r} both ways")


def _parse(link_kinds: Sequence[str], kinds: Kinds) -> tuple[list[str], list[str]]:
    """The file's kinds that the setting names, in any case, and those among them that are to run both ways."""
    chosen, two_way = [], []
    for item in link_kinds:
        wanted = item.strip().casefold()
        matches = [kind for kind in kinds.names if kind.casefold() == wanted.removesuffix(_BOTH).strip()]
        if not matches:
            known = _listed(kinds.names)
            raise ValueError(f"link_kinds has {item!r}, but its kinds are {known}; write KIND or KIND{_BOTH}")
        chosen += matches
        two_way += matches if wanted.endswith(_BOTH) else []
    return chosen, two_way


def _check_no_doubt(listing: Listing, kinds: Kinds, is_undirected: bool) -> None:
    """Refuses a file whose kinds cannot all be read as they stand."""
    gap_junctions = list(filter(names_gap_junctions, kinds.names))
    sent = sent_kinds(kinds.names)
    if received_kinds(kinds.names) or _has_mirrored_kinds(listing, kinds):
        doubt = "it seems to list a link once as sent and once as received"
    elif not is_undirected and 0 < len(gap_junctions) + len(sent) < len(kinds.names):
        doubt = "it lists synapses, and does not say which way each kind runs"
    else:
        return
    example = sent + [kind + _BOTH for kind in gap_junctions]
    raise ValueError(
        f"{doubt}; its kinds are {_listed(kinds.names)}; name those to read, with {_BOTH} after any that runs "
        f"both ways, as in link_kinds={','.join(example or kinds.names[:1])}"
    )


def _has_mirrored_kinds(listing: Listing, kinds: Kinds) -> bool:
    """Whether the links of one kind are just those of another, turned round. One such link may be chance."""
    by_kind = np.argsort(kinds.of_link)
    starts = np.flatnonzero(np.diff(kinds.of_link[by_kind])) + 1
    seen = set()
    for links in np.split(by_kind, starts) if len(starts) else []:
        source, target = listing.source[links], listing.target[links]
        forward, backward = np.unique(_codes(listing, source, target)), np.unique(_codes(listing, target, source))
        if len(forward) > 1 and backward.tobytes() in seen and not np.array_equal(forward, backward):
            return True
        seen.add(forward.tobytes())
    return False


def _notes(kinds: Kinds, chosen: Sequence[str], two_way: Sequence[str], received: Sequence[str]) -> list[str]:
    """What became of each kind, for the user to check."""
    kept = set(chosen)
    one_way_gaps = [kind for kind in chosen if names_gap_junctions(kind) and kind not in two_way]
    kinds_of_note = {
        "read the kinds {}": chosen if len(kinds.names) > 1 else [],
        "ran {} both ways": two_way,
        "ran {} only as listed, without " + _BOTH: one_way_gaps,
        "turned {} round, as received": received,
        "left out the kinds {}": [kind for kind in kinds.names if kind not in kept],
    }
    return [note.format(_listed(names)) for note, names in kinds_of_note.items() if names]


def _with_directions(listing: Listing) -> Listing:
    """The listing of a file whose kinds tell which way its links run, whatever its header leaves open."""
    is_open = listing.direction in (Direction.UNSTATED, Direction.HINTED) and not listing.doubt
    return dataclasses.replace(listing, direction=Direction.IMPLIED) if is_open else listing


def _with_links(listing: Listing, is_as_listed: np.ndarray, is_reversed: np.ndarray) -> Listing:
    """The listing with some links as they are, and some turned round. A turned link never repeats another."""
    links = _codes(listing, listing.source[is_as_listed], listing.target[is_as_listed])
    turned = _codes(listing, listing.target[is_reversed], listing.source[is_reversed])
    if len(turned):
        links = np.concatenate([links, np.setdiff1d(turned, links)])
    source, target = np.divmod(links, len(listing.names))
    return dataclasses.replace(listing, source=source, target=target, kinds=None)


def _without_nodes_left_bare(listing: Listing, whole: Listing) -> Listing:
    """The listing without the nodes that only the links left out of the `whole` one had named."""
    is_kept = np.ones(len(whole.names), bool)
    is_kept[whole.source] = is_kept[whole.target] = False
    is_kept[listing.source] = is_kept[listing.target] = True
    new_number = np.cumsum(is_kept) - 1
    names = list(itertools.compress(whole.names, is_kept))
    return dataclasses.replace(
        listing,
        names=names,
        source=new_number[listing.source],
        target=new_number[listing.target],
        attributes={name: whole.attributes[name] for name in names if name in whole.attributes},
    )


def _codes(listing: Listing, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One number for each link, which is equal for equal links."""
    return source * np.int64(len(listing.names)) + target


def _listed(kinds: Sequence[str]) -> str:
    return listed(map(repr, dict.fromkeys(kinds)), _MOST_LISTED)
