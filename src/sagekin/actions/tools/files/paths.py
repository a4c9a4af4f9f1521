"""From a path as it was asked for to the file that it really means."""

import difflib
import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from pathlib import Path

from sagekin.actions.tools.protocol import Effect, Place, Target, ToolError
from sagekin.errors import InputError
from sagekin.models import hub
from sagekin.record.layout import JOURNALS

MAX_FILE = 4_000_000
"""Bytes in a file that is read whole, edited, or kept for `undo`."""
MAX_FILES = 20_000
"""Files that one act may change."""
NEARBY = 2000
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
    if text.partition("/")[0] == "~":
        return place.users_home / text[1:].lstrip("/")
    return place.workspace / os.path.expanduser(text)  # noqa: PTH111 (Path raises on ~unknown.)


def resolved(text: str, place: Place) -> Path:
    return Path(os.path.realpath(spelled(text, place)))


def aim(effect: Effect, path: Path, place: Place, *, undoable: bool = False) -> Target:
    return Aimer(place)(effect, path, undoable=undoable)


class RealPaths:
    """`os.path.realpath`, for many paths in a few folders."""

    def __init__(self) -> None:
        self._of_folder = cache(os.path.realpath)

    def __call__(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in {"", ".", ".."} or os.path.islink(path):  # noqa: PTH114
            return os.path.realpath(path)
        return f"{self._of_folder(folder).rstrip('/')}/{name}"


class Destinations:
    """Where new files would really go. One that a link leads away is left for the law to deny."""

    def __init__(self, place: Place) -> None:
        self._place, self._aim = place, Aimer(place)

    def __call__(self, path: Path) -> Path:
        if path.is_symlink():  # It is not clear which of the two was meant.
            raise ToolError(f"{shown(path, self._place)} is a link. Name the file itself.")
        target = self._aim("write", path)
        return path if target.place == "linked" else Path(target.path)


class Aimer:
    """Gives the law its view of a path. It remembers each folder, so it serves one act only."""

    def __init__(self, place: Place) -> None:
        self._workspace = f"{str(place.workspace).rstrip('/')}/"
        self._real = RealPaths()
        self._is_own, self._is_code = _Within(place.own), _Within(place.code)

    def __call__(
        self, effect: Effect, path: Path | str, *, undoable: bool = False, removed: bool = False
    ) -> Target:
        real = self._real(str(path))
        if self._is_own(real) or (effect != "read" and self._is_code(real)):
            return Target(effect, real, "own", removed=removed)
        if f"{real}/".startswith(self._workspace):
            return Target(effect, real, "workspace", undoable=undoable, removed=removed)
        if f"{os.path.normpath(path)}/".startswith(self._workspace):
            return Target(effect, real, "linked", removed=removed)
        return Target(effect, real, "outside", undoable=undoable, removed=removed)


class _Within:
    """By inode as well as by name, since some file systems ignore letter case."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._names = set(map(str, folders))
        self._inodes = set(map(_inode, self._names)) - {None}
        self._known = {"/": self._is_one("/")}

    def __call__(self, path: str) -> bool:
        unknown = []
        while path not in self._known:
            unknown.append(path)
            path = path.rpartition("/")[0] or "/"
        is_within = self._known[path]
        for each in reversed(unknown):
            self._known[each] = is_within = is_within or self._is_one(each)
        return is_within

    def _is_one(self, path: str) -> bool:
        return path in self._names or _inode(path) in self._inodes


def _inode(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def journal_of(home: Path, act: int) -> Path:
    return home / JOURNALS / str(act)


def shown(path: Path, place: Place) -> str:
    name = "." if path == place.workspace else str(path).removeprefix(f"{place.workspace}/")
    return os.fsencode(name).decode(errors="replace")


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
    return stamp_of(path)


def stamp_of(path: Path) -> str:
    """A state that costs no reading."""
    if not os.path.lexists(path):
        return ABSENT
    found = [file.lstat() for file in files_under(path)]
    size, time = sum(s.st_size for s in found), max((s.st_mtime_ns for s in found), default=0)
    return f"{size} bytes at {time}"


def is_stamp(state: str) -> bool:
    return " bytes at " in state


def has_state(path: Path, state: str) -> bool:
    return (stamp_of if is_stamp(state) else state_of)(path) == state


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in files_under(path) if os.path.lexists(file))


def files_under(path: Path, enters: Callable[[Path], bool] = lambda folder: True) -> Iterator[Path]:
    """In order of name. A link is listed, and never followed."""
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    for folder, folders, files in os.walk(path):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = sorted(name for name in folders if enters(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files + links))


def fits(name: str, pattern: str) -> bool:
    """In any letter case, since a camera writes .JPG and a person .jpg."""
    return fnmatchcase(name.casefold(), pattern.casefold())


def check_is_file(path: Path, place: Place) -> None:
    if path.is_dir():
        raise ToolError(f"{shown(path, place)} is a folder. Use list_files.")
    if not path.is_file():
        raise missing(path, place)


def head_of(path: Path) -> bytes:
    """Empty for what is no plain file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(8192)


def read_bytes(path: Path, place: Place) -> bytes:
    check_is_file(path, place)
    if path.stat().st_size > MAX_FILE:
        raise ToolError(
            f"{shown(path, place)} is larger than {MAX_FILE // 10**6} MB. Use search_files."
        )
    return path.read_bytes()


def read_text(path: Path, place: Place) -> str:
    try:
        return read_bytes(path, place).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{shown(path, place)} is not UTF-8 text.") from None


def missing(path: Path, place: Place) -> ToolError:
    """Names the likeliest file, which lets a small model recover in one step."""
    nearby = islice(files_under(place.workspace, lambda folder: folder.name[0] != "."), NEARBY)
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
        alike = [shown(folder / path.name, place) for folder in sorted(folders - {path.parent})[:3]]
    advice = f"Did you mean {' or '.join(alike)}?" if alike else "list_files shows what there is."
    return ToolError(f"There is no file {shown(path, place)}. {advice}")
