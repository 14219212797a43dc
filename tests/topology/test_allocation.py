import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swjax import InputError
from swjax.topology.allocation import allocate

LENET = (784, 300, 100, 10)


def test_by_hand():
    # 5,324 links in the ratio 1084 : 400 : 110 are 3620.6, 1336.0 and 367.4.
    assert allocate(LENET, 0.02) == (3621, 1336, 367)
    # At 10% the last layer would get 1,837 of its 1,000, so the others share 25,620 as 1084 : 400.
    assert allocate(LENET, 0.1) == (18714, 6906, 1000)
    assert allocate(LENET, 0.02, "uniform") == (4704, 600, 20)
    assert allocate(LENET, allocation=[0.01, 0.11, 1]) == (2352, 3300, 1000)
    assert allocate(LENET) == allocate(LENET, 1, "uniform") == (235_200, 30_000, 1000)


@given(st.lists(st.integers(5, 60), min_size=2, max_size=6), st.floats(0.1, 1), st.sampled_from([None, "uniform"]))
def test_the_counts_fit_and_add_up(sizes, density, allocation):
    capacities = [before * after for before, after in itertools.pairwise(sizes)]
    counts = allocate(tuple(sizes), density, allocation)
    assert sum(counts) == round(density * sum(capacities))
    assert all(0 < count <= capacity for count, capacity in zip(counts, capacities, strict=True))


@pytest.mark.parametrize(
    ("density", "allocation", "message"),
    [
        (0.02, "0.01/0.11/1", "leave out density"),
        (None, "0.1/0.1", "3 densities"),
        (None, "even", "erdos_renyi, uniform"),
        (1.5, None, "at most 1"),
        (0.0001, "uniform", "no link into layer 3"),
    ],
)
def test_refusals(density, allocation, message):
    with pytest.raises(InputError, match=message):
        allocate(LENET, density, allocation)
