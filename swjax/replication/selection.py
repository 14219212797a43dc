"""Finds the experiments that a name stands for. This module imports no JAX."""

from swjax.errors import InputError
from swjax.settings.config import preset_names
from swjax.settings.values import suggestion

# An experiment is a preset whose name starts with its group's prefix.
GROUPS = {"small_world": "small_world_", "esla": "esla_", "studies": "study_"}


def select(only: str | None = None) -> list[str]:
    """The experiments that a comma-separated list of experiments and groups names; by default all.

    Example:
        >>> select("studies,esla_fig1")
        ['esla_fig1', 'study_controls', 'study_depth', 'study_families']
    """
    groups = {group: [name for name in preset_names() if name.startswith(prefix)] for group, prefix in GROUPS.items()}
    every = [name for names in groups.values() for name in names]
    meanings = groups | {name: [name] for name in every}
    words = list(GROUPS) if only is None else [word.strip() for word in only.split(",")]
    for word in words:
        if word not in meanings:
            hint = suggestion(word, meanings) or f"; choose from {', '.join(meanings)}"
            raise InputError(f"only={word!r} is no experiment{hint}")
    return [name for name in every if any(name in meanings[word] for word in words)]
