"""A sweep from end to end: plan it, run what is still to do, and gather the result."""

import os
import sys
from typing import TYPE_CHECKING, Unpack

import jax

from swjax.errors import InputError
from swjax.results.extension import carried_on, check_extends, check_format
from swjax.results.folder import Arrays, Folder
from swjax.settings.checking import Given
from swjax.settings.config import read_config, rerun_config
from swjax.settings.grid import Grid
from swjax.settings.keywords import SweepKeywords
from swjax.sweeps.plan import budget
from swjax.sweeps.plan.arms import resolve_arms
from swjax.sweeps.plan.description import describe
from swjax.sweeps.plan.groups import Group, group_arms
from swjax.sweeps.plan.pieces import Piece, cut
from swjax.sweeps.plan.platforms import place_arms
from swjax.sweeps.plan.tracking import check_gives_stored_values, with_track_fingerprints
from swjax.sweeps.run.allocation import reporting_exhaustion
from swjax.sweeps.run.hardware import describe_hardware, find_workers
from swjax.sweeps.run.shares import find_share
from swjax.sweeps.run.workers import run_pieces
from swjax.training.backends.work import Hardware

if TYPE_CHECKING:
    import xarray as xr


def sweep(*, config: str | os.PathLike | None = None, **settings: Unpack[SweepKeywords]) -> "xr.Dataset":
    """Trains every arm for `trials` paired trials, and returns the results as an `xarray.Dataset`.

    A list, range or 1-D array makes its setting a dimension of the result. `swjax sweep --help` and docs/settings.md
    list the settings. `config` names a preset or a TOML file, and the keywords win over it. With `out` the run is saved
    as it goes, and the same call resumes it. With `dry_run` the plan is printed, and no trial of the result has run.

    Example:
        >>> result = sweep(layers="5x5", n_rewire=[0, 20], optimizer="sgd", trials=16, epochs=100)
        >>> result.error.mean("trial").dims
        ('n_rewire',)
    """
    sweeps = read_config(config, settings)
    if len(sweeps) > 1:
        raise InputError(
            f"config={config} holds the sweeps {', '.join(sweeps)}; choose one, as in '{config}:{min(sweeps)}'"
        )
    return Sweep(sweeps[""]).run()


class Sweep:
    """A planned sweep. Making one checks all that can be checked, and writes nothing."""

    @reporting_exhaustion()
    def __init__(self, given: Given) -> None:
        self.grid = Grid.of(given)
        self.settings = self.grid.shared
        self.share = find_share(
            shard=self.settings.shard,
            distributed=self.settings.distributed,
            coordinator=self.settings.coordinator,
            out=self.settings.out,
            dry_run=self.settings.dry_run,
        )
        devices = find_workers(self.settings.platform)
        self.cells = with_track_fingerprints(resolve_arms(self.grid))
        self._place_arms(devices)
        out = self.settings.out
        self.folder = Folder(out, writer="{}-of-{}".format(*self.share)) if out else None
        self._plan()
        if self.settings.track and self.folder and (stored := self.folder.read_manifest()):
            check_gives_stored_values(self.settings.track, self.folder, stored)

    def run(self) -> "xr.Dataset":
        with reporting_exhaustion(kept_in=self.folder.path if self.folder else None):
            if self._notice:
                print(self._notice, file=sys.stderr, flush=True)
            if self.settings.dry_run:
                sizes = self._result_bytes, self._peak_bytes
                print(budget.describe_plan(self.grid, self.groups, self._pieces(), *sizes, self._n_workers))
                return self._assemble([])
            if self.folder:
                return self._run_in(self.folder)
            return self._assemble(self._train(folder=None))

    def _run_in(self, folder: Folder) -> "xr.Dataset":
        with folder.claimed():
            with folder.exclusive():
                self._plan()  # Another process may have started the run since.
                folder.write_manifest(self.manifest, rerun_config(self.grid.with_defaults))
            self._train(folder)
            from swjax.results.dataset import gather  # xarray is slow to import, and training need not wait for it.

            return gather(folder, self.manifest)

    def _train(self, folder: Folder | None) -> list[Arrays]:
        """Runs the pieces of one platform after those of the other."""
        pieces, records = self._pieces(), []
        for platform, devices in self.workers.items():
            its_pieces = [piece for piece in pieces if piece.program.platform == platform]
            records += run_pieces(its_pieces, devices, folder, self.settings.progress)
        return records

    def _assemble(self, records: list[Arrays]) -> "xr.Dataset":
        from swjax.results.assembly import assemble

        return assemble(self.manifest, records)

    def _place_arms(self, devices: list[jax.Device]) -> None:
        """Finds the arms and the workers of each platform that trains any."""
        distinct_arms = list({arm.key: arm for arm in self.cells}.values())
        hardware = describe_hardware(devices)
        self._arms_by_platform, self._notice = place_arms(distinct_arms, hardware, self.settings.platform)
        self.workers = {
            platform: devices if platform == hardware.platform else find_workers(platform)
            for platform in self._arms_by_platform
        }
        self._n_workers = {platform: len(workers) for platform, workers in self.workers.items()}

    def _plan(self) -> None:
        stored = self.folder and self.folder.read_manifest()
        if self.folder and stored:
            check_format(stored, self.folder)
        layouts = {key: arm["layout"] for key, arm in stored["arms"].items()} if stored else {}
        self.groups: list[Group] = []
        for platform, arms in self._arms_by_platform.items():
            self.groups += group_arms(arms, self._hardware(platform), layouts)
        devices = "; ".join(f"{platform}: {workers[0].device_kind}" for platform, workers in self.workers.items())
        self.manifest = describe(self.grid, self.cells, self.groups, devices)
        if self.folder and stored:
            check_extends(stored, self.manifest, self.folder)
            self.manifest = carried_on(stored, self.manifest)
        elif self.folder:
            self.folder.check_unused()
        self._result_bytes = budget.result_bytes(self.groups, len(self.cells))
        working = budget.working_bytes(self.groups, self.settings.trials, self._n_workers)
        self._peak_bytes = budget.check_memory(self._result_bytes, working)

    def _hardware(self, platform: str) -> Hardware:
        """An accelerator's tile takes all the trials that it can get, so it must leave the other processes theirs."""
        hardware, (_, n_processes) = describe_hardware(self.workers[platform]), self.share
        return hardware if hardware.platform == "cpu" else hardware._replace(n_workers=hardware.n_workers * n_processes)

    def _pieces(self) -> list[Piece]:
        n_trials = self.settings.trials
        done = self.folder.finished_trials(n_trials) if self.folder else {}
        checkpoints = self.folder.list_checkpoints(n_trials) if self.folder else []
        return cut(self.groups, n_trials, done, checkpoints, self.share, self._n_workers)
