"""One job per output, which is a file or a folder.

HDF5's own lock misses the mpio driver and folders, so a small file of its own carries the lock.
"""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from majofast.errors import MajofastError
from majofast.support.progress import log


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold the output's lock. It dies with the process, so a killed job never blocks the next.

    A folder must exist already. If another job holds the lock, that is an error unless we `wait`.
    """
    with _acquire(path, wait):
        try:
            yield
        finally:
            _lock_path(path).unlink(missing_ok=True)


def is_running(path: Path) -> bool:
    """Return whether a job holds the output's lock."""
    try:
        with _lock_path(path).open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _acquire(path: Path, wait: bool) -> BinaryIO:
    # A few tries, because `is_running` holds the lock for an instant too.
    for _ in itertools.count() if wait else range(5):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stream = _lock_path(path).open("ab")
        except OSError as error:
            raise MajofastError(
                f"cannot write in {_lock_path(path).parent} ({error.strerror}); "
                "choose another output"
            ) from error
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our opening and locking it.
            if os.path.samestat(os.fstat(stream.fileno()), _lock_path(path).stat()):
                return stream
        except (BlockingIOError, FileNotFoundError):
            time.sleep(0.5 if wait else 0.05)
        except OSError as error:  # Lustre mounted without `flock`, or NFS without its lock daemon
            log.warning(
                f"{path.parent} has no file locks ({error.strerror}), so a second job on "
                f"{path.name} would go unnoticed"
            )
            return stream
        stream.close()
    raise MajofastError(f"another job is writing {path}; wait for it, or choose another output")


def _lock_path(path: Path) -> Path:
    real = path.resolve()
    return real / "majofast.lock" if real.is_dir() else real.with_name(f"{real.name}.lock")
