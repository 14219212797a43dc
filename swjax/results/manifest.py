"""The description of a run: all that is needed to lay its records out as a Dataset, or to carry it on."""

import json
import math
import numbers
import zlib
from typing import Any, NotRequired, TypedDict

from swjax.errors import InputError

FORMAT_VERSION = 4

_ARM_PARTS = {"settings", "layout", "sampling", "test_train_ratio"}


class FirstCommand(TypedDict):
    """The command that started the run. Every later command includes it."""

    settings: dict[str, Any]
    cells: list[str]


class Manifest(TypedDict):
    """The content of run.json, but for its checksum."""

    format_version: int
    settings: dict[str, Any]
    dimensions: list[tuple[str, list]]
    cells: list[str]  # Each cell's arm key, in C order.
    arms: dict[str, dict[str, Any]]  # By key; also those of an extension that was undone.
    data: str
    versions: dict[str, str]
    device: str
    first: NotRequired[FirstCommand]  # Absent until a second command comes.


def check_version(version: Any, where: Any) -> None:
    """Refuses what a later release wrote."""
    if isinstance(version, numbers.Integral) and int(version) > FORMAT_VERSION:
        raise InputError(
            f"{where} has format version {version}, and this swjax reads up to {FORMAT_VERSION}; upgrade swjax"
        )


def to_json(manifest: Manifest) -> bytes:
    """Gives the content of run.json."""
    return json.dumps({**manifest, "checksum": _checksum(manifest)}, indent=1).encode()


def from_json(content: bytes, where: Any) -> Manifest | None:
    """Reads run.json. Gives None for content that is damaged, or is not swjax's."""
    try:
        manifest = json.loads(content)
        version = manifest["format_version"]
        checksum = manifest.pop("checksum", None)
        is_whole = _is_consistent(manifest) if version == 1 and checksum is None else checksum == _checksum(manifest)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    check_version(version, where)
    return manifest if is_whole else None


def _checksum(manifest: Manifest) -> int:
    return zlib.crc32(json.dumps(manifest).encode())


def _is_consistent(manifest: Manifest) -> bool:
    """Whether the parts fit together, which is all that can be checked in format 1, since it has no checksum."""
    counts = manifest["settings"]["trials"], manifest["settings"]["epochs"]
    return (
        Manifest.__required_keys__ <= manifest.keys()
        and all(isinstance(count, int) and count >= 0 for count in counts)
        and len(manifest["cells"]) == math.prod(len(labels) for _, labels in manifest["dimensions"])
        and all(manifest["arms"][key].keys() >= _ARM_PARTS for key in manifest["cells"])
    )
