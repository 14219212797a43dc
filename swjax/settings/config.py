"""Settings in TOML files: the shipped presets, users' configs, and the one that reruns a sweep."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from swjax.errors import InputError
from swjax.settings.checking import Given, check, override
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import Own, suggestion

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the presets inside the package, and a checkout beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_config(config: str | os.PathLike | None, given: Mapping[str, Any]) -> dict[str, Given]:
    """The sweeps of a preset or file by name, each under the `given` settings. A lone sweep's name is "".

    `[sweeps.NAME]` tables share the settings above them, and "CONFIG:NAME" picks one.
    """
    winners = check(given)
    if config is None:
        return {"": winners}
    path, chosen = _locate(str(config))
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as problem:
        raise InputError(f"cannot read the config {path} as TOML in UTF-8: {problem}") from None
    if not table:
        raise InputError(f"the config {path} holds no settings")
    if table.pop("reproduce", None) is not None and not table:
        raise InputError(f"config={config} is not a sweep; run it with swjax reproduce --only={path.stem}")
    named = table.pop("sweeps", None) or {"": {}}
    if not isinstance(named, dict) or not all(isinstance(own, dict) for own in named.values()):
        raise InputError(f"{path}: each of sweeps must be a table, such as [sweeps.deep]")
    for name in named:
        if not re.fullmatch(r"[\w-]+" if len(named) > 1 else r"[\w-]*", name):
            raise InputError(f"{path}: the sweep name {name!r} names a folder, so use letters, digits, - and _")
    if chosen:
        if chosen not in named:
            raise InputError(f"{path} has no sweep {chosen!r}; it has {', '.join(named) or 'only one'}")
        named = {chosen: named[chosen]}
    sweeps = {name: _under(override(check(table), check(own)), winners) for name, own in named.items()}
    return sweeps if len(sweeps) > 1 else {"": sweeps.popitem()[1]}


def rerun_config(settings: Given) -> str:
    """A config that gives the same results from any folder. A Python object leaves a note of what to pass again."""
    return f"# Run again with: swjax sweep --config=config.toml\n{tomli_w.dumps(_portable(settings))}"


def _locate(config: str) -> tuple[Path, str]:
    for name, chosen in ((config, ""), config.rpartition(":")[::2]):
        if os.path.isfile(name):  # noqa: PTH113 (never raises)
            return Path(name), chosen
        if name in preset_names():
            return PRESETS / f"{name}.toml", chosen
    hint = suggestion(config, preset_names()) or f"; the presets are {', '.join(preset_names())}"
    raise InputError(f"config={config!r} is neither a file nor a preset{hint}")


def _under(settings: Given, winners: Given) -> Given:
    """The winners beat a config's arms too."""
    if "arms" in settings:
        arms = {label: override(own, winners) for label, own in settings["arms"].items()}
        settings["arms"] = {label: {k: v for k, v in own.items() if k not in winners} for label, own in arms.items()}
    return override(settings, winners)


def _portable(settings: Given) -> Given:
    kept: Given = {}
    for name, value in settings.items():
        if name == "arms":
            kept[name] = {label: _portable(own) for label, own in value.items()}
        elif value not in (None, (), {}) and SETTINGS[name].role != "run":
            kept[name] = _portable_value(value, is_path=name in ("task", "test_file", "wiring"))
    return kept


def _portable_value(value: Any, is_path: bool) -> Any:
    if isinstance(value, list | tuple):
        return [_portable_value(item, is_path) for item in value]
    if isinstance(value, dict):
        return {name: _portable_value(item, is_path) for name, item in value.items()}
    if not isinstance(value, Own | str | int | float):
        return "<from Python>"
    if isinstance(value, Own):
        return {value.label: _portable_value(value.value, is_path) if isinstance(value.value, str) else "<from Python>"}
    is_file = is_path and isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113 (never raises)
    return str(Path(str(value)).resolve()) if is_file else value
