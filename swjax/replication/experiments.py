"""Every experiment, under the name of its preset: how it runs, what it shows and which claims it tests."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from swjax.analysis.tables import Table
from swjax.replication.esla import claims as esla_claims
from swjax.replication.esla import figures as esla_figures
from swjax.replication.esla import tables as esla_tables
from swjax.replication.jobs import Cuts, Plan, plan_landscape, plan_surveys, plan_sweeps
from swjax.replication.scores import Results
from swjax.replication.small_world import claims, figures, scaling, studies
from swjax.replication.verdicts import Claim


class Experiment(NamedTuple):
    """`quick` drops shapes as well as trials and epochs, since compilation is most of a quick run."""

    source: str
    subject: str
    figure: Callable[[Results], Figure]
    claims: Sequence[Claim] = ()
    tables: Callable[[Results], dict[str, Table]] | None = None
    plan: Callable[[str, Cuts, Path, dict[str, str]], Plan] = plan_sweeps
    quick: Cuts = None


_FEWER = {"trials": 16}
_SHORTER = _FEWER | {"epochs": 3000}
_SHORTEST = _FEWER | {"epochs": 1000}
_TWO_PROBLEMS = dict.fromkeys(("cancer1", "parity3"), _FEWER)

EXPERIMENTS = {
    "small_world_fig1": Experiment("Small-world Fig. 1", "from regular to random", figures.networks, plan=plan_surveys),
    "small_world_fig2": Experiment(
        "Small-world Fig. 2", "connectivity lengths", figures.connectivity_lengths, claims.FIG2, plan=plan_surveys
    ),
    "small_world_table1": Experiment(
        "Small-world Table 1",
        "scaling laws",
        figures.scaling_laws,
        claims.TABLE1,
        scaling.tables,
        plan_surveys,
        quick=dict.fromkeys(("5x5", "5x8", "15x8"), _FEWER),
    ),
    "small_world_fig3": Experiment(
        "Small-world Fig. 3", "depth", figures.depths, claims.FIG3, quick={"": _FEWER | {"layers": ["5x5", "5x8"]}}
    ),
    "small_world_fig4": Experiment(
        "Small-world Fig. 4",
        "number of patterns",
        figures.pattern_counts,
        claims.FIG4,
        quick=dict.fromkeys(("patterns_5", "patterns_20", "patterns_80"), _SHORTER),
    ),
    "small_world_fig5": Experiment(
        "Small-world Fig. 5", "width", figures.widths, claims.FIG5, quick={"narrow": _SHORTER, "wide": _SHORTEST}
    ),
    "small_world_fig6": Experiment(
        "Small-world Fig. 6", "patterns added in turn", figures.sequential, claims.FIG6, quick={"": _FEWER}
    ),
    "small_world_fig7": Experiment(
        "Small-world Fig. 7", "generalisation", figures.generalisation, claims.FIG7, quick={"": _SHORTEST}
    ),
    "esla_fig1": Experiment(
        "ESLA Fig. 1",
        "a landscape with three minima",
        esla_figures.paths,
        esla_claims.FIG1,
        esla_tables.landscape,
        plan_landscape,
        quick={"": {"trials": 500}},
    ),
    "esla_tables": Experiment(
        "ESLA tables",
        "six benchmarks",
        esla_figures.convergence,
        esla_claims.TABLES,
        esla_tables.benchmarks,
        quick=_TWO_PROBLEMS | {f"{problem}_tuning": _FEWER for problem in _TWO_PROBLEMS},
    ),
    "esla_q_range": Experiment(
        "ESLA range of q", "q and temperature", esla_figures.q_maps, esla_claims.Q_RANGE, quick=_TWO_PROBLEMS
    ),
    "esla_ablation": Experiment(
        "ESLA ablation", "no decay, no kick", esla_figures.ablation, (), esla_tables.ablation, quick=_TWO_PROBLEMS
    ),
    "study_controls": Experiment(
        "Study 1",
        "small-worldness, or shorter paths?",
        studies.control_figure,
        tables=studies.control_tables,
        quick={"": _SHORTEST},
    ),
    "study_depth": Experiment(
        "Study 2",
        "does the gain survive other optimisers?",
        studies.depth_figure,
        tables=studies.depth_tables,
        quick={"": _SHORTEST | {"layers": ["5x5"]}},
    ),
}
