"""Backpropagation, one neuron at a time, on all the patterns of a block at once.

Neurons are numbered so that links run upward. A bias is a link from one more neuron, whose value is always 1. The links
into a neuron come in one run, or in a wide and dense layer in several; `lists.py` describes the lists.
"""

from typing import Any

import numpy as np

from swjax.training.kernel.bridge import in_kernel
from swjax.training.kernel.calls import Lists, Neurons
from swjax.training.kernel.lists import FIRST, LAST
from swjax.training.kernel.rows import Row, Rows, activate, slope, store_dot_products

Numbers = Any  # The address of float32 numbers.


@in_kernel
def find_values(neurons: Neurons, lists: Lists, weights: Numbers, values: Rows, net_inputs: Rows, zeros: Row) -> None:
    """From the values of the inputs, finds those of all other neurons, and the net inputs of the outputs."""
    values[neurons.n_all] = np.float32(1) + zeros
    for run in range(lists.n_runs[0]):
        neuron, kind = lists.run_neurons[run], lists.run_kinds[run]
        total = zeros if kind & FIRST else values[neuron]
        for link in range(lists.run_starts[run], lists.run_starts[run + 1]):
            total += weights[link] * values[lists.sources[link]]
        if kind & LAST:
            is_output = neuron >= neurons.first_output
            if is_output:
                net_inputs[neuron - neurons.first_output] = total
            total = activate(neurons.output_activation if is_output else neurons.hidden_activation, total)
        values[neuron] = total


@in_kernel
def find_deltas(neurons: Neurons, lists: Lists, weights: Numbers, values: Rows, deltas: Rows, zeros: Row) -> None:
    """Finds each neuron's delta, which is the loss's derivative by its net input.

    The first row of `deltas` is that of `first_with_delta`. The outputs' rows come with the loss's own part in them.
    """
    first = neurons.first_with_delta
    for neuron in range(neurons.n_all - 1, first - 1, -1):
        delta = zeros
        for link in range(lists.first_out[neuron], lists.first_out[neuron + 1]):
            delta += weights[lists.entries[link]] * deltas[lists.targets[link] - first]
        is_output = neuron >= neurons.first_output
        if neuron >= neurons.n_inputs:
            delta *= slope(neurons.output_activation if is_output else neurons.hidden_activation, values[neuron])
        if is_output:
            delta += deltas[neuron - first]
        deltas[neuron - first] = delta


@in_kernel
def find_gradient(neurons: Neurons, lists: Lists, values: Rows, deltas: Rows, gradient: Numbers) -> None:
    """A link's gradient is the dot product of its target's delta and its source's value.

    Four are found at a time. A run's last four may reach into the next run, which is written afterwards.
    """
    sources = lists.sources
    for run in range(lists.n_runs[0]):
        delta = deltas[lists.run_neurons[run] - neurons.first_with_delta]
        link, stop = lists.run_starts[run], lists.run_starts[run + 1]
        while link < stop:
            a, b, c, d = sources[link], sources[link + 1], sources[link + 2], sources[link + 3]
            store_dot_products(gradient, link, delta, (values[a], values[b], values[c], values[d]))
            link += 4
