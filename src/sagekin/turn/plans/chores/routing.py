"""Which requests go to the plan for chores. It only steers: files are read through the gate."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from sagekin.actions.tools.files import paths
from sagekin.language import marks, verbs
from sagekin.language.chores import Chore
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.words import content_terms, name_terms, spaced
from sagekin.turn.plans.chores.filing import READ, SETTING, TABLE, WRITE, kind_of_file

_ON_NAMED_FILES = {"move", "copy", "delete", "replace"}


def needs_an_outline(chores: Sequence[Chore], workspace: Path) -> bool:
    """Not if it is only to read, write or move files that it names exactly."""
    return not all(_is_exact(chore, workspace) for chore in chores)


def _is_exact(chore: Chore, workspace: Path) -> bool:
    tokens = (token.strip("\"'`,;:?!()").rstrip(".") for token in chore.words.split())
    named = [token for token in tokens if marks.has_path(token)]
    there = [name for name in named if os.path.isfile(workspace / name)]  # noqa: PTH113
    if chore.kind in {WRITE, ""}:
        return bool(named) or not chore.kind
    if chore.kind in {TABLE, SETTING}:  # As in "how many lines has notes.txt?"
        return bool(there) and all(name.endswith((".txt", ".md")) for name in there)
    if chore.kind in {"move", "copy"}:  # A folder that is only described must be found.
        return bool(there) and (
            len(named) > 1 or not any(each.is_dir() for each in workspace.glob("[!.]*"))
        )
    if chore.kind == "rename":
        return bool(there) and "move_file" in verbs.changes_asked(chore.words)
    return bool(there) and chore.kind in {READ, *_ON_NAMED_FILES}


def may_be_for_a_file(chore: Chore, workspace: Path, *, asks: bool) -> bool:
    """Whether it seems to be about a file that is there."""
    if chore.chance < SURE or (chore.kind in {TABLE, READ, "find"}) != asks:
        return False
    asked = set(content_terms(chore.words))
    for file in islice(
        paths.files_under(workspace, lambda folder: folder.name[0] != "."), paths.NEARBY
    ):
        if chore.kind == TABLE == kind_of_file(file.name) and chore.chance >= VERY_SURE:
            return True
        name = spaced(str(file.relative_to(workspace))) if file != workspace else ""
        if any(len(term) > 2 for term in asked.intersection(name_terms(name))):
            return True
    return False
