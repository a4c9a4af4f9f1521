"""Wording a standing order for the one file that set it off."""

import json
import re
from pathlib import Path

MOST_FOLDERS = 30
OPENING_CHARACTERS = 300
_FILE_IT = re.compile(r"(?:file|sort|put) (?:it|them)(?: away)?\W*$", re.I)
_THE_FILE = re.compile(
    r"(?<![\w./-])(?:it|them|the (?:new )?(?:file|document|pdf|photo)"
    r"(?! (?:named |called |[\"'`]|\S*[./]\w)))(?![\w/'-]|\.\w)",
    re.I,
)
"""Not "the file log.txt", which is another, and not a word within a path."""


def worded(then: str, file: Path, opening: str, workspace: Path) -> str:
    """A small model acts on a name far better than on "it", and cannot guess what filing is."""
    name = _named(file, workspace)
    if _FILE_IT.match(then) and (folders := _folders(file.parent, workspace)):
        begins = " ".join(opening[:OPENING_CHARACTERS].split())
        begins = f"\n(It begins: {begins})" if begins else ""
        return f"Move {name} to whichever of these folders suits it: {', '.join(folders)}.{begins}"
    if _FILE_IT.match(then):
        return f"Move {name} to a new folder that is named for what it is about."
    text, named = _THE_FILE.subn(lambda _: name, then, count=1)
    return text if named else f"{then}\n(The file is {name})"


def _named(path: Path, workspace: Path) -> str:
    name = str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)
    return name if re.fullmatch(r"[\w./-]+", name) else json.dumps(name, ensure_ascii=False)


def _folders(inbox: Path, workspace: Path) -> list[str]:
    """Those beside the inbox or at the top of the workspace, and those inside the inbox."""
    top = inbox.parent if inbox.parent.is_relative_to(workspace) else workspace
    found = sorted({*top.glob("[!.]*/"), *inbox.glob("[!.]*/")} - {inbox})
    return [f"{_named(each, workspace)}/" for each in found if each.is_dir()][:MOST_FOLDERS]
