"""Files that several processes share: locks, and writes that are whole or absent."""

import errno
import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sagekin.errors import StorageError

_NAME_SHOWN = 40
"""Characters of a file's name in its scratch file's, which must fit in 255 bytes as well."""
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Hold a lock on `path`. Without `wait`, a held lock raises BlockingIOError."""
    with path.open("a") as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait))
        yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """As `locked`, where no file may be left behind."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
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
def replacing(path: Path, *, durably: bool = True) -> Iterator[Path]:
    """Yield a private scratch file that becomes `path` only if the block succeeds."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:_NAME_SHOWN]}.")
    scratch = Path(name)
    try:
        yield scratch
        if durably:
            os.fsync(descriptor)
        (_rename if durably else os.replace)(scratch, path)
    finally:
        os.close(descriptor)
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes, mode: int | None = 0o600) -> None:
    """A `mode` of None is that of any new file. A kill leaves no part of the data under `path`.

    Where the system allows, the scratch file has no name until it is whole, so none is left either.
    """
    scratch = path.with_name(f".{path.name[:_NAME_SHOWN]}.{secrets.token_hex(6)}")
    first_mode = 0o666 if mode is None else 0o600
    unnamed = _unnamed_in(path.parent, first_mode)
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        descriptor = os.open(scratch, flags, first_mode) if unnamed is None else unnamed
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
            if unnamed is not None:
                with _opened(_DESCRIPTORS) as folder:
                    os.link(str(descriptor), scratch, src_dir_fd=folder)
        _rename(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _unnamed_in(folder: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):  # Not every file system has them.
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _rename(scratch: Path, path: Path) -> None:
    """The new name reaches the disk before the record can speak of it, as of a new key."""
    scratch.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    with suppress(OSError), _opened(path) as descriptor:  # Not every folder can be synced.
        os.fsync(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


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
