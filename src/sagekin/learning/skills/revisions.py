"""Every text that a skill has had, and the line of .memory that brought each."""

import difflib
from dataclasses import dataclass

from sagekin.errors import InputError
from sagekin.learning.skills import history, lines
from sagekin.learning.skills.lines import MEMORY
from sagekin.learning.skills.skill import FILE, Skill

TEXTS = ".versions"
FIRST, UNRECORDED = "start", "unrecorded"


@dataclass(frozen=True)
class Revision:
    """`id` is the line that made it. `version` is the skill's once that line was counted."""

    id: str
    version: str
    skill: Skill


def keep(skill: Skill) -> None:
    if not (file := skill.folder / TEXTS / f"{skill.sha256}.md").exists():
        lines.replace(file, skill.text.encode())


def revisions(skill: Skill) -> list[Revision]:
    """Oldest first, ending with the present text. One edited by hand has no line of its own."""
    file, found, count = skill.folder / MEMORY, list[Revision](), 0
    verified = {row["memory_line"] for row in history.of(skill.folder).verified}
    kept = {path.stem: path for path in (skill.folder / TEXTS).glob("*.md")}

    def note(name: object, described: object) -> None:
        digest = str(described.get("sha256")) if isinstance(described, dict) else ""
        if digest in kept and not (found and found[-1].skill.sha256 == digest):
            text = Skill.parse(skill.folder, kept[digest].read_bytes().decode(errors="replace"))
            found.append(Revision(str(name), history.version(count), text))

    for number, line in lines.numbered(lines.content(file), file):
        # The owner may have made the improvement by hand, before asking.
        if not found or line.get("skill") != line.get("skill_after"):
            note(UNRECORDED if found else FIRST, line.get("skill"))
        count += number in verified
        note(line.get("id"), line.get("skill_after"))
    if not (found and found[-1].skill.sha256 == skill.sha256):
        found.append(Revision(UNRECORDED if found else FIRST, history.version(count), skill))
    return found


def earlier(skill: Skill, name: str | None) -> Revision:
    """The text as of a version or a line's id. With neither, the one before the present."""
    found = revisions(skill)
    if name is None and len(found) < 2:
        raise InputError(f"{skill.name} has had only one text so far.")
    if name is None:
        return found[-2]
    parts = name.removeprefix("v").split(".")
    if len(parts) == 3 and all(map(str.isdecimal, parts)):
        wanted = list(map(int, parts))
        reached = list(map(int, history.of(skill.folder).version.split(".")))
        before = [each for each in found if list(map(int, each.version.split("."))) < wanted]
        # A rollback keeps the version, which still names the text that first reached it.
        at = [each for each in found if each.version == ".".join(map(str, wanted))]
        matching = (at[:1] or before) if wanted <= reached else []
    else:
        matching = [revision for revision in found if revision.id in (name, f"memory-{name:0>4}")]
    if not matching:
        known = ", ".join(f"{each.version} ({each.id})" for each in found[-8:])
        raise InputError(f"{skill.name} has no text {name!r}. It has {known}.")
    return matching[-1]


def diff(old: Skill, new: Skill) -> str:
    rows = difflib.unified_diff(
        old.text.splitlines(), new.text.splitlines(), FILE, FILE, lineterm=""
    )
    return "\n".join(rows)


def blame(skill: Skill) -> list[tuple[Revision, str]]:
    """Each line of the text, with the revision that last brought it."""
    blamed: list[tuple[Revision, str]] = []
    for revision in revisions(skill):
        rows = revision.skill.text.splitlines()
        now = [(revision, row) for row in rows]
        matcher = difflib.SequenceMatcher(None, [row for _, row in blamed], rows, autojunk=False)
        for old, new, size in matcher.get_matching_blocks():
            now[new : new + size] = blamed[old : old + size]
        blamed = now
    return blamed
