"""`swjax fetch` downloads public data sets ahead of time."""

from absl import flags

from swjax.errors import InputError
from swjax.tasks import images, proben1

USAGE = "[NAME ...], such as mnist, fashion_mnist or cancer1; without a name, all sets"


def define_flags(flag_values: flags.FlagValues) -> None:
    """This command has no flags. SWJAX_CACHE_DIR moves the cache."""


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    known = proben1.NAMES + images.NAMES
    names = [name for argument in arguments for name in argument.split(",")] or known
    for name in names:
        if name not in known:
            raise InputError(
                f"{name!r} is not a PROBEN1 set or an image set: give {' or '.join(images.NAMES)}, or add 1, 2 or 3 "
                f"to one of {', '.join(proben1.PROBLEMS)}"
            )
    for name in names:
        paths = images.fetch(name) if name in images.NAMES else [proben1.fetch(name)]
        for path in paths:
            print(f"{name:15}{path}", flush=True)
