"""The command `swjax topology`, which measures and draws wirings without training them."""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from swjax.cli import options
from swjax.errors import InputError
from swjax.settings.checking import check
from swjax.settings.definitions import GRAPH_SETTINGS

if TYPE_CHECKING:
    import xarray as xr

    from swjax.analysis.figures.drawing import Example
    from swjax.sweeps.parts.wirings import ArmWiring

USAGE = "[--layers=5x5] [--n_rewire=0,10,20,50,100] [flags]"
_SHOWN = ("d_global", "d_local", "clustering", "path_length", "no_input_neurons", "no_output_neurons")
_EXAMPLES = 4


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_settings(
        flag_values,
        (*GRAPH_SETTINGS, "out"),
        layers="Layer widths, input and output included: 5x8 or 9-4-2. Default: 5x5.",
        n_rewire="A list of rewiring counts. Unset: eight, from regular to random.",
        out="The folder for the figure and the CSV. Unset: a fresh one under runs/.",
    )


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    settings = check(options.given_settings(flag_values, arguments))
    folder = Path(settings.pop("out", None) or options.fresh_folder("topology"))
    if folder.is_file():
        raise InputError(f"out={folder} is a file, not a folder")

    from swjax.analysis.figures.drawing import topology_figure
    from swjax.analysis.page import save_figure
    from swjax.analysis.statistics.summary import format_means
    from swjax.sweeps.survey import survey_wirings

    measures, wirings = survey_wirings(settings)
    for summary in dict.fromkeys(wiring.summary for wiring in wirings if wiring.summary):
        print(summary)
    print(format_means(measures, _SHOWN), end="\n\n")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        measures.to_dataframe().to_csv(folder / "topology.csv")
        paths = save_figure(topology_figure(measures, _examples(measures, wirings)), folder, "topology")
    except OSError as problem:
        raise InputError(f"cannot write to {folder}: {problem.strerror}") from None
    print("Wrote", *paths, folder / "topology.csv", sep="\n  ")


def _examples(measures: "xr.Dataset", wirings: "list[ArmWiring]") -> "list[Example]":
    """The first graphs of a few evenly spread arms."""
    import numpy as np

    from swjax.analysis.arms import list_arms
    from swjax.analysis.figures.drawing import Example
    from swjax.topology.embedding_names import names_of_neurons
    from swjax.topology.links import Links

    arms, examples = list_arms(measures), []
    for number in np.unique(np.linspace(0, len(arms) - 1, _EXAMPLES).round().astype(int)):
        arm, wiring = arms[number], wirings[number]
        first = wiring.links(np.arange(1))
        names = names_of_neurons(wiring.node_names[0], wiring.sizes, wiring.used) if wiring.node_names else ()
        parts = [arm.name([name]) for name in arm.index if name != "n_rewire"]
        if "n_rewire" in arm.index:
            parts.append(f"{arm.labels['n_rewire']:,} rewirings")
        title = ", ".join(filter(None, parts))
        examples.append(Example(title, Links(first.source[0], first.target[0], first.layers), first.layers, names))
    return examples
