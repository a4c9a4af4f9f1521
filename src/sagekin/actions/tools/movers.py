"""Tools that move, copy and delete files. A pattern such as *.log names several."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from sagekin.actions.tools import changes, paths
from sagekin.actions.tools.protocol import (
    Args,
    Change,
    Effect,
    Place,
    Result,
    Target,
    ToolError,
    takes,
)
from sagekin.errors import InputError
from sagekin.language.plurals import counted

KEPT_BYTES = 32_000_000
"""A deletion of more than this in all cannot be undone."""
NAMED = 8
_T = TypeVar("_T")


class _Carrying(ABC):
    effect: Effect = "write"
    parameters = takes("source", "target")
    verb: str
    takes_away: bool

    @abstractmethod
    def carry(self, source: Path, target: Path) -> None: ...

    def _pairs(self, args: Args, place: Place) -> list[tuple[Path, Path]]:
        sources, target = paths.matches(args["source"], place), paths.spelled(args["target"], place)
        if "*" in target.name:  # As in: *.txt to *.md, or to old/*.txt.
            return [(each, target.parent / target.name.replace("*", each.stem)) for each in sources]
        several = sources != [paths.spelled(args["source"], place)]
        renames_folder = sources[0].is_dir() and not target.exists()
        into = several or target.is_dir() or (args["target"].endswith("/") and not renames_folder)
        return [(each, target / each.name if into else target) for each in sources]

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        """Every file counts as read, or one that is forbidden could be read under a new name."""
        found = []
        for source, target in _limited(self._each_file(args, place), args["source"]):
            found.append(paths.aim("write", target, place, undoable=True))
            found.append(paths.aim("read", source, place))
            if self.takes_away:
                found.append(
                    replace(paths.aim("write", source, place, undoable=True), removed=True)
                )
        return list(dict.fromkeys(found))

    def _each_file(self, args: Args, place: Place) -> Iterator[tuple[Path, Path]]:
        for source, target in self._pairs(args, place):
            yield source, target
            if source.is_dir() and paths.aim("read", source, place).place != "own":
                for file in paths.files_under(source):
                    yield file, target / file.relative_to(source)

    def run(self, args: Args, place: Place) -> Result:
        pairs = [(_real(a, place), _real(b, place)) for a, b in self._pairs(args, place)]
        for source, target in pairs:
            if not source.exists():
                raise paths.missing(source, place)
            if target.exists():
                raise ToolError(f"{paths.shown(target, place)} exists already. Use another name.")
            if target.is_relative_to(source):
                raise ToolError(f"{paths.shown(source, place)} cannot go inside itself.")
        if len({target for _, target in pairs}) < len(pairs):
            raise ToolError("Two of those files would get the same name.")
        steps = {
            f"{paths.shown(a, place)} to {paths.shown(b, place)}": partial(self._carried, a, b)
            for a, b in pairs
        }
        return _in_turn(self.verb, steps)

    def _carried(self, source: Path, target: Path) -> Change:
        folders = changes.make_folders(target)
        self.carry(source, target)
        origin = str(source) if self.takes_away else None
        return Change(str(target), paths.state_of(target), origin, folders)

    def preview(self, args: Args, place: Place) -> str:
        pairs = self._pairs(args, place)
        return "\n".join(f"{paths.shown(a, place)} -> {paths.shown(b, place)}" for a, b in pairs)


class MoveFile(_Carrying):
    name = "move_file"
    description = "Move or rename a file or folder. The source may be a pattern such as *.log."
    verb = "Moved"
    takes_away = True

    def carry(self, source: Path, target: Path) -> None:
        shutil.move(source, target)


class CopyFile(_Carrying):
    name = "copy_file"
    description = "Copy a file or folder. The source may be a pattern."
    verb = "Copied"
    takes_away = False

    def carry(self, source: Path, target: Path) -> None:
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target)


class DeleteFile:
    name = "delete_file"
    description = "Delete a file or an empty folder. The path may be a pattern."
    parameters = takes("path")
    effect: Effect = "delete"

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        files = _limited(iter(paths.matches(args["path"], place)), args["path"])
        if not args["path"].strip():
            raise InputError("The path is empty.")
        found = [each for file in files for each in changes.replacing("delete", file, place)]
        kept = [Path(each.path) for each in found if each.undoable and each.state != paths.ABSENT]
        if sum(file.stat().st_size for file in kept) > KEPT_BYTES:
            return [replace(each, undoable=False) for each in found]
        return found

    def run(self, args: Args, place: Place) -> Result:
        files = [_real(file, place) for file in paths.matches(args["path"], place)]
        if not files[0].exists():
            raise paths.missing(files[0], place)
        if files[0] == place.workspace or (files[0].is_dir() and any(files[0].iterdir())):
            raise ToolError(f"{args['path']} is a folder in use. Delete its files first.")
        return _in_turn("Deleted", {paths.shown(f, place): partial(_deleted, f) for f in files})

    def preview(self, args: Args, place: Place) -> str:
        return "\n".join(f"- {paths.shown(f, place)}" for f in paths.matches(args["path"], place))


def _deleted(path: Path) -> Change:
    (Path.rmdir if path.is_dir() else Path.unlink)(path)
    return Change(str(path), paths.ABSENT)


def _real(path: Path, place: Place) -> Path:
    """The law ruled on where a link leads, and it is not clear which of the two was meant."""
    if path.is_symlink():
        raise ToolError(f"{paths.shown(path, place)} is a link. Name the file itself.")
    return Path(os.path.realpath(path))


def _limited(items: Iterator[_T], name: str) -> list[_T]:
    listed = list(islice(items, paths.MAX_FILES + 1))
    if len(listed) > paths.MAX_FILES:
        raise InputError(f"{name} is more than {paths.MAX_FILES:,} files. Do it in parts.")
    return listed


def _in_turn(verb: str, steps: Mapping[str, Callable[[], Change]]) -> Result:
    """If one step fails, those before it are still reported, and can be undone."""
    done: dict[str, Change] = {}
    failure = ""
    for label, step in steps.items():
        try:
            done[label] = step()
        except OSError as error:
            failure = f"Failed at {label}: {error.strerror or error}."
            break
    named = ", ".join(list(done)[:NAMED])
    more = f" and {counted(len(done) - NAMED, 'other')}" if len(done) > NAMED else ""
    text = f"{verb} {named}{more}. {failure}".strip() if done else failure
    return Result(text, "agent", bool(failure), tuple(done.values()))
