"""Locks between processes, which the death of their holder frees."""

import errno
import socket
from pathlib import Path

import filelock

_KERNEL_ENOTSUPP = 524  # Cray's file systems pass on this number of Linux's, which Python has no name for.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, _KERNEL_ENOTSUPP)


def acquire(path: Path, wait: bool) -> filelock.AcquireReturnProxy:
    """Takes the lock, for a `with` to release. Raises `filelock.Timeout` if it is held and we may not wait."""
    try:
        return filelock.FileLock(path, fallback_to_soft=False).acquire(blocking=wait)
    except OSError as problem:
        if problem.errno not in _NO_FLOCK:
            raise
    # The lock is then a file that names its holder. Only the same host can tell that the holder has died, so each
    # host has a file. Processes on two hosts may repeat each other's work, but they write only whole files.
    return filelock.SoftFileLock(path.with_suffix(f".{socket.gethostname()}.pid")).acquire(blocking=wait)
