"""Changing files so that the change can be taken back."""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from sagekin.actions.tools import paths
from sagekin.actions.tools.protocol import Change, Effect, Place, Target, ToolError
from sagekin.record import disk


@dataclass(frozen=True)
class Kept:
    """A file as it was before an act. It is text, so that `forget` can match it."""

    KIND: ClassVar[str] = "kept"
    path: str
    text: str
    encoding: str
    """`latin-1` carries any bytes that are not UTF-8."""
    mode: int


def replacing(effect: Effect, path: Path, place: Place) -> list[Target]:
    """The targets of an act that loses what `path` holds. Keeping a copy of that is a read."""
    target = _lost(effect, path, place)
    return [target, paths.aim("read", path, place)] if would_lose(target) else [target]


def _lost(effect: Effect, path: Path, place: Place) -> Target:
    target = paths.aim(effect, path, place)
    if target.place in {"own", "linked"}:
        return target
    file = Path(target.path)
    try:
        if file.is_dir():  # Only an empty one is ever deleted, and none is written over.
            return replace(target, state="folder", undoable=True)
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
    if file.is_dir():
        return Kept(str(file), "", "utf-8", file.stat().st_mode)
    data, mode = file.read_bytes(), file.stat().st_mode
    try:
        return Kept(str(file), data.decode(), "utf-8", mode)
    except UnicodeDecodeError:
        return Kept(str(file), data.decode("latin-1"), "latin-1", mode)


def would_lose(target: Target) -> bool:
    return target.state not in {"", paths.ABSENT}


def to_keep(targets: Sequence[Target]) -> list[Kept]:
    lost = (Path(target.path) for target in targets if target.undoable and would_lose(target))
    return [keep(path) for path in lost if path.exists()]


def holds(file: Path, data: bytes) -> bool:
    return file.stat().st_size == len(data) and file.read_bytes() == data


def write(path: Path, data: bytes, mode: int | None = None) -> Change:
    """Whole or not at all. A file keeps its mode, and a new one gets the usual mode."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise ToolError(f"{path} is read-only, or is not a plain file.")
    folders = make_folders(path)
    if mode is None and path.exists():
        mode = path.stat().st_mode
    disk.write_whole(path, data, None if mode is None else stat.S_IMODE(mode))
    return Change(str(path), paths.state_of(path), folders=folders)


def make_folders(path: Path) -> tuple[str, ...]:
    new = tuple(str(folder) for folder in path.parents if not folder.exists())
    if not (nearest := path.parents[len(new)]).is_dir():
        raise ToolError(f"{nearest.name} is a file, so nothing can be put in it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return new


def check_unchanged(changes: Sequence[Change]) -> None:
    for change in changes:
        path = Path(change.path)
        if path.resolve() != path or paths.state_of(path) != change.state:
            raise ToolError(f"{path} has changed since, so nothing was undone.")
        source = Path(change.source) if change.source else None
        if source and (os.path.lexists(source) or source.resolve() != source):
            raise ToolError(f"Something else is at {source} now, so nothing was undone.")


def unreversed(changes: Sequence[Change], kept: Mapping[str, Kept]) -> list[Change]:
    """What an undo that was cut off has left to do."""
    return [change for change in changes if not _is_reversed(change, kept.get(change.path))]


def _is_reversed(change: Change, old: Kept | None) -> bool:
    path = Path(change.path)
    if change.source:
        return not os.path.lexists(path) and paths.state_of(Path(change.source)) == change.state
    if not old:
        return not os.path.lexists(path)
    if stat.S_ISDIR(old.mode):
        return path.is_dir()
    return path.is_file() and holds(path, old.text.encode(old.encoding))


def reverse(changes: Sequence[Change], kept: Mapping[str, Kept]) -> None:
    for change in reversed(changes):
        path, old = Path(change.path), kept.get(change.path)
        if change.source:
            make_folders(Path(change.source))
            shutil.move(path, change.source)
        elif old and stat.S_ISDIR(old.mode):
            path.mkdir(stat.S_IMODE(old.mode), parents=True)
        elif old:
            write(path, old.text.encode(old.encoding), old.mode)
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
        for folder in change.folders:
            with suppress(OSError):  # It has come to hold something else.
                Path(folder).rmdir()
