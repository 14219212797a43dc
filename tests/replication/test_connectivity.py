import numpy as np
import pytest

import swjax
from swjax.replication.small_world.connectivity import measure_connectivity
from swjax.sweeps.survey import survey

SETTINGS = {"layers": "5x5", "n_rewire": [20, 300], "trials": 4}


def test_the_primary_reading_measures_what_a_sweep_does():
    names = ["d_global", "d_local", "clustering_ratio", "path_length_ratio"]
    measured, recorded = measure_connectivity(names, **SETTINGS), survey(**SETTINGS)
    for name in names:  # The ratios have different samples of random graphs.
        np.testing.assert_allclose(measured[name], recorded[name], rtol=0.03 if "ratio" in name else 1e-5)


@pytest.mark.parametrize(("directed", "layer_mates"), [(False, True), (True, False), (False, False)])
def test_the_other_readings_agree_with_the_public_measures(directed, layer_mates):
    measured = measure_connectivity(["d_global", "d_local"], directed, layer_mates, **SETTINGS).isel(
        n_rewire=0, trial=0
    )
    mask = survey(**SETTINGS)["example"].values[0]
    assert measured["d_global"].item() == pytest.approx(float(swjax.d_global(mask, directed)))
    assert measured["d_local"].item() == pytest.approx(float(swjax.d_local(mask, "5x5", directed, layer_mates)))
