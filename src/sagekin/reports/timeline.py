"""The record as a person would read it: what happened, newest first, and the last conversation."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import islice

import msgspec

from sagekin.actions.acts import Acts
from sagekin.errors import InputError
from sagekin.language.excerpts import excerpt
from sagekin.language.words import fold, query_terms
from sagekin.memory import facts, keywords, notes
from sagekin.memory.notes import TEXT_KINDS, Note, Said
from sagekin.memory.recall import Hit, Recall
from sagekin.record import Event, Record
from sagekin.reports.conversations import Conversations
from sagekin.turn import conversation
from sagekin.turn.replies import Reply

GISTS = {
    **dict.fromkeys([*sorted(TEXT_KINDS), "errand", "instruction"], "{text}"),
    "act": "{tool} {args}",
    "guest-act": "{tool} {args}",
    "notification": "{title}: {text}",
    "mode": "{mode}. {reason}",
    "fact": "{subject}, {relation}: {value}",
    "procedure": "{wording}",
    "hypothesis": "{claim}",
    "rule": "{stance} {what} {target} {terms}",
    "fleet-work": "{needs}, for a member: {outcome}",
    "lesson": "{what}, from {name}",
}
"""The kinds of event that are news to a person, and how each is put. The rest is bookkeeping."""
DECISIONS = {"reply", "act", "guest-act", "notification", "errand"}
GIST_CHARACTERS = 400
MAX_MOMENTS, SCANNED_AT_ONCE = 200, 500


@dataclass(frozen=True)
class Moment:
    """`why` can explain one that `is_decision`.

    `status` is an act's, or says that it is `retracted` or `superseded`. `time` is in the owner's
    zone, and `conversation` is the one that a message or a reply is in.
    """

    seq: int
    time: str
    kind: str
    origin: str
    who: str | None
    text: str
    status: str | None
    is_decision: bool
    conversation: int | None = field(default=None, kw_only=True)
    undoable: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Spoken:
    seq: int
    asked: str
    answer: str
    sources: list[Hit]


class Timeline:
    def __init__(self, record: Record, index: Recall, zone: Callable[[], tzinfo | None]) -> None:
        self._zone = zone
        self._record = record
        self._index = index

    def newest(
        self, query: str, kinds: Collection[str], before: int | None, count: int
    ) -> list[Moment]:
        if unknown := sorted(set(kinds) - GISTS.keys()):
            raise InputError(f"The timeline has no {unknown[0][:40]!r}. It has {', '.join(GISTS)}.")
        if not 1 <= count <= MAX_MOMENTS:
            raise InputError(f"Ask for 1 to {MAX_MOMENTS} events, not {count}.")
        wanted, words = set(kinds or GISTS), query.split()[: keywords.COVERED_TERMS]
        with self._record.reading():
            end = min(before or 1 << 62, self._record.size + 1)
            indexed = wanted & TEXT_KINDS if words else set()
            seqs = notes.holding(self._record, query, indexed, end, count) if indexed else []
            for kind in wanted - indexed:
                seqs += islice(_holding(words, self._backwards(kind, end, count)), count)
            if Note.KIND in indexed:  # The index has only what recall may find.
                gone = sorted(seq for seq in notes.superseded(self._record) if seq < end)
                seqs += islice(_holding(words, reversed(self._record.get(gone))), count)
            events = self._record.get(sorted(seqs)[-count:])
            return [self.moment(event, query) for event in reversed(events)]

    def _backwards(self, kind: str, end: int, first: int) -> Iterator[Event]:
        while page := self._record.last(first, kind, before=end):
            yield from reversed(page)
            end, first = page[0].seq, SCANNED_AT_ONCE

    def moment(self, event: Event, query: str = "", length: int = GIST_CHARACTERS) -> Moment:
        body, acts = msgspec.json.decode(event.body or "{}"), Acts(self._record)
        who = next(filter(None, map(body.get, ("speaker", "guest", "asker", "title"))), None)
        status = acts.status_at(event.seq) if event.kind == "act" else self._status(event)
        outcome = acts.get(body["number"]).outcome if event.kind == "act" and status else None
        is_a_day = body.get("dated") and not (event.when.hour or event.when.minute)
        time = event.when if is_a_day else event.when.astimezone(self._zone())
        return Moment(
            *(event.seq, time.isoformat(), event.kind, event.origin, who),
            excerpt(_gist(event), query_terms(query), length),
            status or (body.get("ruling") or {}).get("verdict"),
            event.kind in DECISIONS and event.body is not None,
            conversation=Conversations(self._record, self._index).holding(event.seq),
            undoable=status != "undone" and bool(outcome and outcome.changes),
        )

    def _status(self, event: Event) -> str | None:
        if event.holds(Note) and not notes.is_recalled(self._record, event.seq):
            return "superseded"
        with self._record.reading() as db:
            return "retracted" if facts.is_retracted(db, event.seq) else None

    def conversation(self, count: int) -> list[Spoken]:
        with self._record.reading():
            thread = conversation.thread_for(self._record, new=False)
            seqs = notes.in_thread(self._record, thread, Reply.KIND, count)
            return [self._spoken(event) for event in self._record.get(seqs)]

    def _spoken(self, event: Event) -> Spoken:
        asked, reply = self._record.event(event.parents[0]).read(Said), event.read(Reply)
        sources = self._index.hits(dict.fromkeys(reply.cites, 0.0))
        return Spoken(event.seq, asked.text, reply.text, sources)


def _gist(event: Event) -> str:
    if not event.body:
        return "(forgotten)"
    body = msgspec.json.decode(event.body)
    args = ", ".join(f"{name}: {_spelled(it)}" for name, it in (body.get("args") or {}).items())
    return (
        GISTS.get(event.kind, "{all}").format_map(body | {"args": args, "all": event.body}).strip()
    )


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _holding(words: list[str], events: Iterable[Event]) -> Iterator[int]:
    """By the words that are shown of each, and not those under which it is stored."""
    sought = [fold(word) for word in words]
    for event in (each for each in events if each.body):
        text = fold(_gist(event)) if sought else ""
        if all(word in text for word in sought):
            yield event.seq
