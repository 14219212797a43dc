import json

import numpy as np
import pandas as pd
import pytest

from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.new_inputs import inputs_of
from swjax.tasks.tables.recipe import recipe_from_json

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, 40), "D"),
        "region": np.resize(["EU", "NA", "SA"], 40),
        "code": np.resize(["1.1", "1.10", "2", "2"], 40),
        "y": RNG.normal(size=40),
    }
)


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_new_rows_are_read_as_the_training_rows_were(open_text, date_format):
    task = open_text(FRAME.to_csv(index=False, date_format="%d/%m/%Y"), target="y", categorical=["region", "code"])
    recipe = recipe_from_json(json.loads(json.dumps(task.encoding)))
    new = FRAME.assign(day=FRAME["day"].dt.strftime(date_format)) if date_format else FRAME
    expected = pd.get_dummies(FRAME.drop(columns="y").assign(day=(FRAME["day"] - pd.Timestamp(0)).dt.days))
    np.testing.assert_array_equal(inputs_of(table_from_frame(new, "new"), recipe), expected.astype(float))
