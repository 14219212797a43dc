"""The claims of Simard, Nadeau and Kröger (2005), each as the numbers that it implies."""

from collections.abc import Callable
from functools import partial

import xarray as xr

from swjax.analysis.statistics.intervals import Estimate, mean_interval
from swjax.replication import margins
from swjax.replication.effects import difference, held_out, lowest, place_of_minimum, reduction
from swjax.replication.scores import Results, read
from swjax.replication.small_world import scaling
from swjax.replication.verdicts import Check, Claim, Margin

# The iterations that stand for the paper's words. A run that stops sooner gets no verdict on them.
SETTLED, FEW, MANY, VERY_MANY = 1000, 3000, 50_000, 500_000
MANY_FOR_LARGE = 20_000  # 15 neurons a layer, or 200 patterns
TOLERANCE = 0.1  # The error that ends the learning time.
DEPTHS = ("5x5", "5x6", "5x7", "5x8")
REGULAR, RANDOM = 0, -1  # Positions along n_rewire.

# A reader gives scores as [n_rewire, trial].
Reader = Callable[[Results], xr.DataArray]


def _scores(sweep: str, epoch: int | None, metric: str = "error") -> Reader:
    return partial(read, sweep=sweep, metric=metric, epoch=epoch)


def _learning_time(results: Results) -> xr.DataArray:
    """The first recorded iteration with an error under the tolerance, or else the last."""
    read(results, "patterns_20", "error", VERY_MANY)  # A shorter run would cap the times sooner.
    curves = results["patterns_20"]["error_curve"]
    return curves["epoch"].where(curves < TOLERANCE, VERY_MANY).min("epoch").transpose("n_rewire", "trial")


def _intermediate_gain(reader: Reader, end: int, results: Results) -> Estimate:
    scores = reader(results)
    return reduction(lowest(scores[1:-1]), held_out(scores[end]))


def _rewired_gain(reader: Reader, effect: Callable[..., Estimate], results: Results) -> Estimate:
    scores = reader(results)
    return effect(lowest(scores[1:]), held_out(scores[REGULAR]))


def _drop(scores: xr.DataArray, baseline: xr.DataArray) -> Estimate:
    return difference(baseline, scores)


def _gain_at(reader: Reader, count: int, results: Results) -> Estimate:
    scores = reader(results)
    return reduction(scores.sel(n_rewire=count), scores[REGULAR])


def _place(reader: Reader, results: Results) -> Estimate:
    return place_of_minimum(reader(results))


def _progress(layers: str, count: int, results: Results) -> Estimate:
    return reduction(*(read(results, "", "error", epoch, layers=layers, n_rewire=count) for epoch in (MANY, SETTLED)))


def _extra_gain_of_depth(results: Results) -> Estimate:
    deep, shallow = (read(results, "", "error", MANY, layers=layers) for layers in ("5x8", "5x5"))
    return difference(*(errors.sel(n_rewire=0) - errors.sel(n_rewire=40) for errors in (deep, shallow)))


def _excess_over_random(measure: str, results: Results) -> Estimate:
    return mean_interval(read(results, "5x5", f"{measure}_ratio", n_rewire=20).values - 1)


def _intermediate_is_best(text: str, reader: Reader, margin: Margin = margins.LOWER) -> Claim:
    ends = {"below regular": REGULAR, "below random": RANDOM}
    return Claim(text, [Check(label, partial(_intermediate_gain, reader, end), margin) for label, end in ends.items()])


def _optimum(subject: str, count: int, reader: Reader, margin: Margin = margins.LOWER) -> list[Claim]:
    """The two claims that there is an optimum between the ends, and that it lies at about `count`."""
    place = Check("best count", partial(_place, reader), margins.about(count))
    return [
        _intermediate_is_best(f"{subject} is least at an intermediate rewiring.", reader, margin),
        Claim(f"{subject} is least at about {count} rewirings.", [place]),
    ]


FIG2 = [
    *_optimum("On 5x5, D_global", 20, _scores("5x5", None, "d_global"), margins.SHORTER),
    *_optimum("On 5x5, D_local", 20, _scores("5x5", None, "d_local"), margins.SHORTER),
    Claim(
        "At 20 rewirings 5x5 is small-world: more clustered than a random network, with paths about as short.",
        [
            Check("clustering above random", partial(_excess_over_random, "clustering"), margins.MORE_CLUSTERED),
            Check("path length above random", partial(_excess_over_random, "path_length"), margins.PATHS_AS_SHORT),
        ],
    ),
]

_NETWORKS = list(scaling.PAPER)
_PAPER_SLOPE = float(scaling.fit_counts(_NETWORKS, scaling.paper_column("n_min", _NETWORKS))[0])
TABLE1 = [
    Claim(
        "The connectivity length is least at the table's numbers of rewirings.",
        [
            Check(layers, partial(scaling.n_min, layers), margins.within_error_bars(row.n_min, row.n_min_error))
            for layers, row in scaling.PAPER.items()
        ],
    ),
    Claim(
        "The least D_global has the table's values.",
        [
            Check(layers, partial(scaling.d_min, layers), margins.same_length(row.d_min))
            for layers, row in scaling.PAPER.items()
        ],
    ),
    Claim(
        "In large networks the least D_global is proportional to ln(nodes) (Eq. 4).",
        [
            Check(f"S of {layers} above the fit", partial(scaling.departure_from_log_law, layers), margins.SAME_SCALING)
            for layers in scaling.LARGE_NETWORKS
        ],
    ),
    Claim(
        "The rewired fraction at the minimum grows with ln(links) as it does in the table (Eq. 5).",
        [Check("fitted slope", partial(scaling.count_slope, _NETWORKS), margins.about(_PAPER_SLOPE))],
    ),
]

FIG3 = [
    Claim(
        f"After {FEW:,} iterations, 40 rewirings give a lower error than none.",
        [
            Check(
                f"{layers} below regular",
                partial(_gain_at, partial(read, sweep="", metric="error", epoch=FEW, layers=layers), 40),
                margins.LOWER,
            )
            for layers in DEPTHS
        ],
    ),
    Claim(
        f"From {SETTLED:,} to {MANY:,} iterations the regular network learns with 5 layers, and not with 8.",
        [
            Check("fall of 5x5's error", partial(_progress, "5x5", 0), margins.LOWER),
            Check("fall of 5x8's error", partial(_progress, "5x8", 0), margins.NOT_LOWER),
        ],
    ),
    Claim(
        "With 40 rewirings, every depth learns over those iterations.",
        [Check(f"fall of {layers}'s error", partial(_progress, layers, 40), margins.LOWER) for layers in DEPTHS],
    ),
    Claim(
        f"After {MANY:,} iterations, rewiring has gained more with 8 layers than with 5.",
        [Check("extra drop in error", _extra_gain_of_depth, margins.ERROR_GAIN)],
    ),
]

FIG4 = [
    _intermediate_is_best(
        f"With 5 patterns, an intermediate rewiring is best after {FEW:,} iterations.", _scores("early_5", FEW)
    ),
    Claim(
        f"With 5 patterns, rewiring gains little after {VERY_MANY:,} iterations.",
        [
            Check(
                "drop in error",
                partial(_rewired_gain, _scores("patterns_5", VERY_MANY), _drop),
                margins.LITTLE_ERROR_GAIN,
            )
        ],
    ),
    _intermediate_is_best(
        f"With 20 patterns, an intermediate rewiring is best after {FEW:,} iterations.", _scores("early_20", FEW)
    ),
    Claim(
        f"With 20 patterns, 20 rewirings still lower the error after {VERY_MANY:,} iterations.",
        [Check("below regular", partial(_gain_at, _scores("patterns_20", VERY_MANY), 20), margins.LOWER)],
    ),
    Claim(
        f"With 80 patterns, rewiring brings no advantage after {VERY_MANY:,} iterations.",
        [
            Check(
                "below regular",
                partial(_rewired_gain, _scores("patterns_80", VERY_MANY), reduction),
                margins.NOT_LOWER,
            )
        ],
    ),
    _intermediate_is_best(
        f"An intermediate rewiring learns fastest (the abstract; here 20 patterns, to an error of {TOLERANCE}).",
        _learning_time,
    ),
]

FIG5 = [
    *_optimum("On 5x8 with 40 patterns, the error", 30, _scores("narrow", MANY)),
    *_optimum("On 15x8 with 40 patterns, the error", 750, _scores("wide", MANY_FOR_LARGE)),
]
FIG6 = _optimum("With patterns added two at a time, the error", 40, _scores("", MANY))
FIG7 = _optimum("The error on untrained patterns", 40, _scores("", MANY_FOR_LARGE, "test_error"))
