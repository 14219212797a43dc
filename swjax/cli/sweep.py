"""The command `swjax sweep`: it runs the sweeps, prints their summaries and draws their figures."""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from swjax.cli import options
from swjax.cli.cache import use_compilation_cache
from swjax.cli.startup import importing_libraries
from swjax.settings.config import preset_names, read_config
from swjax.settings.definitions import SETTINGS

if TYPE_CHECKING:
    import xarray as xr

    from swjax.results.folder import Folder
    from swjax.sweeps.sweep import Sweep

USAGE = "[--config=PRESET or FILE] [flags]; a list such as --n_rewire=0,20,100 is a dimension of the result"


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_text(
        flag_values,
        "config",
        "A TOML file or a preset. Flags win over it, and the value unset takes a setting out of it. "
        f"Presets: {', '.join(preset_names())}.",
    )
    options.define_settings(flag_values, SETTINGS, out=f"{SETTINGS['out'].help} Unset: a fresh one under runs/.")


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    named = read_config(flag_values.config, options.given_settings(flag_values, arguments))
    fresh = options.fresh_folder("sweep")
    for name, settings in named.items():
        is_shared = settings.get("shard") or settings.get("distributed")
        if "out" in settings or not is_shared:  # Each process would make up another fresh folder.
            settings["out"] = str(Path(settings.get("out", fresh), name))

    with importing_libraries():
        use_compilation_cache()
        import xarray  # noqa: F401 (every sweep ends by needing it)

        from swjax.sweeps.sweep import Sweep

    sweeps = {name: Sweep(settings) for name, settings in named.items()}  # All are checked before any trains.
    for name, sweep in sweeps.items():
        if name:
            print(f"\n== {name} ==", flush=True)
        if sweep.manifest["data"]:
            print(sweep.manifest["data"], flush=True)
        try:
            _run_and_show(sweep)
        except KeyboardInterrupt:
            out = Path(str(sweep.settings.out)).parent if name else sweep.settings.out
            raise KeyboardInterrupt(f"The same command with --out={out} carries on.") from None


def _run_and_show(sweep: "Sweep") -> None:
    result, folder = sweep.run(), sweep.folder
    if sweep.settings.dry_run or folder is None:
        return
    if result.attrs["partial"]:
        n_done, n_trials = int((result["status"] != "not_run").sum()), result["status"].size
        print(f"This share is done, and {n_done:,} of {n_trials:,} trials in all. The last writes the results.")
        return

    with importing_libraries():
        from swjax.analysis.statistics.summary import format_summary

    print(f"\n{format_summary(result)}\n", flush=True)
    if not folder.has_current_figure():
        _draw(result, folder)
    print(f"Results, links and weights: {folder.results}")
    print(f"Config that reruns it:      {folder.config}")
    print(f"Figure:                     {folder.figure}")


def _draw(result: "xr.Dataset", folder: "Folder") -> None:
    with importing_libraries():
        from swjax.analysis.figures.canvas import to_png
        from swjax.analysis.figures.overview import plot

    png = to_png(plot(result))
    with folder.claimed():
        folder.write(folder.figure, png)
