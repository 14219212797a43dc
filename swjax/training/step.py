"""One masked update, for any optax optimiser on any backend."""

import functools
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PyTree

from swjax.errors import InputError
from swjax.optim.hashing import Places
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.optimizer.updater import Arguments, OptState, Updater, update_each_element
from swjax.training.parameters import keep

PerTrial = Float[Array, "*lanes"]


@dataclass(frozen=True)
class Stepper:
    """Takes an optimiser's steps on one trial's network, or on a tile's where the trials are on the last axis.

    Attributes:
        updater, arguments: The optimiser, and the key and hyper-parameters that it is given.
        places: Where each entry's noise comes from, for an elementwise optimiser.
        penalties: For each entry, its factor in the penalty ½ Σ l2 w², if there is one.
    """

    updater: Updater
    arguments: Arguments
    backend: Backend
    wires: Wires
    places: Places | None
    penalties: Params | None

    @classmethod
    def of(cls, updater: Updater, arguments: Arguments, backend: Backend, wires: Wires, l2: PerTrial | None) -> Self:
        """Works out once what every step on this wiring needs."""
        places = backend.places(wires) if updater.elementwise else None
        penalties = None if l2 is None else backend.per_trial(functools.partial(_on_weights, backend))(l2, wires)
        return cls(updater, arguments, backend, wires, places, penalties)

    @jax.named_scope("update")  # This names the kernels in a profile.
    def __call__(
        self, params: Params, state: OptState, grads: Params, loss: PerTrial, masks: Params, factor: Array | None
    ) -> tuple[Params, OptState]:
        """The new parameters and optimiser state.

        Args:
            params: The parameters before the step.
            state: The optimiser's state before it.
            grads: The gradient of the loss.
            loss: The loss, without the penalty.
            masks: The entries that may change. The others have no gradient, and take no update.
            factor: What a schedule of the learning rate multiplies the updates by.
        """
        if self.penalties is not None:
            loss += _sum_per_trial(jax.tree.map(lambda l2, w: l2 * w**2 / 2, self.penalties, params), loss.shape)
        if jax.tree.leaves(state):  # Plain descent reads each gradient once, so its sum is best fused with the update.
            grads = self.backend.materialize(grads)
        step = functools.partial(self._step, loss=loss, factor=factor)
        changing, fixed = (params, state), (grads, masks, self.places, self.penalties)
        if self.updater.elementwise:
            return self.backend.update_entries(step, changing, fixed, self.wires)
        return step(changing, fixed)

    def _step(
        self, changing: tuple[Params, OptState], fixed: tuple, loss: PerTrial, factor: Array | None
    ) -> tuple[Params, OptState]:
        params, state = changing
        grads, masks, places, penalties = fixed
        if penalties is not None:
            grads = jax.tree.map(lambda grad, l2, w: grad + l2 * w, grads, penalties, params)
        grads = keep(masks, grads)
        if self.updater.elementwise:
            given = self.arguments, grads, state, params, loss, places
            updates, state = update_each_element(self.updater, *given, has_lanes=self.backend.trial_axis != 0)
        else:
            update = self.backend.per_trial(self._update_through_view)
            updates, state = update(self.wires, self.arguments, grads, state, params, loss)
        if factor is not None:
            updates = optax.tree.scale(factor, updates)
        return optax.apply_updates(params, keep(masks, updates)), state

    def _update_through_view(
        self, wires: Wires, arguments: Arguments, grads: Params, state: OptState, params: Params, loss: Array
    ) -> tuple[Params, OptState]:
        view = self.updater.view
        grads, params = (view.show(self.backend, wires, tree) for tree in (grads, params))
        updates, state = self.updater.update(arguments, grads, state, params, loss, None)
        return view.take_back(self.backend, wires, updates), state


def restarts_refused(cause: str) -> InputError:
    """A restarting optimiser would take the weights that met the easiest patterns for the best."""
    return InputError(f"restarts compare losses on the same patterns, so they cannot go with {cause}")


def _on_weights(backend: Backend, value: Array, wires: Wires) -> Params:
    """One trial's layout with this value for each weight, and 0 for each bias."""
    weights, biases = jnp.full(wires.links.room, value), jnp.zeros(backend.net.n_neurons, value.dtype)
    return backend.pack({"w": weights, "b": biases}, wires)


def _sum_per_trial(tree: PyTree[Array], lanes: tuple[int, ...]) -> PerTrial:
    return jnp.concatenate([leaf.reshape(-1, *lanes) for leaf in jax.tree.leaves(tree)]).sum(0)
