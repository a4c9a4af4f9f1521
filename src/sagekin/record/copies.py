"""Copies of a home that are kept outside it: making a backup, and restoring from one."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sagekin.errors import InputError, StorageError, VerificationError
from sagekin.record import disk
from sagekin.record.events import Copied, Draft
from sagekin.record.home import Home, PathLike
from sagekin.record.layout import KEY, OWNER_KEY, RECORD, VAULT

_BESIDE_THE_KEY = (OWNER_KEY, VAULT)
"""Files that a home has once the owner has signed something or kept a secret."""
_RESTORING = ".restoring"


@contextmanager
def copying(home: Home, target: PathLike, known_as: str = "") -> Iterator[Path]:
    """The path to write a copy to. The copy is then noted, so that `forget` can name it."""
    path = Path(target).expanduser().resolve()
    if home.contains(path):
        raise InputError(f"{path} is inside the home. Keep copies outside it.")
    with disk.explained():
        yield path
    # A copy is worth most when the home cannot be written.
    with suppress(StorageError, VerificationError):
        home.record.add(Draft(Copied(known_as or str(path)), "owner"))


def back_up(home: Home, target: PathLike, passphrase: str | None, known_as: str = "") -> Path:
    from sagekin.record import backup

    with copying(home, target, known_as) as path:
        if path.exists():
            raise InputError(f"{path} exists already. Remove it, or choose another name.")
        files = (home.path / name for name in (KEY, *_BESIDE_THE_KEY))
        backup.write(home.record, [file for file in files if file.exists()], path, passphrase)
    return path


def restore(
    source: PathLike, home: Path, passphrase: str | None, verify: Callable[[Path], object]
) -> None:
    """`verify` is given the unpacked home, and raises to keep it from being put in place."""
    from sagekin.record import backup

    file = Path(source).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    with disk.explained():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _scratch_in(home) as scratch:
            names = backup.unpack(file, [KEY, RECORD], _BESIDE_THE_KEY, scratch, passphrase)
            verify(scratch)
            home.chmod(0o700)
            for name in names:  # The record goes last: it is what makes a home.
                (scratch / name).replace(home / name)


@contextmanager
def _scratch_in(home: Path) -> Iterator[Path]:
    """It has one name, so that the copy left by a restore that was killed goes with the next."""
    scratch = home / _RESTORING
    with disk.locked_folder(home):
        if (home / RECORD).exists():
            raise InputError(
                f"{home} holds an agent already. Move it away, or restore to another --home."
            )
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
