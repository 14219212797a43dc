"""Recognises a METIS file, which has no mark of its own, so that it does not pass as an edge list."""

import re

_COUNTS = re.compile(r"(?:%.*\n|\s)*+([0-9]{1,12})[ \t]+([0-9]{1,12})(?:[ \t]+[0-9]+){0,2}[ \t]*\n")


def is_metis(text: str, suffix: str) -> bool:
    """Whether the text counts its nodes and links, and then has a line of neighbours for each node.

    Without the suffix `.graph`, the lines must also list each link twice, and differ in length as no edge list's do.
    """
    counts = _COUNTS.match(text)
    if not counts:
        return False
    n_nodes, n_links = int(counts[1]), int(counts[2])
    body = re.sub(r"(?m)^%.*\n?", "", text[counts.end() :])
    # A node without neighbours has an empty line, which may be the last.
    if not body.rstrip().count("\n") < n_nodes <= body.count("\n") + 1:
        return False
    lengths = [len(line.split()) for line in body.split("\n") if line.strip()]
    return suffix == ".graph" or (sum(lengths) == 2 * n_links and len(set(lengths)) > 1)
