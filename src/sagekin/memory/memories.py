"""What the owner does with memory directly: adding to it, searching it and listing its facts."""

from collections.abc import Callable
from datetime import date, datetime, tzinfo

from sagekin.errors import InputError
from sagekin.language.times.timestamps import moment
from sagekin.language.words import fold
from sagekin.memory import corrections, documents, facts, instructions
from sagekin.memory.candidates import Filter
from sagekin.memory.consolidation import Digest
from sagekin.memory.documents import Document
from sagekin.memory.facts import OWNER, Fact
from sagekin.memory.notes import Note, checked_text, peer_named
from sagekin.memory.recall import MAX_HITS, Hit, Recall
from sagekin.record import Draft, Record
from sagekin.record.events import ORIGINS

When = str | date | datetime


class Memories:
    def __init__(
        self,
        record: Record,
        index: Recall,
        zone: Callable[[], tzinfo | None],
        blame: Callable[[int], object],
    ) -> None:
        """`blame` is told the seq of each fact that the owner says was wrong."""
        self._record = record
        self._index = index
        self._zone = zone
        self._blame = blame

    def moment(self, when: When | None) -> datetime | None:
        return None if when is None else moment(str(when), self._record.clock(), self._zone())

    def remember(self, text: str, at: When | None, peer: str | None) -> int:
        if peer is not None:
            note = Note(text=checked_text(text), speaker=peer_named(peer))
            return self._record.add(Draft(note, "peer", "peer", self.moment(at))).seq
        note = Note(text=checked_text(text), speaker=OWNER)
        given = instructions.given_in(text)
        with self._record.writing():
            event = self._record.add(Draft(note, "owner", time=self.moment(at)))
            instructions.adopt(self._record, event, given)
        return event.seq

    def search(self, query: str, count: int, only: Filter, *, deep: bool) -> list[Hit]:
        if not 1 <= count <= MAX_HITS:
            raise InputError(f"Ask for 1 to {MAX_HITS:,} records, not {count}.")
        if only.origin not in {None, *ORIGINS}:
            raise InputError(f"There is no origin {only.origin!r}. They are {', '.join(ORIGINS)}.")
        search = self._index.search_deeply if deep else self._index.search
        return search(checked_text(query), count, only)

    def document(self, seq: int) -> Document:
        with self._record.reading() as db:
            if (id_ := documents.holding(db, seq)) is None:
                raise InputError(f"#{seq} is not a passage of an imported note or table.")
            return documents.document(db, id_)

    def facts(self, as_of: When | None, about: str, *, history: bool) -> list[Fact]:
        words = fold(about).split()
        day = (self.moment(as_of) or self._record.clock()).date()
        with self._record.reading() as db:
            timelines = sorted(facts.timelines(db).items())
        return [
            fact
            for _, timeline in timelines
            for fact in timeline
            if fact.holds_during(day, day) or (history and (not as_of or fact.valid_from <= day))
            if all(word in fold(f"{fact.subject} {fact.relation} {fact.value}") for word in words)
        ]

    def correct(self, seq: int, value: str, since: When | None) -> int:
        start = self.moment(since)
        value = " ".join(checked_text(value).split())
        with self._record.writing():
            new = corrections.correct(self._record, seq, value, start.date() if start else None)
            self._blame(seq)
        return new

    def retract(self, seq: int) -> None:
        with self._record.writing():
            corrections.retract(self._record, seq)
            self._blame(seq)

    def digests(self, count: int) -> list[tuple[Hit, tuple[int, ...]]]:
        turns = {event.seq: event.parents for event in self._record.last(count, Digest.KIND)}
        return [(hit, turns[hit.seq]) for hit in self._index.hits(dict.fromkeys(turns, 0.0))]
