import io

import numpy as np
import pandas as pd
import pytest

import swjax
from swjax.cli.main import main

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"size": RNG.normal(5, 2, 80).round(2), "site": RNG.choice(["Köln", "Graz"], 80)})
FRAME["kind"] = np.where(FRAME["size"] + RNG.normal(0, 1, 80) > 5, "=big", "smäll")
NEW = FRAME[:9].drop(columns="kind")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A stored run whose training file is gone."""
    folder = tmp_path_factory.mktemp("predict")
    FRAME.to_csv(folder / "train.csv", index=False)
    settings = {"hidden": "4-4", "n_rewire": [0, 2], "trials": 4, "epochs": 20}
    swjax.sweep(task=folder / "train.csv", target="kind", out=folder / "run", **settings)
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
