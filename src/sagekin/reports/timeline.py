"""The record as a person would read it: what happened, newest first, and the last conversation."""

import json
from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from sagekin.actions.acts import Acts
from sagekin.errors import InputError
from sagekin.language.excerpts import excerpt
from sagekin.language.words import query_terms
from sagekin.memory import keywords, notes
from sagekin.memory.notes import TEXT_KINDS, Said
from sagekin.memory.recall import Hit, Recall
from sagekin.record import Event, Record, queries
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
MAX_MOMENTS = 200


@dataclass(frozen=True)
class Moment:
    """`why` can explain one that `is_decision`. `status` is an act's."""

    seq: int
    time: str
    kind: str
    origin: str
    who: str | None
    text: str
    status: str | None
    is_decision: bool


@dataclass(frozen=True)
class Spoken:
    seq: int
    asked: str
    answer: str
    sources: list[Hit]


class Timeline:
    def __init__(self, record: Record, index: Recall) -> None:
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
                seqs += self._scanned(words, kind, end, count)
            events = self._record.get(sorted(seqs)[-count:])
            return [self.moment(event, query) for event in reversed(events)]

    def _scanned(self, words: list[str], kind: str, end: int, count: int) -> list[int]:
        with self._record.reading() as db:
            found = queries.find(
                db, kind, before=end, holding=words, newest_first=True, limit=count
            )
        return [event.seq for event in found]

    def moment(self, event: Event, query: str = "", length: int = GIST_CHARACTERS) -> Moment:
        body = msgspec.json.decode(event.body or "{}")
        args = json.dumps(body.get("args"), ensure_ascii=False)
        gist = GISTS.get(event.kind, "{all}") if event.body else "(forgotten)"
        text = gist.format_map(body | {"args": args, "all": event.body}).strip()
        status = (body.get("ruling") or {}).get("verdict")
        if event.kind == "act":
            status = Acts(self._record).status_at(event.seq)
        who = next(filter(None, map(body.get, ("speaker", "guest", "asker", "title"))), None)
        return Moment(
            *(event.seq, event.time, event.kind, event.origin, who),
            *(excerpt(text, query_terms(query), length), status),
            event.kind in DECISIONS and event.body is not None,
        )

    def conversation(self, count: int) -> list[Spoken]:
        with self._record.reading():
            thread = conversation.thread_for(self._record, new=False)
            seqs = notes.in_thread(self._record, thread, Reply.KIND, count)
            return [self._spoken(event) for event in self._record.get(seqs)]

    def _spoken(self, event: Event) -> Spoken:
        asked, reply = self._record.event(event.parents[0]).read(Said), event.read(Reply)
        sources = self._index.hits(dict.fromkeys(reply.cites, 0.0))
        return Spoken(event.seq, asked.text, reply.text, sources)
