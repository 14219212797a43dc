"""`swjax topology`."""

from pathlib import Path

from absl import flags

from swjax.cli import options
from swjax.cli.cache import use_compilation_cache
from swjax.errors import InputError
from swjax.settings.checking import check
from swjax.settings.definitions import GRAPH_SETTINGS
from swjax.topology.layers import parse_layers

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

    use_compilation_cache()
    import numpy as np

    from swjax.analysis.arms import list_arms
    from swjax.analysis.figures.drawing import topology_figure
    from swjax.analysis.page import save_figure
    from swjax.analysis.statistics.summary import format_means
    from swjax.sweeps.survey import survey

    measures = survey(**settings)
    print(format_means(measures, _SHOWN), end="\n\n")
    arms = list_arms(measures)
    chosen = [arms[number] for number in np.unique(np.linspace(0, len(arms) - 1, _EXAMPLES).round().astype(int))]
    examples = []
    for arm in chosen:
        layers = arm.read("layers").item()
        n = sum(parse_layers(layers))
        title = ", ".join(filter(None, (arm.name([name]) for name in arm.index if name != "n_rewire")))
        rewirings = f"{arm.labels['n_rewire']:,} rewirings" if "n_rewire" in arm.index else ""
        examples.append((", ".join(filter(None, (title, rewirings))), arm.read("example")[:n, :n], layers))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        measures.drop_vars("example").to_dataframe().to_csv(folder / "topology.csv")
        paths = save_figure(topology_figure(measures, examples), folder, "topology")
    except OSError as problem:
        raise InputError(f"cannot write to {folder}: {problem.strerror}") from None
    print("Wrote", *paths, folder / "topology.csv", sep="\n  ")
