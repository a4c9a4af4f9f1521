"""Files that several processes share: locks, and writes that are whole or absent."""

import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sagekin.errors import StorageError


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Hold a lock on `path`. Without `wait`, a held lock raises BlockingIOError."""
    with path.open("a") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait))
        yield


def is_held(path: Path, *, exclusively: bool = False) -> bool:
    """Whether someone holds its lock. Those who ask `exclusively` do not see one another."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, (fcntl.LOCK_SH if exclusively else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private scratch file that becomes `path` only if the block succeeds."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    scratch = Path(name)
    try:
        yield scratch
        os.fsync(descriptor)
        scratch.replace(path)
    finally:
        os.close(descriptor)
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure of the file system into an error that names the next step."""
    try:
        yield
    except OSError as error:
        if error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
            advice = "The disk is full. Free some space."
        elif error.errno in {errno.EACCES, errno.EPERM, errno.EROFS}:
            advice = "It is read-only or not yours. Make it writable, or choose another place."
        else:
            advice = "Check the path."
        where = error.filename2 or error.filename or "a file"
        raise StorageError(f"Cannot use {where} ({error.strerror}). {advice}") from error
