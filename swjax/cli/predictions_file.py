"""Writes the file that `swjax predict --out` names, whole or not at all, and never over what a run needs."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from swjax.errors import InputError
from swjax.results.drafts import replacing

# These are the files and folders that swjax keeps in a run's folder, as docs/format.md lists them.
_RUN_FILES = ("results*.nc", "run.json", "config.toml", "figure.png", "report", "pieces", "checkpoints", ".scratch")


def check_out(out: str, protected: dict[Path, str]) -> None:
    """`out` must not be a folder, a file of any run, or one of the `protected` files, which say what they are."""
    with _reporting_failure(out):
        path = Path(out).expanduser()
        if path.is_dir() or out.endswith(os.sep):
            raise InputError(f"--out={out} is a folder: name a file, such as {path / 'predictions.csv'}")
        for other, description in protected.items():
            if path.exists() and path.samefile(other):
                raise InputError(f"--out={out} is {description}: name another file")
        if run := _run_that_keeps(path.resolve()):
            raise InputError(f"--out={out} is among the files of the run in {run}: name another file")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {out}: it is read-only")


def _run_that_keeps(path: Path) -> Path | None:
    """The result is the folder of the run to which the path belongs. Other files may lie in such a folder."""
    for folder in path.parents:
        is_run = (folder / "run.json").is_file() or (folder / "results.nc").is_file()
        name_in_folder = path.relative_to(folder).parts[0]
        if is_run and any(fnmatch(name_in_folder, pattern) for pattern in _RUN_FILES):
            return folder
    return None


def write_out(out: str, content: bytes) -> None:
    """The content is written under another name and then renamed, so a failure leaves an earlier file as it was."""
    with _reporting_failure(out):
        path = Path(out).expanduser()
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
            return

        path = path.resolve()  # A symbolic link stays, and the file behind it is replaced.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".swjax-{secrets.token_hex(8)}")
        with replacing(path, draft) as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)


def _is_stream(path: Path) -> bool:
    """A pipe or a device must be written to, not replaced. So must /dev/stdout, even where a file is behind it."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


@contextmanager
def _reporting_failure(out: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # pathlib raises RuntimeError for an unknown user or a loop of links.
        raise InputError(f"cannot write {out}: {getattr(error, 'strerror', None) or error}") from None
