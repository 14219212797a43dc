import numpy as np
from scipy import ndimage

from swjax.replication.esla import landscape


def test_the_surface_has_one_global_and_two_local_minima():
    side = np.linspace(-8, 8, 321)
    points = np.stack(np.meshgrid(side, side), -1)
    heights = np.asarray(landscape.energy(points))
    is_minimum = heights == ndimage.minimum_filter(heights, 3)
    np.testing.assert_allclose(points[is_minimum][np.argsort(heights[is_minimum])], landscape.minima(), atol=0.05)


def test_a_path_that_passes_the_goal_and_leaves_has_not_found_it():
    described = landscape.describe_paths(np.array([[1.0, 0], [0, 0], [-1, 0]]), np.zeros(2))
    assert described["found"] == 0
    assert np.isnan([described["steps"], described["oscillations"]]).all()


def test_the_optimisers_share_starts_and_rprop_ends_in_all_three_minima():
    paths = landscape.descend([1.7], temperature=2.0, steps=200, trials=64, seed=0)["path"].sel(q=1.7)
    assert (paths.isel(step=0) == paths.isel(step=0, optimizer=0)).all()
    distances = np.linalg.norm(paths.sel(optimizer="rprop").values[:, -1, None] - landscape.minima(), axis=-1)
    assert distances.min(1).max() < 0.01
    assert set(distances.argmin(1)) == {0, 1, 2}
