"""An arm's task, layers and wiring, each of which may depend on the others."""

import json
from typing import TYPE_CHECKING, Any

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import label_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.tasks import OpenTask, Tasks
from swjax.sweeps.parts.wirings import ArmWiring, built_in_wiring
from swjax.topology.layers import Sizes, format_widths, parse_layers, parse_widths

if TYPE_CHECKING:
    from swjax.sweeps.parts.user_graphs import UserGraphs

_BEAR_ON_USER_GRAPHS = (
    "directed",
    "link_kinds",
    "sheet",
    "embedding",
    "rounds",
    "node_width",
    "ends",
    "control",
    "density",
    "seed",
    "n_graphs",
)


class Shapes:
    """Opens each task of a sweep once, and draws each of the user's graphs once, however many arms use them."""

    def __init__(self) -> None:
        self._tasks = Tasks()
        self._graphs: dict[tuple[Any, ...], UserGraphs] = {}
        self._wirings: dict[tuple[UserGraphs, Sizes], ArmWiring] = {}

    def resolve(self, settings: Settings) -> tuple[OpenTask, ArmWiring]:
        """The task and the wiring of an arm with these settings."""
        source = source_of(settings.wiring)
        is_built_in = isinstance(source, str) and source in WIRINGS
        needs_layers = is_built_in or (callable(source) and "layers" in named_parameters(source))
        if not (needs_layers or settings.layers or settings.hidden):
            return self._shaped_by_graphs(settings)
        given_sizes = parse_layers(settings.layers) if settings.layers else None
        task = self._tasks.open(settings, given_sizes)
        sizes = _sizes_for_task(settings, task, given_sizes)
        if is_built_in:
            return task, built_in_wiring(source, settings, sizes)
        return task, self._wiring(self._user_graphs(settings, sizes), sizes)

    def _shaped_by_graphs(self, settings: Settings) -> tuple[OpenTask, ArmWiring]:
        """The task and the wiring where no setting names the layers, so that the user's graphs must."""
        graphs = self._user_graphs(settings, None)
        task = self._tasks.open(settings, graphs.whole_sizes)
        n_inputs, n_outputs = task.ends
        if hidden := graphs.hidden_sizes(task.ends):
            sizes = parse_layers((n_inputs, *hidden, n_outputs))
        else:
            sizes = _sizes_for_task(settings, task, graphs.whole_sizes)
        if _arguments(settings, sizes) != _arguments(settings, None):
            graphs = self._user_graphs(settings, sizes)  # A fraction of the links is known only now.
        return task, self._wiring(graphs, sizes)

    def _user_graphs(self, settings: Settings, sizes: Sizes | None) -> "UserGraphs":
        from swjax.sweeps.parts.user_graphs import UserGraphs  # networkx is slow to import.

        options = [getattr(settings, name) for name in _BEAR_ON_USER_GRAPHS]
        identity = settings.wiring, sizes, *options, _arguments(settings, sizes)
        if identity not in self._graphs:
            self._graphs[identity] = UserGraphs(settings, sizes)
        return self._graphs[identity]

    def _wiring(self, graphs: "UserGraphs", sizes: Sizes) -> ArmWiring:
        if (graphs, sizes) not in self._wirings:
            self._wirings[graphs, sizes] = graphs.wiring(sizes)
        return self._wirings[graphs, sizes]


def _arguments(settings: Settings, sizes: Sizes | None) -> str:
    """The arguments of a wiring function, as text that is equal for equal arguments. Other wirings have none."""
    from swjax.sweeps.parts.graph_sources import arguments_of

    return json.dumps(arguments_of(settings, sizes), default=id) if callable(source_of(settings.wiring)) else ""


def _sizes_for_task(settings: Settings, task: OpenTask, sizes: Sizes | None) -> Sizes:
    """The given layers, checked against the task. Without any, the hidden layers go between the task's ends."""
    n_inputs, n_outputs = task.ends
    if sizes is None:
        return parse_layers((n_inputs, *parse_widths(settings.hidden or task.hidden, "hidden"), n_outputs))
    if (sizes[0], sizes[-1]) != task.ends:
        raise InputError(
            f"layers={format_widths(sizes)} does not fit task={label_of(settings.task)}, which has {n_inputs} "
            f"inputs and {n_outputs} outputs; hidden takes the ends from the task"
        )
    return sizes
