"""Tries a rule's scores on a small example, so that one that cannot work is refused before any training."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from swjax.errors import InputError
from swjax.topology.links import Links
from swjax.training.optimizer.elementwise import computes_elementwise
from swjax.training.optimizer.moments import OptState, moments_as
from swjax.training.optimizer.tracing import fingerprint, is_key, shapes_of
from swjax.training.plasticity.grids import MOST_CELLS_HELD
from swjax.training.plasticity.published import RULES
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.scoring import Evidence, Scorer, call_grow, call_keep, facts_of_links, only_of

_SHAPE = (7, 5)  # The example is one full layer.
_N_LINKS = math.prod(_SHAPE)
_SEED, _PROGRESS = np.uint32(0), np.float32(0.5)


def examine(rule: Plasticity, params: PyTree, opt_state: OptState) -> Scorer:
    """Checks a rule for use with an optimiser that has this state for these parameters. Their shapes are enough."""
    facts = _example_facts(rule, params, opt_state)
    matrix = jax.ShapeDtypeStruct(_SHAPE, jnp.float32)

    def keep(facts: dict[str, PyTree], seed: Array = _SEED, progress: Array = _PROGRESS) -> Array:  # type: ignore[assignment]
        return call_keep(rule, facts, sum(_SHAPE), seed, progress)

    def grow(gradient: Array, mask: Array, seed: Array = _SEED, progress: Array = _PROGRESS) -> Array:  # type: ignore[assignment]
        return call_grow(rule, gradient, mask, seed, progress) if callable(rule.grow) else gradient

    _check_shape("keep", keep, [facts], (_N_LINKS,))
    _check_shape("grow", grow, [matrix, matrix], _SHAPE)
    keep_is_elementwise = "key" not in rule.named_by_keep and _is_elementwise(keep, facts, (_N_LINKS,))
    grow_is_elementwise = rule.named_by_grow.isdisjoint({"key", "mask"}) and _is_elementwise(
        lambda gradient: grow(gradient, gradient), matrix, _SHAPE
    )
    if not keep_is_elementwise and rule not in RULES.values():
        _check_ignores_empty_slots(keep, facts, needs_only_order=rule.when == "during")

    def both(facts: dict[str, PyTree], gradient: Array, mask: Array, *rest: Array) -> tuple[Array, Array]:
        return keep(facts, *rest), grow(gradient, mask, *rest)

    program = fingerprint(both, facts, matrix, matrix, _SEED, _PROGRESS)
    kind = sorted(rule.named_by_keep), sorted(rule.named_by_grow), rule.grows, rule.prunes, rule.when, rule.redraw
    digest = hashlib.sha256(f"{program} {kind}".encode()).hexdigest()[: len(program)]
    return Scorer(rule, digest, keep_is_elementwise, grow_is_elementwise)


def check_layer_fits(scorer: Scorer, shape: tuple[int, int]) -> None:
    """Refuses a [sources, targets] layer that `grow` must see whole, if that or what it makes of it is too large."""
    if scorer.grow_is_elementwise:
        return
    matrix = jax.ShapeDtypeStruct(shape, jnp.float32)
    with _as_input_error("grow"):
        trace = jax.make_jaxpr(functools.partial(call_grow, scorer.rule))(matrix, matrix, _SEED, _PROGRESS)
    made = [result.aval for operation in trace.eqns for result in operation.outvars]
    largest = max(math.prod(getattr(array, "shape", ())) for array in (matrix, *made))
    if largest > MOST_CELLS_HELD:
        raise InputError(
            f"this rule's grow needs a whole layer of {shape[0]:,} × {shape[1]:,} neurons, and with it an array of "
            f"{largest:,} numbers; the limit is {MOST_CELLS_HELD:,}. A layer of any size can grow at random, or by a "
            "score of each link's own gradient"
        )


def _example_facts(rule: Plasticity, params: PyTree, opt_state: OptState) -> dict[str, PyTree]:
    rng = np.random.default_rng(0)

    def positive(like: jax.ShapeDtypeStruct) -> Array | np.ndarray:
        return jax.random.key(0) if is_key(like) else np.asarray(1 + 9 * rng.random(like.shape), like.dtype)

    def on_example(moment: PyTree) -> Array:
        return jnp.zeros(_N_LINKS, jax.tree.leaves(moment)[0].dtype)

    state = None
    if rule.names("opt_state"):
        state = jax.eval_shape(functools.partial(moments_as, on_example), params, opt_state)
    source, column = np.divmod(np.arange(_N_LINKS, dtype=np.int32), _SHAPE[1])
    weight, gradient = rng.normal(1, size=(2, _N_LINKS)).astype(np.float32)
    age = rng.integers(1, 100, _N_LINKS).astype(np.float32)
    evidence = Evidence(_SEED, _PROGRESS, weight, gradient, age, jax.tree.map(positive, state))  # type: ignore[arg-type]
    return facts_of_links(rule, Links(source, _SHAPE[0] + column, _SHAPE), evidence)


@contextlib.contextmanager
def _as_input_error(role: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, AttributeError, LookupError) as problem:
        cause = " ".join(str(problem).split())[:200]
        raise InputError(f"a rule's {role} must be written in JAX, for any layer, and it fails: {cause}") from problem


def _check_shape(role: str, score: Callable[..., Array], arguments: list[PyTree], expected: tuple[int, ...]) -> None:
    with _as_input_error(role):
        shape = jax.eval_shape(score, *arguments).shape
    if shape != expected:
        raise InputError(f"a rule's {role} must give one score for each link: an array of {expected}, not {shape}")


def _is_elementwise(score: Callable[[PyTree], Array], arguments: PyTree, shape: tuple[int, ...]) -> bool:
    arrays = shapes_of(arguments)
    scalars = jax.tree.map(lambda array: array.update(shape=()) if array.shape == shape else array, arrays)
    try:
        return computes_elementwise(score, (scalars,), (arrays,), jax.ShapeDtypeStruct(shape, jnp.float32))
    except Exception:  # It needs an array, since it works on one.
        return False


def _check_ignores_empty_slots(keep: Callable[[PyTree], Array], facts: PyTree, needs_only_order: bool) -> None:
    """A layer's links vary in number, and arrays cannot. So a plain mean, say, would follow the empty slots."""
    every_link = np.ones(_N_LINKS, bool)
    with jax.ensure_compile_time_eval():
        alone, padded = (
            np.asarray(keep(only_of(facts, every_link, length)))[:_N_LINKS]  # type: ignore[arg-type]
            for length in (_N_LINKS, 20 * _N_LINKS)
        )
    has_same_order = (np.argsort(alone, kind="stable") == np.argsort(padded, kind="stable")).all()
    if not ((needs_only_order and has_same_order) or np.allclose(alone, padded, rtol=1e-4, equal_nan=True)):
        raise InputError(
            "a rule's keep gets a layer's links followed by empty slots, and this one's scores change with those; "
            "name present, and leave them out, as in weight.mean(where=present)"
        )
