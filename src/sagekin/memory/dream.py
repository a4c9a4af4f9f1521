"""Consolidation: a model reads records for facts, and conversations for digests.

Each step is one model call and one commit, so stopping at any moment loses at most that call.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from sagekin.errors import ForgottenError, InputError, SagekinError
from sagekin.language import pronouns, remarks
from sagekin.language.excerpts import excerpt
from sagekin.language.questions import is_question
from sagekin.language.words import sentences
from sagekin.memory import consolidation, salience
from sagekin.memory.consolidation import Digest, Dreamt
from sagekin.memory.grounding import Proposal, UngroundedError, ground
from sagekin.memory.notes import CONVERSATION_GAP, note_in
from sagekin.models import prompt
from sagekin.models.carriers.protocol import (
    Carrier,
    CarrierInfo,
    ContextOverflowError,
    Ending,
    Message,
    Request,
    Usage,
)
from sagekin.record import Draft, Record
from sagekin.record.disk import locked
from sagekin.record.events import origin_after

RECORD_CHARACTERS = 700
TALK_CHARACTERS = 2400
FACT_TOKENS = 256
DIGEST_TOKENS = 128
UNAPPRAISED = 0.2
"""The salience of a record that has none: it follows what is news, and precedes what is not."""
RECORDS_PER_DIGEST = 8
"""Digests take turns with facts, so that a long backlog of one does not starve the other."""


@dataclass(frozen=True)
class _Proposals:
    facts: list[Proposal]


@dataclass(frozen=True, kw_only=True)
class _Step(Dreamt):
    carrier: CarrierInfo | None
    ending: Ending | None


_WORDS = {"type": "string"}
_SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {
            "type": "array",
            "maxItems": 6,
            "items": {
                "type": "object",
                "properties": {
                    **dict.fromkeys(["subject", "relation", "value"], _WORDS),
                    "ended": {"type": "boolean"},
                },
                "required": ["subject", "relation", "value"],
                "additionalProperties": False,
            },
        }
    },
    "required": ["facts"],
    "additionalProperties": False,
}


def _shown(*facts: tuple[str, str, str] | tuple[str, str, str, bool]) -> str:
    keys = ("subject", "relation", "value", "ended")
    rows = [dict(zip(keys, fact, strict=False)) for fact in facts]
    return msgspec.json.encode({"facts": rows}).decode()


_FACTS_PREFIX = prompt.stock(
    'List the lasting facts that the note states, as JSON. The subject is "me" for the writer. '
    "Copy each value from the note, word for word. Say what is true afterwards, not what happened. "
    "The relation is lives in, works at, works as, studies at, drives, uses, owns, likes or "
    'visited, or else the noun for what the value is to them, such as "sister" or "bank". '
    'Add "ended" when something has stopped. Small talk, wishes and plans give no facts.',
    [
        (
            "Finally settled in Tartu! Started at Norvik Glass on Monday.",
            _shown(("me", "lives in", "Tartu"), ("me", "works at", "Norvik Glass")),
        ),
        (
            "My cousin Wen plays the oboe.",
            _shown(("me", "cousin", "Wen"), ("Wen", "plays", "oboe")),
        ),
        ("Long day, rain again. Might try pottery some time.", _shown()),
        ("My tailor is Ines.", _shown(("me", "tailor", "Ines"))),
        ("Changed the shed code to 5521.", _shown(("me", "shed code", "5521"))),
        (
            "Wen switched from Blender to Krita.",
            _shown(("Wen", "uses", "Blender", True), ("Wen", "uses", "Krita")),
        ),
        (
            "Earlier: Our new vet is Dr Amsel.\nNote: Oops, Dr Ansel.",
            _shown(("me", "vet", "Dr Ansel")),
        ),
        ("Bought a Volvo V60 at last.", _shown(("me", "drives", "Volvo V60"))),
        ("Day one with Amsel Foods, nice team.", _shown(("me", "works at", "Amsel Foods"))),
        ("Finally got a reliable plumber, Ode.", _shown(("me", "plumber", "Ode"))),
        ("optician last week", _shown(("me", "visited", "optician"))),
    ],
)
_DIGEST_PREFIX = prompt.stock(
    "Summarise the conversation in at most two short sentences: its topics, and what was "
    "decided. Keep names. Add nothing that it does not say.",
    [],
)


@dataclass
class DreamReport:
    read: int = 0
    facts: int = 0
    rejected: int = 0
    digests: int = 0
    unusable: int = 0
    """Replies that were cut off or malformed. Nothing is stored from one."""
    remaining: int = 0
    usage: Usage = field(default_factory=lambda: Usage.of([]))


class Dream:
    def __init__(
        self, record: Record, carrier: Callable[[], Carrier], *, salient: bool = True
    ) -> None:
        """`carrier` is called only if there is work for one."""
        self._salient = salient
        self._record = record
        self._carrier = carrier
        self._report = DreamReport()
        self._endings: list[Ending] = []

    def run(
        self, seconds: float, steps: int | None, *, wait: bool = False, quiet: bool = False
    ) -> DreamReport:
        """With `wait`, it takes its turn after another dream. `quiet` shows no progress bar."""
        if not seconds > 0 or (steps is not None and steps < 1):
            raise InputError("The budget for consolidation must be above zero.")
        try:
            with locked(self._record.path.with_name("dream.lock"), wait=wait):
                self._work(time.monotonic() + seconds, steps, quiet)
        except BlockingIOError:
            raise SagekinError("Another `dream` is running for this agent. Wait for it.") from None
        return replace(self._report, usage=Usage.of(self._endings))

    def backlog(self) -> tuple[list[int], list[list[int]]]:
        """The records to read for facts, in order, and the runs of turns to digest."""
        quiet_since = (self._record.clock() - CONVERSATION_GAP).timestamp()
        with self._record.reading() as db:
            unread, talks = consolidation.unread(db), consolidation.undigested(db, quiet_since)
            scores = salience.of_notes(db, unread) if self._salient else {}
        return sorted(unread, key=lambda seq: -scores.get(seq, UNAPPRAISED)), talks

    def _work(self, deadline: float, steps: int | None, quiet: bool) -> None:
        from tqdm import tqdm

        unread, talks = self.backlog()
        self._report.remaining = total = len(unread) + len(talks)
        bar = tqdm(
            desc="Consolidating", total=total, unit="step", leave=False, disable=quiet or None
        )
        with bar, suppress(KeyboardInterrupt):
            for done, step in enumerate(self._steps(unread, talks)):
                if done == steps or (done and time.monotonic() > deadline):
                    break
                with suppress(ForgottenError):
                    step()
                self._report.remaining -= 1
                bar.update()

    def _steps(self, unread: list[int], talks: list[list[int]]) -> Iterator[Callable[[], None]]:
        digests = (partial(self._digest, turns) for turns in talks)
        for count, seq in enumerate(unread, 1):
            yield partial(self._draw_facts, seq)
            if count % RECORDS_PER_DIGEST == 0 and (digest := next(digests, None)):
                yield digest
        yield from digests

    def _draw_facts(self, seq: int) -> None:
        event = self._record.event(seq)
        if not (note := note_in(event)):
            return
        stated = " ".join(each for each in sentences(note.text) if not is_question(each))
        text = excerpt(stated, pronouns.OWN_NEWS, RECORD_CHARACTERS)
        with self._record.reading() as db:
            leans = remarks.corrects_a_slip(text) or pronouns.opens_with_third_person(text)
            before = consolidation.said_before(db, seq) if leans else {}
        earlier = excerpt("".join(before.values()), (), RECORD_CHARACTERS // 2)
        parents = (seq, *before)
        shown = f"Earlier: {earlier}\nNote: {text}" if earlier else text
        reply, ending = (
            self._call(_FACTS_PREFIX, shown, FACT_TOKENS, _SCHEMA) if text else ("", None)
        )
        proposals, finish = [], ending.finish if ending else "stop"
        if ending and finish == "stop":
            try:
                proposals = msgspec.json.decode(reply, type=_Proposals).facts
            except msgspec.DecodeError:
                finish = "malformed"
        claims, rejected = {}, []
        for proposal in proposals:
            try:
                claim = ground(proposal, note.text, earlier, note.speaker, event.when.date())
                claims[claim] = Draft(claim, event.origin, "agent", event.when, parents)
            except UngroundedError as why:
                rejected.append(f"{proposal.subject}, {proposal.relation}, {proposal.value}: {why}")
        step = Dreamt(task="facts", seqs=(seq,), finish=finish, rejected=tuple(rejected))
        self._commit(step, ending, parents, list(claims.values()))
        self._report.read += 1
        self._report.facts += len(claims)
        self._report.rejected += len(rejected)

    def _digest(self, seqs: list[int]) -> None:
        events = self._record.get(seqs)
        notes = [note for event in events if (note := note_in(event))]
        if len(notes) < len(seqs):
            return
        share = TALK_CHARACTERS // len(notes)
        talk = "\n".join(
            " ".join(f"{note.speaker}: {excerpt(note.text, (), share)}".split()) for note in notes
        )
        reply, ending = self._call(_DIGEST_PREFIX, talk, DIGEST_TOKENS)
        drafts = []
        if ending.finish == "stop" and reply:
            first = notes[0]
            digest = Digest(text=reply, title=first.title, thread=first.thread, source=first.source)
            # A summary of words that are not the owner's must not pass for the agent's own.
            origin = origin_after(event.origin for event in events)
            drafts.append(Draft(digest, origin, "agent", events[-1].when, tuple(seqs)))
        step = Dreamt(task="digest", seqs=tuple(seqs), finish=ending.finish)
        self._commit(step, ending, tuple(seqs), drafts)
        self._report.digests += len(drafts)

    def _call(
        self,
        prefix: tuple[Message, ...],
        text: str,
        max_tokens: int,
        schema: Mapping[str, object] | None = None,
    ) -> tuple[str, Ending]:
        request = Request(prefix, (Message("user", prompt.plain(text)),), max_tokens, schema)
        try:
            reply, ending = prompt.deliver(self._carrier(), request)
        except ContextOverflowError:
            reply, ending = "", Ending("overflow")
        self._endings.append(ending)
        return reply.strip(), ending

    def _commit(
        self, step: Dreamt, ending: Ending | None, parents: tuple[int, ...], found: list[Draft]
    ) -> None:
        carrier = self._carrier().describe() if ending else None
        body = _Step(**vars(step), carrier=carrier, ending=ending)
        self._record.append([*found, Draft(body, "agent", "agent", parents=parents)])
        self._report.unusable += step.finish != "stop"
