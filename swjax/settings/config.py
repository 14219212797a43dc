"""Settings in TOML files: the shipped presets, users' configs, and the config that reruns a sweep."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from swjax.errors import InputError, suggestion
from swjax.settings.checking import Given, check, override
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import LabelledPart, is_file, is_set

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the presets inside the package, and a checkout holds them beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

_UNSET = "unset"  # This value takes a setting out of a config.
_MAY_BE_A_PATH = ("task", "test_file", "wiring")
_FROM_PYTHON = "<from Python>"


def preset_names() -> list[str]:
    """The names of the configs that come with swjax."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_config(config: str | os.PathLike | None, given: Mapping[str, Any]) -> dict[str, Given]:
    """The sweeps of a preset or a file by name, with the `given` settings laid over each. A lone sweep's name is "".

    `[sweeps.NAME]` tables share the settings above them, and "CONFIG:NAME" picks one.
    """
    if config is None:
        return {"": check(given)}
    unset = [name for name, value in given.items() if name in SETTINGS and isinstance(value, str) and value == _UNSET]
    winners = check(_without(given, unset))

    path, chosen = _locate(str(config))
    shared = _read_toml(path)
    if shared.pop("reproduce", None) is not None and not shared:
        raise InputError(f"config={config} is not a sweep; run it with swjax reproduce --only={path.stem}")
    tables = _choose_sweeps(shared.pop("sweeps", None) or {"": {}}, chosen, path)

    sweeps = {}
    for name, table in tables.items():
        settings = override(check(shared), check(table))
        sweeps[name if len(tables) > 1 else ""] = _lay_over(settings, winners, unset)
    return sweeps


def rerun_config(settings: Given) -> str:
    """A config that gives the same results from any folder. A Python object leaves a note of what to pass again."""
    return f"# Run again with: swjax sweep --config=config.toml\n{tomli_w.dumps(_portable(settings))}"


def _locate(config: str) -> tuple[Path, str]:
    """The config's file, and the name of the sweep that follows a colon, if any."""
    before_colon, _, after_colon = config.rpartition(":")
    for name, chosen in ((config, ""), (before_colon, after_colon)):
        if is_file(name):
            return Path(name), chosen
        if name in preset_names():
            return PRESETS / f"{name}.toml", chosen
    hint = suggestion(config, preset_names()) or f"; the presets are {', '.join(preset_names())}"
    raise InputError(f"config={config!r} is neither a file nor a preset{hint}")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as problem:
        raise InputError(f"cannot read the config {path} as TOML in UTF-8: {problem}") from None
    if not table:
        raise InputError(f"the config {path} holds no settings")
    return table


def _choose_sweeps(tables: Any, chosen: str, path: Path) -> dict[str, dict[str, Any]]:
    """The table of the chosen sweep, or those of all if none is chosen."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"{path}: each of sweeps must be a table, such as [sweeps.deep]")
    for name in tables:
        is_lone_and_unnamed = len(tables) == 1 and not name
        if not is_lone_and_unnamed and not re.fullmatch(r"[\w-]+", name):
            raise InputError(f"{path}: the sweep name {name!r} names a folder, so use letters, digits, - and _")
    if not chosen:
        return tables
    if chosen not in tables:
        raise InputError(f"{path} has no sweep {chosen!r}; it has {', '.join(tables) or 'only one'}")
    return {chosen: tables[chosen]}


def _lay_over(settings: Given, winners: Given, unset: list[str]) -> Given:
    """Replaces a config's settings by the winners, and drops those that are `unset`. Its named arms yield too."""
    if "arms" in settings:
        settings["arms"] = {
            label: _without(override(arm, winners), [*winners, *unset]) for label, arm in settings["arms"].items()
        }
    return _without(override(settings, winners), unset)


def _without(settings: Mapping[str, Any], names: Collection[str]) -> Given:
    return {name: value for name, value in settings.items() if name not in names}


def _portable(settings: Given) -> Given:
    """The settings that bear on the trials, as values that TOML can hold."""
    portable: Given = {}
    for name, value in settings.items():
        if name == "arms":
            portable[name] = {label: _portable(arm) for label, arm in value.items()}
        elif is_set(value) and SETTINGS[name].role != "run":
            portable[name] = _portable_value(value, may_be_path=name in _MAY_BE_A_PATH)
    return portable


def _portable_value(value: Any, may_be_path: bool) -> Any:
    if isinstance(value, list | tuple):
        return [_portable_value(item, may_be_path) for item in value]
    if isinstance(value, dict):
        return {name: _portable_value(item, may_be_path) for name, item in value.items()}
    if isinstance(value, LabelledPart):
        is_name = isinstance(value.source, str)
        return {value.label: _portable_value(value.source, may_be_path) if is_name else _FROM_PYTHON}
    if isinstance(value, str) and may_be_path and is_file(value):
        return str(Path(value).resolve())
    return value if isinstance(value, str | int | float) else _FROM_PYTHON
