"""What a search of a graph's shortest paths finds, whether the graph is small or large."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

Values = Float[np.ndarray, " graphs"]


class Paths(NamedTuple):
    """Three sums over the pairs of neurons that a path joins, for each graph.

    Attributes:
        number: The number of those pairs.
        distance: The sum of their distances.
        closeness: The sum of 1 / distance.
    """

    number: Values
    distance: Values
    closeness: Values

    def mean_length(self) -> Values:
        """The mean distance, which is infinite if no pair is joined."""
        return np.where(self.number > 0, self.distance / np.maximum(self.number, 1), np.inf)

    def efficiency(self, n_neurons: int) -> Values:
        """The mean of 1 / distance over all ordered pairs of so many neurons."""
        return self.closeness / pairs_among(n_neurons)


class Counts(NamedTuple):
    """The exact counts of each network's links and dead neurons.

    Attributes:
        live_links: The links that lie on a path from an input to an output.
        no_input_neurons: The neurons, other than inputs, that nothing feeds.
        no_output_neurons: The neurons, other than outputs, with no path to an output.
    """

    links: np.ndarray
    live_links: np.ndarray
    no_input_neurons: np.ndarray
    no_output_neurons: np.ndarray


def pairs_among(count: np.ndarray | int) -> np.ndarray:
    """The number of ordered pairs, or 1 where there are none: a mean over no pairs counts as 0."""
    return np.maximum(count * (count - 1), 1)
