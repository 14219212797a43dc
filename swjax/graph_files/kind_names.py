"""What the usual names of synapses mean: "chemical" and "electrical", or WormAtlas' S, Sp, R, Rp and EJ."""

import re
from collections.abc import Sequence

# These patterns apply to words in lower case, with one space between them.
_GAP_JUNCTION = re.compile(r"gap ?j|^gap$|\belec(tric|trical)?( ?(syn|junc|coupl)\w*)?$|\b[eg]j$")
_NOT_ONLY_GAP_JUNCTIONS = re.compile(r"\b(chem\w*|and|no|non|not|without)\b")
_SENT = re.compile(r"(chem|chemical|s|sp|send|sent)( ?(syn\w*|poly))?")
_RECEIVED = re.compile(r"(r|rp|receive|received)( ?(syn\w*|poly))?")


def names_gap_junctions(text: str) -> bool:
    """Whether a kind or a title stands for electrical synapses, which run both ways.

    Example:
        >>> [names_gap_junctions(text) for text in ("EJ", "male gap jn", "chemical and electrical", "wage gap")]
        [True, True, False, False]
    """
    words = _words(text)
    return bool(_GAP_JUNCTION.search(words)) and not _NOT_ONLY_GAP_JUNCTIONS.search(words)


def sent_kinds(kinds: Sequence[str]) -> list[str]:
    """The kinds that are synapses from a row's first name to its second."""
    return [kind for kind in kinds if _SENT.fullmatch(_words(kind))]


def received_kinds(kinds: Sequence[str]) -> list[str]:
    """The kinds that are synapses from a row's second name to its first. They occur only beside sent ones."""
    return [kind for kind in kinds if _RECEIVED.fullmatch(_words(kind))] if sent_kinds(kinds) else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
