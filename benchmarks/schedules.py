"""Times every CPU schedule on random shapes, beside the estimates by which one is chosen. One core.

python benchmarks/schedules.py [SEED] [COUNT]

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
from swjax.training import trial  # noqa: E402
from swjax.training.architecture import Architecture  # noqa: E402
from swjax.training.batches import Batch  # noqa: E402
from swjax.training.schedules.base import Hardware, Schedule, Work  # noqa: E402
from swjax.training.schedules.choice import SCHEDULES, simd_width  # noqa: E402
from swjax.training.schedules.options import compiler_options  # noqa: E402
from swjax.training.step import Rule, optax_rule  # noqa: E402

_PLAIN = optax_rule(lambda _: optax.sgd(1e-6))
_SGD = Rule(_PLAIN.init, _PLAIN.update, elementwise=True)
_LONGEST_COMPILATION = 8
_FIRST_EPOCH = 10**8  # Far from any mark of the curves.


def draw_work(rng: np.random.Generator) -> Work:
    """Log-uniform widths 2 to 128, layers 2 to 16 and patterns 1 to 2,000; regular or rewired."""
    width, depth, patterns = np.exp(rng.uniform(np.log([2, 2, 1]), np.log([129, 17, 2001]))).astype(int).tolist()
    sizes = tuple(rng.integers(2, width + 1, depth).tolist()) if rng.random() < 0.3 else (width,) * depth
    net, links = Architecture(sizes, 1 if rng.random() < 0.3 else depth - 1), count_regular_links(sizes)
    return Work(net, links, links, patterns, patterns, 64, 10**6, Hardware(simd=simd_width()))


def measure(schedule: Schedule, work: Work) -> tuple[float, float]:
    """The seconds of compilation, and of one tile's step."""
    rng, net, tile = np.random.default_rng(0), work.net, schedule.tile
    allowed = np.flatnonzero((spans(net.sizes) > 0) & (spans(net.sizes) <= net.span))
    masks = np.zeros((tile, net.n_neurons, net.n_neurons), bool)
    for mask in masks:
        mask.flat[rng.choice(allowed, work.most_links, replace=False)] = True
    wires = schedule.wire(masks)
    params = schedule.pack({"w": np.float32(0.1) * masks, "b": np.zeros(masks.shape[:2], np.float32)}, wires)
    states = jax.eval_shape(jax.vmap(lambda own: trial.begin(own, _SGD.init(None, own), 2)), params)
    states = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), states)
    states = states._replace(learner=states.learner._replace(params=params))
    x, y = (rng.random((tile, width, work.batch), np.float32) for width in (net.sizes[0], net.sizes[-1]))
    zeros = np.zeros(tile, np.float32)
    problems = trial.Problem(wires, {"train": Batch(x, y)}, None, None, zeros.astype(np.uint32), zeros, zeros)
    laid_out = jax.device_put(jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, schedule.trial_axis), (states, problems)))
    advance = functools.partial(trial.advance_tile, schedule, trial.Protocol(), _SGD)
    train = jax.jit(advance, compiler_options=compiler_options("cpu", schedule.library_sums))

    def seconds(epochs: int) -> float:
        start = time.process_time()
        train(
            *laid_out, {}, trial.Epochs(*np.int32([_FIRST_EPOCH, _FIRST_EPOCH + epochs, 10**9]))
        ).closed.block_until_ready()
        return time.process_time() - start

    compiling, epochs = seconds(1), 4
    while (taken := seconds(epochs)) < 0.05:
        epochs *= 4
    return compiling, min(taken, seconds(epochs)) / epochs


def measurements(seed: int, count: int) -> Iterator[tuple[Work, dict[Schedule, tuple[float, float]]]]:
    rng = np.random.default_rng(seed)
    for work in (draw_work(rng) for _ in range(count)):
        proposals = filter(None, (kind.propose(work) for kind in SCHEDULES.values()))
        yield work, {own: measure(own, work) for own in proposals if own.compile_seconds(work) < _LONGEST_COMPILATION}


if __name__ == "__main__":
    seed, count = map(int, [*sys.argv[1:], *["1", "20"][len(sys.argv) - 1 :]])
    losses = []
    for work, timings in measurements(seed, count):
        measured = {own.name: step / own.tile for own, (_, step) in timings.items()}
        expected = {own.name: own.step_seconds(work) / own.tile for own in timings}
        losses.append(measured[min(expected, key=expected.__getitem__)] / min(measured.values()))
        steps = ", ".join(f"{name} {own * 1e6:.3g} ({expected[name] * 1e6:.3g})" for name, own in measured.items())
        shape = f"{format_widths(work.net.sizes)}, span {work.net.span}, {work.batch} patterns"
        print(f"{shape}. µs a step (estimate): {steps}", flush=True)
    mean, worst = np.mean(losses) - 1, max(losses) - 1
    print(f"The choice is slower than the best by {mean:.0%} on average, and {worst:.0%} at worst")
