"""The owner's verdict on a reply, an act or a notification, and who earns or loses by it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from sagekin.learning.trust import RECENT, Mark, Role, Trust
from sagekin.memory.facts import OWNER
from sagekin.memory.notes import note_in
from sagekin.memory.salience import Appraisal
from sagekin.record import Event, Record, queries

MAX_NOTE = 2000
_NOT_PEOPLE = {None, OWNER, "user", "agent", "assistant"}


@dataclass(frozen=True)
class Feedback:
    """Its event's parents are what it judges and, if it was inferred from one, the message.

    A later verdict on the same thing replaces it.
    """

    KIND: ClassVar[str] = "feedback"
    good: bool
    note: str = ""


def verdicts(record: Record, kind: str, since: datetime | None = None) -> list[tuple[Event, Event]]:
    """Each judged event of this kind with the feedback that stands on it, oldest first."""
    with record.reading() as db:
        recent = queries.fields(db, Feedback.KIND, since=since)
        latest = {event.parents[0]: event for event in record.get(seq for seq, _ in recent)}
    return [(each, latest[each.seq]) for each in record.get(latest) if each.kind == kind]


def on_appraisals(record: Record) -> list[tuple[Appraisal, str, bool]]:
    """Recent ones only, so that a source which the owner silenced is heard again some day."""
    found = []
    for judged, feedback in verdicts(record, Appraisal.KIND, since=record.clock() - RECENT):
        note, good = note_in(record.event(judged.parents[0])), feedback.read(Feedback).good
        found.append((judged.read(Appraisal), note.text if note else "", good))
    return found


def source_behind(event: Event) -> tuple[str, Role] | None:
    """The sensor or the other person whose words a record holds."""
    if not (note := note_in(event)):
        return None
    if event.origin == "sensor" and event.kind == "note" and note.source:
        return note.source, "sensor"
    return None if note.speaker in _NOT_PEOPLE else (str(note.speaker), "person")


def of_sources(events: Sequence[Event], *, true: bool) -> Iterator[Mark]:
    for entity, role in filter(None, map(source_behind, events)):
        yield Mark(entity, role, "veracity", true)


def blame(record: Record, fact: int) -> None:
    """Whoever said what proved wrong loses trust."""
    sources = record.get(record.event(fact).parents[:1])
    Trust(record).testify(of_sources(sources, true=False), (fact,))
