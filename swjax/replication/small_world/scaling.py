"""The small-world paper's Table 1: where D_global is least, and how that scales with the network (Eqs. 4 and 5)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from swjax.analysis.statistics.intervals import LEVEL, Estimate, mean_interval
from swjax.analysis.text_tables import Table, format_estimate, format_number
from swjax.replication.effects import lowest, place_of_minimum, resampled_minima
from swjax.replication.scores import Results, read
from swjax.topology.layers import count_regular_links, parse_layers


class Row(NamedTuple):
    """A row of the paper's Table 1 has the best count of rewirings, its error bar, and the least D_global."""

    n_min: float
    n_min_error: float
    d_min: float


PAPER = {
    "5x5": Row(19, 5, 2.61),
    "5x8": Row(28, 5, 3.25),
    "10x10": Row(400, 100, 3.40),
    "15x8": Row(830, 50, 3.20),
    "15x15": Row(2300, 300, 3.75),
}
LARGE_NETWORKS = ("10x10", "15x8", "15x15")
PAPER_R0 = -1.6  # Not printed, but implied by the paper's column Σ.


def count_nodes(networks: Sequence[str]) -> np.ndarray:
    return np.array([sum(parse_layers(layers)) for layers in networks])


def count_links(networks: Sequence[str]) -> np.ndarray:
    return np.array([count_regular_links(parse_layers(layers)) for layers in networks])


def n_min(layers: str, results: Results) -> Estimate:
    """The number of rewirings at which D_global is least."""
    return place_of_minimum(read(results, layers, "d_global"))


def d_min(layers: str, results: Results) -> Estimate:
    """The least mean D_global, in the trials that did not choose its place."""
    return mean_interval(lowest(read(results, layers, "d_global")))


def fit_lengths(networks: Sequence[str], lengths: np.ndarray) -> np.ndarray:
    """Fits S of D = S ln(nodes) by least squares, to lengths as [network] or [network, trial]."""
    logs = np.log(count_nodes(networks))
    return logs @ lengths / (logs @ logs)


def fit_counts(networks: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Fits (Σ, R₀) of count / links = R₀ + Σ ln(links), to counts as [network] or [network, resample].

    Example:
        >>> fit_counts(list(PAPER), np.array([row.n_min for row in PAPER.values()])).round(2).tolist()
        [0.16, -0.6]
    """
    links = count_links(networks)
    return np.polyfit(np.log(links), (counts.T / links).T, 1)


def length_coefficient(networks: Sequence[str], results: Results) -> Estimate:
    """The fitted S of Eq. 4."""
    return mean_interval(fit_lengths(networks, _least_lengths(networks, results)))


def departure_from_log_law(layers: str, results: Results) -> Estimate:
    """The share by which one large network's S exceeds the S fitted to all the large ones."""
    alone = fit_lengths([layers], _least_lengths([layers], results))
    common = fit_lengths(LARGE_NETWORKS, _least_lengths(LARGE_NETWORKS, results))
    return mean_interval((alone - common) / common.mean())


def count_slope(networks: Sequence[str], results: Results) -> Estimate:
    """The fitted Σ of Eq. 5, with a percentile bootstrap over the graphs."""
    lengths = [read(results, layers, "d_global") for layers in networks]
    resampled = np.array([each["n_rewire"].values[resampled_minima(each)] for each in lengths])
    slope = float(fit_counts(networks, np.array([place_of_minimum(each).mean for each in lengths]))[0])
    limits = np.quantile(fit_counts(networks, resampled)[0], [LEVEL / 2, 1 - LEVEL / 2])
    return Estimate(slope, slope, slope, lengths[0].sizes["trial"]).widened(*limits)


def paper_column(name: str, networks: Sequence[str]) -> np.ndarray:
    """The paper's values in one column of its Table 1, for these networks."""
    return np.array([getattr(PAPER[layers], name) for layers in networks])


def tables(results: Results) -> dict[str, Table]:
    """Our Table 1 beside the paper's, with both laws fitted to each."""
    networks = list(results)
    slope, intercept = fit_counts(networks, paper_column("n_min", networks))
    our_intercept = fit_counts(networks, np.array([n_min(layers, results).mean for layers in networks]))[1]
    notes = [
        "N_min minimises the mean directed D_global. R = N_min / links, S = D_min / ln(nodes), and the column Σ is"
        f" (R − R₀) / ln(links) with the paper's R₀ = {PAPER_R0}.",
        f"Eq. 4 fitted to these rows: S = {format_estimate(length_coefficient(networks, results))};"
        f" to the paper's: {fit_lengths(networks, paper_column('d_min', networks)):.3f}.",
        f"Eq. 5 fitted to these rows: Σ = {format_estimate(count_slope(networks, results))}, R₀ = {our_intercept:.2f};"
        f" to the paper's: Σ = {slope:.3f}, R₀ = {intercept:.2f}.",
    ]
    return {"Ours beside the paper's": Table(pd.DataFrame([_cells(layers, results) for layers in networks]), notes)}


def _least_lengths(networks: Sequence[str], results: Results) -> np.ndarray:
    return np.array([lowest(read(results, layers, "d_global")) for layers in networks])


def _cells(layers: str, results: Results) -> dict[str, str]:
    (nodes,), (links,), paper = count_nodes([layers]), count_links([layers]), PAPER[layers]
    count, length = n_min(layers, results), d_min(layers, results)
    ratios = np.array([count.mean, paper.n_min]) / links
    derived = {
        "R": ratios,
        "Σ": (ratios - PAPER_R0) / np.log(links),
        "S": np.array([length.mean, paper.d_min]) / np.log(nodes),
    }
    return {
        "layers": layers,
        "nodes": str(nodes),
        "links": f"{links:,}",
        "N_min": format_estimate(count),
        "paper's N_min": f"{paper.n_min:,} ± {paper.n_min_error}",
        "D_min": format_estimate(length),
        "paper's D_min": format_number(paper.d_min),
    } | {f"{name} (paper's)": f"{ours:.2f} ({theirs:.2f})" for name, (ours, theirs) in derived.items()}
