"""The description of a run: all that is needed to lay its records out as a Dataset, or to carry it on."""

from typing import Any, TypedDict

from swjax.errors import InputError
from swjax.settings.definitions import SETTINGS, Settings

FORMAT_VERSION = 1


class Manifest(TypedDict):
    format_version: int
    settings: Settings
    dimensions: list[tuple[str, list]]
    cells: list[str]  # Each cell's arm key, in C order.
    arms: dict[str, dict[str, Any]]
    resumable: bool
    data: str
    versions: dict[str, str]
    device: str


def check_version(version: Any, where: Any) -> None:
    if version != FORMAT_VERSION:
        raise InputError(f"{where} has format version {version}, and this swjax reads {FORMAT_VERSION}; upgrade swjax")


def check_extends(stored: Manifest, new: Manifest, where: Any) -> None:
    """Refuses a run that would drop or change anything of the stored one."""
    advice = "; choose another folder for out"
    if not stored["resumable"]:
        raise InputError(f"{where} used Python callables, which cannot be compared, so it cannot be resumed{advice}")
    before, now = stored["settings"], new["settings"]
    if now["trials"] < before["trials"]:
        raise InputError(f"{where} holds a run with trials={before['trials']}, more than {now['trials']}{advice}")
    if stored["arms"].keys() <= new["arms"].keys():
        return
    for name in {**before, **now}:
        if not _includes(name, now.get(name), before.get(name)):
            raise InputError(
                f"{where} holds a different run: {name} was {before.get(name)}, and is {now.get(name)}{advice}"
            )
    lost = next(arm["settings"] for key, arm in stored["arms"].items() if key not in new["arms"])
    if lost["masks_fingerprint"] not in {arm["settings"]["masks_fingerprint"] for arm in new["arms"].values()}:
        raise InputError(f"{where} holds a different run: the masks of wiring={lost['wiring']} have changed{advice}")
    raise InputError(f"{where} holds a different run: the data of task={lost['task']} has changed{advice}")


def merge_provenance(stored: Manifest, new: Manifest) -> None:
    """A run that was carried on elsewhere names every device and version that had a part in it."""

    def both(before: str, now: str) -> str:
        return "; ".join(dict.fromkeys([*before.split("; "), now]))

    new["device"] = both(stored["device"], new["device"])
    new["versions"] = {name: both(stored["versions"].get(name, now), now) for name, now in new["versions"].items()}


def _includes(name: str, now: Any, before: Any) -> bool:
    if name == "arms":
        return all((now or {}).get(label) == own for label, own in (before or {}).items()) and bool(now) == bool(before)
    if name in SETTINGS and SETTINGS[name].role == "arm" and isinstance(now, list):
        return all(value in now for value in (before if isinstance(before, list) else [before]))
    return name == "trials" or now == before
