"""What is kept of a file before an act, and the steps that take an act back."""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from sagekin.actions.tools.files import paths
from sagekin.actions.tools.files.steps import Create, Delete, FileStep, Move, Rewrite
from sagekin.actions.tools.protocol import Change, Effect, Place, Target, ToolError

EMPTY_FOLDER = "folder"


@dataclass(frozen=True)
class Kept:
    """A file as it was before an act. It is text, so that `forget` can match it."""

    KIND: ClassVar[str] = "kept"
    path: str
    text: str
    encoding: str
    """`latin-1` carries any bytes that are not UTF-8."""
    mode: int
    modified: float | None = None
    owner: tuple[int, int] = (-1, -1)

    @property
    def data(self) -> bytes:
        return self.text.encode(self.encoding)


def losing(effect: Effect, path: Path, place: Place) -> list[Target]:
    """The targets of an act that loses what `path` holds. Keeping a copy of that is a read."""
    target = _lost(effect, path, place)
    return [target, paths.aim("read", path, place)] if would_lose(target) else [target]


def _lost(effect: Effect, path: Path, place: Place) -> Target:
    target = paths.aim(effect, path, place)
    if target.place in {"own", "linked"}:
        return target
    file = Path(target.path)
    try:
        if file.is_dir():  # One that holds anything goes to the trash, and none is written over.
            return replace(target, state=EMPTY_FOLDER, undoable=True)
        state = paths.state_of(file)
        can_keep = state == paths.ABSENT or (
            file.is_file()
            and file.stat().st_size <= paths.MAX_FILE
            and not place.holds_secret(keep(file).text)
        )
    except OSError:
        return replace(target, state="unreadable")
    return replace(target, state=state, undoable=can_keep)


def keep(file: Path) -> Kept:
    data, status = b"" if file.is_dir() else file.read_bytes(), file.stat()
    about = status.st_mode, status.st_mtime, (status.st_uid, status.st_gid)
    try:
        return Kept(str(file), data.decode(), "utf-8", *about)
    except UnicodeDecodeError:
        return Kept(str(file), data.decode("latin-1"), "latin-1", *about)


def would_lose(target: Target) -> bool:
    return target.effect != "command" and target.state not in {"", paths.ABSENT}


def goes_to_the_trash(target: Target) -> bool:
    return target.undoable and paths.is_stamp(target.state)


def to_keep(targets: Sequence[Target]) -> list[Kept]:
    lost = (t for t in targets if t.undoable and would_lose(t) and not goes_to_the_trash(t))
    return [keep(path) for target in lost if (path := Path(target.path)).exists()]


def holds(file: Path, data: bytes) -> bool:
    return file.stat().st_size == len(data) and file.read_bytes() == data


def check_unchanged(changes: Sequence[Change]) -> None:
    changed, real = {change.path for change in changes}, paths.RealPaths()
    for change in changes:
        path, source = change.path, change.source
        if real(path) != path or not paths.has_state(Path(path), change.state):
            raise ToolError(f"{path} has changed since, so nothing was undone.")
        is_free = not source or source in changed or _is_free(source, path)
        if not is_free or (source and real(source) != source):
            raise ToolError(f"Something else is at {source} now, so nothing was undone.")


def _is_free(source: str, path: str) -> bool:
    is_respelled = source.lower() == path.lower()  # The step's own check tells if it is taken.
    return is_respelled or not os.path.lexists(source)


def unreversed(changes: Sequence[Change], kept: Mapping[str, Kept]) -> list[Change]:
    """What is left of an undo that was cut off. Before there was a journal, it could be half."""
    changed = {change.path for change in changes}
    if any(change.source in changed for change in changes):
        return list(changes)
    return [change for change in changes if not _is_reversed(change, kept.get(change.path))]


def _is_reversed(change: Change, old: Kept | None) -> bool:
    path = Path(change.path)
    if change.source:
        return not os.path.lexists(path) and paths.has_state(Path(change.source), change.state)
    if not old:
        return change.state != paths.ABSENT and not os.path.lexists(path)
    return path.is_dir() if stat.S_ISDIR(old.mode) else path.is_file() and holds(path, old.data)


def reversal(change: Change, old: Kept | None, in_trash: Callable[[Path], Path]) -> FileStep:
    path = Path(change.path)
    if change.source:
        return Move(path, Path(change.source))
    if change.state == paths.ABSENT:
        return Create(path, partial(_bring_back, old)) if old else Move(in_trash(path), path)
    return Rewrite(path, old.data) if old else Delete(path)


def _bring_back(old: Kept, path: Path) -> None:
    if stat.S_ISDIR(old.mode):
        path.mkdir()
    else:
        path.touch(0o600)
        path.write_bytes(old.data)
    with suppress(PermissionError):
        os.chown(path, *old.owner)
    path.chmod(stat.S_IMODE(old.mode))
    if old.modified:
        os.utime(path, (old.modified, old.modified))
