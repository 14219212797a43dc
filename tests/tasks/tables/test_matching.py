import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax.errors import InputError
from swjax.results.new_rows import as_inputs
from swjax.tasks.sources import open_task
from swjax.tasks.tables.layout import Hints
from swjax.tasks.tables.reading import read_table
from swjax.tasks.tables.recipe import Ingredient, Recipe, recipe_from_json

RNG = np.random.default_rng(0)
N = 40
FRAME = pd.DataFrame({"id": np.arange(N), "a": RNG.random(N), "b": RNG.random(N), "y": RNG.integers(0, 2, N)})
AMOUNTS = FRAME.assign(y=RNG.normal(size=N))


def _recipe(task, **settings):
    return recipe_from_json(json.loads(json.dumps(open_task(task, **settings).encoding)))


@pytest.fixture(params=["file", "array", "frame without names"])
def without_names(request, tmp_path):
    def convert(frame):
        if request.param == "array":
            return frame.to_numpy()
        if request.param == "frame without names":
            return pd.DataFrame(frame.to_numpy())
        frame.to_csv(tmp_path / "new.csv", header=False, index=False)
        return read_table(tmp_path / "new.csv", Hints(header=False, names=[]))

    return convert


@pytest.mark.parametrize("frame", [FRAME, AMOUNTS], ids=["classes", "amounts"])
def test_rows_without_the_id_but_with_the_target_are_not_shifted(frame, without_names):
    recipe = _recipe(frame, target="y", drop=["id"])
    with pytest.raises(InputError, match=r"unused columns \(1, 4\) .* give only the 2 .*'a', 'b'.* or all 4"):
        as_inputs(without_names(frame[["a", "b", "y"]]), recipe)
    for columns in (["a", "b"], ["id", "a", "b", "y"]):
        np.testing.assert_array_equal(as_inputs(without_names(frame[columns]), recipe), frame[["a", "b"]])


def test_a_column_with_many_values_is_not_the_classes(without_names):
    recipe = _recipe(FRAME, target="y", drop=["id"])
    np.testing.assert_array_equal(as_inputs(without_names(FRAME[["id", "a", "b"]]), recipe), FRAME[["a", "b"]])


@pytest.mark.parametrize("placeholder", [-1, np.nan])
def test_a_column_of_placeholders_may_be_the_classes(without_names, placeholder):
    rows = FRAME[["a", "b"]].assign(y=placeholder)
    rows.loc[0, "y"] = 1
    with pytest.raises(InputError, match="nothing tells"):
        as_inputs(without_names(rows), _recipe(FRAME, target="y", drop=["id"]))


def test_rows_like_those_of_x_never_hold_the_target():
    x, y = AMOUNTS[["id", "a", "b"]].to_numpy(), AMOUNTS["y"].to_numpy()
    for arrays in ((x, y), (x[:30], y[:30], x[30:], y[30:])):
        np.testing.assert_array_equal(as_inputs(x, _recipe(arrays, drop=[1])), x[:, 1:])


def test_a_code_and_a_target_are_not_taken_for_one_hot_categories():
    frame = FRAME[["a", "y"]].assign(code=RNG.integers(0, 2, N))[["a", "code", "y"]]
    recipe = _recipe(frame, target="y", categorical=["code"])
    one_hot = np.column_stack([frame["a"], frame["code"] == 0, frame["code"] == 1])
    np.testing.assert_array_equal(as_inputs(frame.to_numpy(), recipe), one_hot)
    np.testing.assert_array_equal(as_inputs(one_hot, recipe), one_hot)


def test_images_are_flattened():
    images = np.arange(24.0).reshape(4, 2, 3)
    recipe = Recipe([Ingredient(None, position) for position in range(1, 7)])
    np.testing.assert_array_equal(as_inputs(images, recipe), np.arange(24).reshape(4, 6))


@given(st.data(), st.lists(st.sampled_from(["input", "dropped"]), max_size=5), st.booleans())
def test_whichever_unused_columns_are_lacking_the_inputs_are_right_or_refused(data, roles, has_classes):
    roles = data.draw(st.permutations([*roles, "input", "target"]))
    inputs = [index for index, role in enumerate(roles) if role == "input"]
    target = roles.index("target")
    rows = np.random.default_rng(0).random((10, len(roles)))
    if has_classes:
        rows[:, target] = rows[:, target].round()
    ingredients = [Ingredient(None, index + 1) for index in inputs]
    recipe = Recipe(ingredients, len(roles), [target + 1], [0, 1] if has_classes else None, rows_held_targets=True)

    present = [index for index in range(len(roles)) if index in inputs or data.draw(st.booleans())]
    try:
        found = as_inputs(rows[:, present], recipe)
    except InputError as error:
        assert "nothing tells" in str(error) and len(inputs) < len(present) < len(roles)
    else:
        np.testing.assert_array_equal(found, rows[:, inputs])
