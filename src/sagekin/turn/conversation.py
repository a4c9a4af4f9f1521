"""Reading a conversation back from the record: which one a message joins, and its turns."""

from collections.abc import Sequence
from dataclasses import dataclass

from sagekin.errors import InputError
from sagekin.language import intent, questions
from sagekin.language.excerpts import excerpt
from sagekin.language.words import words
from sagekin.learning import episodes
from sagekin.memory import notes
from sagekin.memory.notes import CONVERSATION_GAP, Said, note_in
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Message
from sagekin.record import Event, Record, queries
from sagekin.turn.messages import CHAT, said_in
from sagekin.turn.replies import Reply

# Dropping the oldest turn each time would spoil the cache each time, so several go at once.
MOST_TURNS, FEWEST_TURNS = 6, 2
TURN_CHARACTERS = 1600
NOTE_CHARACTERS = 800
LOOKED_THROUGH = 256
"""Replies that are looked through for a paused task or a conversation's last turn."""


@dataclass(frozen=True)
class Exchange:
    """An earlier turn, short enough for a prompt. `seq` is the reply's."""

    seq: int
    asked: str
    answered: str
    cited: str
    """The text of the first record that it cited."""
    offered: tuple[str, ...]
    """The tools that it was offered, if it used any."""
    asking: str = ""
    """The tool whose question the reply put, which the next message is likely to answer."""
    is_faulted: bool = False
    """Whether the owner has undone, refused or faulted what it did."""
    by_a_skill: bool = False

    @property
    def can_be_wrong(self) -> bool:
        """Plain talk is not held against the model."""
        return bool(self.offered or self.cited or self.by_a_skill)

    @property
    def note(self) -> str:
        asked, answered = (
            excerpt(text, (), NOTE_CHARACTERS) for text in (self.asked, self.answered)
        )
        return f"(Just before, I said: {asked}\nYou replied: {answered})"

    @property
    def messages(self) -> tuple[Message, Message]:
        return Message("user", prompt.plain(self.asked)), Message(
            "assistant", prompt.plain(self.answered)
        )


def reply_to(record: Record, asked: int) -> Event | None:
    """The last, since a task that paused has several."""
    with record.reading() as db:
        replies = queries.children(db, Reply.KIND, [asked])
    return next((each for each in reversed(replies) if each.body), None)


def thread_for(record: Record, *, new: bool) -> str:
    """A message joins the conversation before it in the chat, unless that has gone quiet."""
    for event in [] if new else reversed(record.last(LOOKED_THROUGH, Said.KIND)):
        if record.clock() - event.when >= CONVERSATION_GAP:
            break
        if (said := note_in(event)) and said.source == CHAT:
            return str(said.thread)
    return f"{CHAT}:{record.size + 1}"


def thread_of(record: Record, conversation: int) -> str:
    if not notes.in_thread(record, thread := f"{CHAT}:{conversation}", Said.KIND, 1):
        raise InputError(
            f"There is no conversation {conversation}. `sagekin conversations` lists them."
        )
    return thread


def last_reply(record: Record, thread: str | None, asked: int) -> Event | None:
    """To a message before the one that was `asked`, which may itself be answered again."""
    seqs = notes.in_thread(record, thread or "", Reply.KIND, LOOKED_THROUGH)
    replies = (record.event(seq) for seq in seqs)
    return next((e for e in replies if e.parents[0] < asked and e.read(Reply).text), None)


def exchanges_up_to(record: Record, reply: Event | None) -> list[Exchange]:
    """The turns that this reply saw, and its own."""
    seqs = [*reply.read(Reply).history, reply.seq] if reply else []
    kept = record.get(seqs if len(seqs) <= MOST_TURNS else seqs[-FEWEST_TURNS:])
    return [exchange_of(record, event) for event in kept if event.body]


def exchange_of(record: Record, event: Event) -> Exchange:
    reply = event.read(Reply)
    asked = said_in(record.event(reply.retried or event.parents[0])).text
    cited = "".join(note.text for each in record.get(reply.cites[:1]) if (note := note_in(each)))
    offered = reply.offered if reply.acts or reply.asking else ()
    asked, is_faulted = (
        excerpt(asked, (), TURN_CHARACTERS),
        episodes.is_faulted(record, event.parents[0]),
    )
    answered = reply.text.removesuffix(reply.news).strip() or reply.text
    return Exchange(
        event.seq, asked, answered, cited, offered, reply.asking, is_faulted, bool(reply.skill)
    )


def leaned_on(text: str, history: Sequence[Exchange]) -> str:
    """For a follow-up, the last message that stood on its own, and the names brought up since."""
    asked, named = "", list[str]()
    for exchange in reversed(history[-3:]):
        if not intent.meaning_of(asked or text).is_follow_up:
            break
        asked = exchange.asked[:200]
        named += questions.names(f"{asked} {exchange.answered[:200]} {exchange.cited[:200]}")
    # The earlier question's own words would bring back its answer, and bury the new one.
    has_own_topic = named and len(words(text)) > 3
    return " ".join(dict.fromkeys(named[:3] if has_own_topic else [asked, *named[:3]])).strip()
