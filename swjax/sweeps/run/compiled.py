"""The compiled functions of a program: trials' first states, their first gradients, and a tile's training."""

import functools

import jax
from jaxtyping import Array, UInt32

from swjax.optim.hashing import seed_of
from swjax.sweeps.batched import Batched, CompiledOnce
from swjax.sweeps.parts.optimizers import Arguments
from swjax.sweeps.plan.program import Program
from swjax.sweeps.streams import key_of
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.backends.options import compiler_options
from swjax.training.batches import Selection
from swjax.training.data import Data
from swjax.training.objective import Objective
from swjax.training.optimizer.updater import OptState
from swjax.training.trial import advance_tile

# Starting many small trials at once spreads the cost of the call. Together they may take about this much.
_BYTES_STARTED_AT_ONCE, _MOST_STARTED_AT_ONCE = 2**22, 64


def trials_started_at_once(program: Program) -> int:
    """A power of two, so that similar programs share their helpers."""
    count = min(max(_BYTES_STARTED_AT_ONCE // program.trial_bytes, 1), _MOST_STARTED_AT_ONCE)
    return 2 ** (count.bit_length() - 1)


@functools.lru_cache(maxsize=128)
def starter(program: Program) -> Batched:
    """Takes trials' parameters, wires and arguments, and gives their optimisers' first states and their seeds."""
    updater = program.updater

    def start(params: Params, wires: Wires, arguments: Arguments) -> tuple[OptState, UInt32[Array, ""]]:
        opt_state = updater.init(arguments, updater.view.show(program.backend, wires, params))
        return opt_state, seed_of(key_of(arguments.words, "order"))

    return Batched(lambda trials, _: jax.vmap(start)(*trials), trials_started_at_once(program), optimize=False)


@functools.lru_cache(maxsize=128)
def differentiator(backend: Backend, sample_rows: int) -> Batched:
    """Takes trials' parameters, wires and data, and the shared data, and gives the gradients of the training loss.

    With `sample_rows`, it scores only a sample of so many rows.
    """

    def gradient(trial: tuple[Params, Wires, Data], shared: Data) -> Params:
        params, wires, data = trial
        patterns = data.completed_by(shared).parts()["train"]
        if sample_rows:
            assert isinstance(patterns, Selection)
            patterns = patterns.sample(sample_rows)
        return Objective(backend, wires).evaluate(params, patterns).grads

    return Batched(functools.partial(backend.over_tile, gradient), backend.tile, optimize=True)


@functools.lru_cache(maxsize=128)
def trainer(program: Program) -> CompiledOnce:
    """Takes a tile's trials and problems, the shared data and the epochs, and gives the trials after those."""
    advance = functools.partial(advance_tile, program.backend, program.protocol, program.updater)
    return CompiledOnce(advance, compiler_options=compiler_options(program.platform, program.backend.library_sums))
