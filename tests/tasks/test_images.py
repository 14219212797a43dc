import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from swjax.cli import fetch
from swjax.errors import InputError
from swjax.tasks import images
from swjax.tasks.baselines import baselines
from swjax.tasks.sources import open_task


def _made_up_files(seed):
    """Twelve training images and four test images, in the IDX format."""
    rng = np.random.default_rng(seed)
    contents = []
    for n in (12, 4):
        contents.append(struct.pack(">4i", 2051, n, 28, 28) + rng.bytes(n * 784))
        contents.append(struct.pack(">2i", 2049, n) + rng.integers(0, 10, n, np.uint8).tobytes())
    return dict(zip(images.FILES, contents, strict=True))


CONTENTS = {"mnist": _made_up_files(0), "fashion_mnist": _made_up_files(1)}


def _save(name, folder, packed=True):
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in CONTENTS[name].items():
        (folder / (f"{file}.gz" if packed else file)).write_bytes(gzip.compress(content) if packed else content)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server that holds two made-up sets. The cache, the data folder and Debian's folder are empty."""
    monkeypatch.setattr(images, "_VALIDATION_ROWS", 3)
    monkeypatch.setenv("SWJAX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SWJAX_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        for name, real in images.SETS.items():
            _save(name, tmp_path / "served" / name)
            checksums = tuple(hashlib.md5(content).hexdigest() for content in CONTENTS[name].values())
            debian_folder = real.debian_folder and tmp_path / "debian"
            monkeypatch.setitem(images.SETS, name, real._replace(checksums=checksums, debian_folder=debian_folder))
            monkeypatch.setenv(f"SWJAX_{name.upper()}_URL", f"http://127.0.0.1:{server.server_port}/{name}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("packed", [True, False])
def test_the_last_training_rows_validate_and_pixels_are_divided_by_255(mirror, tmp_path, packed):
    _save("mnist", tmp_path / "data" / "mnist", packed)
    task = open_task("mnist")
    split = task.draw(np.random.default_rng(0))
    assert (task.sampling, task.fixed_test, task.keeps_best, task.image_shape) == ("fixed", True, False, (28, 28))
    assert (split.sizes, split.rows.x.dtype) == ((9, 3, 4), np.uint8)
    pixels, labels, _, test_labels = (np.array(list(content)) for content in CONTENTS["mnist"].values())
    np.testing.assert_allclose(split.validation.x.ravel(), pixels[-3 * 784 :] / 255, rtol=1e-6)
    np.testing.assert_array_equal(split.validation.y.argmax(axis=1), labels[-3:])
    np.testing.assert_array_equal(split.test.y.argmax(axis=1), test_labels[-4:])
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    "place",
    [
        "fashion_mnist/{part}-{kind}.{idx}-ubyte",
        "fashion_mnist/{part}-{kind}.{idx}-ubyte.gz",
        "fashion-mnist/{part}_{kind}_{idx}_ubyte",
        "FashionMNIST/raw/{part}-{kind}-{idx}-ubyte",
        "fashion_mnist/{part}-{kind}-{idx}-ubyte/{part}-{kind}.{idx}-ubyte",
        "{part}-{kind}.{idx}-ubyte",
    ],
)
def test_other_usual_names_are_found(mirror, tmp_path, place):
    paths = []
    for file, content in CONTENTS["fashion_mnist"].items():
        part, kind, idx, _ = file.split("-")
        paths.append(tmp_path / "data" / place.format(part=part, kind=kind, idx=idx))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(gzip.compress(content) if place.endswith(".gz") else content)
    assert images.fetch("fashion_mnist") == paths
    assert images.fetch("mnist")[0].parent == tmp_path / "cache" / "mnist"


def test_fetch_caches_the_two_sets_apart(mirror, tmp_path, capsys):
    fetch.run(None, ["mnist,fashion_mnist"])
    assert len(capsys.readouterr().out.splitlines()) == 8
    mirror.shutdown()
    mirror.server_close()
    for name, contents in CONTENTS.items():
        assert [gzip.decompress(path.read_bytes()) for path in images.fetch(name)] == list(contents.values())
    images.fetch("mnist")[0].unlink()
    with pytest.raises(InputError, match=r"put mnist/train-images-idx3-ubyte\.gz in .*cache, or in a folder named by"):
        open_task("mnist")


def test_debians_folder_comes_second_and_holds_only_fashion_mnist(mirror, tmp_path):
    _save("fashion_mnist", tmp_path / "debian")
    assert images.fetch("fashion_mnist")[0].parent == tmp_path / "debian"
    assert images.fetch("mnist")[0].parent == tmp_path / "cache" / "mnist"
    _save("fashion_mnist", tmp_path / "data" / "fashion_mnist")
    assert images.fetch("fashion_mnist")[0].parent == tmp_path / "data" / "fashion_mnist"


def test_one_set_is_never_taken_for_the_other(mirror, tmp_path):
    _save("fashion_mnist", tmp_path / "data" / "mnist")
    with pytest.raises(InputError, match="belongs to Fashion-MNIST, not to MNIST"):
        open_task("mnist")


def test_a_users_damaged_file_is_refused_and_left_alone(mirror, tmp_path):
    _save("mnist", tmp_path / "data" / "mnist")
    path = images.fetch("mnist")[2]
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"t10k-images-idx3-ubyte\.gz does not have the checksum"):
        open_task("mnist")
    assert path.stat().st_size == 100


def test_a_wrong_download_is_not_kept(mirror, tmp_path):
    _save("fashion_mnist", tmp_path / "served" / "mnist")
    with pytest.raises(InputError, match="wrong checksum"):
        open_task("mnist")
    assert not list((tmp_path / "cache" / "mnist").iterdir())


def test_a_damaged_cache_is_downloaded_again(mirror):
    images.fetch("mnist")[1].write_bytes(b"cut sh")
    assert gzip.decompress(images.fetch("mnist")[1].read_bytes()) == CONTENTS["mnist"][images.FILES[1]]


def test_the_real_mnist(public_data, monkeypatch):
    if not (public_data / "mnist").is_dir():
        pytest.skip("SWJAX_TEST_DATA holds no mnist/")
    monkeypatch.setenv("SWJAX_DATA_DIR", str(public_data))
    task = open_task("mnist")
    split = task.draw(np.random.default_rng(0))
    assert split.sizes == (50_000, 10_000, 10_000)
    assert split.test.y.sum(axis=0).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    scores = baselines(split, task.kind)
    assert scores["constant_test_accuracy"] == 0.1135
    assert 0.91 < scores["linear_test_accuracy"] < 0.93
