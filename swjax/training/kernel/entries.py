"""The functions that XLA calls for the passes. Each finds its arrays in the call's frame, and runs `passes.py`.

Their first arguments are alike: the sizes, which begin with the fields of `Neurons`; the `Lists`; and the weights.
"""

import numpy as np

from swjax.training.kernel.bridge import argument, in_kernel, result
from swjax.training.kernel.calls import Lists, Neurons
from swjax.training.kernel.passes import Numbers, find_deltas, find_gradient, find_values
from swjax.training.kernel.rows import Row, as_rows, cut_short, load_short, slope, total_of, width_of


@in_kernel
def forward(frame: int, trial: int, zeros: Row) -> None:
    """The forward pass on one block. Inputs that `fetch` has put in place already are not copied."""
    neurons, lists, weights, n_patterns, n_inputs_to_copy = _first_arguments(frame, trial)
    inputs = argument(frame, trial, 10, np.float32)
    values = as_rows(result(frame, trial, 0, np.float32), zeros)
    net_inputs = as_rows(result(frame, trial, 1, np.float32), zeros)

    for neuron in range(n_inputs_to_copy):
        values[neuron] = load_short(inputs, neuron * n_patterns, n_patterns, zeros)
    find_values(neurons, lists, weights, values, net_inputs, zeros)


@in_kernel
def backward(frame: int, trial: int, zeros: Row) -> None:
    """The backward pass on one block, from any loss's derivative by the net inputs of the outputs."""
    neurons, lists, weights, n_patterns, n_entries = _first_arguments(frame, trial)
    values = as_rows(argument(frame, trial, 10, np.float32), zeros)
    loss_deltas = argument(frame, trial, 11, np.float32)
    gradient = result(frame, trial, 0, np.float32)
    deltas = as_rows(result(frame, trial, 1, np.float32), zeros)

    for output in range(neurons.n_all - neurons.first_output):
        row = neurons.first_output + output - neurons.first_with_delta
        deltas[row] = load_short(loss_deltas, output * n_patterns, n_patterns, zeros)
    find_deltas(neurons, lists, weights, values, deltas, zeros)
    find_gradient(neurons, lists, values, deltas, gradient)
    for entry in range(lists.run_starts[lists.n_runs[0]], n_entries):
        gradient[entry] = 0


@in_kernel
def least_squares(frame: int, trial: int, zeros: Row) -> None:
    """Both passes on every block of a batch, with the squared loss between them."""
    neurons, lists, weights, n_patterns, n_entries = _first_arguments(frame, trial)
    inputs = argument(frame, trial, 10, np.float32)
    targets = argument(frame, trial, 11, np.float32)
    gradient = result(frame, trial, 0, np.float32)
    summed_squares = result(frame, trial, 1, np.float32)
    gradient_of_block = result(frame, trial, 2, np.float32)
    values = as_rows(result(frame, trial, 3, np.float32), zeros)
    deltas = as_rows(result(frame, trial, 4, np.float32), zeros)
    net_inputs = as_rows(result(frame, trial, 5, np.float32), zeros)
    squares = as_rows(result(frame, trial, 6, np.float32), zeros)

    n_outputs, n_in_use = neurons.n_all - neurons.first_output, lists.run_starts[lists.n_runs[0]]
    for output in range(n_outputs):
        squares[output] = zeros

    for start in range(0, n_patterns, width_of(zeros)):
        n_left = n_patterns - start
        for neuron in range(neurons.n_inputs):
            values[neuron] = load_short(inputs, neuron * n_patterns + start, n_left, zeros)
        find_values(neurons, lists, weights, values, net_inputs, zeros)

        for output in range(n_outputs):
            neuron = neurons.first_output + output
            error = values[neuron] - load_short(targets, output * n_patterns + start, n_left, zeros)
            error = cut_short(error, n_left)
            squares[output] += error * error
            deltas[neuron - neurons.first_with_delta] = error * slope(neurons.output_activation, values[neuron])

        find_deltas(neurons, lists, weights, values, deltas, zeros)
        is_first_block = start == 0
        find_gradient(neurons, lists, values, deltas, gradient if is_first_block else gradient_of_block)
        if not is_first_block:
            for entry in range(n_in_use):
                gradient[entry] += gradient_of_block[entry]

    for entry in range(n_in_use, n_entries):
        gradient[entry] = 0
    for output in range(n_outputs):
        summed_squares[output] = total_of(squares[output])


@in_kernel
def _first_arguments(frame: int, trial: int) -> tuple[Neurons, Lists, Numbers, int, int]:
    """The neurons, the lists and the weights; and the two sizes that follow those of the neurons."""
    sizes = argument(frame, trial, 0, np.int32)
    lists = Lists(
        n_runs=argument(frame, trial, 1, np.int32),
        run_starts=argument(frame, trial, 2, np.int32),
        run_neurons=argument(frame, trial, 3, np.int32),
        run_kinds=argument(frame, trial, 4, np.int32),
        sources=argument(frame, trial, 5, np.int32),
        first_out=argument(frame, trial, 6, np.int32),
        targets=argument(frame, trial, 7, np.int32),
        entries=argument(frame, trial, 8, np.int32),
    )
    neurons = Neurons(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5])
    return neurons, lists, argument(frame, trial, 9, np.float32), sizes[6], sizes[7]
