"""Plasticity for the pure functions: one update for a user's loop, and the rule of a whole trial."""

from collections.abc import Sequence

import numpy as np
import optax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.allocation import allocate
from swjax.topology.layers import Layers, parse_layers
from swjax.topology.links import Links, is_traced
from swjax.training.optimizer.moments import refresh_state
from swjax.training.parameters import Parameters
from swjax.training.plasticity.examining import examine
from swjax.training.plasticity.grids import gradient_from
from swjax.training.plasticity.published import rule_named
from swjax.training.plasticity.rules import DEFAULT_DROP_FRACTION, REGROW, Plasticity, with_default_options
from swjax.training.plasticity.timing import Amounts, Timing, never_acts
from swjax.training.pure import passes
from swjax.training.pure.changing import Gradients, Request, check_options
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
    prune_fraction: ArrayLike | None = None,
    progress: ArrayLike | None = None,
    regrow: str = REGROW[0],
    activation: str | None = None,
    output_activation: str | None = None,
    loss: str | None = None,
) -> tuple[Parameters, optax.OptState, Wiring]:
    """Changes a wiring once, between two steps of your loop. Returns the new parameters, state and wiring.

    The rule drops `drop_fraction` of each layer's links, and grows as many unless it only prunes. "snip" and "lottery"
    drop that share of all links together; rewinding the weights is left to you. "granet" first removes `prune_fraction`
    of each layer's links for good. "cht" needs `progress`, from 0 to 1. All three numbers may be traced. A new link has
    a weight of 0 and a fresh optimiser state.

    A rule that names `gradient` takes it on the batch `x` and `y`. Weights do not say what network they are, so it
    needs the `activation` and the `loss` that `train_step` has.

    Example:
        >>> import jax, jax.numpy as jnp, swjax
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
    request = Request(rule, drop_fraction, prune_fraction, progress, regrow)
    lacks_activation = activation is None and len(parse_layers(layers)) > 2
    if rule.names("gradient") and (loss is None or lacks_activation):
        raise InputError(
            "this plasticity scores by the gradient, so update_wiring needs the activation and the loss that the "
            "network trains with. Those of train_step are activation='sigmoid' and loss='squared' by default"
        )
    form, params, _, links, net, reach = network = check_network(
        params, mask, layers, activation or "sigmoid", output_activation, loss or "squared"
    )
    inputs, targets = check_patterns(x, y, network)

    def on_links(tree: Parameters) -> Array:
        return form.to_link_form(tree, links)["w"]

    def find_gradients() -> list[Gradients]:
        signals, grads = passes.signals_and_gradient(params, links, inputs, targets, net, reach)
        return [(on_links(grads), gradient_from(signals))]

    (change,) = request.carry_out(key, params, opt_state, [links], [on_links], find_gradients)
    params = form.from_link_form(params | {"w": change.carried(on_links(params))}, change.links)
    is_new = form.from_link_form({"w": change.is_new, "b": np.zeros(net.n_neurons, bool)}, change.links)
    return params, refresh_state(opt_state, optimizer.init(params), is_new), form.wiring_of(change.links)  # type: ignore[arg-type]


def plan_plasticity(
    plasticity: str | Plasticity,
    network: CheckedNetwork,
    opt_state: optax.OptState,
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
    check_options(**options)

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
    scorer = examine(rule, [(sizes, links.room)], filled["regrow"], network.params, opt_state)
    timing = Timing.of(scorer, filled, epochs, steps_an_epoch, first_links=most_links, final_links=sum(counts))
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
