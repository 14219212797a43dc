"""The work that a backend is chosen for, and the hardware that it runs on."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from swjax.arithmetic import ceil_div
from swjax.training.architecture import Architecture

_MOST_TRIALS_IN_A_TILE = 2**16


@functools.cache
def simd_width() -> int:
    """The number of float32 numbers in one vector of this CPU. Where that is 4, as on Arm, two act as one."""
    return 16 if np._core._multiarray_umath.__cpu_features__.get("AVX512F") else 8  # type: ignore[attr-defined]


class Hardware(NamedTuple):
    """The cores or devices that train.

    Attributes:
        n_workers: How many there are.
        simd: The number of float32 numbers in one of a CPU's vectors.
        memory: The bytes that one tile may take on an accelerator.
    """

    platform: str = "cpu"
    n_workers: int = 1
    simd: int = 8
    memory: int = 2**30

    @property
    def vector_time(self) -> float:
        """How long vector arithmetic takes, relative to the AVX2 core to which the estimates were fitted."""
        return 8 / self.simd


@dataclass(frozen=True)
class Work:
    """Trials that take `batch` of their `n_rows` patterns in each step.

    Attributes:
        mean_links: The mean number of links, over the trials and their epochs.
        room: The number of slots in each trial's `Links`.
        update_cost: The optimiser's work on one weight, where plain descent's is 1.
        layered_update: Whether the optimiser must see a dense block of weights for each layer.
        pause: The most epochs between two looks at the validation rows.
        has_options: Whether `compiler_options` are sure to apply, as they are not under a user's `jit`.
        gathers_rows: Whether the patterns are a `Selection`, and not a ready `Batch`.
        may_use_kernel: Whether the parameters are float32, and JAX need not differentiate the passes.
        may_be_sparse: Whether tracing hides the number of links, which may then be far below `mean_links`.
        wires_each_step: Whether each step lays the links out anew, as in a user's own loop.
    """

    net: Architecture
    mean_links: float
    room: int
    n_rows: int
    batch: int
    n_trials: int
    epochs: int
    hardware: Hardware = field(default_factory=Hardware)
    update_cost: float = 1.0
    layered_update: bool = False
    pause: int = 2**30
    has_options: bool = True
    gathers_rows: bool = False
    may_use_kernel: bool = True
    may_be_sparse: bool = False
    wires_each_step: bool = False

    @property
    def steps(self) -> int:
        """The number of updates in one epoch."""
        return ceil_div(self.n_rows, self.batch)

    @property
    def trials_per_worker(self) -> int:
        return ceil_div(self.n_trials, self.hardware.n_workers)

    def equal_tiles(self, most: int) -> int:
        """The width of tiles that hold at most `most` trials, give every worker one, and need the least padding."""
        n_tiles = ceil_div(self.n_trials, max(1, min(most, self.trials_per_worker)))
        return ceil_div(self.n_trials, n_tiles)

    def trial_bytes(self, n_parameters: int, block: int) -> int:
        """What one trial takes while it is drawn, trained and recorded, on a backend with this layout."""
        net = self.net
        copies_of_parameters = 7 + self.update_cost
        links = 8 * (self.room + net.n_neurons)
        numbers_a_row = 1 if self.gathers_rows else net.sizes[0] + net.sizes[-1]
        activations = 4 * net.n_neurons * min(self.batch, block)
        numbers = copies_of_parameters * n_parameters + links + 3 * self.n_rows * numbers_a_row + activations + 1024
        return int(4 * numbers)

    def trials_that_fit(self, block: int) -> int:
        """The widest tile of dense layers that an accelerator has room for."""
        return min(self.hardware.memory // self.trial_bytes(self.net.n_weights, block), _MOST_TRIALS_IN_A_TILE)
