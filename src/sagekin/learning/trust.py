"""Trust in each entity in each role, as a view of recorded outcomes."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from statistics import fmean
from typing import ClassVar, Literal

from sagekin.actions.acts import Outcome
from sagekin.learning.tensors import T3, V3
from sagekin.record import Draft, Event, Record, queries
from sagekin.record.database import EACH, each

Role = Literal["tool", "sensor", "carrier", "specialist", "person", "member"]
Basis = Literal["valuation", "veracity", "validity"]
"""Whether the owner valued it, whether it proved true, and whether it was delivered."""

RECENT_OUTCOMES, RECENT = 20, timedelta(days=30)
"""Decisions go by these alone, so that what has mended is trusted again."""
FEWEST_FAILURES = 2
"""One failure may be chance, and changes no decision."""
LOW = 0.25
MONTH = 30 * 86_400
NOBODY = "no model"
"""The carrier of a reply that needed none. It is not rated."""


@dataclass(frozen=True)
class Mark:
    entity: str
    role: Role
    basis: Basis
    good: bool


@dataclass(frozen=True)
class Testimony:
    """Outcomes that no act holds. It replaces any earlier one about the same event."""

    KIND: ClassVar[str] = "testimony"
    marks: tuple[Mark, ...]
    about: int | None = None


@dataclass(frozen=True)
class Tally:
    """Recent outcomes. Web4's steps are too small to steer by, so decisions use these."""

    successes: int = 0
    failures: int = 0

    @property
    def confidence(self) -> float:
        """The chance of a good outcome, by Laplace's rule."""
        return (self.successes + 1) / (self.successes + self.failures + 2)

    @property
    def hope(self) -> float:
        """As `confidence`, with the benefit of the doubt, so that the untried gets its turn."""
        if self.failures < FEWEST_FAILURES:
            return 1.0
        return (self.successes + 1) / (self.successes + self.failures + 1)

    @property
    def is_low(self) -> bool:
        return self.confidence < LOW

    def __str__(self) -> str:
        return f"{self.failures} of its last {self.successes + self.failures} outcomes were bad"


@dataclass(frozen=True)
class Reputation:
    """`t3` and `v3` are the composites of `tensors`. `confidence` is what decisions go by."""

    entity: str
    role: str
    t3: float
    v3: float
    successes: int
    failures: int
    confidence: float
    tensors: dict[str, float]


class TrustView:
    name = "trust"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS marks")
        db.execute(
            "CREATE TABLE marks (seq INTEGER, about INTEGER, time REAL,"
            " entity TEXT, role TEXT, basis TEXT, good INTEGER)"
        )
        db.execute("CREATE INDEX marks_by_entity ON marks (role, entity, seq)")
        db.execute("CREATE INDEX marks_by_subject ON marks (about, seq) WHERE about NOT NULL")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Testimony):
                testimony = event.read(Testimony)
            elif event.holds(Outcome) and not event.read(Outcome).asks:
                tool = queries.field(db, event.parents[0], "tool")
                testimony = Testimony(
                    (Mark(tool, "tool", "validity", not event.read(Outcome).failed),)
                )
            else:
                continue
            when = (event.seq, testimony.about, event.when.timestamp())
            rows = [(*when, *vars(mark).values()) for mark in testimony.marks]
            db.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM marks WHERE seq IN {EACH}", (each(e.seq for e in events),))


_STANDING = "NOT EXISTS (SELECT 1 FROM marks l WHERE l.about = m.about AND l.seq > m.seq)"


class Trust:
    def __init__(self, record: Record, *, heeded: bool = True) -> None:
        """Trust that is not `heeded` still keeps outcomes, but every tally is empty."""
        self._record = record
        self._heeded = heeded

    def testify(
        self, marks: Iterable[Mark], parents: tuple[int, ...] = (), about: int | None = None
    ) -> None:
        if found := tuple(dict.fromkeys(marks)):
            self._record.add(Draft(Testimony(found, about), "agent", "agent", parents=parents))

    def tally(self, entity: str, role: Role) -> Tally:
        if not self._heeded:
            return Tally()
        return self.tally_at(entity, role, self._record.size, self._record.clock().timestamp())

    def tally_at(self, entity: str, role: Role, seq: int, time: float) -> Tally:
        """As it stood at that event and time, less any verdict that has since been replaced."""
        with self._record.reading() as db:
            good, count = db.execute(
                "SELECT total(good), count(*) FROM (SELECT good, time FROM marks m WHERE role = ?"
                f" AND entity = ? AND seq <= ? AND {_STANDING}"
                f" ORDER BY seq DESC LIMIT {RECENT_OUTCOMES}) WHERE time > ?",
                (role, entity, seq, time - RECENT.total_seconds()),
            ).fetchone()
        return Tally(int(good), count - int(good))

    def tallies(self, role: Role) -> dict[str, Tally]:
        with self._record.reading() as db:
            named = db.execute("SELECT DISTINCT entity FROM marks WHERE role = ?", (role,))
            return {entity: self.tally(entity, role) for (entity,) in named.fetchall()}

    def newest_marks(self, count: int) -> list[tuple[str, Role, int, float]]:
        """The entity, role, seq and time of each, oldest first."""
        with self._record.reading() as db:
            query = "SELECT entity, role, seq, time FROM marks ORDER BY rowid DESC LIMIT ?"
            return db.execute(query, (count,)).fetchall()[::-1]

    def reputations(self) -> list[Reputation]:
        """An entity with no outcome is unmeasured, and is not listed."""
        with self._record.reading() as db:
            rows = db.execute(
                f"SELECT role, entity, time, basis, good FROM marks m WHERE {_STANDING}"
                " ORDER BY role, entity, seq"
            )
            return [
                self._reputation(entity, role, [row[2:] for row in marks])
                for (role, entity), marks in groupby(rows, lambda row: row[:2])
            ]

    def _reputation(
        self, entity: str, role: Role, marks: list[tuple[float, Basis, bool]]
    ) -> Reputation:
        t3, last = T3(), marks[0][0]
        for _, run in groupby(marks, lambda mark: mark[1:]):
            for repeat, (time, _, good) in enumerate(run, 1):
                t3, last = t3.aged(_months(last, time)).after(good, repeat), time
        t3 = t3.aged(_months(last, self._record.clock().timestamp()))
        bases = {basis for _, basis, _ in marks}
        v3 = V3(**{b: fmean(good for _, basis, good in marks if basis == b) for b in bases})
        successes = sum(good for _, _, good in marks)
        return Reputation(
            entity=entity,
            role=role,
            t3=round(t3.composite, 4),
            v3=round(v3.composite, 4),
            successes=successes,
            failures=len(marks) - successes,
            confidence=round(self.tally(entity, role).confidence, 2),
            tensors={name: round(value, 4) for name, value in (vars(t3) | vars(v3)).items()},
        )


def _months(since: float, until: float) -> int:
    return max(0, int((until - since) // MONTH))
