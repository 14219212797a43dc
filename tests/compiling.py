"""Most tests are about what a program says, so XLA compiles theirs the quickest way, in a fifth of the time.

A test of what XLA makes of a program, such as its rounding, is marked `real_compiler`. Then whatever takes swjax's
`compiler_options` is compiled as for a user, and so is everything in a subprocess. A bare `jax.jit` in the test's own
process stays quick, since XLA reads its flags once. With SWJAX_TEST_REAL_COMPILER=1 or a GPU, nothing is quick.
"""

import importlib.metadata
import os

QUICK, AS_FOR_A_USER = {"xla_backend_optimization_level": 0}, {}
if importlib.metadata.version("jaxlib").startswith("0.10."):
    # XLA's older emitters are quicker, above all on one undivided module. Later versions lack them, and abort on an
    # unknown flag.
    QUICK |= {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
    AS_FOR_A_USER |= {"xla_cpu_use_fusion_emitters": True, "xla_cpu_parallel_codegen_split_count": 32}  # XLA's defaults
QUICK_FLAGS = " ".join(f"--{name}={str(value).lower()}" for name, value in QUICK.items())
ALWAYS_REAL = bool(os.environ.get("SWJAX_TEST_REAL_COMPILER") or importlib.metadata.entry_points(group="jax_plugins"))
USERS_FLAGS = os.environ.get("XLA_FLAGS", "").removesuffix(QUICK_FLAGS).strip()  # A worker inherits the quick flags.
_real = None


def install():
    """Must precede XLA's start, and the import of any module that takes `compiler_options`."""
    if ALWAYS_REAL:
        return
    _set_flags(real=False)
    from swjax.training.backends import options

    users_options = options.compiler_options

    def compiler_options(platform, library_sums=False):
        chosen = users_options(platform, library_sums)
        return chosen and chosen | (AS_FOR_A_USER if _real else QUICK)

    options.compiler_options = compiler_options


def use(real):
    global _real
    if ALWAYS_REAL or real == _real:
        return
    import jax

    from swjax.sweeps.run import compiled

    jax.numpy.zeros(1)  # XLA reads the quick flags now, if it has not yet.
    _real = real
    _set_flags(real)
    for functions in (compiled.starter, compiled.differentiator, compiled.trainer):
        functions.cache_clear()


def _set_flags(real):
    os.environ["XLA_FLAGS"] = USERS_FLAGS if real else f"{USERS_FLAGS} {QUICK_FLAGS}".strip()
