"""Wording a standing order for the one file that set it off."""

import json
import re
from pathlib import Path

from sagekin.language import conditionals

MOST_FOLDERS = 30
OPENING_CHARACTERS = 300


def worded(then: str, file: Path, opening: str, workspace: Path) -> str:
    """A small model acts on a name far better than on "it", and cannot guess what filing is."""
    name = _named(file, workspace)
    if conditionals.says_file_it(then) and (folders := _folders(file.parent, workspace)):
        begins = " ".join(opening[:OPENING_CHARACTERS].split())
        begins = f"\n(It begins: {begins})" if begins else ""
        return f"Move {name} to whichever of these folders suits it: {', '.join(folders)}.{begins}"
    if conditionals.says_file_it(then):
        return f"Move {name} to a new folder that is named for what it is about."
    return conditionals.with_file_named(then, name) or f"{then}\n(The file is {name})"


def _named(path: Path, workspace: Path) -> str:
    name = str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)
    return name if re.fullmatch(r"[\w./-]+", name) else json.dumps(name, ensure_ascii=False)


def _folders(inbox: Path, workspace: Path) -> list[str]:
    """Those beside the inbox or at the top of the workspace, and those inside the inbox."""
    top = inbox.parent if inbox.parent.is_relative_to(workspace) else workspace
    found = sorted({*top.glob("[!.]*/"), *inbox.glob("[!.]*/")} - {inbox})
    return [f"{_named(each, workspace)}/" for each in found if each.is_dir()][:MOST_FOLDERS]
