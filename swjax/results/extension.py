"""Which commands may carry on a stored run, and what the others are told."""

from collections.abc import Mapping
from typing import Any

from swjax.errors import InputError
from swjax.results.folder import Folder
from swjax.results.manifest import FORMAT_VERSION, FirstCommand, Manifest
from swjax.settings.definitions import SETTINGS

_FINGERPRINTS = {
    "masks_fingerprint": "the masks of wiring={wiring} have",
    "data_fingerprint": "the data of task={task} has",
}
_IMPLIED_IN_FORMAT_1 = {"loss": "squared"}


def check_extends(stored: Manifest, new: Manifest, folder: Folder) -> None:
    """Refuses a command that would drop or change anything of the one that started the run.

    What later commands added may go again, so that a mistyped extension can be undone. Its pieces stay.
    """
    where, advice = folder.path, "choose another folder for out"
    if not stored["resumable"]:
        raise InputError(f"{where} used Python callables, which cannot be compared, so it cannot be resumed; {advice}")
    first = _first_command(stored)
    first_trials, trials = first["settings"]["trials"], new["settings"]["trials"]
    if trials < first_trials and trials < (finished := _trials_of_result(folder)):
        raise InputError(f"{where} holds a run with trials={min(first_trials, finished)}, more than {trials}; {advice}")

    goes_back = bool(_dropped(stored["settings"], new["settings"]))
    required = first["cells"] if goes_back else first["cells"] + stored["cells"]
    if lost := [key for key in required if key not in new["arms"]]:
        difference = _difference(stored, stored["arms"][lost[0]]["settings"], new)
        raise InputError(f"{where} holds a different run: {difference}; {advice}")


def carried_on(stored: Manifest, new: Manifest) -> Manifest:
    """`new` with the run's past: its first command, all its arms, and each device and version that had a part in it."""

    def both(before: str, now: str) -> str:
        return "; ".join(dict.fromkeys([*before.split("; "), now]))

    first = _first_command(stored)
    fewest_trials = min(first["settings"]["trials"], new["settings"]["trials"])
    return {
        **new,
        "first": FirstCommand(settings=first["settings"] | {"trials": fewest_trials}, cells=first["cells"]),
        "arms": stored["arms"] | new["arms"],
        "device": both(stored["device"], new["device"]),
        "versions": {name: both(stored["versions"].get(name, now), now) for name, now in new["versions"].items()},
    }


def _first_command(stored: Manifest) -> FirstCommand:
    return stored.get("first") or FirstCommand(settings=stored["settings"], cells=stored["cells"])


def _trials_of_result(folder: Folder) -> int:
    """0 for a run that has never finished."""
    from swjax.results import netcdf  # xarray is slow to import.

    try:
        return netcdf.read(folder.results).sizes["trial"]
    except InputError:
        return 0


def _difference(stored: Manifest, lost: dict[str, Any], new: Manifest) -> str:
    """Why the new command has no arm with the resolved settings `lost`."""
    is_older = stored["format_version"] < FORMAT_VERSION
    resolved = min((_changes(lost, arm["settings"], is_older) for arm in new["arms"].values()), key=len)
    implied = _IMPLIED_IN_FORMAT_1 if is_older else {}
    given = _dropped(implied | _first_command(stored)["settings"], new["settings"])
    if is_older:  # A setting at today's default may have been at the earlier one, with no change to the command.
        given = {name: text for name, text in given.items() if _value(new["settings"], name) != _value({}, name)}
    if given:
        return given[min(given, key=lambda name: name not in resolved)]

    changes = [text for name, text in resolved.items() if name not in _FINGERPRINTS]
    contents = [f"{text.format_map(lost)} changed" for name, text in _FINGERPRINTS.items() if name in resolved]
    if is_older:
        shown = "; ".join(changes or [f"{text}, or the way that swjax reads it" for text in contents])
        return (
            "an earlier release stored it, with other settings, defaults or definitions"
            f"{f' ({shown})' if shown else ''}. It still opens with swjax.load and swjax report"
        )
    return "; ".join(contents or changes) or "one of its arms is now defined otherwise"


def _changes(before: dict[str, Any], now: dict[str, Any], is_older: bool) -> dict[str, str]:
    """The resolved settings in which two arms differ, each with its phrase."""
    before = {name: value for name, value in _IMPLIED_IN_FORMAT_1.items() if is_older and name in now} | before
    names = [name for name in before | now if _value(before, name) != _value(now, name)]
    return {name: _phrase(name, before, now) for name in names}


def _dropped(before: dict[str, Any], now: dict[str, Any]) -> dict[str, str]:
    """The given settings that have lost a value, each with its phrase."""
    names = [name for name in before | now if not _includes(name, _value(now, name), _value(before, name))]
    return {name: _phrase(name, before, now) for name in names}


def _phrase(name: str, before: dict[str, Any], now: dict[str, Any]) -> str:
    was, is_now = ("unset" if value is None else value for value in (_value(before, name), _value(now, name)))
    return f"{name} was {was}, and is {is_now}"


def _value(settings: Mapping[str, Any], name: str) -> Any:
    """A setting that is absent, as from an earlier release's run, has its default."""
    value = settings.get(name, SETTINGS[name].default if name in SETTINGS else None)
    return None if value in ((), [], {}) else value


def _includes(name: str, now: Any, before: Any) -> bool:
    if name == "arms" and now and before:
        return before.items() <= now.items()
    if name in SETTINGS and SETTINGS[name].role == "arm" and isinstance(now, list):
        return all(value in now for value in (before if isinstance(before, list) else [before]))
    return name == "trials" or now == before
