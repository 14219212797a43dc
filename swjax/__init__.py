"""How wiring and optimiser change learning: small-world networks and ESLA in JAX.

Importing this has no side effects. Each public name loads its module when it is first used.
"""

import importlib
from typing import Any

_NAMES_BY_MODULE = {
    "errors": ("InputError",),
    "topology.wirings": ("regular", "rewire"),
    "topology.controls": (
        *("all_forward", "random_dag", "degree_shuffle", "span_shuffle"),
        *("newman_watts", "cut_only", "residual", "input_output"),
    ),
    "topology.measures": (
        *("global_efficiency", "local_efficiency", "d_global", "d_local"),
        *("clustering_coefficient", "path_length", "dead_neurons", "graph_measures"),
    ),
    "topology.graphs": ("from_networkx", "to_networkx"),
    "optim.rule": ("rprop", "hls", "esla"),
    "optim.schedules": ("noise_schedule", "temperature_schedule"),
    "optim.restarts": ("with_restarts", "rprop_restart", "esla_restart"),
    "training.single": ("init_params", "apply", "train_step", "train"),
    "training.status": ("Status",),
    "sweeps.sweep": ("sweep",),
    "sweeps.survey": ("survey",),
    "sweeps.dataset": ("load",),
    "sweeps.trained": ("network",),
    "analysis.summary": ("summarize",),
    "analysis.comparison": ("compare",),
    "analysis.figures": ("plot",),
    "analysis.drawing": ("draw_network",),
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'swjax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"swjax.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
