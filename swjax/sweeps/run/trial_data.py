"""A task's splits as the arrays that the trainer reads. What trials share is made once, and sent once to a device."""

import math
import threading
import weakref
from typing import NamedTuple

import jax
import numpy as np

from swjax.sweeps.plan.program import DataPlan
from swjax.tasks.task import Split
from swjax.training.batches import Batch, ColumnScaling
from swjax.training.data import Data

_ROWS_CONVERTED_AT_ONCE = 4096
_ROWS_FOR_A_MEDIAN = 1001
_TINY_SCALE, _LARGEST_VALUE = 1e-20, 1e37


class _Units(NamedTuple):
    """A table holds (value − origin) / unit of each column, so that its float32 numbers lose no digits that matter."""

    origin: np.ndarray | float = 0.0
    unit: np.ndarray | float = 1.0


_shared_by_example: weakref.WeakKeyDictionary[Split, dict[tuple, Data]] = weakref.WeakKeyDictionary()
_units_by_example: weakref.WeakKeyDictionary[Split, tuple[_Units, _Units]] = weakref.WeakKeyDictionary()
_making_shared = threading.Lock()


def shared_data(plan: DataPlan, example: Split, device: jax.Device) -> Data:
    """What all the trials on a task have in common, on this device. `example` is any of the task's splits."""
    if not plan.shares_rows:
        return Data()
    with _making_shared:
        made = _shared_by_example.setdefault(example, {})
        if (plan, device) not in made:
            data = _data_of(plan, example) if plan.shares_split else _table_of(example, _common_units(example))
            # Naming the device would commit a trainer's results to it, and the next call would then compile anew.
            with jax.default_device(device):
                made[plan, device] = jax.device_put(data)
        return made[plan, device]


def separate_data(plan: DataPlan, example: Split, splits: list[Split]) -> Data:
    """What the trials do not have in common, with a row for each."""
    if plan.shares_split:
        return Data()
    if plan.shares_rows:
        each = [_selection_of(plan, split, _common_units(example)) for split in splits]
    else:
        each = [_data_of(plan, split) for split in splits]
    return jax.tree.map(lambda *leaves: np.array(leaves), *each)


def _data_of(plan: DataPlan, split: Split) -> Data:
    """The data of a split that has its rows to itself."""
    if plan.gathers_rows:
        units = _own_units(split)
        return _selection_of(plan, split, units).completed_by(_table_of(split, units))
    rows_by_part = {part: split.scaled(split.numbers[part]) for part in plan.parts}
    return Data(ready={part: Batch(rows.x.T, rows.y.T) for part, rows in rows_by_part.items()})  # type: ignore[arg-type]


def _table_of(split: Split, units: tuple[_Units, _Units]) -> Data:
    """All the rows, in types that a device takes. `units` are those of the inputs, and those of the targets."""
    (x, y), (input_units, target_units) = split.rows, units
    return Data(x=x if _is_narrow(x) else _as_float32(x, input_units), y=_as_float32(y, target_units))  # type: ignore[arg-type]


def _selection_of(plan: DataPlan, split: Split, units: tuple[_Units, _Units]) -> Data:
    """A split's row numbers, and its scaling of a table in these units."""
    numbers = {part: split.numbers[part] for part in plan.parts}
    input_units, target_units = units
    if split.scaling is None:
        inputs = _column_scaling(np.zeros(split.n_inputs), np.ones(split.n_inputs), input_units)
        needs_conversion = _is_narrow(split.rows.x) and split.rows.x.dtype != np.float32
        return Data(numbers=numbers, input_scaling=inputs if needs_conversion else None)  # type: ignore[arg-type]
    inputs = _column_scaling(split.scaling.input_offset, split.scaling.input_scale, input_units, split.limit)
    targets = _column_scaling(split.scaling.output_offset, split.scaling.output_scale, target_units)
    return Data(numbers=numbers, input_scaling=inputs, target_scaling=targets)  # type: ignore[arg-type]


def _column_scaling(offset: np.ndarray, scale: np.ndarray, units: _Units, limit: float = math.inf) -> ColumnScaling:
    offset, factor = (offset - units.origin) / units.unit, units.unit / scale
    rounded_offset = offset.astype(np.float32)
    correction = (offset - rounded_offset) * factor
    limits = np.full(len(offset), limit, np.float32)
    return ColumnScaling(rounded_offset, factor.astype(np.float32), correction.astype(np.float32), limits)  # type: ignore[arg-type]


def _own_units(split: Split) -> tuple[_Units, _Units]:
    """The units of a table that serves one split, which are centred where that split's training rows are."""
    if split.scaling is None:
        return _Units(), _Units()
    input_offset, input_scale, output_offset, output_scale = split.scaling
    inputs = _Units() if _is_narrow(split.rows.x) else _Units(input_offset, _unit_for(input_scale))
    return inputs, _Units(output_offset, _unit_for(output_scale))


def _common_units(example: Split) -> tuple[_Units, _Units]:
    """The units of a table that serves every split, which are centred on the medians.

    One split's mean would not do: an outlier among its rows would take all the digits of the splits that lack it.
    """
    if example not in _units_by_example:
        inputs, targets = _own_units(example)
        if example.scaling is not None:
            inputs = inputs if _is_narrow(example.rows.x) else _centred_on_medians(inputs, example.rows.x)
            targets = _centred_on_medians(targets, example.rows.y)
        _units_by_example[example] = inputs, targets
    return _units_by_example[example]


def _centred_on_medians(units: _Units, values: np.ndarray) -> _Units:
    """The medians are those of a sample of the rows. A column that has no value there keeps its origin."""
    rows = np.random.default_rng(0).choice(len(values), min(len(values), _ROWS_FOR_A_MEDIAN), replace=False)
    sample = np.sort(values[rows].astype(float), axis=0)  # Missing values come last.
    n_values = np.isfinite(sample).sum(axis=0)
    medians = sample[n_values // 2, np.arange(sample.shape[1])]
    return units._replace(origin=np.where(n_values > 0, medians, units.origin))


def _unit_for(scale: np.ndarray) -> np.ndarray:
    """A unit of 1 serves unless the values are so tiny that float32 would take them for 0."""
    return np.where(scale < _TINY_SCALE, scale, 1.0)


def _is_narrow(values: np.ndarray) -> bool:
    """Whether float32 holds every value of this type, so that the rows can stay as they are."""
    return np.can_cast(values.dtype, np.float32)


def _as_float32(values: np.ndarray, units: _Units) -> np.ndarray:
    converted = np.empty(values.shape, np.float32)
    for start in range(0, len(values), _ROWS_CONVERTED_AT_ONCE):
        rows = slice(start, start + _ROWS_CONVERTED_AT_ONCE)
        converted[rows] = ((values[rows] - units.origin) / units.unit).clip(-_LARGEST_VALUE, _LARGEST_VALUE)
    return converted
