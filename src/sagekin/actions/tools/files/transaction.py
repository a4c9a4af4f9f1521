"""Carrying out steps on files so that all of them happen or none does, even across a crash.

A journal is written first. New files are then made under scratch names, and whatever must make way
is renamed aside. Last, everything is renamed into place. Nothing is destroyed until the record
holds the outcome: then `finish` clears the scratch files, and until then `roll_back` undoes it all.
"""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import msgspec

from sagekin.actions.tools.files import steps as file_steps
from sagekin.actions.tools.files.steps import Create, Delete, FileStep, Move, Rewrite
from sagekin.record import disk

Renames = list[tuple[bytes, bytes]]


@dataclass
class _Journal:
    """Paths are bytes, since a name need not be text. No rename in one list depends on another."""

    folders: list[bytes] = field(default_factory=list)
    """To be made, outermost first."""
    aside: Renames = field(default_factory=list)
    placed: Renames = field(default_factory=list)
    rewritten: list[tuple[bytes, bytes, bytes]] = field(default_factory=list)
    """A file, its new text and a copy of its old one."""
    scratch: list[bytes] = field(default_factory=list)
    emptied: list[bytes] = field(default_factory=list)
    """Folders to remove at the end, if they are empty."""
    made: dict[bytes, int] | None = None
    """When each new file was written. It is None until the placing begins."""


def apply(steps: Sequence[FileStep], journal: Path, emptied: Iterable[Path] = ()) -> list[Path]:
    """Gives the folders that it had to make. If it raises, nothing has changed."""
    try:
        return _Transaction(steps, emptied, copying=False).run(journal)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    return _Transaction(steps, emptied, copying=True).run(journal)


def finish(journal: Path) -> None:
    if entries := _read(journal):
        _clear(entries.scratch, entries.emptied)
        journal.unlink()


def roll_back(journal: Path) -> None:
    """It may itself be cut off and run again. A file that was changed meanwhile is left alone."""
    if not (entries := _read(journal)):
        return
    if (made := entries.made) is not None:
        for path, _, old in entries.rewritten:
            _restore(_path(path), _path(old), made[path])
        _take_back([(a, b) for a, b in entries.placed if b not in made or _time(b) == made[b]])
        entries.made = None
        _write(entries, journal)
    _take_back(entries.aside)
    _clear(entries.scratch, reversed(entries.folders))
    journal.unlink()


def copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)


class _Transaction:
    def __init__(self, steps: Sequence[FileStep], emptied: Iterable[Path], copying: bool) -> None:
        """`copying` is for a move to another file system, which no rename can do."""
        self._mark, self._numbers = secrets.token_hex(4), count()
        self._entries = _Journal(emptied=list(map(bytes, emptied)))
        self._staged: list[tuple[Path, Create | Rewrite]] = []
        self._arriving = {step.path for step in steps if isinstance(step, Move | Create)}
        for step in steps:
            if isinstance(step, Move) and copying:
                self._add(Delete(step.source))
                self._add(Create(step.path, lambda to, s=step.source: copy(s, to)))  # type: ignore[misc]
            else:
                self._add(step)
        parents = {path.parent for path in self._arriving}
        above = {folder for parent in parents for folder in file_steps.up(parent)}
        self._folders = sorted(folder for folder in above if not folder.exists())
        self._entries.folders = list(map(bytes, self._folders))

    def _add(self, step: FileStep) -> None:
        entries, path = self._entries, bytes(step.path)
        if isinstance(step, Delete):
            entries.aside.append((path, bytes(self._scratch(step.path))))
        elif isinstance(step, Move):
            source = bytes(step.source)
            if step.source in self._arriving or file_steps.changes_only_case(step):
                entries.aside.append((source, source := bytes(self._beside(step.source))))
            entries.placed.append((source, path))
        else:
            self._staged.append((new := self._scratch(step.path), step))
            if isinstance(step, Create):
                entries.placed.append((bytes(new), path))
            else:
                entries.rewritten.append((path, bytes(new), bytes(self._scratch(step.path))))

    def _beside(self, path: Path) -> Path:
        return path.with_name(f".sagekin-{self._mark}-{next(self._numbers)}")

    def _scratch(self, path: Path) -> Path:
        self._entries.scratch.append(bytes(scratch := self._beside(path)))
        return scratch

    def run(self, journal: Path) -> list[Path]:
        entries = self._entries
        journal.parent.mkdir(mode=0o700, exist_ok=True)
        _write(entries, journal)
        try:
            for folder in self._folders:
                folder.mkdir()
            made = {bytes(step.path): _stage(new, step) for new, step in self._staged}
            for path, _, old in entries.rewritten:
                _stage(_path(old), Rewrite(_path(path), _path(path).read_bytes()))
            _rename_all(entries.aside)
            entries.made = made
            _write(entries, journal)
            _rename_all(entries.placed)
            for path, new, _ in entries.rewritten:
                _overwrite(_path(path), _path(new))
            _sync_folders(path for path, _, _ in entries.rewritten)
        except BaseException:
            roll_back(journal)
            raise
        return self._folders


def _stage(scratch: Path, step: Create | Rewrite) -> int:
    """Gives the time that it was written. A new text gets the old one's owner, group and mode."""
    if isinstance(step, Create):
        step.make(scratch)
    else:
        status = step.path.stat()
        scratch.touch(0o600, exist_ok=False)
        scratch.write_bytes(step.data)
        with suppress(PermissionError):
            os.chown(scratch, status.st_uid, status.st_gid)
        scratch.chmod(stat.S_IMODE(status.st_mode))
    for file in scratch.rglob("*") if scratch.is_dir() else [scratch]:
        if file.is_file() and not file.is_symlink():
            disk.sync(file)
    return scratch.stat().st_mtime_ns


def _is_replaceable(path: Path, new: Path) -> bool:
    """Not if it has other names, or an owner that a new file cannot be given."""
    old, fresh = path.stat(), new.stat()
    return old.st_nlink == 1 and (old.st_uid, old.st_gid) == (fresh.st_uid, fresh.st_gid)


def _overwrite(path: Path, new: Path) -> None:
    if _is_replaceable(path, new):
        new.replace(path)
    else:
        shutil.copyfile(new, path)
        disk.sync(path)


def _restore(path: Path, old: Path, written: int) -> None:
    if not (old.exists() and path.exists()) or path.read_bytes() == old.read_bytes():
        return
    if _time(bytes(path)) == written or not _is_replaceable(path, old):
        _overwrite(path, old)


def _rename_all(renames: Renames) -> None:
    for source, target in renames:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "It exists already", os.fsdecode(target))
        os.rename(source, target)  # noqa: PTH104
    _sync_folders(path for pair in renames for path in pair)


def _take_back(renames: Renames) -> None:
    _rename_all([(b, a) for a, b in renames if os.path.lexists(b) and not os.path.lexists(a)])


def _clear(scratch: Iterable[bytes], folders: Iterable[bytes]) -> None:
    for path in map(_path, scratch):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        elif os.path.lexists(path):
            path.unlink()
    for folder in folders:
        with suppress(OSError):  # It has come to hold something else.
            _path(folder).rmdir()


def _sync_folders(paths: Iterable[bytes]) -> None:
    for folder in set(map(os.path.dirname, paths)):
        disk.sync(_path(folder))


def _time(path: bytes) -> int:
    return os.lstat(path).st_mtime_ns if os.path.lexists(path) else 0


def _path(path: bytes) -> Path:
    return Path(os.fsdecode(path))


def _write(entries: _Journal, journal: Path) -> None:
    disk.write_whole(journal, msgspec.msgpack.encode(entries))


def _read(journal: Path) -> _Journal | None:
    return msgspec.msgpack.decode(journal.read_bytes(), type=_Journal) if journal.exists() else None
