import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import swjax
from swjax.errors import InputError
from swjax.tasks import files
from swjax.tasks.sources import open_task
from swjax.tasks.tables import table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 5))
Y = np.resize([0, 1, 2], 40)
WORDS = np.array(["ox", "zebra", "gnü"])[Y]


@pytest.fixture(params=[".npz", ".mat"])
def save(request, tmp_path):
    def save_variables(name="data", **variables):
        path = tmp_path / (name + request.param)
        if request.param == ".npz":
            np.savez_compressed(path, **variables)
        else:
            scipy.io.savemat(path, variables, do_compression=True)
        return path

    return save_variables


def _same(task, expected):
    return (task.fingerprint, task.kind) == (expected.fingerprint, expected.kind)


@pytest.mark.parametrize(
    ("saved", "meant"),
    [(Y, Y), (Y[:, None], Y), (Y[None], Y), (np.eye(3)[Y], Y), (WORDS, WORDS), (X[:, :2] ** 2, X[:, :2] ** 2)],
    ids=["vector", "column", "row", "one-hot", "words", "amounts"],
)
def test_a_file_gives_what_its_arrays_give(save, saved, meant):
    task = open_task(save(X=X, Y=saved, version=3, names=np.arange(5)), target="Y")
    assert _same(task, open_task((X, meant)))
    assert "40 rows, 5 inputs" in task.summary and "left unused: 'version', 'names'" in task.summary


def test_matlabs_cells_structs_and_sparse_matrices(tmp_path):
    path = tmp_path / "data.mat"
    scipy.io.savemat(path, {"data": {"X": scipy.sparse.csc_array(X), "labels": WORDS.astype(object)}})
    assert _same(open_task(path, target="data.labels"), open_task((X, WORDS)))
    scipy.io.savemat(path, {"X": X, "Y": scipy.sparse.csc_array(Y[None])})
    assert _same(open_task(path, target="Y"), open_task((X, Y)))
    scipy.io.savemat(path, {"X": X, "Y": Y}, format="4")
    assert _same(open_task(path, target="Y"), open_task((X, Y)))


def test_bytes_are_labels(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=np.strings.encode(WORDS))
    assert open_task(tmp_path / "data.npz", target="y").outputs == ("gnü", "ox", "zebra")


def test_large_images_keep_their_type(save):
    images, labels = RNG.integers(0, 256, (600, 60, 60), np.uint8), RNG.integers(0, 3, 600)
    task = open_task(save(images=images, labels=labels), target="labels")
    assert task.image_shape == (60, 60) and task.encoding["sheet"] == "images"
    assert _same(task, open_task((images, labels))) and task.draw(RNG).rows.x.dtype == np.uint8


def test_sheet_names_the_inputs(save):
    assert _same(open_task(save(raw=-X, X=X, Y=Y), target="Y", sheet="X"), open_task((X, Y)))
    assert open_task(save(X=X), target="X", sheet="X").outputs == ("X1", "X2", "X3", "X4", "X5")


@pytest.mark.parametrize(
    ("variables", "settings", "message"),
    [
        ({"X": X}, {"target": None}, r"--target is required .* among 'X' \(40 × 5\), 'Y' \(40\)"),
        ({"X": X}, {"target": "y"}, "has no variable 'y'; it holds 'X'"),
        ({"X": X}, {"sheet": "x"}, "--sheet: .* has no variable 'x'"),
        ({"X": X, "ids": Y}, {}, r"'X' \(40 × 5\), 'ids' \(40\): name the variable of inputs with --sheet"),
        ({"X": X.T, "ids": Y}, {}, "name the variable of inputs with --sheet"),
        ({"X": X.T}, {}, "both must have a row for each example"),
        ({"X": X[:30]}, {}, "no variable of inputs with a row for each of the 40"),
        ({"X": X * 1j}, {}, "one real number"),
        ({"X": X}, {"header": True}, "--header does not apply"),
    ],
)
def test_a_doubt_is_refused(save, variables, settings, message):
    with pytest.raises(InputError, match=message):
        open_task(save(**variables, Y=Y), **({"target": "Y"} | settings))


class _Unpicklable:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def test_nothing_is_unpickled(tmp_path):
    np.savez(path := tmp_path / "data.npz", X=X, Y=Y, notes=np.array([_Unpicklable()]))
    assert _same(open_task(path, target="Y", sheet="X"), open_task((X, Y)))
    with pytest.raises(InputError, match=r"'notes' \(objects, which are never loaded\): name the variable"):
        open_task(path, target="Y")
    with pytest.raises(InputError, match="which swjax never loads"):
        open_task(path, target="Y", sheet="notes")


def test_a_test_file_holds_the_same_variables(save):
    test_file = save("test", raw=-X[30:], X=X[30:], Y=Y[30:])
    task = open_task(save(X=X[:30], Y=Y[:30]), target="Y", test_file=test_file)
    assert _same(task, open_task((X[:30], Y[:30], X[30:], Y[30:])))
    with pytest.raises(InputError, match="has no variable 'scaled'"):
        open_task(save(scaled=X[:30], Y=Y[:30]), target="Y", sheet="scaled", test_file=test_file)


def test_a_table_does_not_go_with_variables(save, tmp_path):
    frame, csv, variables = pd.DataFrame(X).assign(Y=Y), tmp_path / "table.csv", save(X=X, Y=Y)
    frame.to_csv(csv, index=False)
    for task, test_file in [(csv, variables), (frame, variables), (variables, csv)]:
        with pytest.raises(InputError, match="must both be tables, or both be"):
            open_task(task, target="Y", test_file=test_file)


def test_the_limits_hold(save, monkeypatch):
    path = save(X=X, Y=Y, padding=np.zeros(10_000))
    with monkeypatch.context() as patch, pytest.raises(InputError, match="over the limit of 4 columns"):
        patch.setattr(table, "MAX_COLUMNS", 4)
        open_task(path, target="Y")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    assert path.stat().st_size < 50_000
    with pytest.raises(InputError, match="once unpacked"):
        open_task(path, target="Y")


def test_a_packed_file_is_read_and_a_damaged_one_gets_one_line(save):
    path = save(X=X, Y=Y)
    packed = path.with_name(path.name + ".gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert _same(open_task(packed, target="Y"), open_task((X, Y)))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"^cannot read [^\n]*$"):
        open_task(path, target="Y")


def test_a_graph_with_sheets_takes_sheet_from_the_data(save):
    ring = np.roll(np.eye(6), 1, axis=1)
    common = {"target": "Y", "trials": 1, "epochs": 1}
    graph = {"wiring": save("graph", ring=ring, other=ring.T), "embedding": "unroll"}
    swjax.sweep(task=save(X=X, Y=Y), sheet="ring", **graph, **common)
    with pytest.raises(InputError, match="sheet is set, but no arm uses it"):
        swjax.sweep(task=pd.DataFrame(X).assign(Y=Y), sheet="X", **common)
