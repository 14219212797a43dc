"""Sorts a wiring's links into the lists that the passes read. Those check no bounds, so any wiring gives valid lists.

The links into a neuron form a *run* of entries, with its bias last. Their sources and weights lie in that order, from
`run_starts[run]` up to `run_starts[run + 1]`.

Where a layer's neurons have many links each, their sources' values would not stay in the cache. The sources are then
cut into *bands*, and a neuron has a run for each. All the layer's runs in one band come before those in the next.

The links out of a neuron are those from `first_out[neuron]` up to `first_out[neuron + 1]`. They have `targets`, and the
`entries` of their weights.
"""

from typing import Any

import numpy as np

from swjax.training.kernel.bridge import argument, in_kernel, result
from swjax.training.kernel.calls import LINKS_IN_A_BANDED_RUN
from swjax.training.kernel.rows import Row

# A run's kind says whether it is the first or the last of its neuron. It may be both.
FIRST, LAST = 1, 2

_NARROWEST_BAND_BITS = 6  # The rows of 64 neurons fit in the first-level cache.


@in_kernel
def list_links(frame: int, trial: int, zeros: Row) -> None:
    """A counting sort. A slot that holds no feed-forward link is left out, and is given the last entry, a spare one."""
    sizes = argument(frame, trial, 0, np.int32)
    n_inputs, n_neurons, n_layers, first_with_delta = sizes[0], sizes[1], sizes[2], sizes[3]
    room, n_entries, most_runs = sizes[4], sizes[5], sizes[6]
    layer_starts = argument(frame, trial, 1, np.int32)
    layer_of = argument(frame, trial, 2, np.int32)
    link_sources = argument(frame, trial, 3, np.int32)
    link_targets = argument(frame, trial, 4, np.int32)
    n_runs = result(frame, trial, 0, np.int32)
    run_starts = result(frame, trial, 1, np.int32)
    run_neurons = result(frame, trial, 2, np.int32)
    run_kinds = result(frame, trial, 3, np.int32)
    sources = result(frame, trial, 4, np.int32)
    first_out = result(frame, trial, 5, np.int32)
    targets = result(frame, trial, 6, np.int32)
    entries = result(frame, trial, 7, np.int32)
    entry_of_slot = result(frame, trial, 8, np.int32)
    entry_of_bias = result(frame, trial, 9, np.int32)
    lowest_source = result(frame, trial, 10, np.int32)  # These last four are scratch, with a number for each layer.
    n_links = result(frame, trial, 11, np.int32)
    band_bits = result(frame, trial, 12, np.int32)
    first_run = result(frame, trial, 13, np.int32)

    _fill(sources, n_entries, n_neurons)
    for table in (targets, entries):
        _fill(table, n_entries, 0)
    for table in (run_starts, run_neurons, run_kinds):
        _fill(table, most_runs + 1, 0)
    _fill(first_out, n_neurons + 1, 0)
    for layer in range(n_layers):
        lowest_source[layer], n_links[layer], band_bits[layer], first_run[layer] = layer_starts[layer] - 1, 0, 0, 0

    # Count the links into and out of each neuron. With a counter for each layer, each link would wait for the last.
    n_links_into = entry_of_bias  # This is borrowed as scratch, since the biases' entries are written last.
    _fill(n_links_into, n_neurons - n_inputs, 0)
    for slot in range(room):
        source, target = link_sources[slot], link_targets[slot]
        if _runs_forward(source, target, n_inputs, n_neurons):
            n_links_into[target - n_inputs] += 1
            if source < lowest_source[layer_of[target]]:
                lowest_source[layer_of[target]] = source
            if source >= first_with_delta:
                first_out[source] += 1
    for neuron in range(n_inputs, n_neurons):
        n_links[layer_of[neuron]] += n_links_into[neuron - n_inputs]

    # Give each layer the narrowest bands that leave its runs long. A neuron's last run has room for its bias.
    run = 0
    for layer in range(1, n_layers):
        first_neuron, width = layer_starts[layer], layer_starts[layer + 1] - layer_starts[layer]
        farthest, most_bands = (
            first_neuron - 1 - lowest_source[layer],
            n_links[layer] // (width * LINKS_IN_A_BANDED_RUN),
        )
        bits = _NARROWEST_BAND_BITS
        while farthest >> bits >= max(most_bands, 1):
            bits += 1
        band_bits[layer], first_run[layer], last_band = bits, run, farthest >> bits
        for band in range(last_band + 1):
            for neuron in range(first_neuron, first_neuron + width):
                run_neurons[run], run_kinds[run] = neuron, FIRST * (band == 0) + LAST * (band == last_band)
                run_starts[run] = band == last_band
                run += 1
    n_runs[0] = run

    # Count each run's links. Until it has an entry, a slot holds its run.
    for slot in range(room):
        source, target = link_sources[slot], link_targets[slot]
        if _runs_forward(source, target, n_inputs, n_neurons):
            layer = layer_of[target]
            first_neuron, width = layer_starts[layer], layer_starts[layer + 1] - layer_starts[layer]
            band = (min(source, first_neuron - 1) - lowest_source[layer]) >> band_bits[layer]
            run = first_run[layer] + band * width + target - first_neuron
            entry_of_slot[slot] = run
            run_starts[run] += 1

    # Each list is filled from its end, which leaves its number at its start.
    _add_up(run_starts, most_runs + 1)
    _add_up(first_out, n_neurons + 1)
    for run in range(n_runs[0]):
        if run_kinds[run] & LAST:
            entry_of_bias[run_neurons[run] - n_inputs] = _step_back(run_starts, run)
    for slot in range(room - 1, -1, -1):
        source, target, entry = link_sources[slot], link_targets[slot], n_entries - 1
        if _runs_forward(source, target, n_inputs, n_neurons):
            entry = _step_back(run_starts, entry_of_slot[slot])
            sources[entry] = source
            if source >= first_with_delta:
                place = _step_back(first_out, source)
                targets[place], entries[place] = target, entry
        entry_of_slot[slot] = entry


@in_kernel
def _runs_forward(source: int, target: int, n_inputs: int, n_neurons: int) -> bool:
    return 0 <= source < target < n_neurons and target >= n_inputs


@in_kernel
def _fill(table: Any, length: int, value: int) -> None:
    for number in range(length):
        table[number] = value


@in_kernel
def _step_back(ends: Any, number: int) -> int:
    """The last free place of a list that is filled from its end."""
    place = ends[number] - 1
    ends[number] = place
    return place


@in_kernel
def _add_up(counts: Any, length: int) -> None:
    """Turns the lengths of lists that lie end to end into their ends."""
    for number in range(1, length):
        counts[number] += counts[number - 1]
