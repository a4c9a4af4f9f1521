"""Which skills an agent has. Their folders are outside its home, and are the owner's."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec

from sagekin.errors import InputError
from sagekin.language.words import is_in
from sagekin.learning.skills import lines
from sagekin.learning.skills.history import Witnessed
from sagekin.learning.skills.skill import FILE, Skill, check_name, first_text
from sagekin.record import Draft, Event, Origin, Record

log = logging.getLogger(__name__)

Named = str | os.PathLike[str]


@dataclass(frozen=True)
class Added:
    """Its event's origin is the skill's: `owner` if it was made here, else `document`."""

    KIND: ClassVar[str] = "skill"
    name: str
    folder: str


@dataclass(frozen=True)
class Removed:
    """Its parent is the `Added` that it ends."""

    KIND: ClassVar[str] = "skill-removed"


class Shelf:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._home = record.path.parent.resolve()

    def new(self, where: Named, description: str, body: str = "") -> Skill:
        """A bare name is made in a folder beside the home. A path is made where it says."""
        folder = Path(where).expanduser()
        folder = folder if os.sep in os.fspath(where) else Path(f"{self._home}-skills", folder)
        check_name(folder.name)
        if (folder / FILE).exists():
            raise InputError(f"{folder} is a skill already. `sagekin skill add` takes it as it is.")
        skill = Skill.parse(
            folder.resolve(), first_text(folder.name, description, body or description)
        )
        self._check_free(skill)
        lines.replace(folder / FILE, skill.text.encode())
        self._witness(skill.folder)  # An earlier skill at this path may have had a longer record.
        return self._add(skill, "owner")

    def add(self, folder: Named) -> Skill:
        """Take any Agent Skills folder, unchanged. Its `allowed-tools` grants nothing."""
        skill = Skill.read(_folder(folder))
        warn_of_name(skill.name, skill.folder)
        return self._add(skill, "document")

    def remove(self, name: str) -> None:
        """Stop using a skill. Its folder stays."""
        seqs = [seq for seq, added in self.entries().items() if added.name == name]
        if not seqs:
            raise InputError(f"There is no skill {name!r}. `sagekin skill list` shows them.")
        self._record.append([Draft(Removed(), "owner", parents=(seq,)) for seq in seqs])

    def entries(self) -> dict[int, Added]:
        gone = {event.parents[0] for page in self._record.pages(Removed.KIND) for event in page}
        events = (event for page in self._record.pages(Added.KIND) for event in page)
        return {e.seq: e.read(Added) for e in events if e.body and e.seq not in gone}

    def readable(self) -> dict[int, Skill]:
        """One that has gone or is broken is named, and does not stop the others."""
        found = {}
        for seq, added in self.entries().items():
            try:
                found[seq] = Skill.read(Path(added.folder))
            except (InputError, OSError) as error:
                log.warning("The skill %s is left out. %s", added.name, error)
        return found

    def folder(self, named: Named) -> Path:
        """Of the skill with this name, or at this path."""
        known = {added.name: added.folder for added in self.entries().values()}
        return _folder(known.get(os.fspath(named), named))

    def find(self, named: Named) -> Skill:
        return Skill.read(self.folder(named))

    def _witness(self, folder: Path) -> None:
        data = lines.content(folder / lines.MEMORY)
        seen = Witnessed(str(folder), len(data), hashlib.sha256(data).hexdigest())
        self._record.add(Draft(seen, "agent", "agent"))

    def _add(self, skill: Skill, origin: Origin) -> Skill:
        with self._record.writing():
            self._check_free(skill)
            if (added := Added(skill.name, str(skill.folder))) not in self.entries().values():
                self._record.add(Draft(added, origin))
        return skill

    def _check_free(self, skill: Skill) -> None:
        if skill.folder.is_relative_to(self._home):
            raise InputError(f"{skill.folder} is inside the home. Keep skills outside it.")
        for added in self.entries().values():
            if added.name == skill.name and added.folder != str(skill.folder):
                raise InputError(
                    f"{added.folder} has that name. Run `sagekin skill remove {skill.name}` first."
                )


def text_in(folder: Path) -> str:
    """All that a skill's own files say, with JSON's commonest escapes undone."""
    files = [
        folder / FILE,
        folder / lines.MEMORY,
        *folder.glob("*.jsonl"),
        *folder.glob(".versions/*"),
    ]
    text = b"\n".join(lines.content(file) for file in files).decode(errors="replace")
    return text.replace("\\n", "\n").replace('\\"', '"')


def warn_of_name(name: str, folder: Path) -> None:
    if folder.resolve().name != name:
        log.warning("Other programs want the folder %s to have the skill's name, %s.", folder, name)


def _folder(path: Named) -> Path:
    folder = Path(path).expanduser().resolve()
    return folder.parent if folder.name == FILE else folder


def folders(record: Record) -> list[Path]:
    return [Path(added.folder) for added in Shelf(record).entries().values()]


def holding(record: Record, events: Sequence[Event], match: str | None) -> tuple[str, ...]:
    """The skills that `forget` cannot clear: their files are outside the home, and only grow."""
    kinds = (Added.KIND, "skill-attempt")
    named = (event.body for kind in kinds for page in record.pages(kind) for event in page)
    known = {msgspec.json.decode(body)["folder"] for body in named if body}
    asked = {
        msgspec.json.decode(e.body).get("folder") for e in events if e.kind == kinds[1] and e.body
    }
    return tuple(
        f"the skill in {folder}"
        for folder in sorted(known)
        if folder in asked or (match and is_in(match, text_in(Path(folder))))
    )
