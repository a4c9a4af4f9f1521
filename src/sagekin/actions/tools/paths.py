"""From a path as it was asked for to the file that it really means."""

import difflib
import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from sagekin.actions.tools.protocol import Effect, Place, Target, ToolError
from sagekin.errors import InputError
from sagekin.models import hub

MAX_FILE = 4_000_000
"""Bytes in a file that is read whole, edited, or kept for `undo`."""
MAX_FILES = 2000
"""Files that one act may move, copy or delete."""
ABSENT = "absent"


def guarded(*homes: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The `own` and the `code` of a place."""
    code = [Path(__file__).parents[2]]
    code += [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
    own = (*homes, hub.cache_folder())
    return tuple(path.resolve() for path in own), tuple(path.resolve() for path in code)


def spelled(text: str, place: Place) -> Path:
    """The path as written, made absolute. Links are not followed."""
    if "\0" in text or len(text) > 4096:
        raise InputError("That is not a path: it is too long, or holds a null character.")
    return place.workspace / os.path.expanduser(text)  # noqa: PTH111 (Path raises on ~unknown.)


def resolved(text: str, place: Place) -> Path:
    return Path(os.path.realpath(spelled(text, place)))


def aim(effect: Effect, path: Path, place: Place, *, undoable: bool = False) -> Target:
    real = Path(os.path.realpath(path))
    if is_within(real, place.own if effect == "read" else place.own + place.code):
        return Target(effect, str(real), "own")
    if real.is_relative_to(place.workspace):
        return Target(effect, str(real), "workspace", undoable=undoable)
    if Path(os.path.normpath(path)).is_relative_to(place.workspace):
        return Target(effect, str(real), "linked")
    return Target(effect, str(real), "outside", undoable=undoable)


def is_within(path: Path, folders: Sequence[Path]) -> bool:
    """By inode as well as by name, since some file systems ignore letter case."""
    if any(map(path.is_relative_to, folders)):
        return True
    return bool(_inodes(folders) & _inodes([path, *path.parents]))


def _inodes(paths: Sequence[Path]) -> set[tuple[int, int]]:
    found = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found


def shown(path: Path, place: Place) -> str:
    inside = path.is_relative_to(place.workspace)
    name = os.fsencode(path.relative_to(place.workspace) if inside else path)
    return name.decode(errors="replace")


def state_of(path: Path) -> str:
    """Changes when the content does. A large file goes by its size and time."""
    if not os.path.lexists(path):
        return ABSENT
    status = path.lstat()
    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    if stat.S_ISDIR(status.st_mode):
        listed = [(str(file.relative_to(path)), state_of(file)) for file in files_under(path)]
        return hashlib.sha256(ascii(listed).encode()).hexdigest()
    return f"{status.st_size} bytes at {status.st_mtime_ns}"


def files_under(path: Path, enters: Callable[[Path], bool] = lambda folder: True) -> Iterator[Path]:
    """In order of name. A link is listed, and never followed."""
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    for folder, folders, files in os.walk(path):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = sorted(name for name in folders if enters(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files + links))


def matches(text: str, place: Place) -> list[Path]:
    """The path itself or, where its last part is a pattern such as *.log, what that matches."""
    path = spelled(text, place)
    if os.path.lexists(path) or not re.search(r"[*?]", path.name):
        return [path]
    # Names in a folder that may not be seen must not come back as targets.
    if aim("read", path.parent, place).place in {"own", "linked"} or not path.parent.is_dir():
        return [path]
    found = [
        each
        for each in sorted(path.parent.iterdir())
        if fnmatchcase(each.name, path.name) and each.is_file()
        if path.name.startswith(".") or not each.name.startswith(".")
    ]
    return found or [path]


def read_text(path: Path, place: Place) -> str:
    if path.is_dir():
        raise ToolError(f"{shown(path, place)} is a folder. Use list_files.")
    if not path.is_file():
        raise missing(path, place)
    if path.stat().st_size > MAX_FILE:
        raise ToolError(
            f"{shown(path, place)} is larger than {MAX_FILE // 10**6} MB. Use search_files."
        )
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise ToolError(f"{shown(path, place)} is not UTF-8 text.") from None


def missing(path: Path, place: Place) -> ToolError:
    """Names the likeliest file, which lets a small model recover in one step."""
    nearby = islice(files_under(place.workspace, lambda folder: folder.name[0] != "."), MAX_FILES)
    names: dict[str, list[Path]] = {}
    for file in nearby:
        names.setdefault(file.name.lower(), []).append(file)
    alike = [
        shown(file, place)
        for name in difflib.get_close_matches(path.name.lower(), names, 1, 0.7)
        for file in names[name][:3]
        if place.may_read(file)
    ]
    if "*" in path.name:  # One of the files would pass for all of them.
        fitting = (files for name, files in names.items() if fnmatchcase(name, path.name.lower()))
        folders = {file.parent for files in fitting for file in files if place.may_read(file)}
        alike = [shown(folder / path.name, place) for folder in sorted(folders)[:3]]
    advice = f"Did you mean {' or '.join(alike)}?" if alike else "list_files shows what there is."
    return ToolError(f"There is no file {shown(path, place)}. {advice}")
