"""Backpropagation, one neuron at a time, on all the patterns of a block at once.

Neurons are numbered so that links run upward. A bias is a link from one more neuron, whose value is always 1. The links
into a neuron come in one run, or in a wide and dense layer in several; `lists.py` describes the lists.
"""

import numpy as np

from swjax.training.kernel.bridge import argument, in_kernel, result
from swjax.training.kernel.lists import FIRST, LAST
from swjax.training.kernel.rows import Row, activate, as_rows, load_short, slope, store_dot_products


@in_kernel
def forward(frame: int, trial: int, zeros: Row) -> None:
    """Finds the value of every neuron, and the net inputs of the outputs."""
    sizes = argument(frame, trial, 0, np.int32)
    first_output, n_neurons, hidden_activation, output_activation = sizes[0], sizes[1], sizes[2], sizes[3]
    n_patterns, n_inputs_to_copy = sizes[4], sizes[5]
    n_runs = argument(frame, trial, 1, np.int32)[0]
    run_starts = argument(frame, trial, 2, np.int32)
    run_neurons = argument(frame, trial, 3, np.int32)
    run_kinds = argument(frame, trial, 4, np.int32)
    sources = argument(frame, trial, 5, np.int32)
    weights = argument(frame, trial, 6, np.float32)
    inputs = argument(frame, trial, 7, np.float32)
    values = as_rows(result(frame, trial, 0, np.float32), zeros)
    net_inputs = as_rows(result(frame, trial, 1, np.float32), zeros)

    values[n_neurons] = np.float32(1) + zeros
    for neuron in range(n_inputs_to_copy):
        values[neuron] = load_short(inputs, neuron, n_patterns, zeros)

    for run in range(n_runs):
        neuron, kind = run_neurons[run], run_kinds[run]
        total = zeros if kind & FIRST else values[neuron]
        for link in range(run_starts[run], run_starts[run + 1]):
            total += weights[link] * values[sources[link]]
        if kind & LAST:
            is_output = neuron >= first_output
            if is_output:
                net_inputs[neuron - first_output] = total
            total = activate(output_activation if is_output else hidden_activation, total)
        values[neuron] = total


@in_kernel
def backward(frame: int, trial: int, zeros: Row) -> None:
    """Finds each neuron's delta, which is the loss's derivative by its net input; and from those, the gradient."""
    sizes = argument(frame, trial, 0, np.int32)
    first_output, n_neurons, hidden_activation, output_activation = sizes[0], sizes[1], sizes[2], sizes[3]
    n_patterns, n_inputs, first_with_delta, n_entries = sizes[4], sizes[5], sizes[6], sizes[7]
    n_runs = argument(frame, trial, 1, np.int32)[0]
    run_starts = argument(frame, trial, 2, np.int32)
    run_neurons = argument(frame, trial, 3, np.int32)
    sources = argument(frame, trial, 5, np.int32)
    first_out = argument(frame, trial, 6, np.int32)
    targets = argument(frame, trial, 7, np.int32)
    entries = argument(frame, trial, 8, np.int32)
    weights = argument(frame, trial, 9, np.float32)
    values = as_rows(argument(frame, trial, 10, np.float32), zeros)
    loss_deltas = argument(frame, trial, 11, np.float32)
    gradient = result(frame, trial, 0, np.float32)
    deltas = as_rows(result(frame, trial, 1, np.float32), zeros)  # Its first row is that of `first_with_delta`.

    for neuron in range(n_neurons - 1, first_with_delta - 1, -1):
        delta = zeros
        for link in range(first_out[neuron], first_out[neuron + 1]):
            delta += weights[entries[link]] * deltas[targets[link] - first_with_delta]
        is_output = neuron >= first_output
        if neuron >= n_inputs:
            delta *= slope(output_activation if is_output else hidden_activation, values[neuron])
        if is_output:
            delta += load_short(loss_deltas, neuron - first_output, n_patterns, zeros)
        deltas[neuron - first_with_delta] = delta

    # A link's gradient is the dot product of its target's delta and its source's value. Four are found at a time. A
    # run's last four may reach into the next run, which is written afterwards.
    for run in range(n_runs):
        delta = deltas[run_neurons[run] - first_with_delta]
        link, stop = run_starts[run], run_starts[run + 1]
        while link < stop:
            a, b, c, d = sources[link], sources[link + 1], sources[link + 2], sources[link + 3]
            store_dot_products(gradient, link, delta, (values[a], values[b], values[c], values[d]))
            link += 4
    for entry in range(run_starts[n_runs], n_entries):
        gradient[entry] = 0
