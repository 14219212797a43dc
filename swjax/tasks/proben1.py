"""Where the PROBEN1 benchmark files are (L. Prechelt, Technical Report 21/94, University of Karlsruhe, 1994)."""

import os
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.downloads import cached_download, data_folder

_URL = "https://raw.githubusercontent.com/jeffheaton/proben1/1c63a400c5811fdd924510e08ccdba631d118c96"
_CHECKSUMS = Path(__file__).with_name("proben1_checksums.txt")
PROBLEMS = (
    *("building", "cancer", "card", "diabetes", "flare", "gene", "glass", "heart"),
    *("hearta", "heartac", "heartc", "horse", "mushroom", "soybean", "thyroid"),
)
NAMES = tuple(f"{problem}{order}" for problem in PROBLEMS for order in "123")


def fetch(name: str) -> Path:
    """Return the path of a PROBEN1 set: in SWJAX_DATA_DIR if it is there, else in the cache, downloaded if need be."""
    if name not in NAMES:
        raise InputError(f"{name!r} is not a PROBEN1 set: add 1, 2 or 3 to one of {', '.join(PROBLEMS)}")
    file = f"{name}.dt"
    problem = "heart" if name.startswith("heart") else name[:-1]  # The four heart problems share a folder.
    if folder := data_folder():
        for subfolder in ("", "proben1", problem, name[:-1]):
            if (path := folder / subfolder / file).is_file():
                return path
    server = os.environ.get("SWJAX_PROBEN1_URL") or _URL
    checksums = dict(line.split() for line in _CHECKSUMS.read_text().splitlines())
    return cached_download(file, f"{server.rstrip('/')}/{problem}/{file}", checksums[file])
