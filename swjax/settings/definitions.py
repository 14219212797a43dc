"""The one definition of every setting: the keywords of `sweep`, the flags and the TOML keys."""

# ruff: noqa: RUF009 (`_setting` makes a field)
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from swjax.arithmetic import ceil_div
from swjax.settings import values
from swjax.settings.values import Choice, Number, Part
from swjax.topology.draws.revival import DEAD_NEURON_RULES
from swjax.topology.embedding_names import CONTROLS, DEFAULT_NODE_WIDTH, DEFAULT_ROUNDS, EMBEDDINGS
from swjax.topology.ends import ends_as_text
from swjax.topology.layers import ENDS, MAX_NEURONS
from swjax.training.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from swjax.training.losses import LOSSES
from swjax.training.marks import MAX_EPOCHS
from swjax.training.plasticity.published import RULES
from swjax.training.plasticity.rules import (
    DEFAULT_DROP_FRACTION,
    DEFAULT_EPOCHS_BETWEEN_CHANGES,
    DEFAULT_PRUNE_FRACTION,
    DEFAULT_UPDATE_UNTIL,
    DROP_SCHEDULES,
    MOST_DEFAULT_UPDATE_EVERY,
    REGROW,
)
from swjax.training.rates import RATE_SCHEDULES

MAX_ARMS = 100_000
MAX_TRIALS_IN_ALL = 10_000_000

Role = Literal["arm", "columns", "options", "one", "run"]
PartName = Literal["wiring", "task", "optimizer", "plasticity"]
Column = str | int

PART_NAMES: tuple[PartName, ...] = ("wiring", "task", "optimizer", "plasticity")


class Setting(NamedTuple):
    """The definition of one setting.

    Attributes:
        convert: Checks and converts one value, given as text or as a Python value.
        role: What a list means. For an "arm" setting it is a dimension, and so is a list among "options". A "columns"
            setting is itself a list. "one" takes a single value. So does "run", which says only how and where the
            sweep runs, and leaves its trials as they are.
        part: The kind of part that may take the setting. It then counts only in the arms whose part reports that it
            used it. A setting without a part counts in every arm.
    """

    convert: Callable[[Any], Any]
    default: Any
    help: str
    role: Role = "arm"
    part: PartName | None = None

    @property
    def description(self) -> str:
        """The help, followed by the choices and the default."""
        sentences = [self.help]
        if isinstance(self.convert, Choice):
            sentences.append(f"One of {', '.join(self.convert.names)}.")
        if values.is_set(self.default) and self.default is not False:
            sentences.append(f"Default: {self.default}.")
        return " ".join(sentences)


def _setting(
    convert: Callable[[Any], Any],
    help_text: str,
    *,
    default: Any = None,
    role: Role = "arm",
    part: PartName | None = None,
) -> Any:
    setting = Setting(convert, default, help_text, role, part)
    return dataclasses.field(default_factory=lambda: default, metadata={"setting": setting})


def _columns(convert: Callable[[Any], Any], help_text: str) -> Any:
    return _setting(convert, help_text, default=(), role="columns", part="task")


_NOT_NEGATIVE = Number(float, 0)
_PATTERNS = Number(int, 0, 10**7)
_TRIALS = Number(int, 1, MAX_TRIALS_IN_ALL)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """One checked value of every setting. None leaves the choice to the arm."""

    # The network.
    layers: str | None = _setting(
        values.layers,
        "The layers' widths, input and output included: 5x8 (5 neurons in each of 8 layers), 9-4-2 or 9-4x3-2. "
        "Unset: 5x5 for random_binary and argmax.",
    )
    hidden: str | None = _setting(
        values.hidden,
        "Instead of layers: the hidden widths alone, such as 16-8. Unset: 300-100 for mnist and fashion_mnist, and 8 "
        "for other tasks.",
    )
    wiring: Part = _setting(values.text, "A wiring's name, or a file that holds a graph.", default="small_world")
    n_rewire: int | None = _setting(Number(int, 0, 10**8), "The number of rewiring steps. Unset: 0.", part="wiring")
    rewire_fraction: float | None = _setting(
        Number(float, 0, 1000),
        "Instead of n_rewire: the steps for each link of the regular network. For watts_strogatz it is the "
        "probability p, and for modular the share of links between modules; both are 0.1 if unset.",
        part="wiring",
    )
    wiring_options: Mapping[str, Any] = _setting(
        values.options,
        "Further arguments for your wiring function. A list among them is a dimension.",
        default={},
        role="options",
        part="wiring",
    )
    dead_neurons: str | None = _setting(
        Choice(DEAD_NEURON_RULES),
        "Whether a built-in wiring moves links so that every neuron lies on a path from an input to an output. Unset: "
        "revive for the families of graphs, and keep for the others.",
        part="wiring",
    )
    embedding: str | None = _setting(
        Choice(EMBEDDINGS),
        "How your graph becomes hidden neurons: as it is, without the links that run backward, or repeated over "
        f"several layers. Unset: {EMBEDDINGS[0]}.",
        part="wiring",
    )
    rounds: int | None = _setting(
        Number(int, 2, MAX_NEURONS), f"The hidden layers of an unrolled graph. Unset: {DEFAULT_ROUNDS}.", part="wiring"
    )
    node_width: int | None = _setting(
        Number(int, 1, MAX_NEURONS),
        f"The neurons that a node of an unrolled graph has in each layer. Unset: {DEFAULT_NODE_WIDTH}.",
        part="wiring",
    )
    ends: str | None = _setting(
        ends_as_text,
        "The nodes of your graph that the inputs feed, and those that feed the outputs: all, sources_sinks, or their "
        f"names, as in A,B/Y,Z. Unset: {ENDS[0]}.",
        part="wiring",
    )
    control: str | None = _setting(
        Choice(CONTROLS),
        "What replaces your graph in each trial: a shuffle that keeps its degrees, as many random links, or no links. "
        f"Unset: {CONTROLS[0]}.",
        part="wiring",
    )
    directed: bool | None = _setting(
        values.boolean,
        "Whether a graph file's links have directions, where the file leaves it open.",
        role="one",
        part="wiring",
    )
    link_kinds: tuple[str, ...] = _setting(
        values.text,
        "The kinds of link to read from an edge list. KIND:both runs both ways, as in chemical,electrical:both.",
        default=(),
        role="columns",
        part="wiring",
    )
    sheet: str | None = _setting(
        values.text,
        "The sheet of a workbook, or the variable of a MATLAB or NumPy file, that holds your graph or your data.",
        part="wiring",
    )
    density: float | None = _setting(
        Number(float, 0, 1, exclusive=True),
        "The share of the regular network's links that an arm has. Your graph keeps all its links, and this share of "
        "those from the inputs and to the outputs. A rule that prunes ends with as many. Unset: 1.",
        part="wiring",
    )
    allocation: str | None = _setting(
        values.allocation,
        "How the layers share those links: erdos_renyi, uniform, or a density for each layer after the input, as in "
        "0.01/0.11/1. Unset: erdos_renyi.",
        part="wiring",
    )

    # How the wiring learns.
    plasticity: Part = _setting(
        values.text, f"The rule by which the wiring changes: {', '.join(RULES)}.", default="static"
    )
    update_every: int | None = _setting(
        Number(int, 1, 10**9),
        f"The steps between two changes of wiring. Unset: those of {DEFAULT_EPOCHS_BETWEEN_CHANGES} epochs, "
        f"but at most {MOST_DEFAULT_UPDATE_EVERY}.",
        part="plasticity",
    )
    update_until: float | None = _setting(
        Number(float, 0, 1, exclusive=True),
        f"The share of training after which the wiring stays as it is. Unset: {DEFAULT_UPDATE_UNTIL}.",
        part="plasticity",
    )
    drop_fraction: float | None = _setting(
        Number(float, 0, 1),
        f"The share of a layer's links that the first change moves. Unset: {DEFAULT_DROP_FRACTION}.",
        part="plasticity",
    )
    drop_schedule: str | None = _setting(
        Choice(DROP_SCHEDULES),
        "Whether the share that moves falls to 0 along half a cosine, or stays. Unset: cosine.",
        part="plasticity",
    )
    prune_fraction: float | None = _setting(
        Number(float, 0, 1, exclusive=True),
        f"The share of the links that each round of lottery prunes. Unset: {DEFAULT_PRUNE_FRACTION}.",
        part="plasticity",
    )
    rewind: int | None = _setting(
        Number(int, 0, 10**9),
        "The step of lottery's first round whose weights the later rounds return to. Unset: 0.",
        part="plasticity",
    )
    regrow: str | None = _setting(
        Choice(REGROW),
        "Whether a new link joins adjacent layers, or may run forward to any later one. Unset: adjacent.",
        part="plasticity",
    )
    track: Mapping[str, Any] | None = _setting(
        values.functions,
        "Functions that take a Network and give a number, by name. Each becomes a curve of the result.",
        role="one",
    )

    # The data.
    task: Part = _setting(
        values.text, "A generated task, mnist, fashion_mnist, a PROBEN1 name, or a file.", default="random_binary"
    )
    patterns: int | None = _setting(
        _PATTERNS, "The number of training patterns. Unset: 20 for random_binary, and 200 for argmax.", part="task"
    )
    add_patterns: int = _setting(
        _PATTERNS, "Train in equal stages, each of which adds this many patterns; 0 trains on all at once.", default=0
    )
    target: Column | None = _setting(
        values.column,
        "The column of a table to predict: a name, or a number from 1. In a .mat or .npz file, the variable.",
        part="task",
    )
    drop: tuple[Column, ...] = _columns(values.column, "Columns to leave out.")
    keep: tuple[Column, ...] = _columns(values.column, "Columns to use although they seem to give the target away.")
    categorical: tuple[Column, ...] = _columns(values.column, "Columns whose values name categories.")
    missing: tuple[str, ...] = _columns(values.marker, "Further marks of a missing value: MARK, or COLUMN:MARK.")
    group: Column | None = _setting(
        values.column,
        "A column that names subjects, whose rows then stay in one part of each split.",
        role="one",
        part="task",
    )
    problem: str | None = _setting(
        Choice(("classification", "regression")), "What the target is. Unset: inferred.", role="one", part="task"
    )
    header: bool | None = _setting(
        values.boolean, "Whether a table names its columns: true or false. Unset: inferred.", role="one", part="task"
    )
    decimal: str | None = _setting(
        values.decimal, "A table's decimal mark, a point or a comma. Unset: inferred.", role="one", part="task"
    )
    test_file: str | None = _setting(values.text, "A second table that holds the test rows.", role="one", part="task")
    split: str | None = _setting(
        values.split,
        "The shares of training, validation and test rows, as in 0.8/0.1/0.1. Unset: 0.5/0.25/0.25.",
        part="task",
    )
    order: str | None = _setting(
        Choice(("shuffled", "time")),
        "Whether a table is split at random or by its dates. Unset: time if its rows are in date order.",
        part="task",
    )

    # The optimiser.
    optimizer: Part | None = _setting(values.text, "An optimiser's name. Unset: esla, or adam with a batch_size.")
    learning_rate: float | None = _setting(
        _NOT_NEGATIVE,
        "The learning rate, or the first step size of the Rprop family. Unset: 0.1 for that family, 0.01 for adam "
        "and adamw, and a stable rate for sgd.",
        part="optimizer",
    )
    learning_rate_schedule: str | None = _setting(
        Choice(tuple(RATE_SCHEDULES)),
        "How the rate falls: by a cosine to 0, or tenfold after each third of training. The Rprop family has no rate "
        "to lower. Unset: constant.",
    )
    momentum: float | None = _setting(values.momentum, "The momentum of sgd, below 1. Unset: none.", part="optimizer")
    q: float | None = _setting(
        Number(float, 1, 10),
        "The Tsallis index. Unset: 1.15 for esla, 1.2 with restarts, 1.7 for hls.",
        part="optimizer",
    )
    temperature: float | None = _setting(
        Number(float, 0, exclusive=True), "The first temperature of hls and esla. Unset: 2.", part="optimizer"
    )
    weight_decay: float | None = _setting(
        _NOT_NEGATIVE,
        "The decay μ of hls and esla, or the decay of adamw. Unset: 0.01 for hls and esla on a summed loss, and "
        "0.0001 for adamw.",
        part="optimizer",
    )
    kick: float | None = _setting(_NOT_NEGATIVE, "The kick ρ of hls and esla. Unset: 0.4.", part="optimizer")

    # Training.
    loss: str | None = _setting(
        Choice(tuple(LOSSES)), "What training lowers. Unset: cross_entropy for the classes of your data, else squared."
    )
    reduction: str | None = _setting(
        Choice(("sum", "mean")), "Whether the loss is summed or averaged over a batch's rows. Unset: sum."
    )
    l2: float | None = _setting(_NOT_NEGATIVE, "A penalty of ½ l2 Σ w² on the weights, not the biases. Unset: 0.")
    activation: str | None = _setting(
        Choice(tuple(ACTIVATIONS)), "The activation of the hidden neurons. Unset: sigmoid."
    )
    output_activation: str | None = _setting(
        Choice(tuple(OUTPUT_ACTIVATIONS)),
        "The activation of the outputs. Unset: linear for regression, softmax for several classes under "
        "cross_entropy, else sigmoid.",
    )
    init_scale: float | None = _setting(
        Number(float, 0, 1000),
        "Initial weights and biases are uniform in ± this. Unset: by each neuron's fan-in on your data, else 0.5.",
    )
    batch_size: int | None = _setting(
        _PATTERNS, "The rows in a batch, reshuffled each epoch. Unset: 0, which is the full batch."
    )
    epochs: int | None = _setting(
        Number(int, 0, MAX_EPOCHS), "The most epochs that a trial takes. Unset: 2000.", role="one"
    )
    target_mse: float | None = _setting(_NOT_NEGATIVE, "A trial ends when its mean squared training error is this low.")
    max_generalization_loss: float | None = _setting(
        _NOT_NEGATIVE, "A trial ends when its validation error is this many percent above its least; 5 is GL5."
    )
    trials: int = _setting(_TRIALS, "The number of trials in each arm.", default=64, role="one")
    repeats: int = _setting(_TRIALS, "How many of those trials share each graph.", default=1, role="one")
    seed: int = _setting(Number(int, 0, 2**32 - 1), "The seed and a trial's number fix all its draws.", default=0)

    # How and where the sweep runs.
    out: str | None = _setting(values.text, "The folder of the run. The same settings there resume it.", role="run")
    platform: str | None = _setting(
        Choice(("cpu", "gpu", "tpu")), "Where to train; it fails if there is none. Unset: JAX's choice.", role="run"
    )
    shard: tuple[int, int] | None = _setting(
        values.shard, "i/n: do share i, counted from 0, of n processes that write to one folder.", role="run"
    )
    distributed: bool = _setting(values.boolean, "Take the share from jax.distributed.", default=False, role="run")
    coordinator: str | None = _setting(
        values.text, "The host:port for distributed, with shard, where no cluster is detected.", role="run"
    )
    dry_run: bool = _setting(
        values.boolean, "Print the arms, the memory and an estimated time; train nothing.", default=False, role="run"
    )
    progress: bool = _setting(values.boolean, "Show a progress bar.", default=True, role="run")

    @property
    def n_graphs(self) -> int:
        """The number of graphs that an arm's trials need."""
        return ceil_div(self.trials, self.repeats)


SETTINGS: dict[str, Setting] = {field.name: field.metadata["setting"] for field in dataclasses.fields(Settings)}


def settings_of(part: PartName) -> tuple[str, ...]:
    """The names of the settings that this kind of part may take."""
    return tuple(name for name, setting in SETTINGS.items() if setting.part == part)


GRAPH_SETTINGS = ("layers", "wiring", *settings_of("wiring"), "trials", "seed")
TABLE_SETTINGS = tuple(name for name in settings_of("task") if name != "patterns")
