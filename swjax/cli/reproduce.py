"""The command `swjax reproduce`, which runs the papers' experiments, the checks of sparse training and the studies."""

import functools
from pathlib import Path

from absl import flags

from swjax.cli import options
from swjax.cli.cache import use_compilation_cache
from swjax.replication.selection import GROUPS, select
from swjax.settings.checking import check

USAGE = "[--quick] [--only=NAME,...] [--out=FOLDER]"


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_text(
        flag_values, "only", f"Groups ({', '.join(GROUPS)}) or experiments ({', '.join(select())}). Unset: all."
    )
    flags.DEFINE_boolean(
        "quick",
        False,
        "Fewer trials, epochs and shapes: a few minutes in all, and not to be cited.",
        flag_values=flag_values,
        module_name="swjax",
    )
    options.define_settings(
        flag_values, ["out"], out="The folder for the report. The same command resumes. Unset: a fresh one under runs/."
    )


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    folder = Path(check(options.given_settings(flag_values, arguments)).get("out") or options.fresh_folder("reproduce"))
    names = select(flag_values.only)

    use_compilation_cache()
    from swjax.replication.reproduce import reproduce

    try:
        report = reproduce(names, folder, flag_values.quick, functools.partial(print, flush=True))
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"The same command with --out={folder} carries on.") from None
    print(f"\n{report.text}\n")
    print("Wrote", *report.paths, sep="\n  ")
