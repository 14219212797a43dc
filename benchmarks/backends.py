"""Times every CPU backend on random shapes, beside the estimates by which one is chosen. One core.

python benchmarks/backends.py [SEED] [COUNT]

The estimates were fitted to seed 0, so judge them on another.
"""

import functools
import sys
import time
from collections.abc import Iterator

import numpy as np
from workload import use_one_core

use_one_core()

import jax  # noqa: E402
import optax  # noqa: E402

from swjax.topology.layers import count_regular_links, format_widths, spans  # noqa: E402
from swjax.topology.links import Links  # noqa: E402
from swjax.training.architecture import Architecture  # noqa: E402
from swjax.training.backends.base import Backend  # noqa: E402
from swjax.training.backends.choice import BACKENDS  # noqa: E402
from swjax.training.backends.options import compiler_options  # noqa: E402
from swjax.training.backends.work import Hardware, Work, simd_width  # noqa: E402
from swjax.training.batches import Batch  # noqa: E402
from swjax.training.data import Data  # noqa: E402
from swjax.training.optimizer.updater import optax_updater  # noqa: E402
from swjax.training.state import Epochs, Problem, Protocol, begin  # noqa: E402
from swjax.training.trial import advance_tile  # noqa: E402

_SGD = optax_updater(lambda _: optax.sgd(1e-6))
_LONGEST_COMPILATION = 8
_FIRST_EPOCH = 10**8  # Far from any mark of the curves.


def draw_work(rng: np.random.Generator) -> Work:
    """Log-uniform widths 2 to 128, layers 2 to 16 and patterns 1 to 2,000; regular or rewired."""
    width, depth, patterns = np.exp(rng.uniform(np.log([2, 2, 1]), np.log([129, 17, 2001]))).astype(int).tolist()
    sizes = tuple(rng.integers(2, width + 1, depth).tolist()) if rng.random() < 0.3 else (width,) * depth
    net, links = Architecture(sizes, 1 if rng.random() < 0.3 else depth - 1), count_regular_links(sizes)
    return Work(net, links, links, patterns, patterns, 64, 10**6, Hardware(simd=simd_width()))


def measure(backend: Backend, work: Work) -> tuple[float, float]:
    """The seconds of compilation, and of one tile's step."""
    rng, net, tile = np.random.default_rng(0), work.net, backend.tile
    allowed = np.flatnonzero((spans(net.sizes) > 0) & (spans(net.sizes) <= net.span))
    cells = np.sort([rng.choice(allowed, work.room, replace=False) for _ in range(tile)]).astype(np.int32)
    links = Links(*np.divmod(cells, net.n_neurons), net.sizes)
    wires = backend.wire(links)
    weights, biases = np.full(cells.shape, 0.1, np.float32), np.zeros((tile, net.n_neurons), np.float32)
    params = backend.pack({"w": weights, "b": biases}, wires)
    states = begin(Protocol(), params, wires, _SGD.init(None, params), Protocol().score_names(()))
    x, y = (rng.random((tile, width, work.batch), np.float32) for width in (net.sizes[0], net.sizes[-1]))
    problems = Problem(Data({"train": Batch(x, y)}), None, np.zeros(tile, np.uint32))
    laid_out = jax.device_put(jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, backend.trial_axis), (states, problems)))
    advance = functools.partial(advance_tile, backend, Protocol(), _SGD)
    train = jax.jit(advance, compiler_options=compiler_options("cpu", backend.library_sums))

    def seconds(epochs: int) -> float:
        start = time.process_time()
        span = Epochs(*np.int32([_FIRST_EPOCH, _FIRST_EPOCH + epochs, 10**9]))
        train(*laid_out, Data(), span).closed.block_until_ready()
        return time.process_time() - start

    compiling, epochs = seconds(1), 4
    while (taken := seconds(epochs)) < 0.05:
        epochs *= 4
    return compiling, min(taken, seconds(epochs)) / epochs


def measurements(seed: int, count: int) -> Iterator[tuple[Work, dict[Backend, tuple[float, float]]]]:
    rng = np.random.default_rng(seed)
    for work in (draw_work(rng) for _ in range(count)):
        proposals = filter(None, (kind.propose(work) for kind in BACKENDS.values()))
        quick = [backend for backend in proposals if backend.compile_seconds(work) < _LONGEST_COMPILATION]
        yield work, {backend: measure(backend, work) for backend in quick}


if __name__ == "__main__":
    seed, count = map(int, [*sys.argv[1:], *["1", "20"][len(sys.argv) - 1 :]])
    losses = []
    for work, timings in measurements(seed, count):
        measured = {backend.name: step / backend.tile for backend, (_, step) in timings.items()}
        expected = {backend.name: backend.step_seconds(work) / backend.tile for backend in timings}
        losses.append(measured[min(expected, key=expected.__getitem__)] / min(measured.values()))
        steps = ", ".join(f"{name} {step * 1e6:.3g} ({expected[name] * 1e6:.3g})" for name, step in measured.items())
        shape = f"{format_widths(work.net.sizes)}, span {work.net.span}, {work.batch} patterns"
        print(f"{shape}. µs a step (estimate): {steps}", flush=True)
    mean, worst = np.mean(losses) - 1, max(losses) - 1
    print(f"The choice is slower than the best by {mean:.0%} on average, and {worst:.0%} at worst")
