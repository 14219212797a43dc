"""The experiments, each under the name of its preset: how it runs, what it shows and which claims it tests."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from swjax.analysis.text_tables import Table
from swjax.replication import sparse
from swjax.replication.esla import benchmark_tables as esla_tables
from swjax.replication.esla import claims as esla_claims
from swjax.replication.esla import figures as esla_figures
from swjax.replication.jobs import (
    Cuts,
    Plan,
    Request,
    Tuning,
    plan_connectivity,
    plan_landscape,
    plan_on_connectome,
    plan_survey,
    plan_sweeps,
)
from swjax.replication.scores import Results
from swjax.replication.small_world import claims, figures, scaling
from swjax.replication.small_world.readings import OF_LEARNING, OF_PATHS, OF_PATHS_AND_SUBGRAPHS, Reading
from swjax.replication.studies import controls, depth, questions, rates, shortcuts
from swjax.replication.verdicts import Claim


class Experiment(NamedTuple):
    """An experiment of a paper, or a study.

    Attributes:
        quick: The cuts of a quick run. They drop shapes too, since compiling is most of such a run.
        answer: Gives the outcome in a few sentences, for an experiment that has no claims to judge.
    """

    source: str
    subject: str
    figure: Callable[[Results], Figure]
    claims: Sequence[Claim] = ()
    tables: Callable[[Results], dict[str, Table]] = lambda _: {}
    plan: Callable[[Request], Plan] = plan_sweeps
    quick: Cuts = None
    readings: Sequence[Reading] = ()
    answer: Callable[[Results], str] | None = None


_FEWER = {"trials": 16}
_SHORTER = _FEWER | {"epochs": 3000}
_SHORTEST = _FEWER | {"epochs": 1000}
_TWO_PROBLEMS = dict.fromkeys(("cancer1", "parity3"), _FEWER)
_AT_REPORTED_Q = partial(plan_sweeps, tuning=Tuning("q", esla_tables.run_at_reported_q))
_BEST_RATES = Tuning(rates.RATE, rates.run_at_best_rates)
_AT_BEST_RATES = partial(plan_sweeps, tuning=_BEST_RATES)
_ONE_EPOCH = {"trials": 2, "epochs": 1}
_OF_HIDDEN_GRAPH = {
    "hidden_clustering": "clustering",
    "hidden_path_length": "path length",
    "small_world_index": "σ",
    "degree_heterogeneity": "spread of degrees",
}


def _question(preset: str, source: str, subject: str) -> Experiment:
    """A study on MNIST and Fashion-MNIST, whose preset lists the comparisons that answer it."""
    return Experiment(
        source,
        subject,
        partial(questions.figure, preset),
        tables=partial(questions.tables, preset),
        plan=_AT_BEST_RATES,
        quick={"mnist": _ONE_EPOCH | {"learning_rate": [0.015]}},
        answer=partial(questions.answer, preset),
    )


EXPERIMENTS = {
    "small_world_fig1": Experiment("Small-world Fig. 1", "from regular to random", figures.networks, plan=plan_survey),
    "small_world_fig2": Experiment(
        "Small-world Fig. 2",
        "connectivity lengths",
        figures.connectivity_lengths,
        claims.FIG2,
        plan=plan_connectivity,
        quick={"5x5": {"trials": 256}},
        readings=OF_PATHS_AND_SUBGRAPHS,
    ),
    "small_world_table1": Experiment(
        "Small-world Table 1",
        "scaling laws",
        figures.scaling_laws,
        claims.TABLE1,
        scaling.tables,
        plan_connectivity,
        quick=dict.fromkeys(("5x5", "5x8", "15x8"), _FEWER),
        readings=OF_PATHS,
    ),
    "small_world_fig3": Experiment(
        "Small-world Fig. 3",
        "depth",
        figures.depths,
        claims.FIG3,
        quick={"": _FEWER | {"layers": ["5x5", "5x8"]}},
        readings=OF_LEARNING,
    ),
    "small_world_fig4": Experiment(
        "Small-world Fig. 4",
        "number of patterns",
        figures.pattern_counts,
        claims.FIG4,
        quick=dict.fromkeys(("early_5", "early_20", "patterns_5", "patterns_20", "patterns_80"), _SHORTER),
        readings=OF_LEARNING,
    ),
    "small_world_fig5": Experiment(
        "Small-world Fig. 5",
        "width",
        figures.widths,
        claims.FIG5,
        quick={"narrow": _SHORTER, "wide": _SHORTEST},
        readings=OF_LEARNING,
    ),
    "small_world_fig6": Experiment(
        "Small-world Fig. 6",
        "patterns added in turn",
        figures.sequential,
        claims.FIG6,
        quick={"": _FEWER},
        readings=OF_LEARNING,
    ),
    "small_world_fig7": Experiment(
        "Small-world Fig. 7",
        "generalisation",
        figures.generalisation,
        claims.FIG7,
        quick={"": _SHORTEST},
        readings=OF_LEARNING,
    ),
    "esla_fig1": Experiment(
        "ESLA Fig. 1",
        "an illustration, on a landscape that we made",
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
        _AT_REPORTED_Q,
        quick=_TWO_PROBLEMS,
    ),
    "esla_q_range": Experiment(
        "ESLA range of q", "q and temperature", esla_figures.q_maps, esla_claims.Q_RANGE, quick=_TWO_PROBLEMS
    ),
    "esla_ablation": Experiment(
        "ESLA ablation", "no decay, no kick", esla_figures.ablation, (), esla_tables.ablation, quick=_TWO_PROBLEMS
    ),
    "sparse_published": Experiment(
        "SNIP and RigL",
        "our errors beside the published ones",
        sparse.figure,
        tables=sparse.tables,
        plan=partial(plan_sweeps, complete=sparse.complete),
        quick=dict.fromkeys(("dense", "snip", "rigl"), _ONE_EPOCH),
        answer=sparse.answer,
    ),
    "study_rewiring": _question("study_rewiring", "Study 1", "does the paper's rewiring help a sparse network?"),
    "study_small_world": _question("study_small_world", "Study 2", "does a true small world win?")._replace(
        tables=partial(questions.tables, "study_small_world", measures=_OF_HIDDEN_GRAPH)
    ),
    "study_shortcuts": _question("study_shortcuts", "Study 3", "do SET and RigL gain by shortcuts?")._replace(
        plan=partial(plan_sweeps, tuning=Tuning(rates.RATE, shortcuts.run_and_measure)),
        tables=shortcuts.tables,
        answer=shortcuts.answer,
    ),
    "study_worm": _question("study_worm", "Study 4", "does the worm beat its own shuffles?")._replace(
        plan=partial(plan_on_connectome, tuning=_BEST_RATES)
    ),
    "study_controls": Experiment(
        "Study 5",
        "small-worldness, or shorter paths?",
        controls.figure,
        tables=controls.tables,
        plan=_AT_BEST_RATES,
        quick=dict.fromkeys(("paper_rate", "best_rate"), _SHORTEST),
    ),
    "study_depth": Experiment(
        "Study 6",
        "does the gain survive other optimisers?",
        depth.figure,
        tables=depth.tables,
        plan=_AT_BEST_RATES,
        quick={"": _SHORTEST | {"layers": ["5x5"], "optimizer": ["sgd", "adam"]}},
    ),
}
