"""The queue of errands, which are messages to the loop from a schedule, an order or a sensor."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from sagekin.actions.acts import Outcome
from sagekin.background.inbox import Notification
from sagekin.record import Draft, Event, Origin, Record, queries
from sagekin.record.database import EACH, each
from sagekin.record.events import is_foreign, origin_after
from sagekin.record.settings import Withdrawn
from sagekin.turn.messages import ORDER, SENSOR, TUTOR, Errand


@dataclass(frozen=True)
class Fired:
    """Its parent is the job. Only the header is read, so forgetting a run does not repeat it."""

    KIND: ClassVar[str] = "fired"


@dataclass(frozen=True)
class Landed:
    """Its parent, an order, has had this file. It holds no text, so it outlasts `forget`."""

    KIND: ClassVar[str] = "landed"
    fingerprint: str


def add(
    record: Record, errand: Errand, parents: tuple[int, ...], origin: Origin = "owner"
) -> Event:
    """Each errand is a conversation of its own, unless it names one."""
    with record.writing():
        read = origin_after([origin, *(event.origin for event in record.get(parents))])
        errand = replace(errand, thread=errand.thread or f"errand:{record.size + 1}")
        origin = read if is_foreign(read) else origin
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


def has_had(record: Record, order: int, ref: str) -> bool:
    """`ref` is that of an errand, or the fingerprint of a file that landed."""
    with record.reading() as db:
        query = "SELECT 1 FROM ordered_files WHERE cause = ? AND ref = ?"
        return bool(db.execute(query, (order, ref)).fetchone())


def states_written(record: Record, path: str) -> set[str]:
    """Each state that an order's act has left this file in."""
    with record.reading() as db:
        rows = db.execute("SELECT state FROM written_files WHERE path = ?", (path,))
        return {state for (state,) in rows}


def from_sensors(record: Record, asker: str = SENSOR) -> list[Event]:
    """Those that wait because of a report, and not of a file."""
    with record.reading() as db:
        rows = db.execute("SELECT seq FROM errands WHERE asker = ? AND ref IS NULL", (asker,))
        return record.get(seq for (seq,) in rows)


class ErrandsView:
    """The errands that wait, and what keeps a job or a file order from running twice."""

    name = "errands"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        tables = {
            "errands": "seq INTEGER PRIMARY KEY, cause INT, asker TEXT, salience REAL, ref TEXT",
            "firings": "seq INTEGER PRIMARY KEY, job INT, written TEXT",
            "ordered_files": "seq INTEGER PRIMARY KEY, cause INT, ref TEXT",
            "written_files": "seq INT, path TEXT, state TEXT",
        }
        for name, columns in tables.items():
            db.execute(f"DROP TABLE IF EXISTS {name}")
            db.execute(f"CREATE TABLE {name} ({columns})")
        db.execute("CREATE INDEX firings_by_job ON firings (job)")
        db.execute("CREATE INDEX ordered_files_by_ref ON ordered_files (cause, ref)")
        db.execute("CREATE INDEX written_files_by_path ON written_files (path)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Errand) and (errand := event.read(Errand)).asker != TUTOR:
                row = (event.seq, event.parents[0], errand.asker, errand.salience, errand.ref)
                db.execute("INSERT INTO errands VALUES (?, ?, ?, ?, ?)", row)
                if errand.ref:
                    _note_file(db, event, errand.ref)
            elif event.kind == Notification.KIND and event.parents:
                db.execute("DELETE FROM errands WHERE seq = ?", event.parents[:1])
            elif event.kind == Withdrawn.KIND:
                db.execute("DELETE FROM errands WHERE cause = ?", event.parents)
            elif event.kind == Fired.KIND:
                firing = (event.seq, event.parents[0], event.written)
                db.execute("INSERT INTO firings VALUES (?, ?, ?)", firing)
            elif event.holds(Landed):
                _note_file(db, event, event.read(Landed).fingerprint)
            elif event.holds(Outcome) and queries.field(db, event.parents[0], "asker") == ORDER:
                rows = [(event.seq, c.path, c.state) for c in event.read(Outcome).changes]
                db.executemany("INSERT INTO written_files VALUES (?, ?, ?)", rows)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for name in ("errands", "ordered_files", "written_files"):
            db.execute(f"DELETE FROM {name} WHERE seq IN {EACH}", (each(e.seq for e in events),))


def _note_file(db: sqlite3.Connection, event: Event, ref: str) -> None:
    db.execute("INSERT INTO ordered_files VALUES (?, ?, ?)", (event.seq, event.parents[0], ref))
