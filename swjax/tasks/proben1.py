"""Where the PROBEN1 benchmark files are (L. Prechelt, Technical Report 21/94, University of Karlsruhe, 1994)."""

import os
from pathlib import Path

from swjax.errors import InputError

_URL = "https://raw.githubusercontent.com/jeffheaton/proben1/1c63a400c5811fdd924510e08ccdba631d118c96"
_CHECKSUMS = Path(__file__).with_name("proben1_checksums.txt")
_TIMEOUT_SECONDS = 10
_PROBLEMS = (
    *("building", "cancer", "card", "diabetes", "flare", "gene", "glass", "heart"),
    *("hearta", "heartac", "heartc", "horse", "mushroom", "soybean", "thyroid"),
)
NAMES = tuple(f"{problem}{order}" for problem in _PROBLEMS for order in "123")


def fetch(name: str) -> Path:
    """The path of a PROBEN1 set: in SWJAX_DATA_DIR if it is there, else in the cache, downloaded if need be.

    Example:
        >>> fetch("cancer1").name  # doctest: +SKIP
        'cancer1.dt'
    """
    if name not in NAMES:
        raise InputError(f"{name!r} is not a PROBEN1 set: add 1, 2 or 3 to one of {', '.join(_PROBLEMS)}")
    file = f"{name}.dt"
    problem = "heart" if name.startswith("heart") else name[:-1]  # the four heart problems share a folder
    if folder := os.environ.get("SWJAX_DATA_DIR"):
        for subfolder in ("", problem, name[:-1]):
            if (path := Path(folder, subfolder, file).expanduser()).is_file():
                return path
    return _download(file, f"{(os.environ.get('SWJAX_PROBEN1_URL') or _URL).rstrip('/')}/{problem}/{file}")


def _download(file: str, url: str) -> Path:
    import pooch

    cache = pooch.create(pooch.os_cache("swjax"), base_url="", urls={file: url}, env="SWJAX_CACHE_DIR")
    cache.load_registry(_CHECKSUMS)
    try:
        return Path(cache.fetch(file, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)))
    except OSError as error:  # the errors of requests are among these
        cause = type(error).__name__
    except ValueError:
        cause = "wrong checksum"
    raise InputError(
        f"cannot download {url} ({cause}): put {file} in {cache.abspath}, or in a folder named by SWJAX_DATA_DIR"
    )
