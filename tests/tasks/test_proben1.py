import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from swjax.errors import InputError
from swjax.tasks import proben1
from swjax.tasks.sources import open_task

CONTENT = b"stands in for cancer1\n"
SHIPPED_CHECKSUMS = proben1._CHECKSUMS.read_text()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server that holds one made-up set, and an empty cache."""
    (tmp_path / "served" / "cancer").mkdir(parents=True)
    (tmp_path / "served" / "cancer" / "cancer1.dt").write_bytes(CONTENT)
    checksum = hashlib.sha256(CONTENT).hexdigest()
    (tmp_path / "checksums.txt").write_text(f"cancer1.dt {checksum}\ncancer2.dt {checksum}\n")
    monkeypatch.setattr(proben1, "_CHECKSUMS", tmp_path / "checksums.txt")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SWJAX_PROBEN1_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("SWJAX_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SWJAX_DATA_DIR", raising=False)
        yield server
        server.shutdown()


def test_a_download_is_cached_and_offline_says_what_to_put_where(mirror, tmp_path):
    assert proben1.fetch("cancer1") == tmp_path / "cache" / "cancer1.dt"
    mirror.shutdown()
    mirror.server_close()
    assert proben1.fetch("cancer1").read_bytes() == CONTENT
    with pytest.raises(InputError, match=r"put cancer2\.dt in .*cache, or in a folder named by SWJAX_DATA_DIR"):
        proben1.fetch("cancer2")


def test_all_sets_download_from_a_server_laid_out_as_the_repository(mirror, tmp_path):
    folders = {"hearta": "heart", "heartac": "heart", "heartc": "heart"}
    for name in proben1.NAMES:
        folder = tmp_path / "served" / folders.get(name[:-1], name[:-1])
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.dt").write_text(name)
    checksums = (f"{name}.dt {hashlib.sha256(name.encode()).hexdigest()}" for name in proben1.NAMES)
    (tmp_path / "checksums.txt").write_text("\n".join(checksums))
    assert tuple(proben1.fetch(name).read_text() for name in proben1.NAMES) == proben1.NAMES


def test_a_wrong_download_is_not_kept(mirror, tmp_path):
    (tmp_path / "served" / "cancer" / "cancer1.dt").write_bytes(b"something else")
    with pytest.raises(InputError, match="wrong checksum"):
        proben1.fetch("cancer1")
    assert not list((tmp_path / "cache").iterdir())


def test_a_damaged_cache_is_downloaded_again(mirror):
    proben1.fetch("cancer1").write_bytes(b"cut sh")
    assert proben1.fetch("cancer1").read_bytes() == CONTENT


@pytest.mark.parametrize("folder", ["served", "served/cancer"])
def test_the_data_folder_comes_first(mirror, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("SWJAX_DATA_DIR", str(tmp_path / folder))
    assert proben1.fetch("cancer1") == tmp_path / "served" / "cancer" / "cancer1.dt"


def test_an_unknown_name(mirror):
    with pytest.raises(InputError, match="'cancer4' is not a PROBEN1 set"):
        proben1.fetch("cancer4")


def test_every_set_has_a_checksum():
    assert SHIPPED_CHECKSUMS.split()[::2] == [f"{name}.dt" for name in proben1.NAMES]
    assert len(proben1.NAMES) == 45


@pytest.mark.parametrize("name", proben1.NAMES)
def test_the_real_sets(public_data, mirror, monkeypatch, name):
    monkeypatch.setenv("SWJAX_DATA_DIR", str(public_data / "proben1"))
    checksum = hashlib.sha256(proben1.fetch(name).read_bytes()).hexdigest()
    assert f"{name}.dt {checksum}" in SHIPPED_CHECKSUMS
    analogue = name[:-1] in ("building", "flare", "hearta", "heartac")
    assert open_task(name).kind == ("regression" if analogue else "classification")
