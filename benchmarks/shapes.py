"""`swjax.sweep` beside its peers on random shapes. Tuning used seed 0, so report on another.

python benchmarks/shapes.py [SEED] [COUNT]
"""

import sys
from typing import Any

import numpy as np
from training import compare

from swjax.topology.layers import count_possible_links, format_widths
from swjax.training.marks import MARKS

_MULTIPLY_ADDS = 2e11  # About the work of each shape, so that swjax takes seconds over it.


def draw_shape(rng: np.random.Generator) -> tuple[dict[str, Any], int]:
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
            settings = {"layers": format_widths(sizes), "patterns": patterns, "trials": trials, "epochs": epochs}
            return settings | {"rewire_fraction": 0.2, "optimizer": "sgd"}, int(
                MARKS[min(epochs / 10, 1000) >= MARKS].max()
            )


if __name__ == "__main__":
    seed, count = map(int, [*sys.argv[1:], *["1", "24"][len(sys.argv) - 1 :]])
    rng, ratios = np.random.default_rng(seed), []
    for _ in range(count):
        settings, peer_epochs = draw_shape(rng)
        label = "{layers}, {patterns} patterns, {trials} trials, {epochs} epochs".format(**settings)
        ratios.append(compare(label, settings, peer_epochs, repeats=1))
    print(f"Least {min(ratios):.2f}x, median {np.median(ratios):.1f}x, greatest {max(ratios):.1f}x")
