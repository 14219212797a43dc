"""The built-in wirings, optimisers and generated tasks. Choices, help and validation all follow from these tables.

Like a user's own part, each is a function that names what it wants to be given. This module imports no JAX.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from swjax.tasks import synthetic
from swjax.topology.draws import hidden_graphs, shortcuts
from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.regular import Regular, draw_regular
from swjax.topology.draws.revival import Reach
from swjax.topology.draws.rewiring import draw_small_world
from swjax.topology.draws.shuffles import degree_shuffled, span_shuffled
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Sizes


class BuiltInWiring(NamedTuple):
    """A wiring's function, and what a plan needs to know before it is called.

    Attributes:
        draw: Gives the links for many keys at once. It may name `keys`, `shuffle_keys`, `regular`, and one of
            `n_rewire` and `rewire_fraction`.
        reach: Whether links may run only to the "next" layer, to the one "after_next" too, to any "later" one, or
            also "within" a layer.
        is_random: Whether its graphs differ from trial to trial even when the regular network is not thinned.
        links_per_step: What each of the `n_rewire` steps adds to the regular network's number of links.
        added_links: Gives the number of links that it always adds to a regular network.
        default_fraction: The `rewire_fraction` when no amount of rewiring is given.
    """

    draw: Callable[..., Cells]
    reach: Reach = "later"
    is_random: bool = True
    links_per_step: int = 0
    added_links: Callable[[Regular], int] = lambda regular: 0
    default_fraction: float = 0.0

    @property
    def is_family(self) -> bool:
        """Whether it draws a graph among the hidden neurons, whatever their layers."""
        return self.reach == "within"


def _shuffled_small_world(shuffle: Callable[[Keys, Cells, Sizes], Cells]) -> Callable[..., Cells]:
    def draw(keys: Keys, shuffle_keys: Keys, regular: Regular, n_rewire: int) -> Cells:
        return shuffle(shuffle_keys, draw_small_world(keys, regular, n_rewire), regular.sizes)

    return draw


def _draw_modular(keys: Keys, regular: Regular, rewire_fraction: float) -> Cells:
    return hidden_graphs.draw_modular(keys, regular, rewire_fraction)


WIRINGS = {
    "small_world": BuiltInWiring(draw_small_world),
    "mlp": BuiltInWiring(draw_regular, "next", is_random=False),
    "all_forward": BuiltInWiring(
        shortcuts.draw_all_forward, is_random=False, added_links=shortcuts.count_forward_shortcuts
    ),
    "random_dag": BuiltInWiring(shortcuts.draw_random_dag),
    "degree_shuffle": BuiltInWiring(_shuffled_small_world(degree_shuffled)),
    "span_shuffle": BuiltInWiring(_shuffled_small_world(span_shuffled)),
    "newman_watts": BuiltInWiring(shortcuts.draw_newman_watts, links_per_step=1),
    "cut_only": BuiltInWiring(shortcuts.draw_cut_only, "next", links_per_step=-1),
    "residual": BuiltInWiring(
        shortcuts.draw_residual, "after_next", is_random=False, added_links=shortcuts.count_residual_links
    ),
    "input_output": BuiltInWiring(
        shortcuts.draw_input_output, is_random=False, added_links=shortcuts.count_input_output_links
    ),
    "watts_strogatz": BuiltInWiring(
        hidden_graphs.draw_watts_strogatz, "within", default_fraction=hidden_graphs.DEFAULT_P
    ),
    "barabasi_albert": BuiltInWiring(hidden_graphs.draw_barabasi_albert, "within"),
    "erdos_renyi": BuiltInWiring(hidden_graphs.draw_erdos_renyi, "within"),
    "modular": BuiltInWiring(_draw_modular, "within", default_fraction=hidden_graphs.DEFAULT_P),
}


class BuiltInOptimizer(NamedTuple):
    """An elementwise optax factory, as "module:name". `learning_rate` is the default, where the factory has none."""

    factory: str
    learning_rate: float | None = None


STABLE_RATE = math.nan  # Stands for a rate that follows from the network and the data.

OPTIMIZERS = {
    "sgd": BuiltInOptimizer("optax:sgd", STABLE_RATE),
    "adam": BuiltInOptimizer("optax:adam", 0.01),
    "adamw": BuiltInOptimizer("optax:adamw", 0.01),
    "rprop": BuiltInOptimizer("swjax:rprop"),
    "hls": BuiltInOptimizer("swjax:hls"),
    "esla": BuiltInOptimizer("swjax:esla"),
    "rprop_restart": BuiltInOptimizer("swjax:rprop_restart"),
    "esla_restart": BuiltInOptimizer("swjax:esla_restart"),
}


class GeneratedTask(NamedTuple):
    """A task that swjax generates. `make` may name `n_inputs`, `n_outputs` and `patterns`; the rest are defaults.

    Without `ends`, the widths come from `layers`, or from a number after the task's name, as in parity5.
    """

    make: Callable[..., Any]
    patterns: int | None = None
    ends: tuple[int, int] | None = None
    hidden: str = "8"


TASKS = {
    "random_binary": GeneratedTask(
        lambda n_inputs, n_outputs, patterns: synthetic.random_binary(n_inputs, n_outputs, patterns), 20, (5, 5), "5x3"
    ),
    "argmax": GeneratedTask(lambda n_inputs, patterns: synthetic.argmax(n_inputs, patterns), 200, (5, 5), "5x3"),
    "parity": GeneratedTask(lambda n_inputs: synthetic.parity(n_inputs)),
    "xor": GeneratedTask(lambda: synthetic.parity(2), ends=(2, 1)),
}

BUILT_IN: dict[str, dict] = {"wiring": WIRINGS, "optimizer": OPTIMIZERS, "task": TASKS}
