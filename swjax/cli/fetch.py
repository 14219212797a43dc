"""`swjax fetch` downloads public data sets ahead of time."""

from pathlib import Path

from absl import flags

from swjax.errors import InputError
from swjax.tasks import connectome, images, proben1

USAGE = "[NAME ...], such as mnist, fashion_mnist, connectome or cancer1; without a name, all sets"
CONNECTOME = "connectome"


def define_flags(flag_values: flags.FlagValues) -> None:
    """This command has no flags. SWJAX_CACHE_DIR moves the cache."""


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    known = (*proben1.NAMES, *images.NAMES, CONNECTOME)
    names = [name for argument in arguments for name in argument.split(",")] or known
    for name in names:
        if name not in known:
            raise InputError(
                f"{name!r} is not a PROBEN1 set or an image set: give {', '.join(images.NAMES)} or {CONNECTOME}, or "
                f"add 1, 2 or 3 to one of {', '.join(proben1.PROBLEMS)}"
            )
    for name in names:
        for path in _fetch(name):
            print(f"{name:15}{path}", flush=True)


def _fetch(name: str) -> list[Path]:
    if name in images.NAMES:
        return list(images.fetch(name))
    return [connectome.fetch() if name == CONNECTOME else proben1.fetch(name)]
