"""The command `swjax report`, which writes the tables and figures of a stored run."""

from pathlib import Path

from absl import flags

from swjax.cli import options
from swjax.errors import InputError

USAGE = "RUN [flags]"


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_text(
        flag_values, "baseline", "The arm to compare with: rprop, or optimizer=rprop. Unset: rprop, mlp or the first."
    )
    options.define_text(flag_values, "metric", "The variable to compare. Unset: the test score, if there is one.")
    flags.DEFINE_integer(
        "epoch",
        None,
        "Compare the weights of this recorded epoch. Unset: the kept weights.",
        0,
        flag_values=flag_values,
        module_name="swjax",
    )
    options.define_text(
        flag_values, "tune", "Show and compare each arm at its best value of this setting, chosen on separate trials."
    )
    options.define_text(flag_values, "out", "The folder to write to. Unset: report/ in the run's folder.")


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise InputError("give the folder of one run: swjax report RUN")
    stored = Path(arguments[0])
    if not stored.exists():
        raise InputError(f"there is no run at {stored}")

    from swjax.analysis.run_report import write_report
    from swjax.results.dataset import load

    choices = {name: flag_values[name].value for name in ("baseline", "metric", "epoch", "tune")}
    folder = flag_values.out or (stored if stored.is_dir() else stored.parent) / "report"
    report = write_report(load(stored), folder, **choices)
    print(report.text, end="\n\n")
    print("Wrote", *report.paths, sep="\n  ")
