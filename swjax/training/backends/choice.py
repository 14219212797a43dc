"""The table of backends, and the choice among them by predicted total time."""

from collections.abc import Iterable

from swjax.arithmetic import ceil_div
from swjax.training.backends.accelerator import Accelerator
from swjax.training.backends.base import Backend
from swjax.training.backends.kernel import Kernel
from swjax.training.backends.lanes import Lanes
from swjax.training.backends.matmul import Matmul
from swjax.training.backends.plain import Plain
from swjax.training.backends.work import Work

BACKENDS: dict[str, type[Backend]] = {kind.name: kind for kind in (Accelerator, Lanes, Matmul, Kernel, Plain)}


def choose_backend(work: Work, kinds: Iterable[type[Backend]] = BACKENDS.values()) -> Backend:
    """The backend that should finish this work soonest."""
    proposals = list(filter(None, (kind.propose(work) for kind in kinds)))
    if work.hardware.platform != "cpu":  # No estimate has been measured there, so the first that can serve does.
        return proposals[0]
    if work.may_be_sparse and any(backend.holds_any_link for backend in proposals):
        # The kernel loses little to matrix products on dense layers, and they lose much to it on sparse ones.
        proposals = [backend for backend in proposals if not isinstance(backend, Matmul)]
    return min(proposals, key=lambda backend: total_seconds(backend, work))


def total_seconds(backend: Backend, work: Work) -> float:
    """An estimate of the compilation and of the training of the busiest worker, if every trial takes all its epochs."""
    n_tiles = ceil_div(work.n_trials, backend.tile)
    rounds = ceil_div(n_tiles, work.hardware.n_workers)
    return backend.compile_seconds(work) + rounds * work.epochs * epoch_seconds(backend, work)


def epoch_seconds(backend: Backend, work: Work) -> float:
    """An estimate of one tile's epoch. A look at the validation rows costs about a quarter of one."""
    return work.steps * backend.step_seconds(work) * (1 + 0.25 / work.pause)
