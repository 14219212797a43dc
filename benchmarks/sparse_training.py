"""Mini-batch Adam on sparse networks of real size, beside the peers. One core, and without compilation.

python benchmarks/sparse_training.py [sparse] [sparse_shapes] [plasticity] [sparse_loop] [--write]

It needs MNIST (see docs/data.md), and `pip install torch sparselab`.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from workload import arguments, backend_of, best_in_turns, best_of, time_sweep, use_one_core, write_table

use_one_core()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402
import sparse_peers  # noqa: E402
from sparse_peers import Job  # noqa: E402

import swjax  # noqa: E402
from swjax.tasks.sources import open_task  # noqa: E402
from swjax.topology.layers import count_regular_links, format_widths, parse_layers  # noqa: E402

RECIPE = {"activation": "relu", "loss": "cross_entropy", "optimizer": "adam", "learning_rate": 0.003}
N_CLASSES, N_TEST_ROWS = 10, 2000
SHARED_RULES = {"set": "SET", "rigl": "RigL"}  # SparseLab has these too.
OTHER_RULES = {"cht": "CHT", "prune": "Gradual pruning", "granet": "GraNet"}
_SEED = 3
# A peer's epoch is cut to about so many multiply-adds of dense layers, and is left out if even a short one has more.
_PEERS_WORK, _LEAST_PEER_ROWS = 8e9, 2048


class Case(NamedTuple):
    """A network on MNIST if it has 784 inputs, and else on so many rows of made-up classes."""

    layers: str
    density: float
    batch: int
    trials: int
    epochs: int = 10
    rows: int = 50_000

    @property
    def label(self) -> str:
        share = "dense" if self.density == 1 else f"{100 * self.density:.2g}%"
        return f"{self.layers}, {share}, {self.batch}"


LENET = "784-300-100-10"
FIXED = [
    Case(LENET, 0.1, 128, trials=3),
    Case(LENET, 0.02, 128, trials=8),
    Case(LENET, 0.02, 32, trials=6),
    Case("784-1000x3-10", 0.03, 128, trials=1),
    Case("3072-4000-1000-4000-10", 0.02, 128, trials=1, rows=10_240),
    Case(LENET, 1, 128, trials=1),
]


@functools.lru_cache(maxsize=1)
def rows_of(n_inputs: int, n_rows: int) -> tuple[np.ndarray, ...]:
    """Training inputs and labels, and test ones."""
    if n_inputs == 784:
        split = open_task("mnist").draw(np.random.default_rng(0))
        train, test = split.train, split.scaled(split.numbers["test"][:N_TEST_ROWS])
        return train.x, train.y.argmax(1), test.x, test.y.argmax(1)
    rng = np.random.default_rng(0)
    labels = rng.integers(0, N_CLASSES, n_rows + N_TEST_ROWS)
    centres = rng.standard_normal((N_CLASSES, n_inputs), np.float32) * 6 / np.float32(n_inputs**0.5)
    x = centres[labels] + rng.standard_normal((len(labels), n_inputs), np.float32)
    return x[:n_rows], labels[:n_rows], x[n_rows:], labels[n_rows:]


def settings_of(case: Case) -> dict[str, Any]:
    """The sweep that is timed. Made-up rows are given as six ready arrays, with half of the test rows to validate."""
    n_inputs, task = parse_layers(case.layers)[0], "mnist"
    if n_inputs != 784:
        x, labels, test_x, test_labels = rows_of(n_inputs, case.rows)
        task = x, labels, test_x[::2], test_labels[::2], test_x[1::2], test_labels[1::2]
    shape = {"layers": case.layers, "density": case.density, "batch_size": case.batch}
    return RECIPE | shape | {"task": task, "trials": case.trials, "epochs": case.epochs}


def our_rate(case: Case, **changes: Any) -> float:
    """Rows a second through `swjax.sweep`, with the opening of the data, the baseline, the curves and the measures."""
    seconds, _ = time_sweep(settings_of(case) | changes, repeats=1)
    return case.trials * case.epochs * case.rows / seconds


def job_for_peers(case: Case, n_rows: int | None = None) -> tuple[Job, float]:
    """One epoch from a sweep's first network; and the test accuracy that swjax reaches in it."""
    sizes = parse_layers(case.layers)
    x, labels, test_x, test_labels = rows_of(sizes[0], case.rows)
    n_rows = n_rows or min(len(x), max(int(_PEERS_WORK / count_regular_links(sizes)), _LEAST_PEER_ROWS))
    n_rows -= n_rows % case.batch
    data = x[:n_rows], labels[:n_rows], test_x, test_labels
    settings = settings_of(case) | {"task": lambda: data, "trials": 1, "progress": False}
    first = swjax.network(swjax.sweep(**settings | {"epochs": 0}), trial=0)
    ours = swjax.sweep(**settings | {"epochs": 1})["test_accuracy"].item()
    return Job(*sparse_peers.layers_of(first), *data, case.batch, RECIPE["learning_rate"]), ours


def compare(case: Case) -> tuple[float, tuple[str, ...]]:
    """The ratio to the fastest peer, and the row of the table."""
    job, accuracy = job_for_peers(case)
    trainers = [sparse_peers.masked_jax, sparse_peers.masked_torch]
    if case.density < 1:
        trainers.append(sparse_peers.sparselab)
    rate, *peers = best_in_turns(lambda: [our_rate(case), *(train(job) for train in trainers)])
    ratio = rate / max(peer.rows_a_second for peer in peers)
    rates = [thousands(peer.rows_a_second) for peer in peers] + [""] * (3 - len(peers))
    accuracies = "; ".join(f"{100 * value:.1f}" for value in (accuracy, *(peer.accuracy for peer in peers)))
    return ratio, (case.label, f"**{ratio:.1f}×**", thousands(rate), *rates, accuracies, backend_of(settings_of(case)))


def thousands(rate: float) -> str:
    return f"{rate / 1e3:.0f}" if rate >= 1e5 else f"{rate / 1e3:.3g}"


def fixed_rows() -> Iterator[tuple[str, ...]]:
    for case in FIXED:
        yield compare(case)[1]


def draw_case(rng: np.random.Generator) -> Case:
    """Draws 100 to 3,000 inputs, one to three hidden layers of 100 to 1,000, 1 to 10%, and batches of 16 to 512."""
    n_inputs, *hidden = np.exp(rng.uniform(np.log(100), np.log([3000, 1000, 1000, 1000]))).astype(int).tolist()
    sizes = (n_inputs, *hidden[: rng.integers(1, 4)], N_CLASSES)
    density, batch = round(10 ** rng.uniform(-2, -1), 3), 2 ** int(rng.integers(4, 10))
    work_a_row = density * count_regular_links(sizes) + 4 * n_inputs
    trials = int(np.clip(4e10 / (10 * 20_480 * work_a_row), 1, 8))
    return Case(format_widths(sizes), density, batch, trials, rows=20_480)


def shape_rows() -> Iterator[tuple[str, ...]]:
    rng, ratios = np.random.default_rng(_SEED), []
    for _ in range(5):
        ratio, row = compare(draw_case(rng))
        ratios.append(ratio)
        yield row
    yield "Median", f"**{np.median(ratios):.1f}×**", *[""] * 6


def rows_of_rules(case: Case, rules: dict[str, str]) -> Iterator[tuple[str, ...]]:
    """A row for each rule, beside the static network, and beside SparseLab if it has the rule."""
    job, _ = job_for_peers(case, n_rows=case.rows)
    static, *rates = best_in_turns(lambda: [our_rate(case, plasticity=rule) for rule in ("static", *rules)])
    theirs = best_in_turns(lambda: [sparse_peers.sparselab(job, name).rows_a_second for name in SHARED_RULES.values()])
    for name, rate, their_rate in itertools.zip_longest(rules.values(), rates, theirs):
        beside_peer = (thousands(their_rate), f"**{rate / their_rate:.1f}×**") if their_rate else ("", "")
        yield case.label, name, thousands(rate), f"{rate / static:.0%}", *beside_peer


def plasticity_rows() -> Iterator[tuple[str, ...]]:
    yield from rows_of_rules(Case(LENET, 0.1, 128, trials=2), SHARED_RULES)
    yield from rows_of_rules(Case(LENET, 0.02, 128, trials=4), SHARED_RULES | OTHER_RULES)


def loop_rows() -> Iterator[tuple[str, ...]]:
    case, key, adam = Case(LENET, 0.02, 128, trials=4), jax.random.key(0), optax.adam(RECIPE["learning_rate"])
    job, _ = job_for_peers(case)
    in_a_sweep, plain = best_in_turns(lambda: [our_rate(case), sparse_peers.masked_jax(job).rows_a_second])
    x, labels, _, _ = rows_of(784, case.rows)
    x, y = jax.device_put((x[:49_920], np.eye(N_CLASSES, dtype=np.float32)[labels[:49_920]]))
    network = {"layers": LENET, "optimizer": adam, "activation": "relu", "loss": "cross_entropy"}
    rng = np.random.default_rng(0)
    batches = np.array([rng.permutation(len(x)) for _ in range(case.epochs)], np.int32).reshape(-1, case.batch)

    def whole_trial(params: Any, wiring: Any, x: Any, y: Any) -> Any:
        return swjax.train(key, params, wiring, x, y, epochs=case.epochs, batch_size=case.batch, **network).params

    def scanned_steps(params: Any, wiring: Any, x: Any, y: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            return swjax.train_step(*state, wiring, x[rows], y[rows], **network)[:2], None

        return jax.lax.scan(step, (params, adam.init(params)), batches)[0]

    def own_loss(params: Any, wiring: Any, x: Any, y: Any) -> Any:
        logits = swjax.apply(params, wiring, x, LENET, "relu", "linear")
        return optax.softmax_cross_entropy(logits, y).sum()

    def scanned_gradients(params: Any, wiring: Any, x: Any, y: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            updates, moments = adam.update(jax.grad(own_loss)(state[0], wiring, x[rows], y[rows]), state[1])
            return (optax.apply_updates(state[0], updates), moments), None

        return jax.lax.scan(step, (params, adam.init(params)), batches)[0]

    mask = swjax.sparse(key, LENET, case.density)
    loops = {
        "`train` on `Links`": (whole_trial, swjax.to_links(mask, LENET)),
        "`train_step` on `Links`, in a `scan`": (scanned_steps, swjax.to_links(mask, LENET)),
        "`grad` of your own loss through `apply` on `Links`, in a `scan`": (
            scanned_gradients,
            swjax.to_links(mask, LENET),
        ),
        "`train` on a mask": (whole_trial, mask),
    }
    for label, (loop, wiring) in loops.items():
        given = jax.device_put((swjax.init_params(key, wiring, LENET, None, "relu"), wiring, x, y))
        rates = []
        for jit in (jax.jit, swjax.jit):
            run = functools.partial(jit(loop).lower(*given).compile(), *given)
            seconds, _ = best_of(lambda run=run: jax.block_until_ready(run()), repeats=3, warm_up=lambda: None)
            rates.append(case.epochs * len(x) / seconds)
        yield label, *map(thousands, rates), f"{rates[1] / in_a_sweep:.0%}", f"{rates[1] / plain:.1f}×"


_BESIDE_PEERS = "Network, density, batch", "Ratio", "swjax", "JAX", "PyTorch", "SparseLab", "Accuracy, %", "Backend"
TABLES = {
    "sparse": (_BESIDE_PEERS, fixed_rows),
    "sparse_shapes": (_BESIDE_PEERS, shape_rows),
    "plasticity": (("Network, density, batch", "Rule", "swjax", "Of static", "SparseLab", "Ratio"), plasticity_rows),
    "sparse_loop": (("Loop", "`jax.jit`", "`swjax.jit`", "Of a sweep's rate", "Against masked JAX"), loop_rows),
}

if __name__ == "__main__":
    for name in arguments(*TABLES):
        header, rows = TABLES[name]
        write_table(name, header, rows())
