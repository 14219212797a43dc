"""Runs Rprop, HLS and ESLA on a surface with one global and two local minima. The paper's is lost, so we made one.

The three wells are equally far from the origin, so that the decay towards it favours none of them.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, ArrayLike
from scipy import optimize

from swjax.optim.rule import esla, hls, rprop

OPTIMIZERS = ("rprop", "hls", "esla")
EXTENT = 4.0  # Starts are uniform in ± this.
RADIUS = 0.1  # A path this close to a minimum has reached it.

_ANGLES = np.radians([45, 165, 285])
_CENTRES = 2 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_DEPTHS = np.array([1.0, 0.7, 0.5])
_WIDTH, _BOWL = 0.9, 0.02


def energy(points: ArrayLike) -> Array:
    """The height at points [..., 2] of a shallow bowl with three Gaussian wells."""
    points = jnp.asarray(points)
    squares = ((points[..., None, :] - _CENTRES) ** 2).sum(-1)
    return _BOWL * (points**2).sum(-1) - (_DEPTHS * jnp.exp(-squares / (2 * _WIDTH**2))).sum(-1)


@functools.cache
def minima() -> np.ndarray:
    """The three minima as [minimum, 2], the global one first."""
    height = jax.jit(energy)
    return np.array([optimize.minimize(height, centre, method="Nelder-Mead").x for centre in _CENTRES])


def descend(q: Sequence[float], temperature: float, steps: int, trials: int, seed: int) -> xr.Dataset:
    """Each optimiser's path from the same starts, and what `describe_paths` says of it, over (q, optimizer, trial)."""
    start_key, noise_key = jax.random.split(jax.random.key(seed))
    starts = jax.random.uniform(start_key, (trials, 2), minval=-EXTENT, maxval=EXTENT)
    keys = jax.random.split(noise_key, trials)
    paths = np.array([[_paths(name, steps, keys, starts, each, temperature) for name in OPTIMIZERS] for each in q])
    dimensions = ("q", "optimizer", "trial")
    variables = {name: (dimensions, values) for name, values in describe_paths(paths, minima()[0]).items()}
    return xr.Dataset(
        variables | {"path": ((*dimensions, "step", "axis"), paths)}, {"q": list(q), "optimizer": list(OPTIMIZERS)}
    )


def describe_paths(paths: np.ndarray, goal: np.ndarray) -> dict[str, np.ndarray]:
    """Says whether each path [..., step, 2] ends at the goal, and if so counts its steps and oscillations.

    It arrives at the step after which it stays within RADIUS. An oscillation is a reversal of either coordinate.

    Example:
        >>> path = np.array([[2.0, 0], [-1, 0], [-1, 0], [0.5, 0], [0, 0], [0.01, 0]])
        >>> {name: value.item() for name, value in describe_paths(path, np.zeros(2)).items()}
        {'found': 1.0, 'steps': 4.0, 'oscillations': 2.0}
    """
    away = np.linalg.norm(paths - goal, axis=-1) > RADIUS
    steps = (away * np.arange(1, away.shape[-1] + 1)).max(-1)
    directions = np.sign(np.diff(paths, axis=-2))
    moves = np.arange(directions.shape[-2])[:, None]
    # The rule rests for a step when a gradient changes sign, so each move is compared with the last real one.
    latest = np.take_along_axis(directions, np.maximum.accumulate(moves * (directions != 0), axis=-2), axis=-2)
    reversals = (directions[..., 1:, :] * latest[..., :-1, :] < 0) & (moves[1:] < steps[..., None, None])
    found = ~away[..., -1]
    return {
        "found": found.astype(float),
        "steps": np.where(found, steps, np.nan),
        "oscillations": np.where(found, reversals.sum((-2, -1)), np.nan),
    }


@functools.partial(jax.jit, static_argnums=(0, 1))
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0, None, None))
def _paths(name: str, steps: int, key: Array, start: Array, q: ArrayLike, temperature: ArrayLike) -> Array:
    optimizer = rprop() if name == "rprop" else {"hls": hls, "esla": esla}[name](key, q=q, temperature=temperature)

    def step(carry: tuple[Array, optax.OptState], _: None) -> tuple[tuple[Array, optax.OptState], Array]:
        point, state = carry
        update, state = optimizer.update(jax.grad(energy)(point), state, point)
        return (point + update, state), point

    return jax.lax.scan(step, (start, optimizer.init(start)), length=steps + 1)[1]
