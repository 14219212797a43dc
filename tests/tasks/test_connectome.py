"""The worm's edge list is found, fetched and checked."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from swjax.cli.main import main
from swjax.errors import InputError
from swjax.tasks import connectome

CONTENT = b"Source,Target\nA,B\n"


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A loopback server that holds a made-up list. The cache and the data folder are empty."""
    (tmp_path / connectome.FILE).write_bytes(CONTENT)
    monkeypatch.setattr(connectome, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setenv("SWJAX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SWJAX_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SWJAX_CONNECTOME_URL", f"http://127.0.0.1:{server.server_port}/")
        yield
        server.shutdown()


def test_the_command_fetches_it_into_the_cache(tmp_path):
    assert main(["fetch", "connectome"]) == 0
    assert (tmp_path / "cache" / "connectome" / connectome.FILE).read_bytes() == CONTENT


def test_another_file_of_that_name_is_refused(tmp_path):
    (tmp_path / "data" / "connectome").mkdir(parents=True)
    (tmp_path / "data" / "connectome" / connectome.FILE).write_bytes(CONTENT + b"B,C\n")
    with pytest.raises(InputError, match="checksum"):
        connectome.fetch()
