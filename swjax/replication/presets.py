"""Reads the part of a preset that is for `swjax reproduce` alone."""

import tomllib

from swjax.settings.checking import Given
from swjax.settings.config import PRESETS


def reproduce_table(preset: str) -> Given:
    """The preset's table `[reproduce]`, which holds the settings that are not a sweep's."""
    return tomllib.loads((PRESETS / f"{preset}.toml").read_text("utf-8"))["reproduce"]


def confounds(preset: str) -> list[str]:
    """Any words on what confounds the study's finding, and on what a control gave. They go wherever it is stated."""
    confound = reproduce_table(preset).get("confound")
    return [confound] if confound else []
