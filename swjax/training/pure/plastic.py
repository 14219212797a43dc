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
from swjax.topology.layers import Layers
from swjax.topology.links import Links, is_traced
from swjax.training.parameters import Parameters, existing, keep
from swjax.training.plasticity.rewiring import refresh_state
from swjax.training.plasticity.rules import DEFAULT_DROP_FRACTION, REGROW, Plasticity, rule_named, with_default_options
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
from swjax.training.pure.checks import CheckedNetwork, check_network, check_patterns
from swjax.training.pure.forms import Wiring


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
    form, params, _, links, net, reach = network = check_network(
        params, mask, layers, activation, output_activation, loss
    )
    inputs, targets = check_patterns(x, y, network)
    signals, grads = passes.signals_and_gradient(params, links, inputs, targets, net, reach)
    if not (rule.prunes or is_traced(links) or any_link_would_move(links, 1.0, regrow)):
        raise never_acts(rule, "this plasticity")

    links = jax.tree.map(jnp.asarray, links)
    scores = keep_scores(rule, *(form.to_link_form(tree, links)["w"] for tree in (params, grads)))
    if not rule.prunes:
        most_share = 1.0 if is_traced(drop_fraction) else float(np.asarray(drop_fraction))
        options = {"share": drop_fraction, "most_share": most_share, "regrow": regrow, "seed": seed_of(key)}
        change = move_links(rule, links, scores, signals, **options)  # type: ignore[arg-type]
    elif rule.when == "during":
        change = prune_each_layer(links, scores, _less(count_by_layer(links), drop_fraction))
    else:
        change = prune_all_layers(links, scores, _less(links.count, drop_fraction))

    wiring = form.wiring_of(change.links)
    is_new = form.from_link_form({"w": change.is_new, "b": np.zeros(net.n_neurons, bool)}, change.links)
    params = keep(existing(wiring, net.sizes), params | {"w": keep(~is_new["w"], params["w"])})
    return params, refresh_state(opt_state, optimizer.init(params), is_new), wiring  # type: ignore[arg-type]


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
    """What `train` needs of a rule."""
    rule = rule_named(plasticity)
    given = options | {"density": density, "allocation": allocation, "control_params": control_params}
    for name in given.keys() - _arguments_of(rule):
        if given[name] is not None:
            takes = f"; it takes {', '.join(sorted(_arguments_of(rule)))}" if rule else ""
            raise InputError(f"{name} is given, but this plasticity does not use it{takes}")
    if rule is None:
        return None, None
    _check_options(**options)

    form, links, sizes = network.form, network.links, network.net.sizes
    counts = (0,) * (len(sizes) - 1)
    if rule.prunes:
        if density is None and allocation is None:
            raise InputError("this plasticity prunes down to a density, so give density")
        counts = allocate(sizes, density, allocation)
    if rule.redraw and control_params is None:
        raise InputError("this plasticity trains its ticket from fresh weights, so give them as control_params")
    filled = with_default_options(rule, steps_an_epoch, **options)
    most_links = links.room if is_traced(links) else int(links.count)
    timing = Timing.of(rule, filled, epochs, steps_an_epoch, first_links=most_links, final_links=sum(counts))
    if not is_traced(links) and not timing.acts_on(links, sum(counts), epochs * steps_an_epoch):
        raise never_acts(rule, "this plasticity")
    first = form.to_link_form(network.params, links)
    fresh = form.to_link_form(control_params, links) if control_params else None
    return timing, Amounts.of(rule, np.float32(timing.most_share), links, np.array(counts, np.int32), first, fresh)


def _arguments_of(rule: Plasticity | None) -> set[str]:
    if rule is None:
        return set()
    names = set(rule.options)
    if rule.prunes:
        names |= {"density", "allocation"}
    if rule.redraw:
        names.add("control_params")
    return names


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
