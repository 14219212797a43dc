"""Graph measures of 1,000 rewired 15x8 networks beside networkx, on one core and without compilation.

Both compute D_global and D_local (directed, with layer mates), the clustering coefficient and the path length.
networkx is timed on a sample, since it takes each graph in turn. swjax also draws the graphs, and takes every other
measure that a sweep records.
"""

import numpy as np
from workload import best_of, use_one_core, write_table

use_one_core()

import networkx as nx  # noqa: E402

import swjax  # noqa: E402

LAYERS, N_REWIRE, NETWORKS, SAMPLE = "15x8", 830, 1000, 20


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


if __name__ == "__main__":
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
