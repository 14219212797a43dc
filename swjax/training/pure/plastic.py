"""Plasticity for the pure functions: one update for a user's loop, and the rule of a whole trial."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.optim.hashing import seed_of
from swjax.topology.allocation import allocate
from swjax.topology.layers import Layers, count_regular_links
from swjax.topology.links import Links, is_traced, to_mask, to_matrix
from swjax.training.batches import Batch
from swjax.training.parameters import Parameters, dense_to_link_form, existing, keep
from swjax.training.plasticity.rewiring import refresh_state
from swjax.training.plasticity.rules import DEFAULT_DROP_FRACTION, REGROW, RULES, Plasticity, with_default_options
from swjax.training.plasticity.timing import Amounts, Timing, fingerprint_of, never_acts
from swjax.training.plasticity.update import (
    any_link_would_move,
    count_by_layer,
    keep_scores,
    move_links,
    prune_all_layers,
    prune_each_layer,
)
from swjax.training.pure import passes
from swjax.training.pure.bounds import Wiring, as_links
from swjax.training.pure.checks import CheckedNetwork, check_network, check_patterns


def update_wiring(
    key: PRNGKeyArray,
    params: Parameters,
    opt_state: optax.OptState,
    mask: ArrayLike | Links,
    x: ArrayLike,
    y: ArrayLike,
    layers: Layers,
    optimizer: optax.GradientTransformation,
    plasticity: str | Plasticity,
    *,
    drop_fraction: ArrayLike = DEFAULT_DROP_FRACTION,
    regrow: str = REGROW[0],
    activation: str = "sigmoid",
    output_activation: str | None = None,
    loss: str = "squared",
) -> tuple[Parameters, optax.OptState, Wiring]:
    """Changes a wiring once, between two steps of your loop. Returns the new parameters, state and wiring.

    The rule drops `drop_fraction` of each layer's links, judged on the batch `x` and `y`, and grows as many unless it
    only prunes. "snip" and "lottery" drop that share of all links together; rewinding the weights is left to you. A new
    link has a weight of 0 and a fresh optimiser state. `key` seeds random growth, and `drop_fraction` may be traced.

    Example:
        >>> import swjax
        >>> key, tx, x = jax.random.key(0), optax.adam(0.01), jnp.eye(5)
        >>> links = swjax.to_links(swjax.cut_only(key, "5x3", 30), "5x3")
        >>> params = swjax.init_params(key, links, "5x3")
        >>> params, state, moved = update_wiring(key, params, tx.init(params), links, x, x, "5x3", tx, "set")
        >>> int(moved.count), bool((moved.target != links.target).any())
        (20, True)
    """
    rule = rule_named(plasticity)
    if rule is None:
        return params, opt_state, mask  # type: ignore[return-value]
    fingerprint_of(rule)  # It refuses functions that cannot score links.
    _check_options(drop_fraction=drop_fraction, regrow=regrow)
    params, wiring, net, guesses = network = check_network(params, mask, layers, activation, output_activation, loss)
    inputs, targets = check_patterns(x, y, network)
    batch, guesses = Batch(inputs.T, targets.T), passes.guesses_for_passes(guesses, wiring)
    signals, grads = passes.signals_and_gradient(params, wiring, batch, net, guesses)

    has_mask = not isinstance(wiring, Links)
    links = jax.tree.map(jnp.asarray, as_links(wiring, net.sizes))
    weight, gradient = (dense_to_link_form(tree, links)["w"] if has_mask else tree["w"] for tree in (params, grads))
    scores = keep_scores(rule, weight, gradient)
    if not rule.prunes:
        if not is_traced(links) and not any_link_would_move(jax.tree.map(np.asarray, links), 1.0, regrow):
            raise never_acts(rule, "this plasticity")
        most_share = 1.0 if is_traced(drop_fraction) else float(np.asarray(drop_fraction))
        options = {"share": drop_fraction, "most_share": most_share, "regrow": regrow, "seed": seed_of(key)}
        change = move_links(rule, links, scores, signals, **options)  # type: ignore[arg-type]
    elif rule.when == "during":
        change = prune_each_layer(links, scores, _less(count_by_layer(links), drop_fraction))
    else:
        change = prune_all_layers(links, scores, _less(links.count, drop_fraction))

    wiring = to_mask(change.links) if has_mask else change.links
    is_new = to_matrix(change.links, change.is_new) if has_mask else change.is_new
    params = keep(existing(wiring, net.sizes), params | {"w": keep(~is_new, params["w"])})
    flags = {"w": is_new, "b": np.zeros(net.n_neurons, bool)}
    return params, refresh_state(opt_state, optimizer.init(params), flags), wiring  # type: ignore[arg-type]


def rule_named(plasticity: str | Plasticity) -> Plasticity | None:
    """The rule with this name, or the one given. A static wiring has none."""
    if isinstance(plasticity, Plasticity):
        return plasticity
    if not isinstance(plasticity, str) or plasticity not in RULES:
        raise InputError(f"plasticity={plasticity!r} must be a swjax.Plasticity, or one of {', '.join(RULES)}")
    return RULES[plasticity]


def plan_plasticity(
    plasticity: str | Plasticity,
    network: CheckedNetwork,
    *,
    epochs: int,
    steps_an_epoch: int,
    density: float | None,
    allocation: str | Sequence[float] | None,
    control_params: Parameters | None,
    **options: float | str | None,
) -> tuple[Timing | None, Amounts | None]:
    """What `train` needs of a rule. The amounts lack what follows from the first links, and are in the user's form."""
    rule = rule_named(plasticity)
    given = options | {"density": density, "allocation": allocation, "control_params": control_params}
    for name in given.keys() - _arguments_of(rule):
        if given[name] is not None:
            takes = f"; it takes {', '.join(sorted(_arguments_of(rule)))}" if rule else ""
            raise InputError(f"{name} is given, but this plasticity does not use it{takes}")
    if rule is None:
        return None, None
    _check_options(**options)

    sizes = network.net.sizes
    counts = (0,) * (len(sizes) - 1)
    if rule.prunes:
        if density is None and allocation is None:
            raise InputError("this plasticity prunes down to a density, so give density")
        counts = allocate(sizes, density, allocation)
    if rule.redraw and control_params is None:
        raise InputError("this plasticity trains its ticket from fresh weights, so give them as control_params")
    filled = with_default_options(rule, steps_an_epoch, **options)
    timing = Timing.of(rule, first_links=_most_links(network), final_links=sum(counts), **filled)
    timing.check_length(epochs, steps_an_epoch)
    if not is_traced(network.wiring):
        links = jax.tree.map(np.asarray, as_links(network.wiring, sizes))
        if not timing.acts_on(links, sum(counts), epochs * steps_an_epoch):
            raise never_acts(rule, "this plasticity")
    return timing, Amounts(np.float32(timing.most_share), None, np.array(counts, np.int32), None, control_params)


def _arguments_of(rule: Plasticity | None) -> set[str]:
    if rule is None:
        return set()
    names = set(rule.options)
    if rule.prunes:
        names |= {"density", "allocation"}
    if rule.redraw:
        names.add("control_params")
    return names


def _most_links(network: CheckedNetwork) -> int:
    """Tracing hides the number of a mask's links, so it is taken to have the regular network's."""
    wiring = network.wiring
    if isinstance(wiring, Links):
        return wiring.room if is_traced(wiring) else int(wiring.count)
    return count_regular_links(network.net.sizes) if is_traced(wiring) else int(wiring.sum())


def _check_options(regrow: object = None, update_every: object = None, **shares: object) -> None:
    if regrow not in (None, *REGROW):
        raise InputError(f"regrow={regrow!r} must be one of {', '.join(REGROW)}")
    if update_every is not None and not (isinstance(update_every, int | np.integer) and update_every >= 1):
        raise InputError(f"update_every={update_every} must be a plain whole number, at least 1")
    for name, share in shares.items():
        if share is not None and not is_traced(share) and not (np.ndim(share) == 0 and 0 <= np.asarray(share) <= 1):  # type: ignore[arg-type]
            raise InputError(f"{name}={share} must be one number from 0 to 1")


def _less(counts: jax.Array, share: ArrayLike) -> jax.Array:
    return counts - jnp.round(share * counts).astype(jnp.int32)
