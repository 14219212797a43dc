"""Finds the experiments that a name stands for. This module imports no JAX."""

from collections.abc import Collection

from swjax.errors import InputError, suggestion
from swjax.settings.config import preset_names

# An experiment is a preset whose name starts with a prefix of its group.
GROUPS = {
    "papers": ("small_world_", "esla_"),
    "small_world": ("small_world_",),
    "esla": ("esla_",),
    "sparse": ("sparse_",),
    "studies": ("study_",),
}
# Each experiment is in just one of these groups. A whole group takes about so many minutes on two cores.
MINUTES = {"papers": 15, "sparse": 12, "studies": 12}


def select(only: str | None = None) -> list[str]:
    """The experiments that a comma-separated list of experiments and groups names; by default all.

    Example:
        >>> select("sparse,esla_fig1")
        ['esla_fig1', 'sparse_published']
    """
    groups = {group: [name for name in preset_names() if name.startswith(prefix)] for group, prefix in GROUPS.items()}
    every = [name for group in MINUTES for name in groups[group]]
    meanings = groups | {name: [name] for name in every}
    words = list(GROUPS) if only is None else [word.strip() for word in only.split(",")]
    for word in words:
        if word not in meanings:
            hint = suggestion(word, meanings) or f"; choose from {', '.join(meanings)}"
            raise InputError(f"only={word!r} is no experiment{hint}")
    return [name for name in every if any(name in meanings[word] for word in words)]


def describe_durations(names: Collection[str]) -> str:
    """The line that says how long each group of these experiments takes.

    Example:
        >>> describe_durations(["esla_fig1", "sparse_published"])
        'Minutes on two cores: papers under 15, sparse about 12.'
    """
    parts = []
    for group, minutes in MINUTES.items():
        chosen = [name in names for name in select(group)]
        if any(chosen):
            parts.append(f"{group} {'about' if all(chosen) else 'under'} {minutes}")
    return f"Minutes on two cores: {', '.join(parts)}."
