"""Tools that move, copy and delete files. A pattern such as *.log, or a filter, names several."""

import os
from functools import partial
from pathlib import Path

from sagekin.actions.tools.files import kinds, paths, transaction
from sagekin.actions.tools.files.planning import FilePlan, Planned, some
from sagekin.actions.tools.files.selection import FILTERS, Selected, selected
from sagekin.actions.tools.files.steps import Create, Delete, FileStep, Move
from sagekin.actions.tools.protocol import Args, Effect, Place, ToolError, takes
from sagekin.errors import InputError
from sagekin.language.plurals import counted

LISTED = 3
"""A report on more files than this begins with their number."""


def report(verb: str, names: list[str], found: Selected) -> str:
    count = f"{counted(len(names), 'file')} {found.described}: " * (len(names) > LISTED)
    return f"{verb} {count}{some(names)}.{found.note}"


def pairs_in_words(pairs: list[tuple[Path, Path]], place: Place) -> list[str]:
    return [f"{paths.shown(a, place)} to {paths.shown(b, place)}" for a, b in pairs]


class _Carrying(Planned):
    parameters = takes("source", "target", **FILTERS)
    verb: str

    def step(self, source: Path, target: Path) -> FileStep:
        return Move(source, target)

    def plan(self, args: Args, place: Place) -> FilePlan:
        found = selected(args["source"], args, place, deep=None, or_itself=True).or_fail()
        target, first = paths.spelled(args["target"], place), found.files[0]
        if "*" in target.name:  # As in: *.txt to *.md, or to old/*.txt.
            targets = [target.parent / target.name.replace("*", each.stem) for each in found.files]
        else:
            if (
                len(found.files) > 1
                and not target.is_dir()
                and kinds.kind_of(target.name) not in {kinds.OTHER, "code"}
            ):
                raise ToolError(
                    f"{paths.shown(target, place)} is a file's name, but there are "
                    f"{len(found.files):,} files {found.described}. Name a folder for them."
                )
            renames_folder = first.is_dir() and not target.exists()
            into = target.is_dir() or (args["target"].endswith("/") and not renames_folder)
            targets = [
                target / each.name if into or not found.is_one else target for each in found.files
            ]
        real = paths.Destinations(place)
        pairs = [(a, real(b)) for a, b in zip(found.files, targets, strict=True)]
        pairs = [(a, b) for a, b in pairs if a != b] or pairs
        for source, path in pairs:
            if source == path:
                raise ToolError(f"{paths.shown(path, place)} exists already. Use another name.")
            if source.is_dir() and path.is_relative_to(source):
                raise ToolError(f"{paths.shown(source, place)} cannot go inside itself.")
        steps = [self.step(*pair) for pair in pairs]
        return FilePlan(report(self.verb, pairs_in_words(pairs, place), found), steps)


class MoveFile(_Carrying):
    name = "move_file"
    description = "Move or rename a file or folder. A pattern such as *.log or a filter moves many."
    verb = "Moved"


class CopyFile(_Carrying):
    name = "copy_file"
    description = "Copy a file or folder. A pattern or a filter copies many."
    verb = "Copied"

    def step(self, source: Path, target: Path) -> FileStep:
        return Create(target, partial(transaction.copy, source), copy_of=source)


class DeleteFile(Planned):
    name = "delete_file"
    description = (
        "Delete a file, or those that fit a pattern or filter. With whole, a folder and all in it."
    )
    parameters = takes("path", **FILTERS, whole="boolean")
    effect: Effect = "delete"

    def plan(self, args: Args, place: Place) -> FilePlan:
        if not args["path"].strip():
            raise InputError("The path is empty.")
        is_everywhere = "only" in args or paths.resolved(args["path"], place) == place.workspace
        found = selected(
            args["path"], args, place, deep=is_everywhere or None, or_itself=True
        ).or_fail()
        first = found.files[0]
        is_in_use = first.is_dir() and os.listdir(first) and not args.get("whole")  # noqa: PTH208
        if is_in_use or place.workspace.is_relative_to(first):
            raise ToolError(f"{args['path']} is a folder in use. Delete its files first.")
        names = [paths.shown(file, place) for file in found.files]
        return FilePlan(report("Deleted", names, found), list(map(Delete, found.files)))
