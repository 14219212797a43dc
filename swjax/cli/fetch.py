"""`swjax fetch`."""

from absl import flags

from swjax.tasks import proben1

USAGE = "[NAME ...]; without a name, all 45 sets"


def define_flags(flag_values: flags.FlagValues) -> None:
    """It has none. SWJAX_CACHE_DIR moves the cache."""


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    for name in [name for argument in arguments for name in argument.split(",")] or proben1.NAMES:
        print(f"{name:11}{proben1.fetch(name)}", flush=True)
