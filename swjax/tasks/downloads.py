"""Where public data sets are kept on this machine, and how a missing file is downloaded."""

import os
from pathlib import Path

from swjax.errors import InputError

_TIMEOUT_SECONDS = 10


def data_folder() -> Path | None:
    """Return the folder that SWJAX_DATA_DIR names, if it is set."""
    folder = os.environ.get("SWJAX_DATA_DIR")
    return Path(folder).expanduser() if folder else None


def cache_folder() -> Path:
    """Return the folder that holds downloads."""
    import platformdirs

    return Path(os.environ.get("SWJAX_CACHE_DIR") or platformdirs.user_cache_dir("swjax")).expanduser()


def cached_download(name: str, url: str, sha256: str | None = None) -> Path:
    """Return the path of the file `name` in the cache. It is downloaded if it is absent or fails its checksum."""
    import pooch

    cache = pooch.create(cache_folder(), base_url="", urls={name: url}, registry={name: sha256})
    try:
        return Path(cache.fetch(name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)))
    except OSError as error:  # The errors of requests are among these.
        raise download_error(name, url, type(error).__name__) from None
    except ValueError:
        raise download_error(name, url, "wrong checksum") from None


def download_error(name: str, url: str, cause: str) -> InputError:
    """Return the error for a failed download, which says where the user can put the file instead."""
    return InputError(
        f"cannot download {url} ({cause}): put {name} in {cache_folder()}, or in a folder named by SWJAX_DATA_DIR"
    )
