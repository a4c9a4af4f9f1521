"""The paths that a command's sandbox hides or freezes, since it names none for the law to see."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from sagekin.actions.law.hazards import Hazards
from sagekin.actions.law.paths_in_law import folded
from sagekin.actions.tools.protocol import Place

Paths = tuple[Path, ...]


@dataclass(frozen=True)
class Fences:
    """The patterns are those of rules, in which a * may span folders."""

    place: Place
    unreadable: Sequence[str]
    unwritable: Sequence[str]

    def paths(
        self, readable: Sequence[str], writable: Sequence[str], *, with_hazards: bool
    ) -> tuple[Paths, Paths]:
        """What to hide, and what to freeze. A hazard that a grant names is left open."""
        hazards = Hazards(self.place)
        hidden, frozen = self._plain(self.unreadable), self._plain(self.unwritable)
        unreadable, unwritable = _globs(self.unreadable), _globs(self.unwritable)
        may_read, may_write = (
            _globs(
                [
                    f"{each}{below}"
                    for each in granted
                    if hazards.is_named_by(each)
                    for below in ("", "/*")
                ]
            )
            for granted in (readable, writable)
        )
        for entry in (
            _walk(self.place.workspace) if with_hazards or unreadable or unwritable else ()
        ):
            path = folded(entry.path)
            is_a_key = with_hazards and hazards.is_key(path) and not _fits(path, may_read)
            if is_a_key or _fits(path, unreadable):
                hidden.append(Path(entry.path))
            elif _fits(path, unwritable):
                frozen.append(Path(entry.path))
            elif with_hazards and not _fits(path, may_write):
                frozen += _obeyed(entry, hazards)
        return tuple(dict.fromkeys(hidden)), tuple(dict.fromkeys(frozen))

    def _plain(self, patterns: Sequence[str]) -> list[Path]:
        named = (pattern for pattern in patterns if "*" not in pattern)
        return [
            self.place.workspace if self.place.workspace.is_relative_to(p) else Path(p)
            for p in named
        ]


def _obeyed(entry: os.DirEntry[str], hazards: Hazards) -> list[Path]:
    """Git must be able to commit, and a tool to fill its cache, so those are not frozen whole."""
    if entry.is_dir() and os.path.isfile(f"{entry.path}/HEAD") and ".git" in entry.path.casefold():  # noqa: PTH113
        folder = Path(entry.path)
        with suppress(OSError):  # Or the command could make it.
            (folder / "hooks").mkdir(exist_ok=True)
        return [each for each in (folder / "hooks", folder / "config") if not each.is_symlink()]
    if not hazards.runs(entry.path) or hazards.runs(entry.path.rpartition("/")[0]):
        return []
    is_repository = entry.is_dir() and entry.name.casefold() == ".git"
    if is_repository:
        return [Path(entry.path, "hooks"), Path(entry.path, "config")]
    is_cache = entry.name.endswith("cache") and Path(entry.path, "CACHEDIR.TAG").exists()
    return [] if is_cache else [Path(entry.path)]


def _walk(workspace: Path) -> Iterator[os.DirEntry[str]]:
    folders = [str(workspace)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    yield entry
                    folders += [entry.path] * entry.is_dir()


def _globs(patterns: Sequence[str]) -> list[str]:
    return [glob.escape(folded(each)).replace("[*]", "*") for each in patterns]


def _fits(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(path, each) for each in patterns)
