"""An arm's task, layers and wiring, which settle each other."""

import json
from typing import Any

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import label_of, source_of
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.sweeps.parts.calling import named_parameters
from swjax.sweeps.parts.tasks import OpenTask, Tasks
from swjax.sweeps.parts.wirings import Wiring, built_in_wiring
from swjax.topology.layers import Sizes, format_widths, parse_layers, parse_widths


class Shapes:
    """Opens each task of a sweep once, and draws each of the user's graphs once, however many arms use them."""

    def __init__(self) -> None:
        self._tasks = Tasks()
        self._graphs: dict[Any, Any] = {}
        self._wirings: dict[Any, Wiring] = {}

    def resolve(self, settings: Settings) -> tuple[OpenTask, Wiring]:
        source = source_of(settings.wiring)
        built_in = isinstance(source, str) and source in WIRINGS
        sizes = parse_layers(settings.layers) if settings.layers else None
        if not (built_in or sizes or settings.hidden or (callable(source) and "layers" in named_parameters(source))):
            return self._from_graphs(settings)
        opened = self._tasks.open(settings, sizes)
        sizes = _fitted(settings, opened, sizes)
        if built_in:
            return opened, built_in_wiring(source, settings, sizes)
        return opened, self._wiring(self._own_graphs(settings, sizes), sizes)

    def _from_graphs(self, settings: Settings) -> tuple[OpenTask, Wiring]:
        """Where no setting names the layers, the user's graphs do."""
        graphs = self._own_graphs(settings, None)
        opened = self._tasks.open(settings, graphs.whole_sizes())
        if n_hidden := graphs.hidden_size(opened.ends):
            sizes = parse_layers((opened.ends[0], n_hidden, opened.ends[1]))
        else:
            sizes = _fitted(settings, opened, graphs.whole_sizes())
        if callable(source_of(settings.wiring)) and self._arguments(settings, sizes) != self._arguments(settings, None):
            graphs = self._own_graphs(settings, sizes)  # A fraction of the links is known only now.
        return opened, self._wiring(graphs, sizes)

    def _own_graphs(self, settings: Settings, sizes: Sizes | None) -> Any:
        from swjax.sweeps.parts.own_graphs import OwnGraphs  # networkx is slow to import.

        identity = settings.wiring, sizes, settings.ends, settings.seed, self._arguments(settings, sizes)
        if identity not in self._graphs:
            self._graphs[identity] = OwnGraphs(settings, sizes)
        return self._graphs[identity]

    def _wiring(self, graphs: Any, sizes: Sizes) -> Wiring:
        if (graphs, sizes) not in self._wirings:
            self._wirings[graphs, sizes] = graphs.wiring(sizes)
        return self._wirings[graphs, sizes]

    @staticmethod
    def _arguments(settings: Settings, sizes: Sizes | None) -> str:
        from swjax.sweeps.parts.own_graphs import arguments_of

        return json.dumps(arguments_of(settings, sizes), default=id) if callable(source_of(settings.wiring)) else ""


def _fitted(settings: Settings, opened: OpenTask, sizes: Sizes | None) -> Sizes:
    n_inputs, n_outputs = opened.ends
    if sizes is None:
        return parse_layers((n_inputs, *parse_widths(settings.hidden or opened.hidden, "hidden"), n_outputs))
    if (sizes[0], sizes[-1]) != opened.ends:
        raise InputError(
            f"layers={format_widths(sizes)} does not fit task={label_of(settings.task)}, which has {n_inputs} "
            f"inputs and {n_outputs} outputs; hidden takes the ends from the task"
        )
    return sizes
