"""`swjax.sweep` beside its peers on random shapes, which no tuning has seen. One core.

python benchmarks/shapes.py [any] [deep] [--write]
"""

from collections.abc import Iterator

import numpy as np
from training import peer_rates, rate_of
from workload import arguments, backend_of, write_table

from swjax.topology.layers import count_possible_links, count_regular_links, format_widths
from swjax.training.marks import MARKS

Shape = tuple[str, int, int, int, int]

_SEED = 2
_MULTIPLY_ADDS = 4e10  # About the work of each shape, so that swjax takes seconds over it.
# Random draws seldom reach the corners of the range: layers, patterns, trials, epochs, and the peers' epochs.
_CORNERS = (
    ("2x2", 4, 1, 50_000, 1000),
    ("2x20", 4, 2000, 500, 50),
    ("2x2", 20_000, 16, 1000, 50),
    ("64x2", 4, 256, 1000, 50),
    ("64x3", 20_000, 1, 200, 10),
    ("64x20", 40, 2, 1000, 20),
)


def draw_shape(rng: np.random.Generator) -> Shape:
    """Log-uniform widths 2 to 64, layers 2 to 20, patterns 4 to 20,000 and trials 1 to 10,000; and the peers' epochs.

    Shapes too large for 500 epochs within the work allowed are drawn again.
    """
    while True:
        width, depth, patterns, trials = (
            np.exp(rng.uniform(np.log([2, 2, 4, 1]), np.log([65, 21, 20_001, 10_001]))).astype(int).tolist()
        )
        sizes = tuple(rng.integers(2, width + 1, depth).tolist()) if rng.random() < 0.5 else (width,) * depth
        epoch = trials * patterns * (3 * count_possible_links(sizes) + 10 * sum(sizes))
        epochs = int(MARKS[min(_MULTIPLY_ADDS / epoch, 50_000) >= MARKS].max())
        if epochs >= 500:
            return format_widths(sizes), patterns, trials, epochs, int(MARKS[min(epochs / 10, 1000) >= MARKS].max())


def draw_deep(rng: np.random.Generator) -> Shape:
    """Log-uniform widths 4 to 64, layers 6 to 60 and patterns 16 to 256, with at most 1,000 neurons."""
    while True:
        width, depth, patterns = np.exp(rng.uniform(np.log([4, 6, 16]), np.log([65, 61, 257]))).astype(int).tolist()
        if width * depth <= 1000:
            sizes = (width,) * depth
            epoch = 8 * patterns * (3 * count_regular_links(sizes) + 10 * sum(sizes))
            epochs = int(MARKS[_MULTIPLY_ADDS / epoch >= MARKS].max())
            return format_widths(sizes), patterns, 8, epochs, int(MARKS[max(epochs / 40, 4) >= MARKS].max())


def rows(shapes: list[Shape], only_jax: bool) -> Iterator[tuple[str, ...]]:
    ratios = []
    for layers, patterns, trials, epochs, peer_epochs in shapes:
        settings = {"layers": layers, "patterns": patterns, "trials": trials, "epochs": epochs}
        settings |= {"rewire_fraction": 0.2, "optimizer": "sgd"}
        rate, result = rate_of(settings)
        ratios.append(rate / max(peer_rates(settings, peer_epochs, result, only_jax).values()))
        yield layers, f"{patterns:,}", f"{trials:,}", f"{epochs:,}", backend_of(settings), f"{ratios[-1]:.1f}×"
    yield "Median", "", "", "", "", f"**{np.median(ratios):.1f}×**"


if __name__ == "__main__":
    for name in arguments("any", "deep"):
        rng = np.random.default_rng(_SEED)
        deep = name == "deep"
        shapes = [draw_deep(rng) for _ in range(9)] if deep else [*_CORNERS, *(draw_shape(rng) for _ in range(9))]
        write_table(name, ("Layers", "Patterns", "Trials", "Epochs", "Backend", "Ratio"), rows(shapes, only_jax=deep))
