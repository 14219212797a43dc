"""Gives back any trial of a result as a network, to draw or to apply."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from swjax.errors import InputError
from swjax.tasks.task import Scaling
from swjax.topology.graphs import to_networkx
from swjax.topology.layers import Sizes, parse_layers
from swjax.training.single import apply


@dataclass(frozen=True)
class Network:
    """A trained network. Calling it maps inputs [..., input] to outputs, both in the units of the data.

    For a table or arrays it applies the trial's own scaling, and NaN marks a missing input. `inputs` names the input
    columns, with one for each category, and `outputs` the classes or targets.

    Example:
        >>> import swjax
        >>> network(swjax.sweep(trials=1, epochs=1)).layers
        (5, 5, 5, 5, 5)
    """

    mask: np.ndarray
    params: dict[str, Any]
    layers: Sizes
    activation: str
    output_activation: str
    scaling: Scaling | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def __call__(self, x: ArrayLike) -> np.ndarray:
        rows = np.asarray(x, float)
        if rows.shape[-1:] != self.layers[:1]:
            raise InputError(
                f"x has shape {rows.shape}, but the network has {self.layers[0]} inputs {self.inputs or ''}"
            )
        if self.scaling:
            rows = np.where(np.isnan(rows), 0, (rows - self.scaling.input_offset) / self.scaling.input_scale)
        y = np.asarray(apply(self.params, self.mask, rows, self.layers, self.activation, self.output_activation))
        return y * self.scaling.output_scale + self.scaling.output_offset if self.scaling else y

    def graph(self) -> Any:
        """A `networkx.DiGraph` with each neuron's layer and each link's weight."""
        return to_networkx(self.mask, self.layers, self.params["w"])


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

    settings = json.loads(chosen["arm_settings"].item())
    sizes = parse_layers(settings["layers"])
    n, n_inputs, n_outputs = sum(sizes), sizes[0], sizes[-1]
    mask = np.unpackbits(chosen["mask"].values, count=n * n).reshape(n, n).astype(bool)
    biases, weights = np.split(chosen["weights"].values, [n - n_inputs])
    params = {"w": np.zeros((n, n), np.float32), "b": np.pad(biases, (n_inputs, 0))}
    params["w"][mask] = weights[: mask.sum()]
    scaling = None
    if chosen["sampling"].item() == "resampled":
        scaling = Scaling(
            *np.split(chosen["scaling"].values, np.cumsum([n_inputs, n_inputs, n_outputs, n_outputs]))[:4]
        )
    activations = settings["activation"], settings["output_activation"]
    return Network(mask, params, sizes, *activations, scaling, tuple(settings["inputs"]), tuple(settings["outputs"]))
