"""The peers of `sparse_training.py`: one epoch of Adam on a ReLU network, from a sweep's weights and batches."""

import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from swjax.optim.hashing import mix, seed_of
from swjax.sweeps.streams import key_of, key_words
from swjax.topology.layers import layer_slices
from swjax.training.shuffling import shuffled_order


class Job(NamedTuple):
    """A network as a masked matrix [source, target] and biases for each layer, and the data that it trains on."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    x: np.ndarray
    labels: np.ndarray
    test_x: np.ndarray
    test_labels: np.ndarray
    batch: int
    rate: float


class Measured(NamedTuple):
    rows_a_second: float
    accuracy: float


def layers_of(network: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The weights and biases of a `swjax.Network` whose links join adjacent layers."""
    links, params, weights = network.links, network.link_params, []
    for before, after in itertools.pairwise(layer_slices(network.layers)):
        matrix = np.zeros((before.stop - before.start, after.stop - after.start), np.float32)
        here = (links.target >= after.start) & (links.target < after.stop)
        matrix[links.source[here] - before.start, links.target[here] - after.start] = params["w"][here]
        weights.append(matrix)
    return weights, [params["b"][layer] for layer in layer_slices(network.layers)[1:]]


def masked_jax(job: Job) -> Measured:
    """Plain JAX, with a masked matrix for each layer and the whole epoch in one `scan`."""
    adam, masks = optax.adam(job.rate), [np.float32(weights != 0) for weights in job.weights]

    def logits(params: Any, masks: Any, values: Any) -> Any:
        for layer, ((weights, biases), mask) in enumerate(zip(params, masks, strict=True)):
            values = (jax.nn.relu(values) if layer else values) @ (weights * mask) + biases
        return values

    def epoch(params: Any, masks: Any, x: Any, labels: Any, batches: Any) -> Any:
        def loss(params: Any, rows: Any) -> Any:
            return optax.softmax_cross_entropy_with_integer_labels(logits(params, masks, x[rows]), labels[rows]).sum()

        def step(state: Any, rows: Any) -> Any:
            updates, moments = adam.update(jax.grad(loss)(state[0], rows), state[1])
            return (optax.apply_updates(state[0], updates), moments), None

        return jax.lax.scan(step, (params, adam.init(params)), batches)[0][0]

    params = list(zip(job.weights, job.biases, strict=True))
    arguments = jax.device_put((params, masks, job.x, job.labels, _batches(job)))
    compiled = jax.jit(epoch).lower(*arguments).compile()
    rate, trained = _timed(job, lambda: jax.block_until_ready(compiled(*arguments)))
    return Measured(rate, float(np.mean(logits(trained, masks, job.test_x).argmax(1) == job.test_labels)))


def masked_torch(job: Job) -> Measured:
    """PyTorch, with the masks applied to the weights after each step."""
    import torch

    layers = [torch.nn.Linear(*weights.shape) for weights in job.weights]
    for layer, weights in zip(layers, job.weights, strict=True):
        layer.weight.data = torch.tensor(weights.T.copy())
    masks = [(layer.weight.data != 0).float() for layer in layers]

    def apply_masks() -> None:
        for layer, mask in zip(layers, masks, strict=True):
            layer.weight.data.mul_(mask)

    return _train_with_torch(job, layers, lambda _: apply_masks)


def sparselab(job: Job, rule: str | None = None) -> Measured:
    """SparseLab's sparse layers, static or under its "SET" or "RigL" with an update every 100 steps."""
    import sparselab as library
    import torch

    layers = []
    for weights in job.weights:
        layer = library.SparseLinear(*weights.shape, sparsity=0.5)
        # It has no public way to take a given wiring.
        layer._csr = library.layout.from_dense(torch.tensor(weights.T.copy()))
        layer._values = torch.nn.Parameter(torch.from_numpy(np.asarray(layer._csr.values)))
        layers.append(layer)

    def attach(model: Any) -> Callable[[], None]:
        if rule is None:
            return lambda: None
        algorithm = getattr(library, rule)(sparsity=0.9, drop_fraction=0.3, update_freq=100, seed=0)
        model.apply(algorithm)
        return algorithm.step

    return _train_with_torch(job, layers, attach)


def _train_with_torch(job: Job, layers: list[Any], attach: Callable[[Any], Callable[[], None]]) -> Measured:
    """`attach(model)` gives what to call after each step."""
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for layer, biases in zip(layers, job.biases, strict=True):
        layer.bias.data = torch.tensor(biases)
    model = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    adam, after_step = torch.optim.Adam(model.parameters(), job.rate, fused=True), attach(model)
    x, labels, batches = torch.tensor(job.x), torch.tensor(job.labels), torch.tensor(_batches(job))

    def loss(rows: Any) -> Any:
        return torch.nn.functional.cross_entropy(model(x[rows]), labels[rows], reduction="sum")

    def epoch() -> None:
        for rows in batches:
            adam.zero_grad()
            loss(rows).backward()
            adam.step()
            after_step()

    loss(batches[0]).backward()  # The first pass loads libraries.
    rate, _ = _timed(job, epoch)
    with torch.no_grad():
        return Measured(rate, float(np.mean(model(torch.tensor(job.test_x)).argmax(1).numpy() == job.test_labels)))


def _batches(job: Job) -> np.ndarray:
    """The first epoch's batches in a sweep's first trial."""
    seed = seed_of(key_of(key_words(0, 0), "order"))
    return np.array(shuffled_order(mix(seed, np.int32(0)), len(job.x))).reshape(-1, job.batch)


def _timed(job: Job, epoch: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = epoch()
    return len(job.x) / (time.perf_counter() - start), result
