"""What is left to consolidate: records not yet read for facts, and talks with no digest."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.memory.facts import CORRECTED
from sagekin.memory.notes import Note
from sagekin.record import Event, queries
from sagekin.record.database import EACH, each

MAX_ATTEMPTS = 2
MIN_TURNS = 4
MAX_TURNS = 24


@dataclass(frozen=True, kw_only=True)
class Digest(Note):
    """A model's summary of the turns that are its event's parents."""

    KIND: ClassVar[str] = "digest"


@dataclass(frozen=True, kw_only=True)
class Dreamt:
    """One step of consolidation. `task` is `facts` or `digest`, and `seqs` are what it read."""

    KIND: ClassVar[str] = "dreamt"
    task: str
    seqs: tuple[int, ...]
    finish: str
    rejected: tuple[str, ...] = ()


class ConsolidationView:
    name = "consolidation"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS dreamt")
        db.execute("CREATE TABLE dreamt (step INTEGER, task TEXT, seq INTEGER, attempts INTEGER)")
        db.execute("CREATE INDEX dreamt_by_note ON dreamt (seq, task)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Dreamt):
                step = event.read(Dreamt)
                attempts = MAX_ATTEMPTS if step.finish == "stop" else 1
                rows = [(event.seq, step.task, seq, attempts) for seq in step.seqs]
                db.executemany("INSERT INTO dreamt VALUES (?, ?, ?, ?)", rows)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM dreamt WHERE step IN {EACH}", (each(e.seq for e in events),))


_OPEN = (
    "kind IN ('note', 'message') AND (SELECT coalesce(sum(attempts), 0) FROM dreamt d"
    f" WHERE d.seq = n.seq AND task = ?) < {MAX_ATTEMPTS}"
)


def unread(db: sqlite3.Connection) -> list[int]:
    """The owner's own words first, and the newest first. No assistant's words are ever read."""
    rows = db.execute(
        f"SELECT seq FROM notes n WHERE {_OPEN} AND NOT echo AND origin IN ('owner', 'document')"
        " AND speaker IS NOT 'agent' AND source IS NOT ?"
        " ORDER BY origin = 'owner' DESC, time DESC, seq DESC",
        ("facts", CORRECTED),
    )
    return [seq for (seq,) in rows]


def undigested(db: sqlite3.Connection, quiet_since: float) -> list[list[int]]:
    """Runs of turns from conversations that have ended, newest first."""
    rows = db.execute(
        f"SELECT group_concat(seq) FROM notes n WHERE {_OPEN} AND speaker NOT NULL"
        " AND thread NOT NULL GROUP BY thread HAVING max(time) < ? ORDER BY max(time) DESC",
        ("digest", quiet_since),
    )
    threads = (sorted(map(int, listed.split(","))) for (listed,) in rows)
    runs = (seqs[at : at + MAX_TURNS] for seqs in threads for at in range(0, len(seqs), MAX_TURNS))
    return [run for run in runs if len(run) >= MIN_TURNS]


def said_before(db: sqlite3.Connection, seq: int) -> dict[int, str]:
    """The same person's previous record in the same place, if it was just before, by seq."""
    rows = db.execute(
        "SELECT n.seq FROM notes o, notes n"
        " WHERE o.seq = ? AND n.seq BETWEEN o.seq - 8 AND o.seq - 1"
        " AND n.origin = o.origin AND n.source IS o.source AND n.speaker IS o.speaker"
        " AND NOT n.echo AND n.kind = o.kind ORDER BY n.seq DESC LIMIT 1",
        (seq,),
    )
    return {earlier: queries.field(db, earlier, "text") for (earlier,) in rows.fetchall()}
