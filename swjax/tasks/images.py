"""The image sets MNIST and Fashion-MNIST: where their files are, and the tasks that they make."""

import contextlib
import gzip
import hashlib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swjax.errors import InputError
from swjax.tasks.downloads import cache_folder, cached_download, data_folder, download_error
from swjax.tasks.tables.recipe import Recipe
from swjax.tasks.task import Rows, Scaling, Split, Task, consecutive_parts


class ImageSet(NamedTuple):
    """A published set of four IDX files.

    Attributes:
        checksums: The MD5 of each of `FILES` once unpacked, since copies of a set are packed in different ways.
        debian_folder: Where Debian's package installs the files, if there is such a package.
    """

    title: str
    classes: str
    credit: str
    url: str
    checksums: tuple[str, ...]
    debian_folder: Path | None = None


FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
SETS = {
    "mnist": ImageSet(
        title="MNIST",
        classes="the digits 0 to 9",
        credit="Y. LeCun, C. Cortes and C. Burges",
        url="https://storage.googleapis.com/cvdf-datasets/mnist",
        checksums=(
            "6bbc9ace898e44ae57da46a324031adb",
            "a25bea736e30d166cdddb491f175f624",
            "2646ac647ad5339dbf082846283269ea",
            "27ae3e4e09519cfbb04c329615203637",
        ),
    ),
    "fashion_mnist": ImageSet(
        title="Fashion-MNIST",
        classes="0 T-shirt, 1 trouser, 2 pullover, 3 dress, 4 coat, 5 sandal, 6 shirt, 7 sneaker, 8 bag, 9 ankle boot",
        credit="H. Xiao, K. Rasul and R. Vollgraf, Zalando Research",
        url="https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        checksums=(
            "f4a8712d7a061bf5bd6d2ca38dc4d50a",
            "9018921c3c673c538a1fc5bad174d6f9",
            "8181f5470baa50b63fa0f6fddb340f0a",
            "15d484375f8d13e6eb1aabb0c3f46965",
        ),
        debian_folder=Path("/usr/share/datasets/fashion-mnist"),
    ),
}
NAMES = tuple(SETS)

HIDDEN = "300-100"
DEFAULTS = {
    "activation": "relu",
    "loss": "cross_entropy",
    "init_scale": None,  # The first weights then follow each neuron's fan-in.
    "optimizer": "adam",
    "learning_rate_schedule": "cosine",
    "batch_size": 128,
    "epochs": 10,
}

_HEIGHT, _WIDTH, _N_CLASSES = 28, 28, 10
_BRIGHTEST = 255.0
_VALIDATION_ROWS = 10_000
_IMAGES_HEADER_BYTES, _LABELS_HEADER_BYTES = 16, 8
_MAX_FILE_BYTES = 50_000_000  # The largest of the files has 47 MB.


class _CheckedFile(NamedTuple):
    path: Path
    content: bytes


def image_task(name: str) -> Task:
    """Return the task of an image set. Its last 10,000 training rows validate, and pixels are divided by 255."""
    image_set, n_pixels = SETS[name], _HEIGHT * _WIDTH
    train_images, train_labels, test_images, test_labels = (_find(name, file).content for file in FILES)
    pixels = [np.frombuffer(each, np.uint8, offset=_IMAGES_HEADER_BYTES) for each in (train_images, test_images)]
    labels = [np.frombuffer(each, np.uint8, offset=_LABELS_HEADER_BYTES) for each in (train_labels, test_labels)]
    x = np.concatenate(pixels).reshape(-1, n_pixels)
    y = np.eye(_N_CLASSES, dtype=np.float32)[np.concatenate(labels)]

    n_train, n_test = len(labels[0]) - _VALIDATION_ROWS, len(labels[1])
    scaling = Scaling(np.zeros(n_pixels), np.full(n_pixels, _BRIGHTEST), np.zeros(_N_CLASSES), np.ones(_N_CLASSES))
    split = Split(Rows(x, y), consecutive_parts((n_train, _VALIDATION_ROWS, n_test)), scaling)
    summary = (
        f"{image_set.title}: {len(x)} images of {_HEIGHT} × {_WIDTH} pixels, divided by {_BRIGHTEST:g}",
        f"{_N_CLASSES} classes: {image_set.classes}",
        f"split, the same in every trial: {n_train} training, {_VALIDATION_ROWS} validation, {n_test} test",
        f"data by {image_set.credit}",
    )
    return Task(
        kind="classification",
        sampling="fixed",
        draw=lambda rng: split,
        fingerprint=hashlib.sha256(" ".join(image_set.checksums).encode()).hexdigest(),
        outputs=tuple(str(label) for label in range(_N_CLASSES)),
        summary="\n  ".join(summary),
        encoding=Recipe(classes=list(range(_N_CLASSES))).to_json(),
        defaults=DEFAULTS,
        image_shape=(_HEIGHT, _WIDTH),
        fixed_test=True,
    )


def fetch(name: str) -> list[Path]:
    """Return the paths of an image set's four files, which are checked, and downloaded if need be."""
    return [_find(name, file).path for file in FILES]


def _find(name: str, file: str) -> _CheckedFile:
    """Look in SWJAX_DATA_DIR, then in Debian's folder, then in the cache, and download the file if none has it."""
    image_set = SETS[name]
    checksum = image_set.checksums[FILES.index(file)]
    in_data_folder = _entries(data_folder())
    users_folders = [entry for entry in in_data_folder if _spelling(entry.name) == _spelling(name)]
    for folder in [*users_folders, image_set.debian_folder]:
        copies = _copies(file, _entries(folder, "*") + _entries(folder, "*/*"))
        if found := _first_with_checksum(copies, checksum):
            return found
        if copies:
            raise InputError(f"{copies[0]} {_what_is_wrong(_unpacked(copies[0]), image_set)}: replace it, or remove it")

    # A wrong file is no error here: one that lies loose may be the other set's, and the cache's is replaced.
    copies = _copies(file, in_data_folder + _entries(cache_folder() / name))
    return _first_with_checksum(copies, checksum) or _download(name, file, checksum)


def _first_with_checksum(paths: list[Path], checksum: str) -> _CheckedFile | None:
    for path in paths:
        content = _unpacked(path)
        if _md5(content) == checksum:
            return _CheckedFile(path, content)
    return None


def _download(name: str, file: str, checksum: str) -> _CheckedFile:
    server = os.environ.get(f"SWJAX_{name.upper()}_URL") or SETS[name].url
    url, name_in_cache = f"{server.rstrip('/')}/{file}.gz", f"{name}/{file}.gz"
    with contextlib.suppress(OSError):  # Any copy in the cache has failed its check.
        (cache_folder() / name_in_cache).unlink()
    path = cached_download(name_in_cache, url)
    content = _unpacked(path)
    if _md5(content) != checksum:
        path.unlink(missing_ok=True)
        raise download_error(name_in_cache, url, "wrong checksum")
    return _CheckedFile(path, content)


def _entries(folder: Path | None, pattern: str = "*") -> list[Path]:
    return sorted(folder.glob(pattern)) if folder else []


def _copies(file: str, paths: list[Path]) -> list[Path]:
    """Return those of the paths that are this file, unpacked or gzipped."""
    return [path for path in paths if _spelling(path.name).removesuffix("gz") == _spelling(file) and path.is_file()]


def _spelling(name: str) -> str:
    """Return a name's letters and digits. Copies differ in the rest, as `train-images.idx3-ubyte` does."""
    return "".join(filter(str.isalnum, name.lower()))


def _unpacked(path: Path) -> bytes:
    """Return a file's content. A damaged archive has none, and so fails its check like any other wrong file."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as opened:
            return opened.read(_MAX_FILE_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return b""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _what_is_wrong(content: bytes, wanted: ImageSet) -> str:
    """Say whose file this is, if that is known: both sets use the same four file names."""
    checksum = _md5(content)
    for other in SETS.values():
        if other is not wanted and checksum in other.checksums:
            return f"belongs to {other.title}, not to {wanted.title}"
    return f"does not have the checksum of that file of {wanted.title}"
