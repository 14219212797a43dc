import gc
import os
from pathlib import Path

import compiling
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


def pytest_configure(config):
    """Tests and their subprocesses compile the same few programs, so they share a cache of their own."""
    cache = config.cache.mkdir("compiled")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    # Two workers may meet an entry that is half written; it is then compiled again.
    config.addinivalue_line("filterwarnings", "ignore:Error (reading|writing) persistent compilation cache")
    config.addinivalue_line("markers", "real_compiler: compile as for a user; see tests/compiling.py")
    config.addinivalue_line("markers", "slow: compiles many whole trials, or needs several processes")
    compiling.install()
    # Imports and tracing make many objects and little garbage. By default, collecting it takes a fifth of a sweep.
    gc.set_threshold(50_000, 20, 20)


def pytest_collection_modifyitems(items):
    """Each change of compiler drops the programs in memory, so the tests that need the real one run together."""
    items.sort(key=lambda item: not item.get_closest_marker("real_compiler"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def compiler(request):
    compiling.use(real=bool(request.node.get_closest_marker("real_compiler")))
