"""Decides whether a command may carry on the run that a folder holds, and says why not.

A command may add trials and arms to a run. It may also go back to an earlier command, so that a mistyped extension can
be undone. It may never drop or change anything that the first command asked for.
"""

from collections.abc import Mapping
from typing import Any

from swjax.errors import InputError
from swjax.results.folder import Folder
from swjax.results.manifest import FORMAT_VERSION, FirstCommand, Manifest
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import is_set

_ADVICE = "choose another folder for out"
_CHANGED_CONTENT = {
    "masks_fingerprint": "the graphs of wiring={wiring} have changed",
    "data_fingerprint": "the data of task={task} has changed",
    "optimizer_fingerprint": "what optimizer={optimizer} computes has changed",
    "plasticity_fingerprint": "what plasticity={plasticity} computes has changed",
    "track_fingerprint": "a function of track has changed, or a value that it reads",
}


def check_format(stored: Manifest, folder: Folder) -> None:
    """Refuses to carry on a run that an earlier release stored."""
    if stored["format_version"] < FORMAT_VERSION:
        raise InputError(
            f"{folder.path} holds a run that an earlier release stored, in format {stored['format_version']}. It still "
            f"opens with swjax.load, swjax report and swjax predict, but cannot be resumed or extended; {_ADVICE}"
        )


def check_extends(stored: Manifest, new: Manifest, folder: Folder) -> None:
    """Refuses the `new` command if it would drop or change anything of the `stored` run."""
    check_format(stored, folder)
    _check_trials(stored, new, folder)
    reason = _why_an_arm_is_lost(stored, new) or _why_a_graph_differs(stored, new)
    if reason:
        raise InputError(f"{folder.path} holds a different run: {reason}; {_ADVICE}")


def carried_on(stored: Manifest, new: Manifest) -> Manifest:
    """The `new` manifest with the run's past: its first command, all its arms, and every device and version."""
    first = _first_command(stored)
    fewest_trials = min(first["settings"]["trials"], new["settings"]["trials"])

    arms = stored["arms"] | new["arms"]
    for key, before in stored["arms"].items():
        if before["n_graphs"] > arms[key]["n_graphs"]:  # The trials on those graphs are still in the folder.
            arms[key] = arms[key] | {"n_graphs": before["n_graphs"], "graph_digests": before["graph_digests"]}

    versions = {name: _joined(stored["versions"].get(name, now), now) for name, now in new["versions"].items()}
    return {
        **new,
        "first": FirstCommand(settings=first["settings"] | {"trials": fewest_trials}, cells=first["cells"]),
        "arms": arms,
        "device": _joined(stored["device"], new["device"]),
        "versions": versions,
    }


def _joined(earlier: str, latest: str) -> str:
    """Joins two lists that have semicolons between their entries, without repeating any."""
    return "; ".join(dict.fromkeys([*earlier.split("; "), *latest.split("; ")]))


def _first_command(stored: Manifest) -> FirstCommand:
    return stored.get("first") or FirstCommand(settings=stored["settings"], cells=stored["cells"])


def _check_trials(stored: Manifest, new: Manifest, folder: Folder) -> None:
    """Only a run that has never finished may have fewer trials than its first command asked for."""
    first_trials, trials = _first_command(stored)["settings"]["trials"], new["settings"]["trials"]
    if trials >= first_trials:
        return
    kept_trials = min(first_trials, _trials_in_results(folder))
    if trials < kept_trials:
        raise InputError(f"{folder.path} holds a run with trials={kept_trials}, more than {trials}; {_ADVICE}")


def _trials_in_results(folder: Folder) -> int:
    """The number of trials in results.nc, or 0 for a run that has never finished."""
    from swjax.results import netcdf  # xarray is slow to import.

    try:
        return netcdf.read(folder.results).sizes["trial"]
    except InputError:
        return 0


def _why_an_arm_is_lost(stored: Manifest, new: Manifest) -> str | None:
    """Names the change by which the new command lacks an arm that it must have. None if it has them all."""
    first = _first_command(stored)
    goes_back = bool(_dropped_settings(stored["settings"], new["settings"]))
    required = first["cells"] if goes_back else first["cells"] + stored["cells"]
    lost_keys = [key for key in required if key not in new["arms"]]
    if not lost_keys:
        return None

    lost = stored["arms"][lost_keys[0]]["settings"]
    new_arms = [arm["settings"] for arm in new["arms"].values()]
    nearest = min(new_arms, key=lambda arm: len(_changed_settings(lost, arm)))
    changed = _changed_settings(lost, nearest)

    # The user knows a change best by the setting that they typed.
    dropped = _dropped_settings(first["settings"], new["settings"])
    if dropped:
        name = next((name for name in dropped if name in changed), dropped[0])
        return _describe_change(name, first["settings"], new["settings"])
    contents = [_CHANGED_CONTENT[name].format_map(lost) for name in changed if name in _CHANGED_CONTENT]
    defaults = [_describe_change(name, lost, nearest) for name in changed]
    return "; ".join(contents or defaults) or "one of its arms is now defined otherwise"


def _why_a_graph_differs(stored: Manifest, new: Manifest) -> str | None:
    """Names the first of a user's graphs that is not what it was. An arm's key covers only its first few."""
    for key, now in new["arms"].items():
        before = stored["arms"].get(key)
        if not before or before["graph_digests"] == now["graph_digests"]:
            continue
        for graph in range(min(before["n_graphs"], now["n_graphs"])):
            if _digest(before, graph) != _digest(now, graph):
                return f"graph {graph} of wiring={now['settings']['wiring']} has changed"
    return None


def _digest(arm: Mapping[str, Any], graph: int) -> str:
    digests = arm["graph_digests"]
    return digests[0] if len(digests) == 1 else digests[graph]  # A lone graph serves every trial.


def _changed_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The names of the settings that differ."""
    return [name for name in {**before, **now} if _value(before, name) != _value(now, name)]


def _dropped_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The names of the settings that differ, other than by gaining values or trials."""
    changed = [name for name in _changed_settings(before, now) if name != "trials"]
    return [name for name in changed if not _has_only_grown(name, _value(before, name), _value(now, name))]


def _has_only_grown(name: str, before: Any, now: Any) -> bool:
    if name == "arms":
        return bool(before and now) and before.items() <= now.items()
    is_dimension = name in SETTINGS and SETTINGS[name].role == "arm" and isinstance(now, list)
    earlier_values = before if isinstance(before, list) else [before]
    return is_dimension and all(value in now for value in earlier_values)


def _describe_change(name: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    return f"{name} was {_shown(before, name)}, and is {_shown(now, name)}"


def _shown(settings: Mapping[str, Any], name: str) -> Any:
    value = _value(settings, name)
    return "unset" if value is None else value


def _value(settings: Mapping[str, Any], name: str) -> Any:
    """A setting's value, or None if it is absent or empty."""
    value = settings.get(name)
    return value if is_set(value) else None
