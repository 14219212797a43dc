"""The setting `ends`: a rule, or the names of the nodes that the inputs feed and that feed the outputs. No JAX."""

import re
from collections.abc import Hashable, Iterable, Mapping
from urllib.parse import quote, unquote

from swjax.errors import InputError
from swjax.topology.layers import ENDS

Ends = str | Mapping[str, Iterable[Hashable]]

SIDES = ("inputs", "outputs")
_FORMS = f"{', '.join(ENDS)}, or the nodes' names, as in A,B/Y,Z or {{'inputs': ['A', 'B'], 'outputs': ['Y', 'Z']}}"


def ends_as_text(ends: Ends) -> str:
    """The one spelling of these ends, which can label an arm and be given on the command line.

    Example:
        >>> ends_as_text({"inputs": ["B", "A"], "outputs": ["Z"]})
        'A,B/Z'
    """
    if isinstance(ends, str) and ends in ENDS:
        return str(ends)
    return "/".join(",".join(map(_escaped, names)) for names in named_ends(ends))


def named_ends(ends: Ends) -> list[list[str]]:
    """The sorted names on the inputs' side, and those on the outputs' side. A side that is left out has none."""
    if isinstance(ends, str) and ends.count("/") == 1:
        sides = [[unquote(name.strip()) for name in side.split(",") if name.strip()] for side in ends.split("/")]
    elif isinstance(ends, Mapping) and ends.keys() <= set(SIDES):
        sides = [_names(ends[side], side) if side in ends else [] for side in SIDES]
    else:
        sides = []
    if not any(sides):
        raise InputError(f"ends={str(ends)[:60]!r} must be {_FORMS}")
    return [sorted(set(names)) for names in sides]


def _names(nodes: Iterable[Hashable], side: str) -> list[str]:
    is_one_node = isinstance(nodes, str) or not isinstance(nodes, Iterable)
    names = [str(nodes)] if is_one_node else [str(node) for node in nodes]
    if not names:
        raise InputError(f"ends has an empty list of {side}; name at least one node, or leave {side} out")
    return names


def _escaped(name: str) -> str:
    """The name, with the marks that would split or trim it written as in a URL."""
    return re.sub(r"[%,/]|^\s|\s$", lambda mark: quote(mark[0], safe=""), name)
