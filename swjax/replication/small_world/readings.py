"""The other readings of what the paper leaves open. None may be added or changed to suit a result."""

from typing import NamedTuple

from swjax.settings.checking import Given

# A failed claim is run again under three or four readings, so each gets a share of the trials.
TRIAL_SHARE = 1 / 4


class Reading(NamedTuple):
    """A reading has the settings in which it differs from the primary one."""

    name: str
    changes: Given

    @property
    def folder(self) -> str:
        """The name of the folder that holds this reading's sweeps."""
        return ",".join(f"{setting}={value}" for setting, value in self.changes.items())

    def apply(self, settings: Given) -> Given:
        """The settings of a job under this reading, with its share of the trials."""
        return settings | self.changes | {"trials": round(TRIAL_SHARE * settings["trials"])}


OF_PATHS = (Reading("undirected paths", {"directed": False}),)
OF_PATHS_AND_SUBGRAPHS = (
    *OF_PATHS,
    Reading("no layer mates", {"layer_mates": False}),
    Reading("undirected paths and no layer mates", {"directed": False, "layer_mates": False}),
)
OF_LEARNING = (
    Reading("online learning", {"batch_size": 1}),
    *(Reading(f"weights in ±{scale:g}", {"init_scale": scale}) for scale in (0.1, 1.0, 2.0)),
)
