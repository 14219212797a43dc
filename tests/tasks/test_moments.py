import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax.tasks import moments


@given(st.integers(1, 200), st.sampled_from([np.uint8, np.float32, np.float64]), st.integers(0, 99))
def test_blocks_of_any_size_give_numpys_moments(block_values, dtype, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 256, (60, 4)).astype(dtype)
    values[:, 0] = 7
    if dtype != np.uint8:
        values[:, 1] += 1e6
        values[rng.random(60) < 0.5, 2] = np.nan
    numbers = rng.permutation(60)[:50]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moments, "_BLOCK_VALUES", block_values)
        mean, deviation = moments.moments(values, numbers)
    chosen = values[numbers].astype(float)
    np.testing.assert_allclose(mean, np.nanmean(chosen, axis=0), rtol=1e-12)
    np.testing.assert_allclose(deviation, [1, *np.nanstd(chosen[:, 1:], axis=0)], rtol=1e-9)
