import os
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def public_data():
    """The folder named by SWJAX_TEST_DATA, which holds `proben1/` and `uci/`."""
    folder = os.environ.get("SWJAX_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SWJAX_TEST_DATA names no folder of PROBEN1 and UCI files")
    return Path(folder)
