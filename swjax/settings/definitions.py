"""The one definition of every setting: the keywords of `sweep`, the flags and the TOML keys."""

# ruff: noqa: RUF009 (`_setting` makes a field)
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from swjax.arithmetic import ceil_div
from swjax.settings import values
from swjax.settings.values import Choice, Number, Part
from swjax.topology.layers import ENDS
from swjax.training.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from swjax.training.losses import LOSSES
from swjax.training.marks import MAX_EPOCHS

MAX_ARMS = 100_000
MAX_TRIALS_IN_ALL = 10_000_000

Role = Literal["arm", "columns", "options", "one", "run"]


class Setting(NamedTuple):
    """`role` says what a list means, and whether the setting bears on the results.

    A list for an "arm" setting is a dimension, and so is one among "options"; a "columns" setting is itself a list;
    "one" takes a single value; and so does "run", which says only how and where the sweep runs.
    """

    convert: Callable[[Any], Any]
    default: Any
    help: str
    role: Role

    @property
    def description(self) -> str:
        choices = f" One of {', '.join(self.convert.names)}." if isinstance(self.convert, Choice) else ""
        unset = self.default in (None, (), {}) or self.default is False
        return self.help + choices + ("" if unset else f" Default: {self.default}.")


def _setting(convert: Callable[[Any], Any], default: Any, help_text: str, role: Role = "arm") -> Any:
    return dataclasses.field(
        default_factory=lambda: default, metadata={"setting": Setting(convert, default, help_text, role)}
    )


_NOT_NEGATIVE = Number(float, 0)
_PATTERNS = Number(int, 0, 10**7)
_TRIALS = Number(int, 1, MAX_TRIALS_IN_ALL)
Column = str | int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """One checked value of every setting. None leaves the choice to the arm."""

    layers: str | None = _setting(
        values.layers,
        None,
        "Layer widths, input and output included: 5x8 (5 neurons in each of 8 layers), 9-4-2 or 9-4x3-2. "
        "Unset: 5x5 for random_binary and argmax.",
    )
    hidden: str | None = _setting(
        values.hidden, None, "Instead of layers: the hidden widths alone, such as 16-8. Unset: 8 for other tasks."
    )
    wiring: Part = _setting(values.text, "small_world", "A wiring's name, or a file that holds a graph.")
    n_rewire: int | None = _setting(Number(int, 0, 10**8), None, "Rewiring steps. Unset: 0.")
    rewire_fraction: float | None = _setting(
        Number(float, 0, 1000),
        None,
        "Instead of n_rewire: steps for each link of the regular network. For watts_strogatz it is p.",
    )
    wiring_options: Mapping[str, Any] = _setting(
        values.options, {}, "Further arguments for your own wiring function. A list makes a dimension.", "options"
    )
    ends: str | None = _setting(
        Choice(ENDS), None, f"How inputs and outputs attach to a graph of hidden neurons. Unset: {ENDS[0]}."
    )
    directed: bool | None = _setting(
        values.boolean, None, "Whether a graph file's links have directions, where the file leaves it open.", "one"
    )
    density: float | None = _setting(
        Number(float, 0, 1, exclusive=True), None, "The share of the regular network's links that an arm has. Unset: 1."
    )
    allocation: str | None = _setting(
        values.allocation,
        None,
        "How the layers share those links: erdos_renyi, uniform, or a density for each layer after the input, as in "
        "0.01/0.11/1. Unset: erdos_renyi.",
    )
    task: Part = _setting(values.text, "random_binary", "A generated task, a PROBEN1 name, or a file.")
    patterns: int | None = _setting(_PATTERNS, None, "Training patterns of random_binary (unset: 20) and argmax (200).")
    add_patterns: int = _setting(
        _PATTERNS, 0, "Add this many patterns in each of a run of equal stages; 0 trains on all at once."
    )
    target: Column | None = _setting(
        values.column, None, "The column of a table to predict: a name, or a number from 1."
    )
    drop: tuple[Column, ...] = _setting(values.column, (), "Columns to leave out.", "columns")
    keep: tuple[Column, ...] = _setting(
        values.column, (), "Columns to use although they seem to give the target away.", "columns"
    )
    categorical: tuple[Column, ...] = _setting(values.column, (), "Columns whose values name categories.", "columns")
    missing: tuple[str, ...] = _setting(
        values.marker, (), "Further marks of a missing value: MARK, or COLUMN:MARK.", "columns"
    )
    group: Column | None = _setting(
        values.column, None, "A column that names subjects, whose rows then stay in one part of each split.", "one"
    )
    problem: str | None = _setting(
        Choice(("classification", "regression")), None, "What the target is. Unset: inferred.", "one"
    )
    header: bool | None = _setting(
        values.boolean, None, "Whether a table names its columns: true or false. Unset: inferred.", "one"
    )
    decimal: str | None = _setting(values.decimal, None, "A table's decimal mark: . or , Unset: inferred.", "one")
    test_file: str | None = _setting(values.text, None, "A second table that holds the test rows.", "one")
    split: str | None = _setting(
        values.split, None, "The shares of training, validation and test rows, as in 0.8/0.1/0.1. Unset: 0.5/0.25/0.25."
    )
    order: str | None = _setting(
        Choice(("shuffled", "time")),
        None,
        "Whether a table is split at random or by its dates. Unset: time if its rows are in date order.",
    )
    optimizer: Part | None = _setting(values.text, None, "An optimiser's name. Unset: esla, or adam with a batch_size.")
    learning_rate: float | None = _setting(
        _NOT_NEGATIVE,
        None,
        "For the Rprop family, the first step size. Unset: 0.1 for those, 0.01 for adam, and what is stable for sgd.",
    )
    learning_rate_schedule: str | None = _setting(
        Choice(("constant", "cosine", "step")),
        None,
        "How the rate falls: by a cosine to 0, or tenfold after each third of training. Unset: constant.",
    )
    momentum: float | None = _setting(values.momentum, None, "The momentum of sgd. Unset: none.")
    q: float | None = _setting(
        Number(float, 1, 10), None, "The Tsallis index. Unset: 1.15 for esla, 1.2 with restarts, 1.7 for hls."
    )
    temperature: float | None = _setting(
        Number(float, 0, exclusive=True), None, "The first temperature of hls and esla. Unset: 2."
    )
    weight_decay: float | None = _setting(_NOT_NEGATIVE, None, "The decay μ of hls and esla. Unset: 0.01.")
    kick: float | None = _setting(_NOT_NEGATIVE, None, "The kick ρ of hls and esla. Unset: 0.4.")
    loss: str | None = _setting(
        Choice(tuple(LOSSES)), None, "What training lowers. Unset: cross_entropy for your own classes, else squared."
    )
    reduction: str | None = _setting(
        Choice(("sum", "mean")), None, "Whether the loss is summed or averaged over a batch's rows. Unset: sum."
    )
    l2: float | None = _setting(_NOT_NEGATIVE, None, "A penalty of ½ l2 Σ w² on the weights, not the biases. Unset: 0.")
    activation: str | None = _setting(
        Choice(tuple(ACTIVATIONS)), None, "The activation of the hidden neurons. Unset: sigmoid."
    )
    output_activation: str | None = _setting(
        Choice(tuple(OUTPUT_ACTIVATIONS)),
        None,
        "Unset: linear for regression, softmax for several classes under cross_entropy, else sigmoid.",
    )
    init_scale: float | None = _setting(
        Number(float, 0, 1000),
        None,
        "Initial weights and biases are uniform in ± this. Unset: by each neuron's fan-in on your own data, else 0.5.",
    )
    batch_size: int | None = _setting(
        _PATTERNS, None, "The rows in a batch, reshuffled each epoch. Unset: 0, which is the full batch."
    )
    epochs: int | None = _setting(
        Number(int, 0, MAX_EPOCHS), None, "The most epochs that a trial takes. Unset: 2000.", "one"
    )
    target_mse: float | None = _setting(
        _NOT_NEGATIVE, None, "A trial ends when its mean squared training error is this low."
    )
    max_generalization_loss: float | None = _setting(
        _NOT_NEGATIVE, None, "Stop when validation error is this many percent above its least; 5 is GL5."
    )
    trials: int = _setting(_TRIALS, 64, "Trials in each arm.", "one")
    repeats: int = _setting(_TRIALS, 1, "How many of those trials share each graph.", "one")
    seed: int = _setting(Number(int, 0, 2**32 - 1), 0, "With a trial's number, fixes all its draws.")
    out: str | None = _setting(values.text, None, "The folder of the run. The same settings there resume it.", "run")
    platform: str | None = _setting(
        Choice(("cpu", "gpu", "tpu")), None, "Where to train; it fails if there is none. Unset: JAX's choice.", "run"
    )
    shard: tuple[int, int] | None = _setting(
        values.shard, None, "i/n: do share i, counted from 0, of n processes that write to one folder.", "run"
    )
    distributed: bool = _setting(values.boolean, False, "Take the share from jax.distributed.", "run")
    coordinator: str | None = _setting(
        values.text, None, "host:port for distributed, with shard, where no cluster is detected.", "run"
    )
    dry_run: bool = _setting(
        values.boolean, False, "Print the arms, the memory and an estimated time; train nothing.", "run"
    )
    progress: bool = _setting(values.boolean, True, "Show a progress bar.", "run")

    @property
    def n_graphs(self) -> int:
        return ceil_div(self.trials, self.repeats)


SETTINGS: dict[str, Setting] = {field.name: field.metadata["setting"] for field in dataclasses.fields(Settings)}

GRAPH_SETTINGS = (
    *("layers", "wiring", "n_rewire", "rewire_fraction", "wiring_options"),
    *("ends", "directed", "density", "allocation", "trials", "seed"),
)
TABLE_SETTINGS = (
    *("target", "drop", "keep", "categorical", "missing", "group"),
    *("problem", "header", "decimal", "test_file", "split", "order"),
)
