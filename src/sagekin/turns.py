"""A turn of conversation: what the record keeps of it, and what a caller gets back."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.memory import questions
from sagekin.memory.excerpts import excerpt
from sagekin.memory.notes import Note, Said, note_in
from sagekin.memory.recall import Hit, Recall
from sagekin.memory.words import words
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import CarrierInfo, Ending, Message
from sagekin.record import Draft, Event, Record

CONVERSATION_GAP = timedelta(minutes=30)
# Dropping the oldest turn each time would spoil the cache each time, so several go at once.
MOST_TURNS, FEWEST_TURNS = 6, 2
TURN_CHARACTERS = 1600


@dataclass(frozen=True)
class Prefix:
    """The fixed start of a prompt, stored when it changes, for the replies that follow."""

    KIND: ClassVar[str] = "prefix"
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Recalled:
    seq: int
    how: str
    score: float | None
    judgement: float | None
    sent: bool


@dataclass(frozen=True, kw_only=True)
class Reply(Note):
    """Its event's parents are the message that it answers, then all else that the model saw."""

    KIND: ClassVar[str] = "reply"
    cites: tuple[int, ...]
    recalled: tuple[Recalled, ...]
    history: tuple[int, ...]
    without: tuple[str, ...]
    prefix: int
    messages: tuple[Message, ...]
    max_tokens: int
    system_sha256: str
    carrier: CarrierInfo
    ending: Ending
    model_seconds: float
    own_seconds: float


@dataclass(frozen=True)
class Usage:
    """The engine's counts. Cached tokens are part of the prompt's. One not given counts as 0."""

    model_calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int

    @classmethod
    def of(cls, endings: Sequence[Ending]) -> "Usage":
        return cls(
            len(endings),
            sum(ending.prompt_tokens or 0 for ending in endings),
            sum(ending.cached_tokens or 0 for ending in endings),
            sum(ending.completion_tokens or 0 for ending in endings),
        )


@dataclass(frozen=True)
class Answer:
    """`finish` is `stop` for a whole reply. `sources` are the records that `cites` numbers."""

    seq: int
    answer: str
    cites: list[int]
    actions: list[object]
    usage: Usage
    finish: str
    sources: list[Hit]


@dataclass(frozen=True)
class Exchange:
    """An earlier turn, short enough for a prompt. `seq` is the reply's."""

    seq: int
    asked: str
    answered: str
    cited: str
    """The text of the first record that it cited."""

    @property
    def messages(self) -> tuple[Message, Message]:
        return Message("user", prompt.plain(self.asked)), Message(
            "assistant", prompt.plain(self.answered)
        )


def thread_for(record: Record, *, new: bool) -> str:
    """A message joins the conversation before it, unless that has gone quiet."""
    for event in [] if new else reversed(record.last(8, Said.KIND)):
        if event.body and record.clock() - event.when < CONVERSATION_GAP:
            return str(event.read(Said).thread)
    return f"chat:{record.size + 1}"


def recent(record: Record, thread: str | None) -> list[Exchange]:
    """The turns that the last reply in this thread saw, and that one."""
    replies = [(event, event.read(Reply)) for event in record.last(8, Reply.KIND) if event.body]
    for event, reply in reversed(replies):
        if reply.thread == thread and reply.text:
            seqs = [*reply.history, event.seq]
            kept = record.get(seqs if len(seqs) <= MOST_TURNS else seqs[-FEWEST_TURNS:])
            return [_exchange(record, event) for event in kept]
    return []


def _exchange(record: Record, event: Event) -> Exchange:
    asked = record.event(event.parents[0]).read(Said).text
    reply = event.read(Reply)
    cited = "".join(note.text for each in record.get(reply.cites[:1]) if (note := note_in(each)))
    return Exchange(event.seq, excerpt(asked, (), TURN_CHARACTERS), reply.text, cited)


def leaned_on(text: str, history: Sequence[Exchange]) -> str:
    """For a follow-up, the last message that stood on its own, and the names brought up since."""
    asked, named = "", list[str]()
    for exchange in reversed(history[-3:]):
        if not questions.is_follow_up(asked or text):
            break
        asked = exchange.asked[:200]
        named += questions.names(f"{asked} {exchange.answered[:200]} {exchange.cited[:200]}")
    # The earlier question's own words would bring back its answer, and bury the new one.
    has_own_topic = named and len(words(text)) > 3
    return " ".join(dict.fromkeys(named[:3] if has_own_topic else [asked, *named[:3]])).strip()


def store_prefix(record: Record, messages: tuple[Message, ...]) -> int:
    for event in record.last(1, Prefix.KIND):
        if event.body and event.read(Prefix).messages == messages:
            return event.seq
    return record.add(Draft(Prefix(messages), "agent", "agent")).seq


def system_sha256(prefix: Sequence[Message]) -> str:
    return hashlib.sha256(prefix[0].content.encode()).hexdigest()


@dataclass(frozen=True)
class Explanation:
    """Why a reply came out as it did. `sent` is the whole prompt."""

    seq: int
    question: str
    reply: Reply
    records: list[Hit]
    sent: tuple[Message, ...]


def explain(record: Record, index: Recall, seq: int | None) -> Explanation:
    with record.reading():
        event = _reply_for(record, seq)
        if event.kind != Reply.KIND:
            raise InputError(
                f"#{event.seq} is a {event.kind} with no reply to explain. "
                f"`sagekin show {event.seq}` prints it."
            )
        reply, prefix = event.read(Reply), record.event(event.read(Reply).prefix)
        question = record.event(event.parents[0]).read(Said).text
        records = index.hits({each.seq: each.score or 0.0 for each in reply.recalled})
    fixed = prefix.read(Prefix).messages if prefix.body else ()
    return Explanation(event.seq, question, reply, records, fixed + reply.messages)


def _reply_for(record: Record, seq: int | None) -> Event:
    """The reply with this seq, or to the message with it. Without one, the last reply."""
    if seq is None:
        if not (last := record.last(1, Reply.KIND)):
            raise InputError("Nothing has been answered yet. Try `sagekin ask`.")
        return last[0]
    event = record.event(seq)
    if event.kind == Said.KIND:
        later = record.get(record.with_descendants([seq]))
        return next((each for each in later if each.kind == Reply.KIND), event)
    return event
