"""All that differs between Linux and macOS."""

import errno
import fcntl
import os
import signal
import sys
import time

_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_AT_FDCWD = -100


def sync(descriptor: int) -> None:
    """Flush a file to the disk. On macOS only F_FULLFSYNC empties the drive's cache, of libgit2's writes too."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # as on a network share
                raise
    os.fsync(descriptor)


def start_writing_out(descriptor: int) -> None:
    """Have the disk begin on a file now, so that syncing several afterwards waits for them all at once."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def exchange(first: str, second: str) -> None:
    """Swap two files' names in one step."""
    import ctypes

    libc, one, other = ctypes.CDLL(None, use_errno=True), os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        failed = libc.renamex_np(one, other, _EXCHANGE)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), second)


def is_open_for_writing(descriptor: int, status: os.stat_result) -> bool:
    """Linux can say for sure. Elsewhere, a file that has only just changed is taken to be."""
    if sys.platform == "linux":
        try:
            # The lease lasts until the descriptor is closed. A writer that it holds up must not send us SIGIO.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        except OSError:
            pass  # another user's file, or a file system without leases
        else:
            return False
    return 0 <= time.time() - status.st_mtime < (0.02 if status.st_size else 1.0)


def ages_of_processes(program: str) -> list[int] | None:
    """For how many seconds each process of a program, or of one of its `program-*` parts, has run. None if unknown."""
    import subprocess

    try:
        listed = subprocess.check_output(["ps", "-A", "-o", "etime=", "-o", "stat=", "-o", "comm="])
    except (OSError, subprocess.CalledProcessError):
        return None
    ages = []
    for elapsed, state, *command in (line.split(None, 2) for line in os.fsdecode(listed).splitlines()):
        if os.path.basename("".join(command)).partition("-")[0] == program and not state.startswith("Z"):
            parts = reversed(elapsed.replace("-", ":").split(":"))  # [[days-]hours:]minutes:seconds
            ages.append(sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False)))
    return ages
