"""The compiler options that the backends need for their speed."""

from collections.abc import Callable
from typing import Any

import jax

Options = dict[str, str | int | bool]


def compiler_options(platform: str, library_sums: bool = False) -> Options:
    """The options for a platform. An accelerator gets none, since none has been timed on one.

    `library_sums` hands reductions to XLA's kernel library, which would slow the sums of `lanes` 40 times.
    """
    if platform != "cpu":
        return {}
    skipped_passes = [
        "cpu-parallel-task-assigner",  # Each core has its own tile, and XLA's threads cost more than they gain.
        "cse_barrier_expander",  # It would remove the barriers that end our kernels.
        "small-while-loop-hoisting",  # It would make a tiny loop one kernel, and then fail on a barrier inside.
    ]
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


def jit(function: Callable[..., Any], **options: Any) -> jax.stages.Wrapped:
    """`jax.jit` with the compiler options that suit swjax's training on the default platform.

    JAX allows such options only on the outermost jitted function. On a CPU the result runs on one core.

    Example:
        >>> import swjax
        >>> def count_links(key):
        ...     return swjax.rewire(key, swjax.regular("5x5"), "5x5", 20).sum()
        >>> jit(jax.vmap(count_links))(jax.random.split(jax.random.key(0), 3)).tolist()
        [100, 100, 100]
    """
    chosen = compiler_options(jax.default_backend()) | options.pop("compiler_options", {})
    return jax.jit(function, compiler_options=chosen, **options)
