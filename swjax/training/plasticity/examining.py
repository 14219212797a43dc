"""Traces a rule's scores for the layers that it will meet, so that one that cannot work is refused before training."""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr
from jaxtyping import Array, PyTree

from swjax.errors import InputError
from swjax.topology.layers import Sizes
from swjax.topology.links import Links, is_traced
from swjax.training.optimizer.elementwise import computes_elementwise
from swjax.training.optimizer.moments import OptState, moments_as
from swjax.training.optimizer.tracing import fingerprint, is_key, shapes_of
from swjax.training.plasticity.grids import MOST_CELLS_HELD, grids_of
from swjax.training.plasticity.published import RULES
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.scoring import Evidence, Scorer, call_grow, call_keep, facts_of_links, only_of

# `keep` is traced for a network's whole room, but run on only so many made-up links.
_N_LINKS = 1000
_SEED, _PROGRESS = np.uint32(0), np.float32(0.5)
_FAULTS_OF_A_SCORE = (TypeError, ValueError, AttributeError, LookupError)

# A score takes the arrays that describe links, a seed and the progress.
Score = Callable[[PyTree, Array, Array], Array]


def examine(
    rule: Plasticity, networks: Sequence[tuple[Sizes, int]], regrow: str, params: PyTree, opt_state: OptState
) -> Scorer:
    """Checks a rule for networks with these layers and rooms, and an optimiser with such parameters and state."""
    tried: list[tuple[Score, PyTree]] = []
    keep_is_elementwise = grow_is_elementwise = True
    for sizes, room in dict.fromkeys(networks):
        keep, facts = functools.partial(_keep, rule, sum(sizes)), _example_facts(rule, sizes, params, opt_state)
        shapes = _shapes_in_room(facts, room)
        keep_is_elementwise &= _examine_keep(rule, keep, facts, shapes, room)
        tried.append((keep, shapes))
    for shape in _layer_shapes([sizes for sizes, _ in networks], regrow) if callable(rule.grow) else ():
        grow, matrices = functools.partial(_grow, rule), (jax.ShapeDtypeStruct(shape, jnp.float32),) * 2
        grow_is_elementwise &= _examine_grow(rule, grow, matrices)
        tried.append((grow, matrices))
        if grow_is_elementwise:  # It is the same for every shape.
            break

    def all_scores(examples: list[PyTree], seed: Array, progress: Array) -> list[Array]:
        return [score(example, seed, progress) for (score, _), example in zip(tried, examples, strict=True)]

    arguments = [example for _, example in tried], _SEED, _PROGRESS
    program = fingerprint(all_scores, *arguments, origin=rule)
    kind = sorted(rule.named_by_keep), sorted(rule.named_by_grow), rule.grows, rule.prunes, rule.when, rule.redraw
    digest = hashlib.sha256(f"{program} {kind}".encode()).hexdigest()[: len(program)]
    reads_traced_values = is_traced(jax.make_jaxpr(all_scores)(*arguments).consts)
    return Scorer(rule, digest, keep_is_elementwise, grow_is_elementwise, reads_traced_values)


def _keep(rule: Plasticity, n_neurons: int, facts: dict[str, PyTree], seed: Array, progress: Array) -> Array:
    return call_keep(rule, facts, n_neurons, seed, progress)


def _grow(rule: Plasticity, matrices: tuple[Array, Array], seed: Array, progress: Array) -> Array:
    return call_grow(rule, *matrices, seed, progress)


def _layer_shapes(networks: Sequence[Sizes], regrow: str) -> list[tuple[int, int]]:
    """The distinct shapes [sources, targets] of the networks' layers."""
    shapes: list[tuple[int, int]] = []
    for sizes in networks:
        grids = grids_of(sizes, regrow)
        shapes += zip(grids.n_sources.tolist(), grids.width.tolist(), strict=True)
    return list(dict.fromkeys(shapes))


def _examine_keep(
    rule: Plasticity, keep: Score, facts: dict[str, PyTree], shapes: dict[str, PyTree], room: int
) -> bool:
    """Checks `keep`, and says whether it is elementwise. It is traced on the shapes, and run on the made-up facts."""
    trace = _traced("keep", keep, shapes, (room,))
    if "key" not in rule.named_by_keep and _is_elementwise(keep, shapes, (room,)):
        return True
    # The tests cover the built-in rules. A score that reads a value of the user's `jit` cannot be run here.
    if rule not in RULES.values() and not is_traced(trace.consts):
        _check_ignores_empty_slots(keep, facts, needs_only_order=rule.when == "during")
    return False


def _shapes_in_room(facts: dict[str, PyTree], room: int) -> dict[str, PyTree]:
    """The shapes that the made-up facts have for a real wiring."""
    return jax.tree.map(
        lambda fact: fact.update(shape=(room,)) if fact.shape == (_N_LINKS,) else fact, shapes_of(facts)
    )


def _examine_grow(rule: Plasticity, grow: Score, matrices: tuple[jax.ShapeDtypeStruct, ...]) -> bool:
    """Checks `grow` for one layer, and says whether it is elementwise. Any other needs the layer whole."""
    shape = matrices[0].shape
    trace = _traced("grow", grow, matrices, shape)
    if rule.named_by_grow.isdisjoint({"key", "mask"}) and _is_elementwise(grow, matrices, shape):
        return True
    made = [result.aval for operation in trace.eqns for result in operation.outvars]
    largest = max(math.prod(getattr(array, "shape", ())) for array in (*matrices, *made))
    if largest > MOST_CELLS_HELD:
        raise InputError(
            f"this rule's grow needs a whole layer of {shape[0]:,} × {shape[1]:,} neurons, and with it an array of "
            f"{largest:,} numbers; the limit is {MOST_CELLS_HELD:,}. A layer of any size can grow at random, or by a "
            "score of each link's own gradient"
        )
    return False


def _example_facts(rule: Plasticity, sizes: Sizes, params: PyTree, opt_state: OptState) -> dict[str, PyTree]:
    """Random facts of links into the first fed layer."""
    rng = np.random.default_rng(0)

    def positive(like: jax.ShapeDtypeStruct) -> Array | np.ndarray:
        return jax.random.key(0) if is_key(like) else np.asarray(1 + 9 * rng.random(like.shape), like.dtype)

    def on_example(moment: PyTree) -> Array:
        return jnp.zeros(_N_LINKS, jax.tree.leaves(moment)[0].dtype)

    state = None
    if rule.names("opt_state"):
        state = jax.eval_shape(functools.partial(moments_as, on_example), params, opt_state)
    source = rng.integers(sizes[0], size=_N_LINKS, dtype=np.int32)
    target = sizes[0] + rng.integers(sizes[1], size=_N_LINKS, dtype=np.int32)
    weight, gradient = rng.normal(1, size=(2, _N_LINKS)).astype(np.float32)
    age = rng.integers(1, 100, _N_LINKS).astype(np.float32)
    evidence = Evidence(_SEED, _PROGRESS, weight, gradient, age, jax.tree.map(positive, state))  # type: ignore[arg-type]
    return facts_of_links(rule, Links(source, target, sizes), evidence)


def _traced(role: str, score: Score, example: PyTree, expected_shape: tuple[int, ...]) -> ClosedJaxpr:
    try:
        trace = jax.make_jaxpr(score)(example, _SEED, _PROGRESS)
    except _FAULTS_OF_A_SCORE as problem:
        cause = " ".join(str(problem).split())[:200]
        raise InputError(f"a rule's {role} must be written in JAX, for every layer, and it fails: {cause}") from problem
    (scores,) = trace.out_avals
    if scores.shape != expected_shape:
        raise InputError(
            f"a rule's {role} must give one score for each link: an array of {expected_shape}, not {scores.shape}"
        )
    return trace


def _is_elementwise(score: Score, example: PyTree, shape: tuple[int, ...]) -> bool:
    arrays = shapes_of((example, _SEED, _PROGRESS))
    scalars = jax.tree.map(lambda array: array.update(shape=()) if array.shape == shape else array, arrays)
    try:
        return computes_elementwise(score, scalars, arrays, jax.ShapeDtypeStruct(shape, jnp.float32))
    except Exception:  # It needs an array, since it works on one.
        return False


def _check_ignores_empty_slots(keep: Callable[..., Array], facts: PyTree, needs_only_order: bool) -> None:
    """A layer's links vary in number, and arrays cannot. So a plain mean, say, would follow the empty slots."""

    def scores_in(room: int) -> np.ndarray:
        with jax.ensure_compile_time_eval():
            return np.asarray(keep(only_of(facts, np.ones(_N_LINKS, bool), room), _SEED, _PROGRESS))[:_N_LINKS]  # type: ignore[arg-type]

    try:
        alone, padded = scores_in(_N_LINKS), scores_in(20 * _N_LINKS)
    except _FAULTS_OF_A_SCORE:  # It works on the real room, and needs more links than are made up here.
        return
    if needs_only_order:
        alone, padded = padded[np.argsort(alone)], np.sort(padded)
    tolerance = 1e-4 * np.abs(padded[np.isfinite(padded)]).sum() / _N_LINKS
    if not np.allclose(alone, padded, rtol=1e-4, atol=tolerance, equal_nan=True):
        raise InputError(
            "a rule's keep gets a layer's links followed by empty slots, and this one's scores change with those; "
            "name present, and leave them out, as in weight.mean(where=present)"
        )
