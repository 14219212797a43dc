"""SGD's default learning rate, which follows from the network and the data."""

import numpy as np

from swjax.arithmetic import ceil_div
from swjax.sweeps.plan.defaults import ArmSettings
from swjax.tasks.blas_threads import one_blas_thread
from swjax.tasks.task import Split, Task
from swjax.training.activations import ACTIVATIONS
from swjax.training.architecture import Architecture

_PAPERS_RATE = 0.02
_HIGHEST_RATE = 0.05  # Single patterns vary too much for more.
_SIGMOID_SLOPE = 0.25  # The steepest slope of a sigmoid or a softmax.
_ROWS_LOOKED_AT = 256


def default_sgd_rate(net: Architecture, task: Task, example: Split, settings: ArmSettings) -> float:
    """The rate whose steps are as long as those of plain descent on a summed loss, at a stable rate."""
    batch_size = settings.batch_size or example.sizes[0]
    rate = _stable_rate(net, task, example, batch_size)
    if settings.reduction == "mean":
        rate *= batch_size
    if settings.momentum:
        rate *= 1 - settings.momentum  # Momentum adds up 1 / (1 - momentum) gradients.
    return rate


def _stable_rate(net: Architecture, task: Task, example: Split, batch_size: int) -> float:
    """About half of the rate at which the curvature of a summed loss would make descent unstable.

    It ignores the wiring, so that arms which differ only in their wiring share their rate.
    """
    if (net.loss, net.output_activation) == ("squared", "sigmoid") and not task.from_user:
        return min(_PAPERS_RATE, 1 / (batch_size * _SIGMOID_SLOPE))
    slope = _SIGMOID_SLOPE if net.output_activation in ("sigmoid", "softmax") else 1
    # The outputs' slope enters the curvature of squared error twice, and that of cross-entropy once.
    flattening = slope**2 if net.loss == "squared" else slope
    rate = 1 / (batch_size * flattening * _curvature(net, example, batch_size))
    return float(f"{min(rate, _HIGHEST_RATE):.2g}")  # It is rounded, so that it is the same on every machine.


@one_blas_thread()
def _curvature(net: Architecture, example: Split, batch_size: int) -> float:
    """The curvature for one pattern and a linear output, which its bias, each hidden neuron and each input may feed."""
    x, y = _sample_of_training_rows(example)
    activation = ACTIVATIONS[net.activation]
    from_hidden = activation.power * sum(net.sizes[1:-1])
    if not activation.saturates:
        from_hidden *= max(1, np.mean(x**2))
    # This is the mean square of the inputs along their main direction. A small batch sees more than the whole set.
    from_inputs = np.linalg.norm(x, 2) ** 2 / len(x) + np.mean(x**2) * x.shape[1] / batch_size
    # Large targets need large weights, through which the inputs count for more. Saturation takes some of that back.
    target_size = max(1, np.sqrt(np.mean(y**2)))
    from_inputs *= np.sqrt(target_size) if activation.saturates else target_size
    return float(1 + from_hidden + from_inputs)


def _sample_of_training_rows(example: Split) -> tuple[np.ndarray, np.ndarray]:
    """The rows are evenly spaced, since a function may give them in order of size."""
    numbers = example.numbers["train"]
    step = ceil_div(len(numbers), _ROWS_LOOKED_AT)
    x, y = example.scaled(numbers[::step])
    return np.asarray(x, float), np.asarray(y, float)
