"""The claims of Anastasiadis and Magoulas (2006) that survive in our copy's text, as the numbers that they imply."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from swjax.analysis.arms import list_arms
from swjax.analysis.statistics.intervals import Estimate, share_interval
from swjax.replication import margins
from swjax.replication.effects import difference, held_out, lowest, reduction, share_difference
from swjax.replication.esla.benchmark_tables import DATA_SETS, PAPER_Q, PROBLEMS, at_q
from swjax.replication.scores import Results, read
from swjax.replication.verdicts import Check, Claim

NAMES = {"rprop": "Rprop", "hls": "HLS", "esla": "ESLA"}
LANDSCAPE_Q = (1.7, 1.15)  # The figure's q is lost, so these are the paper's for cancer and our default.
GOOD_Q = (1.1, 2.3)
TEMPERATURE = 2.0
THYROID_CONVERGENCE = {"rprop": 0.813, "esla": 0.953}


def _scores(results: Results, problem: str, optimizer: str, metric: str, tuned: bool = True) -> np.ndarray:
    return list_arms(at_q(results, problem, tuned).sel(optimizer=optimizer))[0].scores(metric)


def _fewer_epochs(problem: str, pair: tuple[str, str], tuned: bool, results: Results) -> Estimate:
    return reduction(*(_scores(results, problem, name, "capped_epochs", tuned) for name in pair))


def _convergence(optimizer: str, results: Results) -> Estimate:
    return share_interval(_scores(results, "thyroid1", optimizer, "converged"))


def _extra_convergence(results: Results) -> Estimate:
    return share_difference(*(_scores(results, "thyroid1", name, "converged") for name in ("esla", "rprop")))


def _generalisation(results: Results, problem: str, optimizer: str, if_failed: float) -> np.ndarray:
    converged, accuracy = (_scores(results, problem, optimizer, metric) for metric in ("converged", "test_accuracy"))
    return np.where(converged == 1, accuracy, if_failed)


def _extra_generalisation(problem: str, pair: tuple[str, str], results: Results) -> Estimate:
    return difference(*(_generalisation(results, problem, name, np.nan) for name in pair))


def _extra_performance(results: Results) -> Estimate:
    """ESLA's Performance less Rprop's. Performance is the mean accuracy when a failed trial scores 0."""
    esla, rprop = (_generalisation(results, "thyroid1", name, 0.0) for name in ("esla", "rprop"))
    return difference(esla, rprop).clipped(-1.0, 1.0)


def _convergence_in_range(problem: str, sign: int, results: Results) -> Estimate:
    """ESLA's convergence less Rprop's, at the q in the range that is worst (sign 1) or best (−1) on other trials."""
    converged = read(results, problem, "converged", temperature=TEMPERATURE)
    inside = converged.sel(q=(converged["q"] > GOOD_Q[0]) & (converged["q"] < GOOD_Q[1]))
    chosen = sign * lowest(sign * inside.sel(optimizer="esla"))
    return share_difference(chosen, held_out(inside.sel(optimizer="rprop")[0]))


def _faster(pair: tuple[str, str], problems: Iterable[str], tuned: bool) -> Claim:
    return Claim(
        f"At the {'tuned' if tuned else 'paper’s'} q, {NAMES[pair[0]]} needs fewer epochs than {NAMES[pair[1]]}.",
        [Check(f"{name}, fewer by", partial(_fewer_epochs, name, pair, tuned), margins.LOWER) for name in problems],
    )


def _range_claim(text: str, sign: int) -> Claim:
    return Claim(
        f"{text} between {GOOD_Q[0]} and {GOOD_Q[1]} performs well: ESLA converges about as often as Rprop, or more.",
        [
            Check(f"{name}, more often by", partial(_convergence_in_range, name, sign), margins.ABOUT_AS_OFTEN)
            for name in PROBLEMS
        ],
    )


# These claims are about one surface, whose formula our copy has lost. Our surface cannot test them.
FIG1 = [
    Claim(f"At q = {q}, {text}.", checks=())
    for q in LANDSCAPE_Q
    for text in (
        "HLS and ESLA find the global minimum more often than Rprop",
        "ESLA gets there faster than HLS, with fewer oscillations",
    )
]

_PAIRS = (("hls", "rprop"), ("esla", "rprop"), ("esla", "hls"))
TABLES = [
    *(_faster(pair, PAPER_Q, tuned=False) for pair in _PAIRS),
    *(_faster(pair, PROBLEMS, tuned=True) for pair in _PAIRS),
    Claim(
        "At the tuned q, ESLA generalises as well as Rprop.",
        [
            Check(f"{name}, higher by", partial(_extra_generalisation, name, ("esla", "rprop")), margins.AS_ACCURATE)
            for name in DATA_SETS
        ],
    ),
    Claim(
        "On thyroid, Rprop converges in 81.3% of trials and ESLA in 95.3%.",
        [
            Check(NAMES[name], partial(_convergence, name), margins.same_share(share))
            for name, share in THYROID_CONVERGENCE.items()
        ],
    ),
    Claim(
        "On thyroid, ESLA converges more often than Rprop, and so has the higher Performance.",
        [
            Check("Convergence, higher by", _extra_convergence, margins.MORE_OFTEN),
            Check("Performance, higher by", _extra_performance, margins.MORE_OFTEN),
        ],
    ),
    Claim(
        "On thyroid, the converged runs of Rprop generalise best.",
        [
            Check(
                f"above {NAMES[name]}",
                partial(_extra_generalisation, "thyroid1", ("rprop", name)),
                margins.MORE_ACCURATE,
            )
            for name in ("hls", "esla")
        ],
    ),
]

# The paper's sentence can be read in either way.
Q_RANGE = [_range_claim("Every q", 1), _range_claim("Some q", -1)]
