"""The keywords of `sweep` and `survey`, for editors and type checkers. Written by scripts/generate.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict, TypeVar

from numpy.typing import NDArray

T = TypeVar("T")
Many: TypeAlias = T | Sequence[T] | NDArray[Any]
Shape: TypeAlias = str | int | tuple[int, ...]
Shares: TypeAlias = str | Sequence[float]


class SurveyKeywords(TypedDict, total=False):
    layers: Many[Shape] | None
    wiring: object
    n_rewire: Many[int] | None
    rewire_fraction: Many[float] | None
    wiring_options: Mapping[str, object] | None
    dead_neurons: Many[str] | None
    embedding: Many[str] | None
    rounds: Many[int] | None
    node_width: Many[int] | None
    ends: Many[str | Mapping[str, Iterable[object]]] | None
    control: Many[str] | None
    directed: bool | None
    link_kinds: Many[str | PathLike[str]] | None
    sheet: Many[str | PathLike[str]] | None
    density: Many[float] | None
    allocation: Many[Shares] | None
    trials: int | None
    seed: Many[int] | None


class SweepKeywords(SurveyKeywords, total=False):
    hidden: Many[Shape] | None
    plasticity: object
    update_every: Many[int] | None
    update_until: Many[float] | None
    drop_fraction: Many[float] | None
    drop_schedule: Many[str] | None
    prune_fraction: Many[float] | None
    rewind: Many[int] | None
    regrow: Many[str] | None
    track: Mapping[str, Callable[[Any], object]] | None
    task: object
    patterns: Many[int] | None
    add_patterns: Many[int] | None
    target: Many[str | int] | None
    drop: Many[str | int] | None
    keep: Many[str | int] | None
    categorical: Many[str | int] | None
    missing: Many[str | float] | None
    group: str | int | None
    problem: str | None
    header: bool | None
    decimal: str | None
    test_file: str | PathLike[str] | None
    split: Many[Shares] | None
    order: Many[str] | None
    optimizer: object
    learning_rate: Many[float] | None
    learning_rate_schedule: Many[str] | None
    momentum: Many[float] | None
    q: Many[float] | None
    temperature: Many[float] | None
    weight_decay: Many[float] | None
    kick: Many[float] | None
    loss: Many[str] | None
    reduction: Many[str] | None
    l2: Many[float] | None
    activation: Many[str] | None
    output_activation: Many[str] | None
    init_scale: Many[float] | None
    batch_size: Many[int] | None
    epochs: int | None
    target_mse: Many[float] | None
    max_generalization_loss: Many[float] | None
    repeats: int | None
    out: str | PathLike[str] | None
    platform: str | None
    shard: str | tuple[int, int] | None
    distributed: bool | None
    coordinator: str | PathLike[str] | None
    dry_run: bool | None
    progress: bool | None
    arms: Mapping[str, Mapping[str, object]] | None
