"""Graph measures against the number of rewirings, with no training."""

from typing import Any

import numpy as np
import xarray as xr

from swjax.errors import InputError
from swjax.settings.definitions import GRAPH_SETTINGS, MAX_TRIALS_IN_ALL, check, label_of, with_defaults
from swjax.sweeps.parts.wirings import resolve_wiring
from swjax.sweeps.run.diagnostics import measure_graphs
from swjax.sweeps.streams import key_words
from swjax.topology.layers import count_regular_links, format_widths, parse_layers

_DEFAULT_FRACTIONS = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 1, 3)


def survey(**given: Any) -> xr.Dataset:
    """The measures of the graphs that a sweep with these settings would train, over `n_rewire` and `trial`.

    It takes `layers`, `wiring`, `trials`, `seed`, and a list for `n_rewire` or `rewire_fraction`. `example` holds the
    masks of trial 0.

    Example:
        >>> measures = survey(layers="5x5", n_rewire=[0, 20], trials=16)
        >>> measures.clustering.sel(n_rewire=0).max().item()
        0.0
    """
    checked = check(given)
    for name, value in checked.items():
        if name not in GRAPH_SETTINGS:
            raise InputError(f"{name} has no bearing on graphs; a survey takes {', '.join(GRAPH_SETTINGS)}")
        if isinstance(value, list) and name not in ("n_rewire", "rewire_fraction"):
            raise InputError(f"a survey takes one value of {name}")
    settings = with_defaults(checked)
    sizes, n_trials = parse_layers(settings["layers"] or "5x5"), settings["trials"]
    fractions = np.atleast_1d(checked.get("rewire_fraction", _DEFAULT_FRACTIONS))
    counts = np.unique(checked.get("n_rewire", np.rint(fractions * count_regular_links(sizes)))).astype(int).tolist()
    if len(counts) * n_trials > MAX_TRIALS_IN_ALL:
        raise InputError(f"n_rewire × trials is above the limit of {MAX_TRIALS_IN_ALL:,}; lower trials")

    wirings = [resolve_wiring(settings | {"n_rewire": count, "rewire_fraction": None}, sizes) for count in counts]
    words = np.stack([key_words(settings["seed"], trial) for trial in range(n_trials)])
    runs = np.array_split(np.arange(n_trials), range(step := max(1, 2**24 // sum(sizes) ** 2), n_trials, step))
    parts = [measure_graphs(wiring.masks(trials, words[trials]), sizes) for wiring in wirings for trials in runs]
    variables = {
        name: (("n_rewire", "trial"), np.concatenate([part[name] for part in parts]).reshape(len(counts), -1))
        for name in parts[0]
    }
    examples = np.concatenate([wiring.masks(np.arange(1), words[:1]) for wiring in wirings])
    return xr.Dataset(
        variables | {"example": (("n_rewire", "source", "target"), examples)},
        {"n_rewire": counts, "trial": np.arange(n_trials)},
        {"layers": format_widths(sizes), "wiring": label_of(settings["wiring"]), "seed": settings["seed"]},
    )
