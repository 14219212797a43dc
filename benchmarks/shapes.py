"""`swjax.sweep` beside its peers on random shapes. Tuning used seeds 0 and 1, so report on another.

python benchmarks/shapes.py [SEED] [COUNT]
"""

import sys

import numpy as np
from training import compare

from swjax.topology.layers import count_possible_links, format_widths
from swjax.training.marks import MARKS

_MULTIPLY_ADDS = 2e11  # About the work of each shape, so that swjax takes seconds over it.
# Random draws seldom reach the corners of the range: layers, patterns, trials, epochs, and the peers' epochs.
_CORNERS = (
    ("2x2", 4, 1, 50_000, 1000),
    ("2x20", 4, 10_000, 500, 50),
    ("2x2", 20_000, 16, 2000, 100),
    ("64x2", 4, 1000, 1000, 50),
    ("64x3", 20_000, 1, 500, 20),
    ("64x20", 40, 2, 1000, 20),
)


def draw_shape(rng: np.random.Generator) -> tuple[str, int, int, int, int]:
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


if __name__ == "__main__":
    seed, count = map(int, [*sys.argv[1:], *["2", "18"][len(sys.argv) - 1 :]])
    rng, ratios = np.random.default_rng(seed), []
    for layers, patterns, trials, epochs, peer_epochs in [*_CORNERS, *(draw_shape(rng) for _ in range(count))]:
        settings = {"layers": layers, "patterns": patterns, "trials": trials, "epochs": epochs}
        label = "{layers}, {patterns} patterns, {trials} trials, {epochs} epochs".format(**settings)
        ratios.append(compare(label, settings | {"rewire_fraction": 0.2, "optimizer": "sgd"}, peer_epochs, repeats=1))
    print(f"Least {min(ratios):.2f}x, median {np.median(ratios):.1f}x, greatest {max(ratios):.1f}x")
