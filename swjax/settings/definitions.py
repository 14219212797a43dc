"""The one set of settings: the keywords of `sweep`, the flags and the TOML keys. Imports no JAX."""

import os
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.settings import values
from swjax.settings.values import Choice, Number, Own
from swjax.training.marks import MAX_EPOCHS

MAX_ARMS = 100_000
MAX_TRIALS_IN_ALL = 10_000_000

OPTIMIZERS = ("sgd", "adam", "rprop", "hls", "esla", "rprop_restart", "esla_restart")
WIRINGS = (
    *("small_world", "mlp", "all_forward", "random_dag", "degree_shuffle", "span_shuffle"),
    *("newman_watts", "cut_only", "residual", "input_output"),
)
ACTIVATIONS = ("sigmoid", "tanh", "relu", "softsign", "linear")

Settings = dict[str, Any]


class Setting(NamedTuple):
    """`role` says what a list means, and whether the setting bears on the results.

    A list for an "arm" setting is a dimension; a "columns" setting is itself a list; "one" takes a single value; and
    so does "run", which says only how and where the sweep runs.
    """

    convert: Callable[[Any], Any]
    default: Any
    help: str
    role: Literal["arm", "columns", "one", "run"] = "arm"


_POSITIVE, _NOT_NEGATIVE = Number(float, 0, exclusive=True), Number(float, 0)
_PATTERNS = Number(int, 0, 10**7)

SETTINGS = {
    "layers": Setting(
        values.layers, None, "Layer widths, input and output included: 5x8 or 9-4-2. Unset: 5x5 for a generated task."
    ),
    "hidden": Setting(
        values.hidden, None, "Instead of layers: the hidden widths alone, such as 16-8. Unset: 8 for parity and data."
    ),
    "wiring": Setting(Choice(WIRINGS), "small_world", f"One of {', '.join(WIRINGS)}."),
    "n_rewire": Setting(Number(int, 0, 10**8), None, "Rewiring steps. Unset: 0."),
    "rewire_fraction": Setting(
        Number(float, 0, 1000), None, "Instead of n_rewire: steps for each link of the regular network."
    ),
    "task": Setting(
        values.text, "random_binary", "random_binary, argmax, parity, parity3, xor, a PROBEN1 name, or a file."
    ),
    "patterns": Setting(_PATTERNS, None, "Training patterns of random_binary (unset: 20) and argmax (200)."),
    "add_patterns": Setting(
        _PATTERNS, 0, "Add this many patterns in each of a run of equal stages; 0 trains on all at once."
    ),
    "target": Setting(values.column, None, "The column of a table to predict: a name, or a number from 1."),
    "drop": Setting(values.column, (), "Columns to leave out.", "columns"),
    "keep": Setting(values.column, (), "Columns to keep although they look like ids.", "columns"),
    "categorical": Setting(values.column, (), "Columns of numbers that name categories.", "columns"),
    "missing": Setting(values.marker, (), "Further marks of a missing value: MARK, or COLUMN:MARK.", "columns"),
    "problem": Setting(
        Choice(("classification", "regression")), None, "classification or regression. Unset: inferred.", "one"
    ),
    "header": Setting(
        values.boolean, None, "Whether a table names its columns: true or false. Unset: inferred.", "one"
    ),
    "decimal": Setting(Choice((".", ",")), None, "A table's decimal mark. Unset: inferred.", "one"),
    "test_file": Setting(values.text, None, "A second table that holds the test rows.", "one"),
    "optimizer": Setting(Choice(OPTIMIZERS), "esla", f"One of {', '.join(OPTIMIZERS)}."),
    "learning_rate": Setting(
        _NOT_NEGATIVE, None, "Unset: 0.02 for sgd (less for large batches), 0.01 for adam, else a first step of 0.1."
    ),
    "q": Setting(
        Number(float, 1, 10), None, "The Tsallis index. Unset: 1.15 for esla, 1.2 with restarts, 1.7 for hls."
    ),
    "temperature": Setting(_POSITIVE, None, "The first temperature of hls and esla. Unset: 2."),
    "weight_decay": Setting(_NOT_NEGATIVE, None, "The decay μ of hls and esla. Unset: 0.01."),
    "kick": Setting(_NOT_NEGATIVE, None, "The kick ρ of hls and esla. Unset: 0.4."),
    "activation": Setting(Choice(ACTIVATIONS), "sigmoid", f"Of the hidden neurons: {', '.join(ACTIVATIONS)}."),
    "output_activation": Setting(Choice(ACTIVATIONS), None, "Unset: linear for regression, else sigmoid."),
    "init_scale": Setting(Number(float, 0, 1000), 0.5, "Initial weights and biases are uniform in ± this."),
    "batch_size": Setting(_PATTERNS, 0, "Patterns in a batch, reshuffled each epoch; 0 is the full batch."),
    "epochs": Setting(Number(int, 0, MAX_EPOCHS), 2000, "The most epochs that a trial takes.", "one"),
    "target_mse": Setting(_NOT_NEGATIVE, None, "A trial ends when its mean squared training error is this low."),
    "max_generalization_loss": Setting(
        _NOT_NEGATIVE, None, "Stop when validation error is this many percent above its least; 5 is GL5."
    ),
    "trials": Setting(Number(int, 1, MAX_TRIALS_IN_ALL), 64, "Trials in each arm.", "one"),
    "seed": Setting(Number(int, 0, 2**32 - 1), 0, "With a trial's number, fixes all its draws."),
    "out": Setting(values.text, None, "The folder of the run. The same settings there resume it.", "run"),
    "platform": Setting(
        Choice(("cpu", "gpu", "tpu")), None, "cpu, gpu or tpu; fails if there is none. Unset: JAX's choice.", "run"
    ),
    "shard": Setting(
        values.shard, None, "i/n: do share i, counted from 0, of n processes that write to one folder.", "run"
    ),
    "distributed": Setting(values.boolean, False, "Take the share from jax.distributed.", "run"),
    "coordinator": Setting(
        values.text, None, "host:port for distributed, with shard, where no cluster is detected.", "run"
    ),
    "dry_run": Setting(
        values.boolean, False, "Print the arms, the memory and an estimated time; train nothing.", "run"
    ),
    "progress": Setting(values.boolean, True, "Show a progress bar.", "run"),
}

GRAPH_SETTINGS = ("layers", "wiring", "n_rewire", "rewire_fraction", "trials", "seed")

# Giving either of a pair sets aside the other, where that comes from a config or is shared by all arms.
_ALTERNATIVES = (("layers", "hidden"), ("n_rewire", "rewire_fraction"))
_WHOLE_SWEEP = ("epochs", "trials")
_OWN_PARTS = ("wiring", "task", "optimizer")


def check(given: Mapping[str, Any]) -> Settings:
    """The given settings, converted. A dimension is a list; settings that are None are left out."""
    checked = {}
    for name, value in given.items():
        if name not in SETTINGS and name != "arms":
            raise InputError(f"unknown setting {name!r}{values.suggestion(name, [*SETTINGS, 'arms'])}")
        if value is not None:
            checked[name] = _check_arms(value) if name == "arms" else _check_setting(name, value)
    for first, second in _ALTERNATIVES:
        if first in checked and second in checked:
            raise InputError(f"give {first} or {second}, not both")
    return checked


def override(base: Settings, winners: Settings) -> Settings:
    """`base` with `winners` on top."""
    displaced = {name for pair in _ALTERNATIVES if not winners.keys().isdisjoint(pair) for name in pair}
    return {name: value for name, value in base.items() if name not in displaced} | winners


def with_defaults(settings: Settings) -> Settings:
    """Adds the defaults after the given settings, whose order is that of the dimensions."""
    return settings | {name: setting.default for name, setting in SETTINGS.items() if name not in settings}


def label_of(value: Any) -> Any:
    """A converted value as coordinates and files show it."""
    if isinstance(value, list | tuple):
        return [label_of(item) for item in value]
    if isinstance(value, dict):
        return {name: label_of(item) for name, item in value.items()}
    return value.label if isinstance(value, Own) else value


def source_of(choice: Any) -> Any:
    """The name or the object behind a wiring, task or optimiser."""
    return choice.value if isinstance(choice, Own) else choice


def name_of(choice: Any) -> str:
    """A built-in part's own name, whatever its arm is labelled; and the label of a user's object."""
    return source_of(choice) if isinstance(source_of(choice), str) else choice.label


def _check_setting(name: str, value: Any) -> Any:
    role = SETTINGS[name].role
    if role == "columns":
        return tuple(_convert(name, item) for item in _items(name, value) or ([] if _is_empty(value) else [value]))
    if role != "arm":
        return _convert(name, value)
    items = _items(name, value)
    if items is None:
        return _convert(name, value)
    converted = [_convert(name, item) for item in items]
    if not converted:
        raise InputError(f"{name} is an empty list")
    if len(set(map(str, label_of(converted)))) < len(converted):
        raise InputError(f"{name}={reprlib.repr(label_of(converted))} repeats a value; each arm needs its own label")
    return converted


def _is_empty(value: Any) -> bool:
    return isinstance(value, list | tuple | str) and not value


def _items(name: str, value: Any) -> list | None:
    """The values of a list, or None for a single value."""
    if isinstance(value, str):
        is_list = "," in value and not (name == "task" and os.path.isfile(value))  # noqa: PTH113 (never raises)
        return [item.strip() for item in value.removesuffix(",").split(",")] if is_list else None
    if name in _OWN_PARTS:
        return _own_parts(name, value)
    if isinstance(value, tuple) and name in ("layers", "hidden"):
        return None
    if not isinstance(value, list | tuple | range) and getattr(value, "ndim", None) != 1:
        return None
    if len(value[: MAX_ARMS + 1]) > MAX_ARMS:
        raise InputError(f"{name} has more values than the limit of {MAX_ARMS:,} arms")
    return np.asarray(value).tolist() if hasattr(value, "ndim") else list(value)


def _own_parts(name: str, value: Any) -> list | None:
    """Names may stand beside users' parts, which take their labels from a dict."""
    if isinstance(value, Mapping):
        return [Own(str(label), part) for label, part in value.items()]
    is_sequence = isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if isinstance(value, list) or (is_sequence and all(isinstance(item, str) for item in value)):
        return [part for item in value for part in (_own_parts(name, item) or [item])]
    return None


def _convert(name: str, value: Any) -> Any:
    if name in _OWN_PARTS and not isinstance(value, str | os.PathLike):
        own = value if isinstance(value, Own) else Own(getattr(value, "__name__", "own"), value)
        return Own(own.label, _convert(name, own.value)) if isinstance(own.value, str | os.PathLike) else own
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    try:
        return SETTINGS[name].convert(value)
    except InputError:
        raise
    except ValueError as problem:
        raise InputError(f"{name}={' '.join(reprlib.repr(value).split())} {problem}") from None


def _check_arms(arms: Any) -> dict[str, Settings]:
    if not isinstance(arms, Mapping) or not arms or not all(isinstance(own, Mapping) for own in arms.values()):
        raise InputError("arms must map each label to that arm's settings, as in {'deep': {'layers': '5x8'}}")
    checked = {str(label): check(own) for label, own in arms.items()}
    for label, own in checked.items():
        for name, value in own.items():
            if name in ("arms", *_WHOLE_SWEEP) or SETTINGS[name].role == "run":
                raise InputError(f"arm {label!r} sets {name}, which is one for the whole sweep")
            if isinstance(value, list):
                if len(value) > 1:
                    raise InputError(f"arm {label!r} gives a list for {name}; lists go outside arms")
                own[name] = value[0]
    return checked
