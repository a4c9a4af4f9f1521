"""Which requests go to the plan for chores. It only steers: files are read through the gate."""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from sagekin.actions.tools.files import paths
from sagekin.language import marks, verbs
from sagekin.language.chores import Chore
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.words import content_terms, name_terms, spaced
from sagekin.turn.plans.chores.filing import READ, SETTING, TABLE, WRITE, kind_of_file


def needs_an_outline(chores: Sequence[Chore], workspace: Path) -> bool:
    """Not if it is only to read, write or move files that it names exactly."""
    return not all(_is_exact(chore, workspace) for chore in chores)


def _is_exact(chore: Chore, workspace: Path) -> bool:
    tokens = (token.strip("\"'`,;:?!()").rstrip(".") for token in chore.words.split())
    named = [token for token in tokens if marks.has_path(token)]
    there = [name for name in named if os.path.isfile(workspace / name)]  # noqa: PTH113
    is_for_its_text = (
        verbs.changes_asked(chore.words) == ["append_file"] and chore.chance < VERY_SURE
    )
    if chore.kind in {WRITE, ""} or (named and is_for_its_text):
        return bool(named) or not chore.kind
    if chore.kind in {TABLE, SETTING}:  # As in "how many lines has notes.txt?"
        return bool(there) and all(name.endswith((".txt", ".md")) for name in there)
    if chore.kind in {"move", "copy"}:  # A folder that is only described must be found.
        return bool(there) and (len(named) > 1 or not _describes_a_folder(chore, workspace))
    if chore.kind == "rename":
        return bool(there) and "move_file" in verbs.changes_asked(chore.words)
    return bool(there) and (chore.kind in {READ, "delete", "replace"} or chore.chance < SURE)


def _describes_a_folder(chore: Chore, workspace: Path) -> bool:
    """One that does not lie right in the workspace under the very word that is used."""
    asked, said = set(content_terms(chore.words)), set(re.findall(r"[\w-]+", chore.words))
    folders = {folder for file in nearby(workspace) for folder in file.parents}
    fitting = [each for each in folders if asked.intersection(name_terms(spaced(each.name)))]
    return bool(fitting) and said.isdisjoint(map(str, fitting))


def nearby(workspace: Path) -> list[Path]:
    files = paths.files_under(workspace, lambda folder: folder.name[0] != ".")
    return [file.relative_to(workspace) for file in islice(files, paths.NEARBY)]


def may_be_for_a_file(chore: Chore, workspace: Path, *, asks: bool) -> bool:
    """Whether it seems to be about a file that is there."""
    if chore.chance < SURE or (chore.kind in {TABLE, READ, "find"}) != asks:
        return False
    asked = set(content_terms(chore.words))
    files = nearby(workspace)
    if chore.kind == TABLE and chore.chance >= VERY_SURE:
        return any(kind_of_file(file.name) == TABLE for file in files)
    names = {term for file in files for term in name_terms(spaced(str(file))) if len(term) > 2}
    return not asked.isdisjoint(names)
