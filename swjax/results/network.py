"""Gives back any trial of a result as a network, to draw or to apply."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from swjax.errors import InputError
from swjax.results.new_rows import as_inputs
from swjax.results.packing import unpack_links, unpack_mask, unpack_weights
from swjax.tasks.tables.recipe import Ingredient, Recipe, recipe_from_json, recipe_from_names
from swjax.tasks.tables.table import MAX_MAGNITUDE
from swjax.tasks.task import Kind, Scaling, standardised
from swjax.topology.graphs import to_networkx
from swjax.topology.layers import Sizes, parse_layers
from swjax.topology.links import Links, to_mask, with_room
from swjax.training.parameters import Parameters, link_form_to_dense
from swjax.training.pure.bounds import roomy
from swjax.training.pure.functions import apply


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

    @property
    def layers(self) -> Sizes:
        return self.links.layers

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """The wiring as an [N, N] mask, which is made when it is first used."""
        return to_mask(self.links)

    @functools.cached_property
    def params(self) -> Parameters:
        """The dense weights [N, N] and the biases, which go with `mask` as `link_params` goes with `links`."""
        return link_form_to_dense(self.link_params, self.links)

    def __call__(self, x: Any) -> np.ndarray:
        rows = as_inputs(x, self.recipe)
        if self.scaling:
            limit = self.recipe.limit or MAX_MAGNITUDE
            rows = standardised(rows, self.scaling.input_offset, self.scaling.input_scale, limit)
        elif np.isnan(rows).any():
            lacking = self.recipe.inputs[np.nonzero(np.isnan(rows))[-1][0]]
            raise InputError(f"a row has no value for {lacking}, and this network was trained without missing values")
        room = roomy(self.links.room)  # Networks of about one size then share a compiled program.
        params = self.link_params | {"w": np.pad(self.link_params["w"], (0, room - self.links.room))}
        links = with_room(self.links, room)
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

    def graph(self) -> Any:
        """A `networkx.DiGraph` with each neuron's layer and each link's weight."""
        return to_networkx(self.links, self.layers, self.link_params["w"])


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

    description = json.loads(chosen["arm_settings"].item())
    sizes = parse_layers(description["layers"])
    if "mask" in chosen:
        links = unpack_mask(chosen["mask"].values, sizes)
    else:
        links = unpack_links(chosen["link_source"].values, chosen["link_target"].values, sizes)
    params = unpack_weights(chosen["weights"].values, links)
    return build_network(description, _kind(chosen, description), links, params, _scaling(chosen, sizes))


def build_network(
    description: dict[str, Any], kind: Kind, links: Links, params: Parameters, scaling: Scaling | None
) -> Network:
    """A network of the arm with this description, which is the content of its `arm_settings`."""
    activations = description["activation"], description["output_activation"]
    names = tuple(description["inputs"]), tuple(description["outputs"])
    return Network(links, params, *activations, scaling, *names, kind, _recipe(description, kind, links.layers[0]))


def _scaling(trial: xr.Dataset, sizes: Sizes) -> Scaling | None:
    """An arm without a scaling holds NaN, and one with fewer inputs than another holds NaN at the end."""
    if "scaling" not in trial or trial["scaling"].isnull().all():
        return None
    n_inputs, n_outputs = sizes[0], sizes[-1]
    *parts, _ = np.split(trial["scaling"].values, np.cumsum([n_inputs, n_inputs, n_outputs, n_outputs]))
    return Scaling(*parts)


def _kind(trial: xr.Dataset, settings: dict[str, Any]) -> Kind:
    if "accuracy" in trial and trial["accuracy"].notnull():
        return "classification"
    return "patterns" if "patterns" in settings else "regression"


def _recipe(settings: dict[str, Any], kind: str, n_inputs: int) -> Recipe:
    """The stored recipe. Runs in format 1 have only the names of their neurons, and generated tasks not even those."""
    if settings.get("encoding"):
        recipe = recipe_from_json(settings["encoding"])
    else:
        recipe = recipe_from_names(settings["inputs"], settings.get("missing") or ())
        if kind == "classification" and settings["outputs"]:
            recipe = recipe._replace(classes=_classes_from_names(settings["outputs"]))
    return recipe._replace(ingredients=recipe.ingredients or [Ingredient(None, i + 1) for i in range(n_inputs)])


def _classes_from_names(outputs: list[str]) -> list[Any]:
    """A single output names only the second of two classes."""
    if len(outputs) == 1:
        return [f"not {outputs[0]}", outputs[0]]
    return list(map(int, outputs)) if all(name.removeprefix("-").isdecimal() for name in outputs) else outputs
