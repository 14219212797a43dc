"""What an optimiser is shown of one trial's parameters.

An elementwise optimiser runs on the backend's layout as it is. Any other must see the same shapes under every
backend, and beside any other arms, or its results would depend on them.
"""

import abc
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from swjax.training.architecture import Architecture
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.backends.matmul import Matmul
from swjax.training.parameters import Layered, Parameters, dense_to_link_form, layered_shapes, link_form_to_dense


class View(abc.ABC):
    """A form of the parameters, and the way to it from a backend's layout and back."""

    @abc.abstractmethod
    def show(self, backend: Backend, wires: Wires, params: Params) -> PyTree[Array]:
        """The parameters, or values beside them, in this form."""

    @abc.abstractmethod
    def take_back(self, backend: Backend, wires: Wires, shown: PyTree[Array]) -> Params:
        """The inverse of `show`. What it gives for absent links is undefined."""


@dataclass(frozen=True)
class LayoutView(View):
    """The backend's layout itself, for an elementwise optimiser."""

    def show(self, backend: Backend, wires: Wires, params: Params) -> Params:
        return params

    def take_back(self, backend: Backend, wires: Wires, shown: Params) -> Params:
        return shown


@dataclass(frozen=True)
class LayerView(View):
    """The layered form of `net`, which a sweep shows."""

    net: Architecture

    def shapes(self) -> Layered:
        return layered_shapes(self.net)

    def show(self, backend: Backend, wires: Wires, params: Params) -> Layered:
        layered = backend.as_layers(params, self.net)
        if layered is not None:
            return layered
        by_layer = Matmul(self.net)
        return by_layer.pack(backend.unpack(params, wires), by_layer.wire(wires.links))

    def take_back(self, backend: Backend, wires: Wires, shown: Layered) -> Params:
        params = backend.from_layers(shown, self.net)
        if params is not None:
            return params
        by_layer = Matmul(self.net)
        return backend.pack(by_layer.unpack(shown, by_layer.wire(wires.links)), wires)


@dataclass(frozen=True)
class LinkView(View):
    """The link form with `room` slots, for a user's `Links` and for networks too large for dense layers."""

    room: int
    n_neurons: int

    def shapes(self) -> Parameters:
        weights, biases = (jax.ShapeDtypeStruct((size,), jnp.float32) for size in (self.room, self.n_neurons))
        return {"w": weights, "b": biases}

    def show(self, backend: Backend, wires: Wires, params: Params) -> Parameters:
        parameters = backend.unpack(params, wires)
        return {"w": parameters["w"][: self.room], "b": parameters["b"]}  # Other arms may need more room.

    def take_back(self, backend: Backend, wires: Wires, shown: Parameters) -> Params:
        weights = jnp.pad(shown["w"], (0, wires.links.room - self.room))
        return backend.pack({"w": weights, "b": shown["b"]}, wires)


@dataclass(frozen=True)
class DenseView(View):
    """The dense form, for a user's mask."""

    def show(self, backend: Backend, wires: Wires, params: Params) -> Parameters:
        return link_form_to_dense(backend.unpack(params, wires), wires.links)

    def take_back(self, backend: Backend, wires: Wires, shown: Parameters) -> Params:
        return backend.pack(dense_to_link_form(shown, wires.links), wires)
