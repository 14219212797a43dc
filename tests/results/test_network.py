import json

import numpy as np
import pandas as pd
import pytest

import swjax
from swjax.errors import InputError

RNG = np.random.default_rng(0)
N = 120
X = pd.DataFrame(
    {
        "mass": RNG.normal(50, 10, N).round(2),
        "colour": RNG.choice(["red", "green", "blue"], N),
        "glucose": RNG.choice([-1, 80, 95, 120], N),
        "area": [f"{area} m2" for area in RNG.integers(20, 90, N)],
        "smokes": RNG.random(N) < 0.5,
    }
)
Y = np.where(X["mass"] + 15 * (X["colour"] == "red") > 55, "heavy", "light")
# The same rows, encoded without swjax.
ONE_HOT = np.column_stack(
    [
        X["mass"],
        pd.get_dummies(X["colour"]),
        X["glucose"].where(X["glucose"] != -1),
        X["area"].str.removesuffix(" m2").astype(float),
        X["smokes"],
    ]
).astype(float)
SMALL = {"hidden": "4", "trials": 2, "epochs": 60, "n_rewire": 0}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    out = tmp_path_factory.mktemp("stored") / "run"
    swjax.sweep(task=(X, Y), missing="glucose:-1", out=out, **SMALL)
    return swjax.load(out)


@pytest.fixture(scope="module")
def net(result):
    return swjax.network(result, trial=0)


def test_raw_rows_give_the_outputs_of_the_encoded_ones(net):
    z = np.nan_to_num((ONE_HOT - net.scaling.input_offset) / net.scaling.input_scale)
    expected = swjax.apply(net.params, net.mask, z, net.layers, net.activation, net.output_activation)
    np.testing.assert_allclose(net(X), expected, atol=1e-5)
    assert (net.predict(X) == Y).mean() > 0.85


@pytest.mark.parametrize(
    "rows",
    [
        X[X.columns[::-1]],
        X.assign(note="extra", y=Y),
        X.rename(columns=str.upper),
        X.astype({"colour": "category", "smokes": str}),
        X.assign(colour=X["colour"].str.title()),
        X.to_dict("records"),
        X.to_dict("list"),
        X.to_numpy(),
        X.to_numpy().tolist(),
        ONE_HOT,
        np.nan_to_num(ONE_HOT, nan=-1),
    ],
)
def test_forms_of_the_same_rows(net, rows):
    np.testing.assert_allclose(net(rows), net(X), atol=1e-6)


def test_one_row_and_stacks_of_rows(net):
    for row in (X.iloc[3], X.iloc[3].to_dict(), X.iloc[3].tolist(), ONE_HOT[3]):
        np.testing.assert_allclose(net(row), net(X)[3], atol=1e-6)
    assert net.predict(ONE_HOT.reshape(2, N // 2, -1)).shape == (2, N // 2)
    assert net.predict(X[:0]).shape == (0,)


def test_a_missing_category_is_the_training_mean(net):
    blanked = ONE_HOT.copy()
    blanked[:, 1:4] = np.nan
    np.testing.assert_allclose(net(X.assign(colour=None)), net(blanked), atol=1e-6)


def test_a_value_far_out_is_bounded_as_in_training(net):
    np.testing.assert_array_equal(net(X.assign(mass=1e6)), net(X.assign(mass=1e9)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X.drop(columns=["mass", "area"]), "no column 'mass', 'area'"),
        (X.assign(colour="pink"), "row 1: 'pink' in column 'colour' is not among .* 'blue', 'green', 'red'"),
        (X.assign(mass="a lot"), "'a lot' in column 'mass' is not a number"),
        (X.assign(area="3 ha"), "'3 ha' in column 'area' is not in the notation"),
        (X.assign(mass=np.inf), "inf in column 'mass' is beyond"),
        (pd.concat([X, X["mass"]], axis=1), "2 columns named 'mass'"),
        (ONE_HOT[:, :6], "has 6 columns, but the network takes 5"),
        ({"mass": [1, 2], "colour": ["red"]}, "is not a table"),
    ],
)
def test_errors_name_the_cause(net, rows, message):
    with pytest.raises(InputError, match=message):
        net.predict(rows)


def test_a_run_without_a_stored_encoding_is_matched_by_the_names_of_its_inputs(result, net):
    settings = json.loads(result["arm_settings"].values.item())
    del settings["encoding"]
    old = swjax.network(result.assign_coords(arm_settings=json.dumps(settings)), trial=0)
    rows = X.assign(area=ONE_HOT[:, 5])[X.columns[::-1]]
    np.testing.assert_allclose(old(rows), net(X), atol=1e-6)
    np.testing.assert_array_equal(old.predict(rows), net.predict(X))


@pytest.mark.parametrize("labels", [[False, True], [7, 3], ["01", "02"]])
def test_labels_come_back_as_they_were_given(labels):
    y = np.array(labels)[(X["mass"] > 50).to_numpy(int)]
    net = swjax.network(swjax.sweep(task=(X["mass"].to_numpy(), y), layers="1-4-1", trials=1, epochs=60, n_rewire=0))
    predicted = net.predict(X["mass"].to_numpy())
    assert predicted.dtype == y.dtype and (predicted == y).mean() > 0.9


def test_amounts_are_in_the_targets_units():
    y = 1000 + 20 * X["mass"] + 100 * X["smokes"]
    net = swjax.network(swjax.sweep(task=(X, y), **SMALL), trial=0)
    assert np.abs(net.predict(X) - y).mean() < 0.3 * y.std()


def test_a_selection_of_variables_without_the_settings_is_refused(result):
    with pytest.raises(swjax.InputError, match="name it too"):
        swjax.network(result[list(result.data_vars)], trial=0)
