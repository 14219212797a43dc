"""A task's splits as the arrays that the trainer reads. What trials share is made once, and sent once to a device."""

import math
import threading
import weakref

import jax
import numpy as np

from swjax.sweeps.plan.program import DataPlan
from swjax.tasks.task import Split
from swjax.training.batches import Batch, ColumnScaling
from swjax.training.data import Data

_ROWS_CONVERTED_AT_ONCE = 4096

_shared_by_example: weakref.WeakKeyDictionary[Split, dict[tuple, Data]] = weakref.WeakKeyDictionary()
_making_shared = threading.Lock()


def shared_data(plan: DataPlan, example: Split, device: jax.Device) -> Data:
    """What all the trials on a task have in common, on this device. `example` is any of the task's splits."""
    if not plan.shares_rows:
        return Data()
    with _making_shared:
        made = _shared_by_example.setdefault(example, {})
        if (plan, device) not in made:
            data = _data_of(plan, example, example) if plan.shares_split else _table_of(example)
            # Naming the device would commit a trainer's results to it, and the next call would then compile anew.
            with jax.default_device(device):
                made[plan, device] = jax.device_put(data)
        return made[plan, device]


def separate_data(plan: DataPlan, example: Split, splits: list[Split]) -> Data:
    """What the trials do not have in common, with a row for each."""
    if plan.shares_split:
        return Data()
    if plan.shares_rows:
        each = [_selection_of(plan, split, example) for split in splits]
    else:
        each = [_data_of(plan, split, split) for split in splits]
    return jax.tree.map(lambda *leaves: np.array(leaves), *each)


def _data_of(plan: DataPlan, split: Split, example: Split) -> Data:
    if plan.gathers_rows:
        return _selection_of(plan, split, example).completed_by(_table_of(example))
    rows_by_part = {part: split.scaled(split.numbers[part]) for part in plan.parts}
    return Data(ready={part: Batch(rows.x.T, rows.y.T) for part, rows in rows_by_part.items()})  # type: ignore[arg-type]


def _table_of(example: Split) -> Data:
    """All the rows, in types that a device takes."""
    input_origin, target_origin = _origins(example)
    x = example.rows.x if _is_narrow(example.rows.x) else _as_float32(example.rows.x, input_origin)
    return Data(x=x, y=_as_float32(example.rows.y, target_origin))  # type: ignore[arg-type]


def _selection_of(plan: DataPlan, split: Split, example: Split) -> Data:
    """A split's row numbers, and its scaling of the table that `_table_of(example)` gives."""
    numbers = {part: split.numbers[part] for part in plan.parts}
    if split.scaling is None:
        inputs = _column_scaling(np.zeros(split.n_inputs), np.ones(split.n_inputs), math.inf)
        needs_conversion = _is_narrow(split.rows.x) and split.rows.x.dtype != np.float32
        return Data(numbers=numbers, input_scaling=inputs if needs_conversion else None)  # type: ignore[arg-type]
    input_origin, target_origin = _origins(example)
    inputs = _column_scaling(split.scaling.input_offset - input_origin, split.scaling.input_scale, split.limit)
    targets = _column_scaling(split.scaling.output_offset - target_origin, split.scaling.output_scale, math.inf)
    return Data(numbers=numbers, input_scaling=inputs, target_scaling=targets)  # type: ignore[arg-type]


def _column_scaling(offset: np.ndarray, scale: np.ndarray, limit: float) -> ColumnScaling:
    limits = np.full(len(offset), limit, np.float32) if math.isfinite(limit) else None
    return ColumnScaling(offset.astype(np.float32), (1 / scale).astype(np.float32), limits)  # type: ignore[arg-type]


def _origins(example: Split) -> tuple[np.ndarray | float, np.ndarray | float]:
    """What is taken off inputs and targets before they become float32, so that a large offset costs no digits."""
    if example.scaling is None:
        return 0.0, 0.0
    return 0.0 if _is_narrow(example.rows.x) else example.scaling.input_offset, example.scaling.output_offset


def _is_narrow(values: np.ndarray) -> bool:
    """Whether float32 holds every value of this type, so that the rows can stay as they are."""
    return np.can_cast(values.dtype, np.float32)


def _as_float32(values: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
    converted = np.empty(values.shape, np.float32)
    for start in range(0, len(values), _ROWS_CONVERTED_AT_ONCE):
        rows = slice(start, start + _ROWS_CONVERTED_AT_ONCE)
        converted[rows] = values[rows] - origin
    return converted
