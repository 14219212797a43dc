"""The settings that an arm chooses for itself where they are unset: loss, outputs, initial weights and SGD's rate."""

import dataclasses

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import label_of
from swjax.tasks.task import Rows, Split, Task
from swjax.training.activations import ACTIVATIONS
from swjax.training.architecture import Architecture
from swjax.training.losses import LOSSES, usual_output

_PAPERS_INIT_SCALE, _PAPERS_RATE = 0.5, 0.02
_MOST_RATE = 0.05  # Single patterns vary too much for more.
_ROWS_LOOKED_AT = 256


def with_defaults(settings: Settings, task: Task, example: Split) -> Settings:
    """Generated tasks and PROBEN1 follow the papers. `init_scale` stays unset where weights follow the fan-in."""
    batch_size = settings.batch_size if settings.batch_size < len(example.train.x) else 0
    suits_classes = settings.output_activation in (None, *LOSSES["cross_entropy"].output_activations)
    own_classes = task.own and task.kind == "classification"
    loss = settings.loss or ("cross_entropy" if own_classes and suits_classes else "squared")
    if task.kind == "regression" and "linear" not in LOSSES[loss].output_activations:
        raise InputError(f"loss={loss} is for classes, and task={label_of(settings.task)} is regression")
    # The targets of random patterns are independent of each other, so a softmax could not reach them.
    n_exclusive = example.train.y.shape[1] if task.kind == "classification" else 1
    output = "linear" if task.kind == "regression" else usual_output(loss, n_exclusive)
    return dataclasses.replace(
        settings,
        batch_size=batch_size,
        optimizer=settings.optimizer or ("adam" if batch_size else "esla"),
        loss=loss,
        output_activation=settings.output_activation or output,
        init_scale=_PAPERS_INIT_SCALE if settings.init_scale is None and not task.own else settings.init_scale,
    )


def stable_rate(net: Architecture, task: Task, example: Split, batch_size: int) -> float:
    """SGD's default: about half of the rate at which the curvature of a summed loss would make it unstable.

    It ignores the wiring, so that arms which differ only in that share their rate.
    """
    batch = batch_size or len(example.train.x)
    if (net.loss, net.output_activation) == ("squared", "sigmoid") and not task.own:
        return min(_PAPERS_RATE, 1 / (batch / 4))
    # Such outputs have a slope of at most ¼, which squared error takes twice and cross-entropy once.
    slope = 0.25 if net.output_activation in ("sigmoid", "softmax") else 1
    flattening = slope**2 if net.loss == "squared" else slope
    rate = 1 / (batch * flattening * _curvature(net, example.train, batch))
    return float(f"{min(rate, _MOST_RATE):.2g}")  # Rounded, so that it is the same on every machine.


def _curvature(net: Architecture, rows: Rows, batch: int) -> float:
    """For one pattern and a linear output, which its bias, every hidden neuron and every input may feed."""
    step = -(-len(rows.x) // _ROWS_LOOKED_AT)  # A function may give its rows in order of size.
    x, y = (np.asarray(values[::step], float) for values in rows)
    activation = ACTIVATIONS[net.activation]
    of_hidden = activation.power * sum(net.sizes[1:-1])
    if not activation.saturates:
        of_hidden *= max(1, np.mean(x**2))
    # The mean square of the inputs along their main direction; a small batch sees more than the whole set does.
    of_inputs = np.linalg.norm(x, 2) ** 2 / len(x) + np.mean(x**2) * x.shape[1] / batch
    # Large targets need large weights, through which the inputs count for more. Saturation takes some of that back.
    target_size = max(1, np.sqrt(np.mean(y**2)))
    of_inputs *= np.sqrt(target_size) if activation.saturates else target_size
    return float(1 + of_hidden + of_inputs)
