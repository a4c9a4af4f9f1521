"""What can be done to one path, and the check that a list of such steps can all be done."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sagekin.actions.tools.protocol import ToolError


@dataclass(frozen=True)
class Move:
    source: Path
    path: Path


@dataclass(frozen=True)
class Create:
    """`make` writes the new file or folder at the scratch path that it is given."""

    path: Path
    make: Callable[[Path], object]
    copy_of: Path | None = None
    shows: bytes | None = None
    """Its content, if a preview is to show that."""


@dataclass(frozen=True)
class Rewrite:
    path: Path
    data: bytes


@dataclass(frozen=True)
class Delete:
    path: Path


FileStep = Move | Create | Rewrite | Delete
"""The steps of a plan happen as if at once, so two files may swap their names."""
NAME_BYTES = 255


def check(steps: Sequence[FileStep], shown: Callable[[Path], str] = str) -> None:
    """Raises ToolError if a step would overwrite something, or two steps would collide."""
    leaving = {_leaving(step) for step in steps if isinstance(step, Move | Delete)}
    arriving: dict[Path, FileStep] = {}
    for step in steps:
        path = step.path
        if isinstance(step, Rewrite) and not (path.is_file() and os.access(path, os.W_OK)):
            raise ToolError(f"{shown(path)} is read-only, or is not a plain file.")
        if isinstance(step, Rewrite | Delete):
            continue
        if len(os.fsencode(path.name)) > NAME_BYTES:
            raise ToolError(f"The name {shown(path)[:80]}… is longer than {NAME_BYTES} bytes.")
        if (other := arriving.setdefault(path, step)) is not step:
            both = " and ".join(shown(e.source) for e in (other, step) if isinstance(e, Move))
            raise ToolError(f"{both or 'Two files'} would get the same name, {shown(path)}.")
        if os.path.lexists(path) and path not in leaving and not changes_only_case(step):
            raise ToolError(f"{shown(path)} exists already. Use another name.")
    for folder in {each for parent in {path.parent for path in arriving} for each in up(parent)}:
        if folder in arriving or folder in leaving:
            raise ToolError(f"{shown(folder)} is itself changed, so nothing can be put in it.")
        if os.path.lexists(folder) and not folder.is_dir():
            raise ToolError(f"{shown(folder)} is a file, so nothing can be put in it.")


def up(folder: Path) -> list[Path]:
    return [folder, *folder.parents]


def changes_only_case(step: FileStep) -> bool:
    """Where the file system ignores letter case, the new name then seems to be taken."""
    if not isinstance(step, Move) or str(step.source).lower() != str(step.path).lower():
        return False
    return step.path.exists() and step.path.name not in os.listdir(step.path.parent)  # noqa: PTH208


def _leaving(step: Move | Delete) -> Path:
    return step.source if isinstance(step, Move) else step.path
