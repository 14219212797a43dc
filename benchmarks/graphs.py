"""The graph measures' speed and error, and the degree shuffle's mixing. Name a part to run only that.

networkx: 1,000 rewired 15x8 networks, on one core. Both libraries compute D_global and D_local (directed, with layer
mates), the clustering coefficient and the path length. networkx is timed on a sample, since it takes each graph in
turn. swjax also draws the graphs, and takes every other measure that a sweep records.

errors: how much the estimates for large graphs vary with the seed of their samples.

shuffles: the share of links that `degree_shuffle` leaves in place, against that of a plain walk, and its CPU time.
"""

import sys
import time

import numpy as np
from manual import write_block
from workload import arguments, best_of, use_one_core, write_table

use_one_core()

import jax  # noqa: E402
import networkx as nx  # noqa: E402

import swjax  # noqa: E402
from swjax.topology.layers import layer_of  # noqa: E402
from swjax.topology.measuring.large_graph import LargeGraph  # noqa: E402

LAYERS, N_REWIRE, NETWORKS, SAMPLE = "15x8", 830, 1000, 20
SEEDS = 12
SHUFFLES, PLAIN_SWAPS_PER_LINK = 8, 2000


def distances(graph: nx.DiGraph) -> np.ndarray:
    return np.array([d for _, row in nx.all_pairs_shortest_path_length(graph) for d in row.values() if d])


def efficiency(graph: nx.DiGraph) -> float:
    return (1 / distances(graph)).sum() / (len(graph) * (len(graph) - 1))


def measures(graph: nx.DiGraph) -> list[float]:
    layer, local = nx.get_node_attributes(graph, "layer"), []
    for i in graph:
        members = {*nx.all_neighbors(graph, i), *(j for j in graph if layer[j] == layer[i])} - {i}
        subgraph = nx.DiGraph((a, b) for a in members for b in graph.succ[a] if b in members)  # Faster than a view.
        subgraph.add_nodes_from(members)
        local.append(efficiency(subgraph))
    return [
        1 / efficiency(graph),
        1 / np.mean(local),
        nx.average_clustering(graph.to_undirected()),
        distances(graph).mean(),
    ]


def compare_with_networkx() -> None:
    settings = {"layers": LAYERS, "n_rewire": N_REWIRE}
    ours, survey = best_of(lambda: swjax.survey(**settings, trials=NETWORKS))
    untrained = swjax.sweep(**settings, trials=SAMPLE, epochs=0, progress=False)
    graphs = [swjax.network(untrained, trial=trial).graph() for trial in range(SAMPLE)]
    sample, expected = best_of(lambda: [measures(graph) for graph in graphs], repeats=1)
    measured = survey[["d_global", "d_local", "clustering", "path_length"]].to_dataarray()[:, 0, :SAMPLE]
    np.testing.assert_allclose(measured.T, expected, rtol=1e-4)
    theirs = sample * NETWORKS / SAMPLE
    row = "1,000 rewired 15x8 graphs", f"**{theirs / ours:.0f}×**", f"{ours:.2f} s", f"{theirs:.0f} s"
    write_table("graphs", ("Work", "Ratio", "swjax, rewiring included", "networkx"), [row])


def rewired(layers: str, density: float) -> swjax.Links:
    key = jax.random.key(0)
    links = swjax.sparse(key, layers, density, as_links=True)
    return swjax.rewire(key, links, layers, links.room // 10)


def large_networks() -> dict[str, swjax.Links]:
    key = jax.random.key(0)
    family = {"layers": "200-1000-1000-10", "density": 0.03, "as_links": True}
    return {
        "784-300-100-10 at 2%, a tenth rewired": rewired("784-300-100-10", 0.02),
        "784-300-100-10, dense, a tenth rewired": rewired("784-300-100-10", 1),
        "3072-4000-1000-4000-10 at 2%, a tenth rewired": rewired("3072-4000-1000-4000-10", 0.02),
        "200-1000-1000-10 at 3%, `watts_strogatz`": swjax.watts_strogatz(key, **family),
        "200-1000-1000-10 at 3%, `barabasi_albert`": swjax.barabasi_albert(key, **family),
    }


def estimates(graph: LargeGraph) -> np.ndarray:
    paths = graph.paths()
    d_global, d_local = 1 / paths.efficiency(graph.n_neurons), 1 / graph.local_efficiency()
    return np.concatenate([d_global, paths.mean_length(), graph.clustering(), d_local])


def measure_sampling_errors() -> None:
    lines = ["| Network | D_global | Path length | Clustering | D_local |", "|---|---|---|---|---|"]
    for name, links in large_networks().items():
        feeders = LargeGraph.from_pairs(links.source, links.target, links.layers).feeders
        values = np.array([estimates(LargeGraph(feeders, links.layers, seed)) for seed in range(SEEDS)])
        errors = values.std(axis=0, ddof=1) / values.mean(axis=0)
        lines.append(f"| {name} | {' | '.join(f'{error:.1%}' for error in errors)} |")
    print(*lines, sep="\n")
    if "--write" in sys.argv:
        write_block("docs/graphs.md", "sampling errors", "\n".join(lines))


def pairs_of(links: swjax.Links) -> set[tuple[int, int]]:
    return set(zip(links.source.tolist(), links.target.tolist(), strict=True))


def kept_by_plain_walk(links: swjax.Links) -> float:
    """The mean share of the links that are in place in the second half of a walk that swaps two targets at a time."""
    rng, layer = np.random.default_rng(0), layer_of(links.layers).tolist()
    first, present = pairs_of(links), pairs_of(links)
    slots, shares = sorted(present), []
    for _ in range(PLAIN_SWAPS_PER_LINK):
        for i, j in rng.integers(len(slots), size=(len(slots), 2)).tolist():
            (a, b), (c, d) = slots[i], slots[j]
            if layer[a] < layer[d] and layer[c] < layer[b] and (a, d) not in present and (c, b) not in present:
                present ^= {(a, b), (c, d), (a, d), (c, b)}
                slots[i], slots[j] = (a, d), (c, b)
        shares.append(len(present & first) / len(first))
    return float(np.mean(shares[len(shares) // 2 :]))


def measure_shuffles() -> None:
    networks = {
        "5x8, a tenth rewired": rewired("5x8", 1),
        "15x8, a tenth rewired": rewired("15x8", 1),
        "5x40, a tenth rewired": rewired("5x40", 1),
        "5x300, a tenth rewired": rewired("5x300", 1),
        "100x40 at 5%": swjax.sparse(jax.random.key(0), "100x40", 0.05, as_links=True),
        "40x80 at 5%": swjax.sparse(jax.random.key(0), "40x80", 0.05, as_links=True),
        "784-300-100-10 at 2%, a tenth rewired": rewired("784-300-100-10", 0.02),
    }
    lines = ["| Network | Links | Left in place | Chance |", "|---|---|---|---|"]
    for name, links in networks.items():
        keys = list(jax.random.split(jax.random.key(1), SHUFFLES))
        start = time.process_time()
        shuffles = [swjax.degree_shuffle(key, links, links.layers) for key in keys]
        print(f"{name}: {(time.process_time() - start) / SHUFFLES:.3f} s for a shuffle")
        kept = np.mean([len(pairs_of(shuffled) & pairs_of(links)) for shuffled in shuffles]) / links.room
        lines.append(f"| {name} | {links.room:,} | {kept:.1%} | {kept_by_plain_walk(links):.1%} |")
    print(*lines, sep="\n")
    if "--write" in sys.argv:
        write_block("docs/graphs.md", "shuffles", "\n".join(lines))


if __name__ == "__main__":
    parts = {"networkx": compare_with_networkx, "errors": measure_sampling_errors, "shuffles": measure_shuffles}
    for part in arguments(*parts):
        parts[part]()
