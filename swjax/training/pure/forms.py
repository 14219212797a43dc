"""The two forms of a user's wiring. The rest of the package works on links, and leaves the difference to these."""

import abc
import dataclasses
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool

from swjax.arithmetic import round_up
from swjax.errors import InputError
from swjax.topology.layers import Layers, Sizes, check_feed_forward, forward_pairs, parse_layers, sizes_for_mask
from swjax.topology.links import Links, check_links, is_traced, to_links, to_mask, with_room
from swjax.training.optimizer.views import DenseView, LinkView, View
from swjax.training.parameters import Parameters, dense_to_link_form, link_form_to_dense

Mask: TypeAlias = Bool[Array, "*trials neurons neurons"]
Wiring: TypeAlias = Links | Mask


class Form(abc.ABC):
    """The way from one form of a wiring and its parameters to links, and back."""

    @abc.abstractmethod
    def check(self, wiring: Wiring, layers: Layers) -> tuple[Wiring, Sizes]:
        """The wiring and the layers' widths. A wiring that can be seen must be feed-forward."""

    @abc.abstractmethod
    def links_of(self, wiring: Wiring, sizes: Sizes) -> tuple[Links, Bool[ArrayLike, ""]]:
        """The feed-forward links, and whether those are all. Only a traced wiring can have others."""

    @abc.abstractmethod
    def wiring_of(self, links: Links) -> Wiring:
        """The links in this form."""

    @abc.abstractmethod
    def to_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        """Parameters in this form, or values beside them, with one for each slot."""

    @abc.abstractmethod
    def from_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        """The inverse of `to_link_form`."""

    @abc.abstractmethod
    def view(self, links: Links) -> View:
        """What shows an optimiser the parameters in this form."""


@dataclasses.dataclass(frozen=True)
class AsLinks(Form):
    """The user's `Links`, whose slots stay as they are."""

    def check(self, wiring: Links, layers: Layers) -> tuple[Links, Sizes]:  # type: ignore[override]
        sizes = parse_layers(layers)
        if wiring.n_neurons != sum(sizes):
            raise InputError(f"links among {wiring.n_neurons} neurons do not fit layers={layers!r}")
        if np.ndim(wiring.source) != 1:
            raise InputError(f"the links have shape {np.shape(wiring.source)}; use jax.vmap for a stack of them")
        links = Links(wiring.source, wiring.target, sizes)
        check_links(links, "the wiring")
        return (links if is_traced(links) else jax.tree.map(np.asarray, links)), sizes

    def links_of(self, wiring: Links, sizes: Sizes) -> tuple[Links, Bool[ArrayLike, ""]]:  # type: ignore[override]
        if not is_traced(wiring):
            return wiring, True
        source, target = wiring.source, wiring.target
        runs_forward = (source >= 0) & (source < target) & (target >= sizes[0]) & (target < sum(sizes))
        is_empty = (source == 0) & (target == 0)
        return jax.tree.map(lambda ends: jnp.where(runs_forward, ends, 0), wiring), (runs_forward | is_empty).all()

    def wiring_of(self, links: Links) -> Links:
        return links

    def to_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        return parameters

    def from_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        return parameters

    def view(self, links: Links) -> View:
        return LinkView(links.room, links.n_neurons)


@dataclasses.dataclass(frozen=True)
class AsMask(Form):
    """An [N, N] mask, with dense weights."""

    def check(self, wiring: Mask, layers: Layers) -> tuple[Mask, Sizes]:  # type: ignore[override]
        sizes = sizes_for_mask(layers, np.shape(wiring))
        if is_traced(wiring):
            return jnp.asarray(wiring, bool), sizes
        check_feed_forward(np.asarray(wiring), sizes, "the mask")
        return np.asarray(wiring, bool), sizes  # type: ignore[return-value]  # NumPy keeps it visible inside `jit`.

    def links_of(self, wiring: Mask, sizes: Sizes) -> tuple[Links, Bool[ArrayLike, ""]]:  # type: ignore[override]
        if not is_traced(wiring):
            links = to_links(wiring, sizes)
            return with_room(links, roomy(links.room)), True
        # Tracing hides how many links there are, so every possible one has its slot.
        source, target = np.array(np.nonzero(forward_pairs(sizes)), np.int32)
        is_linked = wiring[source, target]
        links = Links(jnp.where(is_linked, source, 0), jnp.where(is_linked, target, 0), sizes)
        return links, jnp.array_equal(wiring, jnp.triu(wiring, 1).at[:, : sizes[0]].set(False))

    def wiring_of(self, links: Links) -> Mask:
        return to_mask(links)

    def to_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        return dense_to_link_form(parameters, links)

    def from_link_form(self, parameters: Parameters, links: Links) -> Parameters:
        return link_form_to_dense(parameters, links)

    def view(self, links: Links) -> View:
        return DenseView()


def form_of(wiring: Wiring | ArrayLike) -> Form:
    return AsLinks() if isinstance(wiring, Links) else AsMask()


def roomy(n_links: int) -> int:
    """Room for these links and up to a quarter more, so that wirings of about one size share a program."""
    step = 2 ** max(n_links.bit_length() - 3, 0)
    return max(round_up(n_links, step), 1)
