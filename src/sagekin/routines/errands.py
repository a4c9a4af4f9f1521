"""Errands: messages to the loop from a schedule, an order or a sensor, and those still waiting."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from sagekin.memory.notes import Said
from sagekin.record import Draft, Event, Origin, Record
from sagekin.record.database import EACH, each
from sagekin.record.events import is_foreign
from sagekin.record.standing import Withdrawn
from sagekin.routines.inbox import Notification

SENSOR, ORDER, TUTOR = "sensor", "order", "tutor"


@dataclass(frozen=True, kw_only=True)
class Errand(Said):
    """Its event's first parent is its cause. It waits until a notification reports on it."""

    KIND: ClassVar[str] = "errand"
    asker: str
    orders: str = ""
    """The owner's own words in `text`. Tools and skills are chosen by these alone."""
    topic: str = ""
    """What to recall, if not the text."""
    salience: float = 0.5
    doubt: str = ""
    """Why its cause may be false."""


def add(
    record: Record, errand: Errand, parents: tuple[int, ...], origin: Origin = "owner"
) -> Event:
    """Each errand is a conversation of its own, unless it names one."""
    with record.writing():
        origins = [origin, *(event.origin for event in record.get(parents))]
        errand = replace(errand, thread=errand.thread or f"errand:{record.size + 1}")
        origin = next(filter(is_foreign, origins), origin)
        return record.add(Draft(errand, origin, errand.asker, parents=parents))


def waiting(record: Record, count: int) -> list[Event]:
    """The most salient first, and among equals the oldest."""
    with record.reading() as db:
        query = "SELECT seq FROM errands ORDER BY salience DESC, seq LIMIT ?"
        return [record.event(seq) for (seq,) in db.execute(query, (count,)).fetchall()]


def waiting_on(record: Record, cause: int | None = None) -> int:
    """How many wait, in all or for one cause."""
    with record.reading() as db:
        query = "SELECT count(*) FROM errands WHERE cause IS coalesce(?, cause)"
        return int(db.execute(query, (cause,)).fetchone()[0])


def is_waiting(record: Record, seq: int) -> bool:
    with record.reading() as db:
        return bool(db.execute("SELECT 1 FROM errands WHERE seq = ?", (seq,)).fetchone())


def refs_of(record: Record, cause: int) -> set[str]:
    """What each errand of this cause was about, whether it still waits or not."""
    with record.reading() as db:
        rows = db.execute(
            "SELECT json_extract(body, '$.ref') FROM events"
            " WHERE kind = ? AND seq > ?2 AND json_extract(parents, '$[0]') = ?2",
            (Errand.KIND, cause),
        )
        return {ref for (ref,) in rows if ref}


def from_sensors(record: Record) -> list[Event]:
    with record.reading() as db:
        rows = db.execute("SELECT seq FROM errands WHERE asker = ?", (SENSOR,))
        return record.get(seq for (seq,) in rows)


class ErrandsView:
    name = "errands"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS errands")
        db.execute(
            "CREATE TABLE errands"
            " (seq INTEGER PRIMARY KEY, cause INTEGER, asker TEXT, salience REAL)"
        )

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Errand) and (errand := event.read(Errand)).asker != TUTOR:
                row = (event.seq, event.parents[0], errand.asker, errand.salience)
                db.execute("INSERT INTO errands VALUES (?, ?, ?, ?)", row)
            elif event.kind == Notification.KIND and event.parents:
                db.execute("DELETE FROM errands WHERE seq = ?", event.parents[:1])
            elif event.kind == Withdrawn.KIND:
                db.execute("DELETE FROM errands WHERE cause = ?", event.parents)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM errands WHERE seq IN {EACH}", (each(e.seq for e in events),))
