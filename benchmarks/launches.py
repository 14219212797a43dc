"""Compiles a sweep's trainer for an H100, with no GPU at hand, and counts the kernel launches of an epoch.

These are counts, not timings. With --write, the table goes into docs/accelerators.md.

pip install ".[cuda13]"    # 4 GB, so best in an environment of its own
JAX_PLATFORMS=cpu python benchmarks/launches.py [--write]
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from unittest import mock

import jax
import numpy as np
import peer_jax
from jax.experimental import topologies
from manual import write_block
from workload import workload_of

from swjax.settings.checking import check
from swjax.sweeps.plan.groups import group_arms
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import compiled
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.sweep import Sweep
from swjax.training.backends.work import Hardware
from swjax.training.data import Data
from swjax.training.state import Epochs

TRIALS = 448
NETWORKS = {
    "5x5": {"layers": "5x5", "n_rewire": 19, "patterns": 20},
    "5x8": {"layers": "5x8", "n_rewire": 28, "patterns": 40},
    "15x8": {"layers": "15x8", "n_rewire": 830, "patterns": 40},
    "21-4-3": {"layers": "21-4-3", "patterns": 3600},  # The shape of thyroid1.
}
LIMITS = {"5x5": 12, "5x8": 18, "15x8": 26}
OPTIMIZERS = {"sgd": "SGD", "adam": "Adam", "esla": "ESLA"}

# XLA's description of the device, as a text protocol buffer.
H100 = """
platform_name: "CUDA"
runtime_version { major: 13 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  driver_version: "13.0.0"  runtime_version: "13.0.0"
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  l2_cache_size: 52428800  device_memory_size: 84825604096  memory_bandwidth: 3350000000000
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""


def compiled_text(jitted: Any, arguments: Any) -> str:
    """The optimised program. Autotuning would need the device."""
    (device,) = topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x1").devices
    there = jax.sharding.SingleDeviceSharding(device)
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=there), arguments)
    return jitted.lower(*shapes).compile({"xla_gpu_autotune_level": 0}).as_text()


def one_turn(text: str, length: int) -> Counter[str]:
    """What one turn does of the loop of this fixed length: its `kernels`, `copies` and `round trips` to the host."""
    computations = dict(re.findall(r"^(%\S+) [^\n]*\{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL))
    loops = dict(re.findall(r'body=(%[\w.-]+).*"known_trip_count":\{"n":"(\d+)"', text))

    def steps(body: str) -> Iterator[str]:
        for line in computations[body].splitlines():
            inner = re.search(r"body=(%[\w.-]+)", line)
            if inner and inner[1] in loops:
                yield from int(loops[inner[1]]) * list(steps(inner[1]))
            elif inner or " conditional(" in line:
                yield "round trips"
            elif re.search(r" copy(-start)?\(|%wrapped_copy\S* = ", line):
                yield "copies"
            elif re.search(r" (fusion|custom-call|sort)\(", line):
                yield "kernels"

    (body,) = (name for name, turns in loops.items() if int(turns) == length)
    return Counter(steps(body))


def sweep_epoch(settings: dict[str, Any]) -> Counter[str]:
    ((program, arms),) = group_arms(Sweep(check(settings)).cells, Hardware("gpu", memory=2**34), {})
    backend, start = program.backend, prepare(Piece(program, arms, np.arange(1)))
    assert backend.name == "accelerator"
    trial = start.state, start.problem
    tile = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((*leaf.shape[1:], backend.tile), leaf.dtype), trial)
    text = compiled_text(compiled.trainer(program).jitted, (*tile, Data(), Epochs(*np.int32([0, 1, 1]))))
    return one_turn(text, backend.stride)


def plain_epoch(settings: dict[str, Any]) -> Counter[str]:
    """Of the function that the other benchmarks time."""
    with mock.patch.object(peer_jax, "_time", return_value=(1, None)) as timer:
        peer_jax.masked(workload_of(settings | {"trials": 1}), 1000, settings["optimizer"])
    function, *arguments = timer.call_args.args
    stack = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((TRIALS, *leaf.shape[1:]), leaf.dtype), arguments)
    return one_turn(compiled_text(jax.jit(function), stack), 1000)


def row(network: str, optimizer: str) -> tuple[str, bool]:
    """A line of the table; and whether swjax keeps to the limit, with no copies and no round trips."""
    settings = NETWORKS[network] | {"optimizer": optimizer, "trials": TRIALS}
    fixed, to_target = sweep_epoch(settings), sweep_epoch(settings | {"target_mse": 0.01})
    waste = (fixed + to_target).total() - (fixed + to_target)["kernels"]
    counts = fixed.total(), to_target.total(), waste, plain_epoch(settings).total()
    cells = f"{network}, {settings['patterns']:,}", OPTIMIZERS[optimizer], *map(str, counts)
    return f"| {' | '.join(cells)} |", not waste and fixed.total() <= LIMITS.get(network, np.inf)


def main() -> None:
    lines = [
        "| Network, patterns | Optimiser | swjax | With `target_mse` | Copies and round trips | Plain JAX |",
        "|---|---|---|---|---|---|",
    ]
    print(*lines, sep="\n")
    missed = []
    for network in NETWORKS:
        for optimizer in OPTIMIZERS:
            line, is_met = row(network, optimizer)
            print(line, flush=True)
            lines.append(line)
            missed += [] if is_met else [f"{network} with {optimizer}"]
    if "--write" in sys.argv:
        write_block(
            "docs/accelerators.md",
            "launches",
            "\n".join([f"With swjax {version('swjax')} and JAX {jax.__version__}:", "", *lines]),
        )
    if missed:
        sys.exit(f"Over the limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
