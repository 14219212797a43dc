"""Every claim, on made-up results in which it is true and in which it is false."""

import numpy as np
import pytest
import xarray as xr

from swjax.replication.esla.benchmark_tables import tuned_q
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.small_world import scaling
from swjax.replication.verdicts import FAILS, INCONCLUSIVE, NOT_RUN, NOT_TESTABLE, REPLICATES, judge

MARKS = {REPLICATES: "y", FAILS: "n", INCONCLUSIVE: "?", NOT_RUN: "-", NOT_TESTABLE: "x"}


def verdicts(experiment, results):
    return "".join(MARKS[judge("", claim, results).verdict] for claim in EXPERIMENTS[experiment].claims)


def valley(counts, best):
    return 0.1 + 0.05 * np.abs(np.log((counts + 1) / (best + 1)))


def by(labels, default, **values):
    return labels.copy(data=[values.get(label, default) for label in labels.values]).astype(float)


@pytest.mark.parametrize(
    ("preset", "optima"), [("small_world_fig5", 2), ("small_world_fig6", 1), ("small_world_fig7", 1)]
)
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (lambda grid: valley(grid.n_rewire, 750 if grid.layers == "15x8" else 40), "yy"),
        (lambda grid: valley(grid.n_rewire, 100 if grid.patterns == 40 else 10 if grid.patterns == 20 else 200), "yn"),
        (lambda grid: valley(grid.n_rewire, 0), "nn"),
        (lambda grid: valley(grid.n_rewire, grid.n_rewire[-1].item()), "nn"),
    ],
    ids=["as_in_the_paper", "elsewhere", "regular_is_best", "random_is_best"],
)
def test_an_intermediate_optimum_and_its_place(made_up, preset, optima, error, expected):
    assert verdicts(preset, made_up(preset, error)) == expected * optima


def test_no_effect_is_refuted_by_many_trials_and_left_open_by_few(made_up):
    assert verdicts("small_world_fig6", made_up("small_world_fig6", trials=256))[0] == "n"
    assert verdicts("small_world_fig6", made_up("small_world_fig6", trials=4))[0] == "?"


def test_fig3(made_up):
    def as_in_the_paper(grid):
        learns = (grid.n_rewire == 40) | (grid.layers == "5x5")
        return (0.5 - 0.002 * grid.n_rewire) * xr.where(learns & (grid.epoch > 10_000), 0.2, 1)

    assert verdicts("small_world_fig3", made_up("small_world_fig3", as_in_the_paper)) == "yyyy"
    assert verdicts("small_world_fig3", made_up("small_world_fig3")) == "nnnn"


def fig4_as_in_the_paper(grid):
    if grid.patterns == 80:
        return valley(grid.n_rewire, 0)
    return valley(grid.n_rewire, 20) * (1 + grid.epoch / 20_000) ** -(2 if grid.patterns == 5 else 0.5)


def test_fig4(made_up):
    def opposite(grid):
        return valley(grid.n_rewire, 0 if grid.patterns == 20 else 300)

    assert verdicts("small_world_fig4", made_up("small_world_fig4", fig4_as_in_the_paper, trials=64)) == "yyyyyy"
    assert verdicts("small_world_fig4", made_up("small_world_fig4", opposite)) == "nnnnnn"


def test_a_shortened_run_says_nothing_of_later_epochs(made_up):
    assert verdicts("small_world_fig4", made_up("small_world_fig4", fig4_as_in_the_paper, epochs=3000)) == "y-y---"
    for preset in ("small_world_fig3", "small_world_fig5", "small_world_fig6", "small_world_fig7"):
        assert set(verdicts(preset, made_up(preset, epochs=1000))) == {"-"}


def made_up_survey(counts, **means):
    noise = np.random.default_rng(0).normal(1, 0.001, (len(counts), 64))
    variables = {name: (("n_rewire", "trial"), np.reshape(mean, (-1, 1)) * noise) for name, mean in means.items()}
    return xr.Dataset(variables, {"n_rewire": counts})


@pytest.mark.parametrize(("best", "clustering", "expected"), [(20, 2.0, "yyyyy"), (0, 0.5, "nnnnn")])
def test_fig2(best, clustering, expected):
    counts = np.array([0, 10, 20, 30, 300])
    lengths = valley(counts, best)
    survey = made_up_survey(counts, d_global=lengths, d_local=lengths, clustering_ratio=clustering, path_length_ratio=1)
    assert verdicts("small_world_fig2", {"5x5": survey}) == expected


def made_up_table(rows):
    grids = {layers: np.round(count * np.array([0, 0.9, 1, 1.1, 3])) for layers, (count, _) in rows.items()}
    return {
        layers: made_up_survey(counts, d_global=rows[layers][1] * np.array([2, 1.1, 1, 1.1, 2]))
        for layers, counts in grids.items()
    }


def test_table1():
    paper = made_up_table({layers: (row.n_min, row.d_min) for layers, row in scaling.PAPER.items()})
    links = dict(zip(scaling.PAPER, scaling.count_links(list(scaling.PAPER)), strict=True))
    other = made_up_table({layers: (count / 5, count**0.5) for layers, count in links.items()})
    assert verdicts("small_world_table1", paper) == "yyyy"
    assert verdicts("small_world_table1", other) == "nnnn"

    cells = scaling.tables(paper)["Ours beside the paper's"].cells
    assert cells["S (paper's)"].tolist() == [f"{s:.2f} ({s:.2f})" for s in (0.81, 0.88, 0.74, 0.67, 0.69)]
    assert cells["Σ (paper's)"].tolist()[1:] == [f"{s:.2f} ({s:.2f})" for s in (0.34, 0.30, 0.29, 0.29)]


def test_a_landscape_of_our_own_decides_nothing():
    assert verdicts("esla_fig1", {}) == "xxxx"


def per_optimizer(rprop, hls, esla):
    return lambda grid: by(grid.optimizer, esla, rprop=rprop, hls=hls) if "optimizer" in grid.coords else esla


def test_the_esla_tables(made_up):
    paper = made_up(
        "esla_tables",
        convergence=per_optimizer(0.813, 0.9, 0.953),
        run=per_optimizer(900, 500, 200),
        accuracy=per_optimizer(0.98, 0.976, 0.976),
        trials=1000,
    )
    opposite = made_up(
        "esla_tables",
        convergence=per_optimizer(0.99, 0.8, 0.5),
        run=per_optimizer(200, 500, 900),
        accuracy=per_optimizer(0.95, 0.96, 0.9),
        trials=300,
    )
    assert verdicts("esla_tables", paper) == "y" * 10
    assert verdicts("esla_tables", opposite) == "n" * 10
    without_data = {name: result for name, result in paper.items() if name.startswith(("xor", "parity"))}
    assert verdicts("esla_tables", without_data) == "-" * 10


def test_q_is_tuned_on_the_separate_trials_alone(made_up):
    def run(grid):
        return xr.where(grid.q == (1.3 if grid.attrs.get("seed") else 1.1), 100, 1500)

    assert tuned_q(made_up("esla_tables", run=run, trials=64), "xor") == 1.3


@pytest.mark.parametrize(("good_until", "expected"), [(2.25, "yy"), (1.3, "ny"), (1.12, "nn")])
def test_the_range_of_q(made_up, good_until, expected):
    def convergence(grid):
        return xr.where(grid.optimizer == "rprop", 0.7, xr.where(grid.q < good_until, 1.0, 0.1))

    assert verdicts("esla_q_range", made_up("esla_q_range", convergence=convergence, trials=128)) == expected
