"""The shuffles and the random controls mix, at any depth and size. Chance comes from independent oracles."""

import collections
import itertools
from typing import NamedTuple

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.topology.draws.degree_shuffle import with_same_degrees
from swjax.topology.embedding import PlacedGraph
from swjax.topology.graph_controls import control_graph, control_network
from swjax.topology.layers import layer_of

KEY = jax.random.key(0)


def keys_of(count, seed=0):
    return np.random.default_rng(seed).integers(2**32, size=(count, 2), dtype=np.uint32)


class Graph(NamedTuple):
    links: list[tuple[int, int]]
    n_nodes: int
    levels: list[int] | None = None
    is_directed: bool = True

    def allows(self, source, target):
        if self.levels is not None:
            return self.levels[source] < self.levels[target]
        return source != target if self.is_directed else source < target

    def allowed_pairs(self):
        return [pair for pair in itertools.product(range(self.n_nodes), repeat=2) if self.allows(*pair)]

    def degrees(self, links):
        sources, targets = [source for source, _ in links], [target for _, target in links]
        return (sorted(sources), sorted(targets)) if self.is_directed else sorted(sources + targets)

    def shuffles(self, keys):
        cells = np.array([[source * self.n_nodes + target for source, target in self.links]] * len(keys), int)
        levels = None if self.levels is None else np.array(self.levels)
        drawn = with_same_degrees(keys, cells, self.n_nodes, levels, self.is_directed)
        return [tuple(divmod(cell, self.n_nodes) for cell in graph) for graph in np.sort(drawn).tolist()]


def pairs_of(links):
    return list(zip(links.source.tolist(), links.target.tolist(), strict=True))


def cells_of(links, n_nodes):
    return links.source.astype(np.int64) * n_nodes + links.target


def share_kept(before, after, n_nodes):
    return np.isin(cells_of(after, n_nodes), cells_of(before, n_nodes)).mean()


def rewired(layers, n_rewire):
    links = swjax.rewire(KEY, swjax.regular(layers, as_links=True), layers, n_rewire)
    return Graph(pairs_of(links), links.n_neurons, layer_of(links.layers).tolist())


def forward_ring(n_nodes, n_neighbours):
    ring = nx.watts_strogatz_graph(n_nodes, n_neighbours, 0)
    return Graph([(min(edge), max(edge)) for edge in ring.edges], n_nodes, list(range(n_nodes)))


@st.composite
def graphs(draw):
    n_nodes = draw(st.integers(2, 9))
    levels = draw(st.none() | st.lists(st.integers(0, 9), min_size=n_nodes, max_size=n_nodes).map(sorted))
    empty = Graph([], n_nodes, levels, is_directed=levels is not None or draw(st.booleans()))
    return empty._replace(links=[pair for pair in empty.allowed_pairs() if draw(st.booleans())])


@given(graphs(), st.integers(0, 2**31))
def test_a_shuffle_keeps_the_degrees_and_depends_only_on_its_key_and_graph(graph, seed):
    keys = keys_of(3, seed)
    shuffles = graph.shuffles(keys)
    for links in shuffles:
        assert graph.degrees(links) == graph.degrees(graph.links)
        assert len(set(links)) == len(links)
        assert set(links) <= set(graph.allowed_pairs())
    assert graph._replace(links=graph.links[::-1]).shuffles(keys[2:]) == shuffles[2:]


@pytest.mark.parametrize("levels", [None, np.arange(60)])
def test_other_graphs_in_the_batch_do_not_matter(levels):
    source, target = np.triu_indices(60, 1)
    rng, keys = np.random.default_rng(0), keys_of(3)
    cells = np.stack([rng.choice(source * 60 + target, 900, replace=False) for _ in keys])
    alone = with_same_degrees(keys[1:2], cells[1:2], 60, levels)
    np.testing.assert_array_equal(with_same_degrees(keys, cells, 60, levels)[1:2], alone)


TINY = {
    "two links": Graph([(0, 2), (1, 3)], 4, [0, 0, 1, 1]),
    "layers": Graph([(0, 2), (0, 5), (1, 3), (1, 4), (2, 4), (3, 5)], 6, [0, 0, 1, 1, 2, 2]),
    "nearly full": Graph([(i, 4 + j) for i in range(4) for j in range(4) if i != j], 8, [0] * 4 + [1] * 4),
    "forward ring": forward_ring(6, 2),
    "forward, with a hub": Graph([(0, 1), (0, 4), (0, 5), (1, 2), (1, 5), (2, 3), (3, 4)], 6, list(range(6))),
    "triangle": Graph([(0, 1), (1, 2), (2, 0)], 3),
    "cyclic": Graph([(0, 1), (1, 0), (1, 2), (2, 3), (3, 4), (4, 1)], 5),
    "undirected": Graph([(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (4, 5)], 6, is_directed=False),
}


@pytest.mark.parametrize("name", TINY)
def test_every_graph_with_the_degrees_is_equally_likely(name):
    graph = TINY[name]
    candidates = itertools.combinations(graph.allowed_pairs(), len(graph.links))
    wanted = graph.degrees(graph.links)
    possible = {links for links in candidates if graph.degrees(links) == wanted}
    counts = collections.Counter(graph.shuffles(keys_of(1500)))
    assert len(possible) > 1
    assert set(counts) == possible
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def plain_walk(graph, swaps_per_link):
    """Some graphs from the second half of a walk that tries to swap the targets of two random links at a time."""
    rng, links, present, visited = np.random.default_rng(0), list(graph.links), set(graph.links), []
    levels = graph.levels
    for _ in range(40):
        for i, j in rng.integers(len(links), size=(swaps_per_link * len(links) // 40, 2)).tolist():
            (a, b), (c, d) = links[i], links[j]
            if levels[a] < levels[d] and levels[c] < levels[b] and (a, d) not in present and (c, b) not in present:
                present ^= {(a, b), (c, d), (a, d), (c, b)}
                links[i], links[j] = (a, d), (c, b)
        visited.append(list(links))
    return visited[20:]


@pytest.mark.parametrize(
    "make", [lambda: rewired("5x8", 40), lambda: rewired("3x40", 10), lambda: forward_ring(150, 4)]
)
def test_as_many_links_stay_or_are_short_as_in_a_long_plain_walk(make):
    graph = make()

    def shares(drawn):
        spans = np.diff(np.array(graph.levels)[np.array(drawn)])
        return np.mean([len(set(links) & set(graph.links)) for links in drawn]) / len(graph.links), np.mean(spans == 1)

    assert shares(graph.shuffles(keys_of(20))) == pytest.approx(shares(plain_walk(graph, 1500)), abs=0.02)


@pytest.mark.parametrize(("width", "depth"), [(20, 2), (20, 40), (20, 80), (10, 500), (4, 2000), (10_000, 3)])
def test_one_link_for_each_neuron_stays_as_in_a_random_permutation(width, depth):
    source = np.arange(width * (depth - 1), dtype=np.int32)
    links = swjax.Links(source, source + width, (width,) * depth)
    shuffled = swjax.degree_shuffle(KEY, links, links.layers)
    # A random permutation leaves one entry in place, with a variance of 1.
    assert np.sum(shuffled.target == links.target) == pytest.approx(depth - 1, abs=4 * (depth - 1) ** 0.5)


def test_a_long_ring_within_a_layer_mixes():
    # Two links cross each cut. Every node but the first and last is fed by one of the two, by the toss of a coin.
    source, target = 1 + np.array(sorted(forward_ring(3000, 2).links), np.int32).T
    ring = swjax.Links(source, target, (1, 3000, 1))
    assert share_kept(ring, swjax.degree_shuffle(KEY, ring, ring.layers), 3002) == pytest.approx(0.5, abs=0.03)


def test_the_few_gaps_of_a_wide_full_layer_move():
    mask = np.array(swjax.regular("150-150"))
    gaps = np.arange(8), 150 + np.arange(8)
    mask[gaps] = False
    assert np.asarray(swjax.degree_shuffle(KEY, mask, "150-150"))[gaps].sum() >= 5  # By chance, 7 are filled.


def test_links_between_hubs_thin_out():
    hubs = list(itertools.combinations(range(10), 2))
    leaves = [(leaf % 10, leaf) for leaf in range(10, 510)]
    others = [(node, node + 1) for node in range(510, 10_000, 2)]
    (links,) = Graph(hubs + leaves + others, 10_000, is_directed=False).shuffles(keys_of(1))
    # Two hubs with 59 of the 10,580 ends of links are linked about one time in four.
    assert 4 <= len(set(links) & set(hubs)) <= 20


@pytest.mark.parametrize("layers", ["40x3", "20x40", "10x300", "600x3"])
def test_span_shuffle_and_the_random_network_keep_links_only_by_chance(layers):
    links = swjax.sparse(KEY, layers, 0.1, as_links=True)
    n_pairs = (links.n_neurons**2 - sum(width**2 for width in links.layers)) / 2
    by_span, random = swjax.span_shuffle(KEY, links, layers), control_network(links, "random", keys_of(1))
    for drawn, chance in ((by_span, 0.1), (random, links.room / n_pairs)):
        error = (chance / links.room) ** 0.5
        assert share_kept(links, drawn, links.n_neurons) == pytest.approx(chance, abs=4 * error)


@pytest.mark.parametrize("kind", ["forward", "directed", "undirected"])
@pytest.mark.parametrize("n_nodes", [100, 2000])
def test_the_random_graph_forgets_a_ring(kind, n_nodes):
    source, target = np.array(forward_ring(n_nodes, 6).links).T
    ring = PlacedGraph(list(range(n_nodes)), source, target, kind, np.arange(1), np.arange(1))
    random = control_graph(ring, "random", keys_of(1))
    assert np.abs(random.target - random.source).mean() == pytest.approx(n_nodes / 3, rel=0.12)


@pytest.mark.parametrize("control", ["degree_shuffle", "random"])
def test_a_control_ignores_empty_slots(control):
    mask = swjax.random_dag(KEY, "4x5")
    tight, roomy = (control_network(swjax.to_links(mask, "4x5", room=room), control, keys_of(1)) for room in (64, 90))
    assert pairs_of(tight) == pairs_of(roomy)
