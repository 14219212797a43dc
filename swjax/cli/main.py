"""The `swjax` command: picks a subcommand, parses its flags, and turns bad input into one line."""

import importlib
import io
import signal
import sys
import textwrap
from collections.abc import Sequence
from types import ModuleType

from absl import flags

from swjax.errors import InputError, suggestion
from swjax.settings.values import setting_suggestion
from swjax.sweeps.run.allocation import allocating_on_demand, reporting_exhaustion

# Each module has USAGE, `define_flags(flag_values)` and `run(flag_values, arguments)`, and imports JAX only to run.
COMMANDS = {
    "sweep": "rewire networks, train them across trials, save the results and draw them",
    "topology": "tabulate and draw graph measures against the number of rewirings",
    "report": "compare the arms of a stored run, and write a page, figures and a CSV",
    "predict": "apply a stored run's best network to a table of new rows, and write a CSV",
    "reproduce": "run the papers' experiments and the studies, and judge their claims",
    "fetch": "download public data sets ahead of time, for machines without a network",
}
_HELP_WIDTH = 110


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Its encoding, such as cp1252, may lack a symbol or a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *words = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        print("usage: swjax COMMAND [flags]; swjax COMMAND --help lists its flags\n")
        print("\n".join(f"  {name:11}{summary}" for name, summary in COMMANDS.items()))
        return 0
    # A scheduler's SIGTERM pauses a sweep just as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if name not in COMMANDS:
            raise InputError(f"unknown command {name!r}{suggestion(name, COMMANDS) or '; see swjax --help'}")
        with reporting_exhaustion(), allocating_on_demand():
            _run(name, importlib.import_module(f"swjax.cli.{name}"), words)
    except InputError as problem:
        print(f"swjax: error: {problem}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interruption:
        print(f"swjax: interrupted. {interruption}".strip(), file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 141
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _run(name: str, command: ModuleType, words: list[str]) -> None:
    flag_values = flags.FlagValues()
    command.define_flags(flag_values)
    if "--help" in words or "-h" in words:
        _print_help(name, command, flag_values)
        return
    try:
        arguments = flag_values([name, *words])[1:]
    except flags.UnrecognizedFlagError as problem:
        hint = setting_suggestion(problem.flagname, list(flag_values)) or f"; see swjax {name} --help"
        raise InputError(f"unknown flag --{problem.flagname}{hint}") from None
    except flags.Error as problem:
        raise InputError(" ".join(str(problem).split())) from None
    command.run(flag_values, arguments)


def _print_help(name: str, command: ModuleType, flag_values: flags.FlagValues) -> None:
    summary = COMMANDS[name]
    print(f"usage: swjax {name} {command.USAGE}\n")
    print(f"{summary[0].upper()}{summary[1:]}.\n")
    for flag in flag_values.get_flags_for_module("swjax"):
        heading = f"  --{flag.name:25}"
        print(textwrap.fill(flag.help, _HELP_WIDTH, initial_indent=heading, subsequent_indent=" " * len(heading)))
