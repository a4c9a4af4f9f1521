"""How far a skill has come: its road to 1,000, its edits, and the one on offer."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from sagekin.errors import SagekinError
from sagekin.learning.skills import history, revisions
from sagekin.learning.skills.events import Interaction
from sagekin.learning.skills.interactions import Interactions
from sagekin.learning.skills.skill import Skill


@dataclass(frozen=True)
class Change:
    """`evidence` is what its trial showed. One made by hand has none."""

    version: str
    diff: str
    evidence: str = ""


@dataclass(frozen=True)
class Progress:
    """`awaits` names the command that an open interaction needs. `fault` is why it has no past."""

    name: str
    description: str
    text: str
    version: str = ""
    verified: int = 0
    refused: int = 0
    road: int = history.ROAD
    edits: list[Change] = field(default_factory=list)
    offer: Change | None = None
    awaits: str | None = None
    fault: str | None = None


def of_all(skills: Interactions) -> list[Progress]:
    """One whose file is gone or broken is there too, with its fault."""
    found = []
    for added in skills.entries().values():
        try:
            skill = Skill.read(Path(added.folder))
            found.append(_of(skill, skills.awaiting(added.name)))
        except (SagekinError, OSError) as error:
            found.append(Progress(added.name, "", "", fault=str(error)))
    return found


def _of(skill: Skill, open_: Interaction | None) -> Progress:
    about = (skill.name, skill.description, skill.body)
    try:
        past, texts = history.of(skill.folder), revisions.revisions(skill)
        offer = open_ and open_.offer
        offered = offer and revisions.diff(skill, offer.edit.applied(skill))
    except SagekinError as error:
        return Progress(*about, fault=str(error))
    improvements = {row["id"]: row["improvement"] for row in past.verified}
    edits = [
        Change(
            new.version, revisions.diff(old.skill, new.skill), _evidence(improvements.get(new.id))
        )
        for old, new in pairwise(texts)
    ]
    return Progress(
        *(*about, past.version, len(past.verified), len(past.refused)),
        edits=edits,
        offer=Change(past.version, offered, offer.measured.evidence) if offer and offered else None,
        awaits=open_.awaits if open_ else None,
    )


def _evidence(improvement: object) -> str:
    return str(improvement.get("evidence") or "") if isinstance(improvement, dict) else ""
