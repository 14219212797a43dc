"""The compiled functions of a program: trials' first states, and a tile's training."""

import functools

from jaxtyping import Array

from swjax.optim.hashing import seed_of
from swjax.sweeps.batched import Batched, CompiledOnce
from swjax.sweeps.parts.optimizers import Arguments
from swjax.sweeps.plan.groups import Program
from swjax.sweeps.streams import key_of
from swjax.topology.layers import Sizes
from swjax.training import trial
from swjax.training.architecture import Dense, draw_parameters
from swjax.training.batches import Batch
from swjax.training.objective import Objective
from swjax.training.schedules.accelerator import Accelerator
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.schedules.options import compiler_options, whole_loop_options


@functools.lru_cache(maxsize=128)
def initializer(sizes: Sizes) -> Batched:
    """(key words, mask, each neuron's range) -> dense parameters."""

    def initialize(each: tuple[Array, Array, Array], _: None) -> Dense:
        words, mask, ranges = each
        return draw_parameters(key_of(words, "weights"), mask, sizes, ranges)

    return Batched(initialize, sum(sizes), optimize=True)


@functools.lru_cache(maxsize=128)
def starter(program: Program) -> Batched:
    """(parameters, wires, the optimiser's arguments) -> the trial before epoch 0, and the seed of its batches."""
    rule = program.optimizer.rule
    n_scores = len(program.protocol.score_names([part for part, n in zip(trial.PARTS, program.rows, strict=True) if n]))

    def start(each: tuple[Params, Wires, Arguments], _: None) -> tuple[trial.Trial, Array]:
        params, wires, arguments = each
        opt_state = rule.init(arguments, rule.seen(program.schedule, wires, params))
        return trial.begin(params, opt_state, n_scores), seed_of(key_of(arguments.words, "order"))

    return Batched(start, program.schedule.net.n_neurons)


@functools.lru_cache(maxsize=128)
def trainer(program: Program) -> CompiledOnce:
    """trials, problems, shared data, epochs -> trials; for one tile, laid out as its schedule says."""
    advance = functools.partial(trial.advance_tile, program.schedule, program.protocol, program.optimizer.rule)
    options = compiler_options(program.platform, program.schedule.library_sums)
    if program.platform == "gpu" and isinstance(program.schedule, Accelerator):
        options |= whole_loop_options() if program.schedule.has_short_loops(program.work) else {}
    return CompiledOnce(advance, compiler_options=options)


@functools.lru_cache(maxsize=128)
def differentiator(schedule: Schedule) -> Batched:
    """(parameters, wires, own batch), shared batch -> the gradient; for a tile with its trials on the first axis."""

    def gradient(each: tuple[Params, Wires, Batch | None], shared: Batch) -> Params:
        params, wires, own = each
        return Objective(schedule, wires).evaluate(params, own or shared).grads

    over_tile = functools.partial(schedule.over_tile, gradient)
    return Batched(over_tile, schedule.net.n_neurons, optimize=not schedule.library_sums, is_mapped=True)
