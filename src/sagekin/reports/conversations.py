"""The owner's conversations: listing and searching them, their turns, and their titles."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from sagekin.actions.acts import Act, Acts
from sagekin.errors import InputError
from sagekin.language.words import is_in
from sagekin.memory import notes
from sagekin.memory.notes import Said
from sagekin.memory.recall import Hit, Recall
from sagekin.record import Draft, Event, Record, queries
from sagekin.turn.conversation import thread_of
from sagekin.turn.messages import CHAT
from sagekin.turn.replies import Reply

MAX_TITLE, OPENING = 200, 80
MOST_MATCHES = 5000
"""A search looks at the conversations of this many of the newest records that match."""
_ALL = -1


@dataclass(frozen=True)
class Titled:
    """Its parent is the conversation's first message. The newest is in force."""

    KIND: ClassVar[str] = "titled"
    conversation: int
    title: str


@dataclass(frozen=True)
class Conversation:
    """Until the owner gives it a `title`, that is how it opens. `time` is its last message's."""

    id: int
    title: str
    time: str
    messages: int


@dataclass(frozen=True)
class Turn:
    """A message, with the last reply to it if it has one, and its acts as they now stand.

    A reply that was forgotten has only its `reply_seq`.
    """

    seq: int
    time: str
    said: Said
    reply_seq: int | None
    reply: Reply | None
    sources: list[Hit]
    acts: list[Act]


class Conversations:
    """As `Agent.conversations`. Each is known by the seq of the message that began it."""

    def __init__(self, record: Record, index: Recall) -> None:
        self._record = record
        self._index = index

    def newest(
        self, query: str = "", count: int = 50, among: Collection[int] | None = None
    ) -> list[Conversation]:
        """Those with every word of `query` in their title, or in one message or reply."""
        record = self._record
        with record.reading():
            titles, rows = self._titles(), notes.threads(record, CHAT)
            rows = rows if among is None else [row for row in rows if _id(row[0]) in among]
            if words := query.split():
                kinds = (Said.KIND, Reply.KIND)
                seqs = notes.holding(record, query, kinds, record.size + 1, MOST_MATCHES)
                found = notes.threads_of(record, seqs)
                titled = (n for n, title in titles.items() if all(is_in(w, title) for w in words))
                found.update(f"{CHAT}:{each}" for each in titled)
                rows = [row for row in rows if row[0] in found]
            return [self._listed(*row, titles) for row in rows[:count]]

    def get(self, conversation: int) -> Conversation:
        with self._record.reading():
            seqs = self.messages(conversation)
            thread = f"{CHAT}:{conversation}"
            return self._listed(thread, seqs[0], seqs[-1], len(seqs), self._titles())

    def holding(self, seq: int) -> int | None:
        """The conversation that a message or a reply is in."""
        note = notes.note_in(event := self._record.event(seq))
        is_spoken = note and event.kind in {Said.KIND, Reply.KIND}
        return _id(note.thread) if is_spoken and note and _is_ours(note.thread) else None

    def messages(self, conversation: int) -> list[int]:
        """Their seqs, oldest first. To forget these is to forget the conversation."""
        thread = thread_of(self._record, conversation)
        return notes.in_thread(self._record, thread, Said.KIND, _ALL)[::-1]

    def turns(self, conversation: int, count: int = 50) -> list[Turn]:
        """The newest, oldest first."""
        record = self._record
        with record.reading() as db:
            asked = record.get(self.messages(conversation)[-count:])
            seqs = notes.in_thread(record, f"{CHAT}:{conversation}", Reply.KIND, _ALL)
            replies = {e.parents[0]: e for e in record.get(s for s in seqs if s > asked[0].seq)}
            if unanswered := [event.seq for event in asked if event.seq not in replies]:
                replies |= {e.parents[0]: e for e in queries.children(db, Reply.KIND, unanswered)}
            return [self._turn(event, replies.get(event.seq)) for event in asked]

    def rename(self, conversation: int, title: str) -> None:
        if not 0 < len(title := " ".join(title.split())) <= MAX_TITLE:
            raise InputError(f"A title has 1 to {MAX_TITLE} characters.")
        with self._record.writing():
            first = self.messages(conversation)[0]
            self._record.add(Draft(Titled(conversation, title), "owner", parents=(first,)))

    def _titles(self) -> dict[int, str]:
        with self._record.reading() as db:
            rows = queries.fields(db, Titled.KIND, ["conversation", "title"])
        return {conversation: title for *_, conversation, title in reversed(rows)}

    def _listed(
        self, thread: str, first: int, last: int, count: int, titles: dict[int, str]
    ) -> Conversation:
        said = self._record.event(first).read(Said)
        opening = " ".join((said.own or said.text)[: 4 * OPENING].split())
        opening = opening if len(opening) <= OPENING else f"{opening[: OPENING - 1]}…"
        title = titles.get(_id(thread), opening)
        return Conversation(_id(thread), title, self._record.event(last).time, count)

    def _turn(self, asked: Event, answered: Event | None) -> Turn:
        reply = answered.read(Reply) if answered and answered.body else None
        sources = self._index.hits(dict.fromkeys(reply.cites, 0.0)) if reply else []
        acts = Acts(self._record).of_task(asked.seq)
        seq = answered.seq if answered else None
        return Turn(asked.seq, asked.time, asked.read(Said), seq, reply, sources, acts)


def _is_ours(thread: str | None) -> bool:
    return (thread or "").startswith(f"{CHAT}:")


def _id(thread: str | None) -> int:
    return int(str(thread).partition(":")[2])
