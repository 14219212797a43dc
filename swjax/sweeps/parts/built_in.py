"""The built-in wirings, optimisers and generated tasks. Choices, help and validation all follow from these tables.

Like a user's own part, each is a function that names what it wants to be given. JAX loads only when one is called.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import swjax
from swjax.tasks import synthetic


class BuiltInWiring(NamedTuple):
    """`draw` is traced. Besides a user's arguments it may name `regular`, the mask, and `shuffle_key`.

    Attributes:
        reach: Whether links may run only to the "next" layer, to any "later" one, or "within" a layer too.
        links_a_step: What each of the `n_rewire` steps adds to the regular network's count of links.
    """

    draw: Callable[..., Any]
    reach: Literal["next", "later", "within"] = "later"
    links_a_step: int = 0


def _small_world(key: Any, regular: Any, layers: Any, n_rewire: Any) -> Any:
    return swjax.rewire(key, regular, layers, n_rewire)


def _shuffled(shuffle: str) -> Callable[..., Any]:
    def draw(key: Any, shuffle_key: Any, regular: Any, layers: Any, n_rewire: Any) -> Any:
        return getattr(swjax, shuffle)(shuffle_key, _small_world(key, regular, layers, n_rewire), layers)

    return draw


WIRINGS = {
    "small_world": BuiltInWiring(_small_world),
    "mlp": BuiltInWiring(lambda layers: swjax.regular(layers)),
    "all_forward": BuiltInWiring(lambda layers: swjax.all_forward(layers)),
    "random_dag": BuiltInWiring(lambda key, layers: swjax.random_dag(key, layers)),
    "degree_shuffle": BuiltInWiring(_shuffled("degree_shuffle")),
    "span_shuffle": BuiltInWiring(_shuffled("span_shuffle")),
    "newman_watts": BuiltInWiring(lambda key, layers, n_rewire: swjax.newman_watts(key, layers, n_rewire), "later", 1),
    "cut_only": BuiltInWiring(lambda key, layers, n_rewire: swjax.cut_only(key, layers, n_rewire), "next", -1),
    "residual": BuiltInWiring(lambda layers: swjax.residual(layers)),
    "input_output": BuiltInWiring(lambda layers: swjax.input_output(layers)),
    "watts_strogatz": BuiltInWiring(
        lambda key, layers, rewire_fraction: swjax.watts_strogatz(key, layers, rewire_fraction), "within"
    ),
    "barabasi_albert": BuiltInWiring(lambda key, layers: swjax.barabasi_albert(key, layers), "within"),
    "erdos_renyi": BuiltInWiring(lambda key, layers: swjax.erdos_renyi(key, layers), "within"),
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
    """`make` may name `n_inputs`, `n_outputs` and `patterns`. The others are the defaults.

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
