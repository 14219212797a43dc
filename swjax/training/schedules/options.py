"""The compiler options that the schedules need for their speed."""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax

Options = dict[str, str | int | bool]

_WHOLE_LOOPS: Options = {
    # This replaces XLA's own list, which lacks WHILE, and so captures only one turn of a loop at a time.
    "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,CONDITIONAL,WHILE",
    # A loop of fixed length then needs no kernel to test its end.
    "xla_gpu_command_buffer_unroll_loops": True,
    # A whole loop counts as one command, and XLA captures no fewer than five by default.
    "xla_gpu_graph_min_graph_size": 1,
}


def compiler_options(platform: str, library_sums: bool = False) -> Options:
    """`library_sums` hands reductions to XLA's kernel library, which would slow the sums of `lanes` 40 times."""
    if platform != "cpu":
        return {}
    # Each core trains its own tile: XLA's threads cost more than they gain on such small kernels.
    skipped_passes = ["cpu-parallel-task-assigner", "cse_barrier_expander"]
    library = ["LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"]
    if library_sums:
        library.append("LIBRARY_FUSION_TYPE_REDUCE")
    else:
        skipped_passes.append("tree_reduction_rewriter")
    return {
        "xla_cpu_prefer_vector_width": 512,
        # At higher levels LLVM unrolls a short loop over 16 lanes, and then leaves it scalar.
        "xla_backend_optimization_level": 2,
        "xla_disable_hlo_passes": ",".join(skipped_passes),
        "xla_cpu_experimental_ynn_fusion_type": ",".join(library),
    }


def whole_loop_options() -> Options:
    """Has a GPU run whole loops as one command buffer. Those of fixed length are unrolled, so they must be short.

    There are none if the user's XLA_FLAGS set any of them, or if this XLA does not know them all.
    """
    if any(name in os.environ.get("XLA_FLAGS", "") for name in _WHOLE_LOOPS):
        return {}
    return dict(_WHOLE_LOOPS) if _are_known(*_WHOLE_LOOPS.items()) else {}


@functools.cache
def _are_known(*options: tuple[str, Any]) -> bool:
    try:
        jax.jit(lambda: 0, compiler_options=dict(options)).lower().compile()
    except (jax.errors.JaxRuntimeError, ValueError):
        return False
    return True


def jit(function: Callable[..., Any], **options: Any) -> jax.stages.Wrapped:
    """`jax.jit` with the compiler options that suit swjax's training on the default platform.

    JAX allows such options only on the outermost jitted function. On a CPU the result runs on one core.

    Example:
        >>> int(jit(jax.vmap(lambda n: 2 * n))(jax.numpy.arange(3)).sum())
        6
    """
    chosen = compiler_options(jax.default_backend()) | options.pop("compiler_options", {})
    return jax.jit(function, compiler_options=chosen, **options)
