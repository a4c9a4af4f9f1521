"""The files that come with a skill, which its text names by paths from its folder."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sagekin.errors import InputError
from sagekin.learning.skills.cases import CASES
from sagekin.learning.skills.edits import REJECTED
from sagekin.learning.skills.skill import FILE, MAX_BYTES, Skill

MAX_DOCUMENTS = 50
_PATH = re.compile(r"(?<![\w./-])(?:\./)?((?:[\w-][\w.-]*/)*[\w-][\w.-]*\.\w+)")
_FOLDER_VARIABLE = "${CLAUDE_SKILL_DIR}"
_PROSE = (".md", ".txt")


def read(skill: Skill, name: str) -> str:
    if not (file := _file(skill, name)):
        raise InputError(f"{skill.name} has no file {name[:100]!r} that may be read.")
    try:
        return file.read_bytes().decode("utf-8-sig")
    except (UnicodeDecodeError, OSError):
        raise InputError(f"{name} cannot be read as UTF-8 text.") from None


def documents(skill: Skill) -> dict[str, str]:
    """The prose that its text names, and whatever text is in `references/`."""
    named = _PATH.findall(skill.body.replace(f"{_FOLDER_VARIABLE}/", ""))
    kept = islice((skill.folder / "references").rglob("*"), 10 * MAX_DOCUMENTS)
    names = [name for name in named if name.lower().endswith(_PROSE) and name != FILE]
    names += sorted(file.relative_to(skill.folder).as_posix() for file in kept)
    found: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if len(found) < MAX_DOCUMENTS:
            with suppress(InputError):
                found[name] = read(skill, name)
    return found


def located(skill: Skill, text: str) -> str:
    """With the whole path of each of its files, since a tool's paths start at the workspace."""

    def whole(found: re.Match[str]) -> str:
        # A bare name such as README.md may as well be the workspace's.
        is_its_own = "/" in found[0] and _file(skill, found[1])
        return str(skill.folder / found[1]) if is_its_own else found[0]

    return _PATH.sub(whole, text).replace(_FOLDER_VARIABLE, str(skill.folder))


def _file(skill: Skill, name: str) -> Path | None:
    """Never one outside the folder, nor the skill's own history and its held-out cases."""
    with suppress(OSError, ValueError, RuntimeError):
        file = (skill.folder / name).resolve()
        parts = file.relative_to(skill.folder.resolve()).parts
        is_ours = any(part.startswith(".") for part in parts) or parts in {(CASES,), (REJECTED,)}
        if not is_ours and file.is_file() and file.stat().st_size <= MAX_BYTES:
            return file
    return None
