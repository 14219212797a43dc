import errno
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from workbooks import workbook

import swjax
from swjax.cli.main import main
from swjax.errors import InputError
from swjax.results.best_trial import best_trial

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"size": RNG.normal(5, 2, 80).round(2), "site": RNG.choice(["Köln", "Graz"], 80)})
FRAME["kind"] = np.where(FRAME["size"] + RNG.normal(0, 1, 80) > 5, "=big", "smäll")
NEW = FRAME[:9].drop(columns="kind")
TWO_ARMS = {"hidden": "4-4", "n_rewire": 2, "trials": 4, "epochs": 20}  # On such a frame, any two share one program.


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The run's training file is gone."""
    folder = tmp_path_factory.mktemp("predict")
    FRAME.to_csv(folder / "train.csv", index=False)
    swjax.sweep(task=folder / "train.csv", target="kind", out=folder / "run", **TWO_ARMS | {"n_rewire": [0, 2]})
    (folder / "train.csv").unlink()
    return folder / "run"


@pytest.fixture
def predict(run, tmp_path, capsys):
    def run_command(text, *flags):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        status = main(["predict", str(run), str(tmp_path / "new.csv"), *flags])
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out)) if out else status, err

    return run_command


def test_the_default_is_the_best_trial_on_validation(run, predict):
    scores = swjax.load(run)[["validation_accuracy", "validation_error"]].to_dataframe()
    best = scores.sort_values(["validation_accuracy", "validation_error"], ascending=[False, True]).index[0]
    labels = dict(zip(scores.index.names, best, strict=True))
    net = swjax.network(swjax.load(run), **labels)
    written, said = predict(NEW.to_csv(index=False))
    assert list(written) == ["size", "site", "prediction", "output_=big", "output_smäll"]
    np.testing.assert_allclose(written.iloc[:, 3:], net(NEW), atol=1e-6)
    assert written["prediction"].tolist() == [label.replace("=", "'=") for label in net.predict(NEW)]
    assert f"trial={labels['trial']}" in said


def test_a_chosen_trial_goes_to_a_file(run, predict, tmp_path):
    status, _ = predict(NEW.to_csv(index=False), "--arm=n_rewire=2", "--trial=3", f"--out={tmp_path / 'out.csv'}")
    expected = swjax.network(swjax.load(run), n_rewire=2, trial=3)(NEW)
    assert status == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").iloc[:, 3:], expected, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        NEW.assign(id=range(9))[["id", "site", "size"]].to_csv(index=False, sep=";", decimal=","),
        "New rows\n\n" + NEW.assign(kind="").to_csv(index=False),
        NEW.to_csv(index=False, header=False),
        FRAME[:9].to_csv(index=False, header=False),
        NEW[:1].to_csv(index=False),
        NEW[:1].to_csv(index=False, header=False),
    ],
    ids=["reordered", "title and empty target", "no header", "no header with target", "one row", "one bare row"],
)
def test_forms_of_the_same_file(predict, text):
    written, expected = predict(text)[0], predict(NEW.to_csv(index=False))[0]
    assert len(written) in (1, 9)
    np.testing.assert_allclose(written["output_smäll"], expected["output_smäll"][: len(written)], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("size,place\n1.5,Graz\n", [], "has no column 'site'"),
        ("size,site\n1.5,Graz\n2.5,Linz\n", [], "line 3: 'Linz' in column 'site' is not among"),
        ("size,site\n", [], "holds no rows of data"),
        ("size,site\n1.5,Graz\n", ["--trial=9"], "the run has no trial=9"),
        ("size,site\n1.5,Graz\n", ["--arm=esla"], "must be NAME=LABEL"),
    ],
)
def test_errors_name_the_cause(predict, text, flags, message):
    status, said = predict(text, *flags)
    assert status == 2 and message in said and len(said.splitlines()) == 1


def test_the_rows_are_never_overwritten(predict, tmp_path):
    assert "is the file to predict from" in predict("size,site\n1.5,Graz\n", f"--out={tmp_path / 'new.csv'}")[1]


ROW = "size,site\n1.5,Graz\n"


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["results.nc", "run.json", "config.toml", "pieces/0.npz", "report/trials.csv", "."])
def test_the_runs_files_are_never_overwritten(run, predict, name):
    before = _contents(run)
    status, said = predict(ROW, f"--out={run / name}")
    assert status == 2 and ("among the files of the run" in said or "is a folder" in said)
    assert _contents(run) == before


def test_a_link_does_not_lead_past_that(run, predict, tmp_path):
    (tmp_path / "link.csv").symlink_to(run / "results.nc")
    assert "among the files of the run" in predict(ROW, f"--out={tmp_path / 'link.csv'}")[1]


def test_the_training_file_is_never_overwritten(run, predict):
    training_file = run.parent / "train.csv"
    training_file.write_text("precious")
    _, said = predict(ROW, f"--out={training_file}")
    assert "is the run's task" in said and training_file.read_text() == "precious"
    training_file.unlink()


def test_predictions_may_lie_in_the_runs_folder(run, predict):
    assert predict(ROW, f"--out={run / 'predictions.csv'}")[0] == 0
    assert len(pd.read_csv(run / "predictions.csv")) == 1


def test_an_earlier_file_is_replaced_whole_or_not_at_all(predict, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = tmp_path / "out.csv"
    out.write_text("earlier")
    out.chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        status, said = predict(ROW, f"--out={out}")
    assert status == 2 and "No space left" in said and out.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "out.csv"]

    assert predict(ROW, f"--out={out}")[0] == 0
    assert len(pd.read_csv(out)) == 1 and out.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(predict, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert predict(ROW, f"--out={pipe}")[0] == 0
        assert reader.read().startswith(b"size,site,prediction") and pipe.is_fifo()


def test_drop_says_which_columns_are_no_inputs(predict):
    text = NEW.assign(id=range(9))[["size", "id", "site"]].to_csv(index=False, header=False)
    written, expected = predict(text, "--drop=2")[0], predict(NEW.to_csv(index=False))[0]
    assert written["column 2"].tolist() == list(range(9))
    np.testing.assert_allclose(written["output_smäll"], expected["output_smäll"], atol=1e-6)


def test_arms_with_different_targets_need_a_choice(tmp_path, capsys):
    frame = FRAME.assign(other=RNG.choice(["up", "down"], 80))
    frame.to_csv(tmp_path / "train.csv", index=False)
    arms = {"kinds": {"target": "kind", "drop": "other"}, "others": {"target": "other", "drop": "kind"}}
    swjax.sweep(task=tmp_path / "train.csv", arms=arms, out=tmp_path / "run", **TWO_ARMS)
    command = ["predict", str(tmp_path / "run"), str(tmp_path / "train.csv")]
    capsys.readouterr()
    assert main(command) == 2 and "choose one arm, as with --arm=arm=kinds" in capsys.readouterr().err
    assert main([*command, "--arm=others"]) == 0
    assert set(pd.read_csv(io.StringIO(capsys.readouterr().out))["prediction"]) <= {"up", "down"}


def _predicted(capsys, *arguments):
    capsys.readouterr()
    status = main(["predict", *map(str, arguments)])
    out, err = capsys.readouterr()
    return pd.read_csv(io.StringIO(out)) if status == 0 else err


def test_a_run_predicts_from_the_sheet_that_it_was_trained_on(tmp_path, capsys):
    frame = FRAME.replace("=big", "big")  # A workbook would take that for a formula.
    young, old = frame, frame[::-1]
    ages, run = workbook(tmp_path / "ages.xlsx", young=young, old=old), tmp_path / "run"
    swjax.sweep(task=ages, target="kind", sheet=["young", "old"], out=run, **TWO_ARMS)
    assert "choose one sheet" in _predicted(capsys, run, ages)
    assert _predicted(capsys, run, ages, "--arm=sheet=old")["size"].tolist() == old["size"].tolist()
    assert _predicted(capsys, run, ages, "--arm=sheet=old", "--sheet=young")["size"].tolist() == young["size"].tolist()
    assert len(_predicted(capsys, run, workbook(tmp_path / "one.xlsx", Sheet1=NEW), "--arm=sheet=old")) == 9
    assert "with --sheet" in _predicted(capsys, run, workbook(tmp_path / "two.xlsx", a=NEW, b=NEW), "--arm=sheet=old")


def test_sheet_is_refused_for_text(predict):
    assert "--sheet does not apply" in predict(ROW, "--sheet=old")[1]


@pytest.mark.parametrize("shape", [(1,), (3,), (2, 3)], ids=str)
@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_variables_to_predict_from(tmp_path, capsys, shape, suffix):
    def save(**variables):
        path = tmp_path / f"rows{suffix}"
        np.savez(path, **variables) if suffix == ".npz" else scipy.io.savemat(path, variables)
        return path

    x, y, run = RNG.normal(size=(30, *shape)), RNG.normal(size=30), tmp_path / "run"
    result = swjax.sweep(task=save(raw=-x, X=x, y=y), target="y", sheet="X", out=run, hidden="4", trials=1, epochs=2)
    expected = swjax.network(result, trial=0).predict(x)
    for variables, flags, n_rows in [
        ({"raw": -x, "X": x, "y": y}, [], 30),
        ({"new": x[:5], "version": 2}, [], 5),
        ({"new": x[:1]}, [], 1),
        ({"X": -x, "new": x[:5]}, ["--sheet=new"], 5),
    ]:
        written = _predicted(capsys, run, save(**variables), *flags)
        np.testing.assert_allclose(written["prediction"], expected[:n_rows], atol=1e-5)
    assert "name the variable of inputs with --sheet" in _predicted(capsys, run, save(a=x, b=x))
    assert "rows" + suffix in _predicted(capsys, run, save(X=np.ones((4, 3, 2))))


def _two_arms(**second):
    first = {"layers": "3-4-2", "task": "a.csv", "target": "y", "data_fingerprint": "1", "optimizer": "sgd"}
    settings = np.array([json.dumps(first), json.dumps(first | second)], object)
    dims = ("arm", "trial")
    scores = {
        "error": (dims, [[0.1, 0.2], [0.3, 0.4]]),
        "validation_error": (dims, [[0.5, 0.4], [0.1, 0.3]]),
        "status": (dims, [["out_of_epochs"] * 2, ["non_finite", "out_of_epochs"]]),
    }
    return xr.Dataset(scores, {"arm": ["a", "b"], "trial": [0, 1], "arm_settings": ("arm", settings)})


def test_arms_with_the_same_data_compete_on_validation():
    result = _two_arms(layers="3-9-9-2", optimizer="adam")
    assert best_trial(result) == ({"arm": "b", "trial": 1}, "validation_error")


@pytest.mark.parametrize(
    "change",
    [{"task": "b.csv"}, {"target": "z"}, {"data_fingerprint": "2"}, {"layers": "5-4-2"}, {"patterns": 40}],
    ids=str,
)
def test_arms_with_different_data_never_compete(change):
    with pytest.raises(InputError, match="differ in their task, target or data"):
        best_trial(_two_arms(**change))
    assert best_trial(_two_arms(**change), arm="a")[0] == {"arm": "a", "trial": 1}
