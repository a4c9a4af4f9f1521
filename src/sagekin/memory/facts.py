"""Facts over time. The log holds claims; when each one held is worked out from their dates."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import ClassVar

from sagekin.language.words import fold, query_terms
from sagekin.record import Event, Origin, queries
from sagekin.record.database import EACH, each

OWNER = "owner"
CORRECTED = "correction"
"""The source of a note that the owner made by correcting a fact."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What one record says. The event's first parent is that record, and holds `quote`."""

    KIND: ClassVar[str] = "fact"
    subject: str
    relation: str
    value: str
    quote: str
    since: date
    until: date | None = None
    exclusive: bool = False
    """It rules out other values, as a home town does and a hobby does not."""
    ended: bool = False
    """It says that the value stopped holding at `since`."""


@dataclass(frozen=True)
class Retraction:
    """The owner withdraws these claims or standing instructions."""

    KIND: ClassVar[str] = "retraction"
    seqs: tuple[int, ...]


@dataclass(frozen=True)
class Reinstatement:
    """The owner takes a retraction back."""

    KIND: ClassVar[str] = "reinstatement"
    seqs: tuple[int, ...]


@dataclass(frozen=True)
class Fact:
    """It held from `valid_from` until the day before `valid_to`."""

    seq: int
    subject: str
    relation: str
    value: str
    valid_from: date
    valid_to: date | None
    evidence: tuple[int, ...]
    quote: str
    learned: str
    origin: Origin
    claims: tuple[int, ...]

    def holds_during(self, first: date, last: date) -> bool:
        return self.valid_from <= last and (self.valid_to is None or first < self.valid_to)


def key_of(name: str) -> str:
    """Spellings of one subject, relation or value share a key."""
    return " ".join(query_terms(name)) or fold(name)


class FactsView:
    name = "facts"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS claims")
        db.execute("DROP TABLE IF EXISTS retracted")
        db.execute(
            "CREATE TABLE claims"
            " (seq INTEGER PRIMARY KEY, subject TEXT, relation TEXT, evidence INTEGER)"
        )
        db.execute("CREATE INDEX claims_by_topic ON claims (subject, relation)")
        db.execute("CREATE INDEX claims_by_evidence ON claims (evidence)")
        db.execute("CREATE TABLE retracted (seq INTEGER PRIMARY KEY)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Claim):
                claim = event.read(Claim)
                row = (event.seq, key_of(claim.subject), key_of(claim.relation), event.parents[0])
                db.execute("INSERT INTO claims VALUES (?, ?, ?, ?)", row)
            elif event.holds(Retraction):
                db.executemany(
                    "REPLACE INTO retracted VALUES (?)", zip(event.read(Retraction).seqs)
                )
            elif event.holds(Reinstatement):
                seqs = event.read(Reinstatement).seqs
                db.execute(f"DELETE FROM retracted WHERE seq IN {EACH}", (each(seqs),))

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM claims WHERE seq IN {EACH}", (each(e.seq for e in events),))


Topic = tuple[str, str]
"""The keys of a subject and a relation."""


def timelines(
    db: sqlite3.Connection, topics: Iterable[Topic] | None = None
) -> dict[Topic, list[Fact]]:
    """Each topic's facts, oldest first. A claim whose record was superseded no longer counts."""
    query = (
        "SELECT subject, relation, c.seq, evidence FROM claims c JOIN notes n ON n.seq = evidence"
        " WHERE c.seq NOT IN retracted {} ORDER BY n.time, evidence, c.seq"
    )
    if topics is None:
        rows = db.execute(query.format("")).fetchall()
    else:
        one = query.format("AND subject = ? AND relation = ?")
        rows = [row for topic in topics for row in db.execute(one, topic)]
    stated: defaultdict[Topic, list[tuple[Claim, Fact]]] = defaultdict(list)
    events = {event.seq: event for event in queries.get(db, (seq for _, _, seq, _ in rows))}
    for subject, relation, seq, evidence in rows:
        claim = (event := events[seq]).read(Claim)
        fact = Fact(
            *(seq, claim.subject, claim.relation, claim.value, claim.since, claim.until),
            *((evidence,), claim.quote, event.written, event.origin, (seq,)),
        )
        stated[subject, relation].append((claim, fact))
    return {topic: _settle(claims) for topic, claims in stated.items()}


def _settle(stated: list[tuple[Claim, Fact]]) -> list[Fact]:
    """Play one topic's claims in order of date, whatever order they were entered in."""
    facts: list[Fact] = []
    for claim, new in sorted(stated, key=lambda pair: pair[0].since):
        is_news = not claim.ended
        for index, old in enumerate(facts):
            if not old.holds_during(claim.since, claim.since):
                continue
            same = _same_value(old.value, new.value)
            merged = replace(
                old, evidence=old.evidence + new.evidence, claims=old.claims + new.claims
            )
            if same and not claim.ended:
                origin = "owner" if new.origin == "owner" else old.origin
                facts[index] = replace(merged, valid_to=new.valid_to or old.valid_to, origin=origin)
                is_news = False
            elif old.origin == "owner" and new.origin != "owner":
                continue  # A document cannot overrule the owner. Both stand.
            elif same:
                facts[index] = replace(merged, valid_to=claim.since)
            # Two values given in one record do not replace each other.
            elif claim.exclusive and not claim.ended and new.evidence[0] not in old.evidence:
                facts[index] = replace(old, valid_to=claim.since)
        if is_news:
            facts.append(new)
    return facts


def _same_value(one: str, other: str) -> bool:
    """ "Lima" and "Lima, Peru" are one place; "York" and "New York" are two."""
    return key_of(one) == key_of(other) or key_of(one.split(",")[0]) == key_of(other.split(",")[0])


def retracted_quotes(db: sqlite3.Connection, evidence: Iterable[int]) -> list[tuple[int, str]]:
    """(record, words) that the owner has said are wrong."""
    query = f"SELECT evidence, seq FROM claims WHERE evidence IN {EACH} AND seq IN retracted"
    rows = db.execute(query, (each(evidence),)).fetchall()
    return [(note, queries.field(db, seq, "quote")) for note, seq in rows]


def is_retracted(db: sqlite3.Connection, seq: int) -> bool:
    return bool(db.execute("SELECT 1 FROM retracted WHERE seq = ?", (seq,)).fetchone())
