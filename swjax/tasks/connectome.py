"""Where the wiring of the C. elegans hermaphrodite is, as the OpenWorm project distributes it."""

import hashlib
import os
from pathlib import Path

from swjax.errors import InputError
from swjax.tasks.downloads import cached_download, data_folder

FILE = "herm_full_edgelist.csv"
SHA256 = "142693f17556148d7f962835b18ac6dd5af18b7467eef61815ebc1dd5474c0ca"
_URL = "https://raw.githubusercontent.com/openworm/CElegansNeuroML/b36380a36d2a6dda0f03c946c433524b25ea2268"


def fetch() -> Path:
    """Return the path of the checked edge list: in `connectome/` under SWJAX_DATA_DIR, or else in the cache."""
    folder = data_folder()
    if folder and (path := folder / "connectome" / FILE).is_file():
        if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
            raise InputError(f"{path} does not have the checksum of OpenWorm's file: replace it, or remove it")
        return path
    server = os.environ.get("SWJAX_CONNECTOME_URL") or _URL
    return cached_download(f"connectome/{FILE}", f"{server.rstrip('/')}/{FILE}", SHA256)
