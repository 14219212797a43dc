"""Gives back any trial of a result as a network, to draw or to apply."""

import dataclasses
import functools
import json
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import scipy.sparse
import xarray as xr

from swjax.errors import InputError, suggestion
from swjax.results.new_rows import as_inputs, flatten_images
from swjax.results.packing import unpack_links, unpack_mask, unpack_weights
from swjax.results.row_parts import StoredRows, rows_of_part
from swjax.tasks.tables.recipe import Ingredient, Recipe, recipe_from_json, recipe_from_names
from swjax.tasks.tables.table import MAX_MAGNITUDE
from swjax.tasks.task import Kind, Scaling, standardised
from swjax.topology.embedding_names import names_of_neurons
from swjax.topology.graphs import to_networkx
from swjax.topology.layers import Sizes, parse_layers
from swjax.topology.links import Links, to_mask, with_room
from swjax.training.architecture import Architecture
from swjax.training.host import on_host
from swjax.training.parameters import Parameters, link_form_to_dense
from swjax.training.pure.forms import roomy
from swjax.training.pure.functions import apply
from swjax.training.pure.passes import neuron_values

Neuron = int | str  # A neuron's number, or the name of a node, an input or an output.


@dataclass(frozen=True)
class Network:
    """A trained network. Calling it gives its outputs [..., output], and `predict` gives labels or amounts.

    Both take rows as they were trained on. The columns of a data frame or a dict are matched by name, and others are
    ignored. Those of an array are matched by position, with categories as they are or one-hot. The trial's own scaling
    and the run's `missing` markers apply. `inputs` names the input neurons, and `outputs` the classes or targets.

    Example:
        >>> import pandas as pd, swjax
        >>> frame = pd.DataFrame({"size": [1.0, 1.3, 1.1, 1.2, 5.0, 5.2, 5.3, 5.1], "kind": ["cat"] * 4 + ["cow"] * 4})
        >>> trained = network(swjax.sweep(task=(frame[["size"]], frame["kind"]), trials=1, epochs=100))
        >>> trained.predict(pd.DataFrame({"name": ["Daisy", "Tom"], "size": [5.5, 0.9]})).tolist()
        ['cow', 'cat']
    """

    links: Links
    link_params: Parameters
    activation: str
    output_activation: str
    scaling: Scaling | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    kind: Kind
    recipe: Recipe
    image_shape: tuple[int, ...] | None = None
    node_names: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    stored_rows: StoredRows | None = dataclasses.field(default=None, repr=False)
    row_parts: np.ndarray | None = dataclasses.field(default=None, repr=False)
    links_at_start: Links | None = dataclasses.field(default=None, repr=False)

    @property
    def layers(self) -> Sizes:
        """The width of each layer, input and output included."""
        return self.links.layers

    @property
    def first_links(self) -> Links:
        """The wiring that the trial started from. It is `links`, unless the wiring changed."""
        return self.links if self.links_at_start is None else self.links_at_start

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """Each neuron's name: that of its node in your graph, or else of its input or output, or else ""."""
        names = list(self.node_names or [""] * self.links.n_neurons)
        for start, given in ((0, self.inputs), (len(names) - len(self.outputs), self.outputs)):
            for neuron, name in enumerate(given, start):
                names[neuron] = names[neuron] or name
        return tuple(names)

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """The wiring as an [N, N] mask, which is made when it is first used."""
        return to_mask(self.links)

    @functools.cached_property
    def params(self) -> Parameters:
        """The dense weights [N, N] and the biases, which go with `mask` as `link_params` goes with `links`."""
        return link_form_to_dense(self.link_params, self.links)

    def __call__(self, x: Any) -> np.ndarray:
        rows = self._scaled_inputs(x)
        params, links = self._with_spare_room()
        y = np.asarray(apply(params, links, rows, self.layers, self.activation, self.output_activation))
        return y * self.scaling.output_scale + self.scaling.output_offset if self.scaling else y

    def predict(self, x: Any) -> np.ndarray:
        """Each row's class label, its amounts in the target's units, or its 0/1 pattern. One target gives [row]."""
        y = self(x)
        if self.kind != "classification":
            y = y if self.kind == "regression" else (y > 0.5).astype(int)
            return y[..., 0] if y.shape[-1] == 1 else y
        if np.isnan(y).any():
            raise InputError("this trial diverged, and its outputs are not numbers: choose another")
        winners = (y[..., 0] > 0.5).astype(int) if y.shape[-1] == 1 else y.argmax(axis=-1)
        return np.array(self.recipe.classes)[winners] if self.recipe.classes else winners

    def activations(self, x: Any) -> np.ndarray:
        """Every neuron's value [..., neuron]. Inputs and outputs are scaled as they were in training."""
        rows = self._scaled_inputs(x)
        flat_rows = rows.reshape(-1, self.layers[0]).astype(np.float32)
        if not len(flat_rows):
            return np.zeros((*rows.shape[:-1], self.links.n_neurons), np.float32)
        params, links = self._with_spare_room()
        params = jax.tree.map(np.float32, params)
        net = Architecture(self.layers, 1, self.activation, self.output_activation).with_any_link()
        with on_host():
            values = np.array(neuron_values(params, links, flat_rows, net))
        return values.reshape(*rows.shape[:-1], self.links.n_neurons)

    def rows(self, part: str) -> np.ndarray:
        """The numbers, from 0, of this trial's "train", "validation" or "test" rows in your data.

        Rows that came in a test file, or in arrays such as `X_test`, are counted within that file or array.
        """
        return rows_of_part(part, self.stored_rows, self.row_parts)

    def neurons(self, name: Neuron) -> np.ndarray:
        """The numbers of the neurons with this name. A node of an unrolled graph has several.

        A whole number stands for the neuron with that number, so the node 7 of a graph is "7".
        """
        if isinstance(name, numbers.Integral) and not isinstance(name, bool):
            if not 0 <= int(name) < self.links.n_neurons:
                raise InputError(f"the network has no neuron {name}; its neurons are 0 to {self.links.n_neurons - 1}")
            return np.array([name])
        for names in (self.node_names, self.names):  # A node comes before a column or a class of the same name.
            if name and str(name) in names:
                return np.flatnonzero(np.array(names) == str(name))
        raise InputError(f"the network has no neuron named {name!r}{suggestion(name, set(self.names))}")

    def without(
        self, neurons: Neuron | Iterable[Neuron] = (), links: Iterable[tuple[Neuron, Neuron]] = ()
    ) -> "Network":
        """A copy that lacks every link to or from these neurons, and these (source, target) links.

        The neurons keep their numbers, and nothing is trained again. A name stands for all the neurons that have it.
        """
        source, target = self.links.source, self.links.target
        is_cut = np.zeros(self.links.n_neurons, bool)
        for name in [neurons] if isinstance(neurons, str | int | np.integer) else neurons:
            is_cut[self.neurons(name)] = True
        is_kept = self.links.present & ~is_cut[source] & ~is_cut[target]
        for link in links:
            is_kept &= ~self._slots_of(link)
        return dataclasses.replace(
            self,
            links=Links(source[is_kept], target[is_kept], self.layers),
            link_params=self.link_params | {"w": self.link_params["w"][is_kept]},
            links_at_start=self.first_links,
        )

    def graph(self) -> Any:
        """A `networkx.DiGraph` of the neurons, by number, with their `layer`, any `name`, and each link's `weight`."""
        graph = to_networkx(self.links, self.layers, self.link_params["w"])
        graph.add_nodes_from((neuron, {"name": name}) for neuron, name in enumerate(self.names) if name)
        return graph

    def to_scipy(self) -> scipy.sparse.csr_array:
        """The weights as a sparse [source, target] array, with an entry for each link, even if its weight is 0.

        The biases are `link_params["b"]`.
        """
        present = self.links.present
        ends = self.links.source[present], self.links.target[present]
        shape = self.links.n_neurons, self.links.n_neurons
        return scipy.sparse.csr_array((self.link_params["w"][present], ends), shape=shape)

    def _with_spare_room(self) -> tuple[Parameters, Links]:
        """The parameters and links with some empty slots, so that networks of about one size share a program."""
        room = roomy(self.links.room)
        params = self.link_params | {"w": np.pad(self.link_params["w"], (0, room - self.links.room))}
        return params, with_room(self.links, room)

    def _slots_of(self, link: tuple[Neuron, Neuron]) -> np.ndarray:
        """Which slots hold a link from this source to this target."""
        if not isinstance(link, tuple | list | np.ndarray) or len(link) != 2:
            raise InputError(f"links must be a list of (source, target) pairs, but it holds {link!r}")
        source, target = link
        is_link = np.isin(self.links.source, self.neurons(source)) & np.isin(self.links.target, self.neurons(target))
        if not is_link.any():
            raise InputError(f"the network has no link from {source} to {target}")
        return is_link

    def _scaled_inputs(self, x: Any) -> np.ndarray:
        rows = as_inputs(flatten_images(x, self.image_shape) if self.image_shape else x, self.recipe)
        if self.scaling:
            limit = self.recipe.limit or MAX_MAGNITUDE
            return standardised(rows, self.scaling.input_offset, self.scaling.input_scale, limit)
        if np.isnan(rows).any():
            lacking = self.recipe.inputs[np.nonzero(np.isnan(rows))[-1][0]]
            raise InputError(f"a row has no value for {lacking}, and this network was trained without missing values")
        return rows


def network(result: xr.Dataset, **where: Any) -> Network:
    """The graph and final weights of one trial, chosen by `trial` and a label along each other dimension.

    Example:
        >>> import swjax
        >>> result = swjax.sweep(layers="5x5", n_rewire=[0, 20], optimizer="sgd", trials=16, epochs=100)
        >>> trained = network(result, n_rewire=20, trial=3)
        >>> int(trained.mask.sum()), trained(np.zeros((2, 5))).shape
        (100, (2, 5))
    """
    for name, label in where.items():
        if name not in result["error"].dims or label not in result.indexes[name]:
            choices = {str(dim): result[dim].values.tolist()[:10] for dim in result["error"].dims}
            raise InputError(f"the result has no {name}={label!r}; it has {choices}")
    chosen = result.sel(where)
    chosen = chosen.squeeze([dim for dim in chosen["error"].dims if chosen.sizes[dim] == 1])
    if chosen["error"].dims:
        raise InputError(f"choose one trial: also give {', '.join(map(str, chosen['error'].dims))}")
    if chosen["status"].item() == "not_run":
        raise InputError("that trial has not run yet")
    if "arm_settings" not in chosen.coords:
        raise InputError("a network needs the result's arm_settings; name it too when you select variables")

    description = json.loads(chosen["arm_settings"].item())
    sizes = parse_layers(description["layers"])
    if "mask" in chosen:
        links = unpack_mask(chosen["mask"].values, sizes)
    else:
        links = unpack_links(chosen["link_source"].values, chosen["link_target"].values, sizes)
    return build_network(
        description | {"kind": description.get("kind") or _kind(chosen, description)},
        graph=int(chosen["graph" if "graph" in chosen.coords else "trial"]),
        links=links,
        params=unpack_weights(chosen["weights"].values, links),
        first_links=_first_links(chosen, sizes),
        scaling=_scaling(chosen, sizes),
        row_parts=chosen["row_part"].values if "row_part" in chosen else None,
    )


def build_network(
    description: dict[str, Any],
    *,
    graph: int,
    links: Links,
    params: Parameters,
    first_links: Links | None,
    scaling: Scaling | None,
    row_parts: np.ndarray | None,
) -> Network:
    """The network of a trial on the graph with this number. `description` is the content of its `arm_settings`."""
    return Network(
        links=links,
        link_params=params,
        activation=description["activation"],
        output_activation=description["output_activation"],
        scaling=scaling,
        inputs=tuple(description["inputs"]),
        outputs=tuple(description["outputs"]),
        kind=description["kind"],
        recipe=_recipe(description, links.layers[0]),
        image_shape=tuple(description.get("image_shape") or ()) or None,
        node_names=_node_names(description, graph, links.layers),
        stored_rows=description.get("rows"),
        row_parts=row_parts,
        links_at_start=first_links,
    )


def _node_names(description: dict[str, Any], graph: int, sizes: Sizes) -> tuple[str, ...]:
    """The name of each neuron's node. An arm has one list of names for all its graphs, or a list for each."""
    lists = description.get("node_names")
    if not lists:
        return ()
    return names_of_neurons(lists[0 if len(lists) == 1 else graph], sizes, description)


def _first_links(trial: xr.Dataset, sizes: Sizes) -> Links | None:
    """The links that the trial started from. They are absent, or all 0, where the wiring never changed."""
    if "first_link_target" not in trial or not trial["first_link_target"].any():
        return None
    return unpack_links(trial["first_link_source"].values, trial["first_link_target"].values, sizes)


def _scaling(trial: xr.Dataset, sizes: Sizes) -> Scaling | None:
    """An arm without a scaling holds NaN, and one with fewer inputs than another holds NaN at the end."""
    if "scaling" not in trial or trial["scaling"].isnull().all():
        return None
    n_inputs, n_outputs = sizes[0], sizes[-1]
    *parts, _ = np.split(trial["scaling"].values, np.cumsum([n_inputs, n_inputs, n_outputs, n_outputs]))
    return Scaling(*parts)


def _kind(trial: xr.Dataset, settings: dict[str, Any]) -> Kind:
    """The kind of task, which formats 1 to 3 do not store."""
    if "accuracy" in trial and trial["accuracy"].notnull():
        return "classification"
    return "patterns" if "patterns" in settings else "regression"


def _recipe(settings: dict[str, Any], n_inputs: int) -> Recipe:
    """The stored recipe. Runs in format 1 have only the names of their neurons, and generated tasks not even those."""
    if settings.get("encoding"):
        recipe = recipe_from_json(settings["encoding"])
    else:
        recipe = recipe_from_names(settings["inputs"], settings.get("missing") or ())
        if settings["kind"] == "classification" and settings["outputs"]:
            recipe = recipe._replace(classes=_classes_from_names(settings["outputs"]))
    return recipe._replace(ingredients=recipe.ingredients or [Ingredient(None, i + 1) for i in range(n_inputs)])


def _classes_from_names(outputs: list[str]) -> list[Any]:
    """A single output names only the second of two classes."""
    if len(outputs) == 1:
        return [f"not {outputs[0]}", outputs[0]]
    return list(map(int, outputs)) if all(name.removeprefix("-").isdecimal() for name in outputs) else outputs
