"""Large arrays take their own path. Here every array counts as large, and the path for tables is the oracle."""

import tracemalloc

import numpy as np
import pytest

from swjax.errors import InputError
from swjax.tasks.sources import open_task
from swjax.tasks.tables import large_arrays

RNG = np.random.default_rng(0)
X, CLASSES, AMOUNTS = RNG.normal(size=(300, 20)), RNG.integers(0, 3, 300), RNG.normal(size=(300, 2))
PIXELS = RNG.integers(0, 256, (300, 20), np.uint8)
GAPS = np.where(RNG.random(X.shape) < 0.1, np.nan, X).astype(np.float32)
TWICE = np.arange(360) % 300


def _open_as_large(arrays, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_arrays, "_LEAST_VALUES", 0)
        return open_task(arrays, **options)


@pytest.mark.parametrize(
    "arrays",
    [
        (X, CLASSES),
        (PIXELS, np.array(["a", "b", "c"])[CLASSES]),
        (np.asfortranarray(PIXELS), np.eye(3)[CLASSES]),
        (X > 0, CLASSES),
        (X[:, :3] > 0, CLASSES),
        (X.astype(np.float16), CLASSES),
        (GAPS, AMOUNTS),
        (X, np.where(CLASSES, AMOUNTS[:, 0], np.nan)),
        (PIXELS[:200], CLASSES[:200], PIXELS[200:], CLASSES[200:]),
        (X[:200], CLASSES[:200], X[200:250], CLASSES[200:250], GAPS[250:], CLASSES[250:]),
    ],
)
def test_a_large_array_gives_the_task_that_its_table_would(arrays):
    task, table = _open_as_large(arrays), open_task(arrays)
    for field in ("kind", "sampling", "inputs", "outputs", "encoding", "fixed_test"):
        assert getattr(task, field) == getattr(table, field)
    split, expected = (each.draw(np.random.default_rng(3)) for each in (task, table))
    np.testing.assert_equal(split.numbers, expected.numbers)
    for rows, expected_rows in [(split.train, expected.train), (split.test, expected.test)]:
        np.testing.assert_allclose(np.hstack(rows), np.hstack(expected_rows), atol=1e-6)


def test_the_array_is_neither_copied_nor_converted():
    x = np.random.default_rng(0).integers(0, 256, (40_000, 500), np.uint8)
    y = np.arange(len(x)) % 2
    tracemalloc.start()
    split = open_task((x, y)).draw(np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert split.rows.x is x
    assert peak < 2 * x.nbytes  # A copy in float32 would take four times its size.


def test_the_fingerprint_follows_every_value():
    changed = PIXELS.copy()
    changed[-1, -1] += 1
    first, same, other = (_open_as_large((x, CLASSES)).fingerprint for x in (PIXELS, PIXELS.copy(), changed))
    assert first == same != other


def test_copies_stay_with_their_rows():
    task = _open_as_large((PIXELS[TWICE], CLASSES[TWICE]))
    parts = task.draw(np.random.default_rng(0)).numbers.values()
    assert sum(len(set(TWICE[numbers])) for numbers in parts) == 300
    assert "copies kept with their rows: 60" in task.summary


def test_copies_of_test_rows_do_not_train():
    task = _open_as_large((PIXELS, CLASSES, PIXELS[:60], CLASSES[:60]))
    split = task.draw(np.random.default_rng(0))
    np.testing.assert_array_equal(split.rows.x, np.roll(PIXELS, -60, axis=0))
    np.testing.assert_array_equal(split.rows.y.argmax(axis=1), np.roll(CLASSES, -60))
    assert "copies of test rows: 60" in task.summary


def test_a_copy_of_the_target_is_refused_unless_it_is_kept():
    arrays = np.column_stack([X, CLASSES]), CLASSES
    with pytest.raises(InputError, match="column 21 is a copy of the target"):
        _open_as_large(arrays)
    assert len(_open_as_large(arrays, keep=[21]).inputs) == 21
    assert len(_open_as_large(arrays, drop=[21]).inputs) == 20


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ((np.where(X[4, 2] == X, np.inf, GAPS), CLASSES), "X row 5: inf in column 3"),
        ((X, CLASSES[1:]), "X has 300 rows, but y has 299"),
        ((X, CLASSES, X[:, 1:], CLASSES), "X_test has 19 columns, but X_train has 20"),
    ],
)
def test_errors_name_the_cause(arrays, message):
    with pytest.raises(InputError, match=message):
        _open_as_large(arrays)
