"""Taking a message in: whose words it is, and which conversation it joins."""

from collections.abc import Sequence
from itertools import groupby

from sagekin import turns
from sagekin.errors import InputError
from sagekin.governance.acts import PEER, Acts
from sagekin.home import checked_text
from sagekin.memory import instructions
from sagekin.memory.excerpts import excerpt
from sagekin.memory.facts import OWNER
from sagekin.memory.notes import Note, Said, note_in, peer_named
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import Message
from sagekin.record import Draft, Event, Record
from sagekin.turns import Channel, Reply, Turn

LENT_TURNS, LENT_CHARACTERS = 4, 2000
PEER_TURNS = 50
"""In one conversation, so that two agents cannot answer each other for ever."""


def observe(
    record: Record, text: str, via: Channel, without: frozenset[str], new: bool, max_tokens: int
) -> Turn:
    if max_tokens < 1:
        raise InputError("A reply needs a limit of at least 1 token.")
    checked_text(text)
    with record.writing():
        follows = _reply_that_ends(record, via.history or ())
        if via.peer:
            heard = _from_a_peer(record, text, via)
        elif via.history is None:
            heard = _from_the_owner(record, text, via, turns.thread_for(record, new=new))
        else:
            heard = _from_a_client(record, text, via, follows)
    turn = Turn(heard, heard.read(Said), without, max_tokens)  # As stored, so with no secret.
    turn.via, turn.follows = via, follows
    turn.lent = _lent(via.history or (), is_known=follows is not None)
    return turn


def _from_the_owner(
    record: Record, text: str, via: Channel, thread: str | None, ref: str | None = None
) -> Event:
    said = Said(text=text, speaker=OWNER, thread=thread, source=via.name, ref=ref)
    heard = record.add(Draft(said, "owner"))
    instructions.adopt(record, heard, heard.read(Said).text)
    return heard


def _from_a_peer(record: Record, text: str, via: Channel) -> Event:
    speaker = peer_named(via.peer or "")
    thread = f"{speaker}:{via.thread or record.size + 1}"
    with record.reading() as db:
        query = "SELECT count(*) FROM notes WHERE thread = ? AND kind = ?"
        if db.execute(query, (thread, Said.KIND)).fetchone()[0] >= PEER_TURNS:
            raise InputError(f"A conversation with a peer ends after {PEER_TURNS} messages.")
    said = Said(text=text, speaker=speaker, thread=thread, source=via.name)
    return record.add(Draft(said, "peer", PEER))


def _from_a_client(record: Record, text: str, via: Channel, follows: Event | None) -> Event:
    """A client that regenerates a reply sends its message again, and that is stored once.

    A request that opens a conversation and was acted on may well be meant a second time.
    """
    ref = f"after #{follows.seq}" if follows else None
    for event in record.last(1, Said.KIND):
        said = note_in(event)
        is_same = said and (said.text, said.source, said.ref) == (text, via.name, ref)
        is_recent = record.clock() - event.when < turns.CONVERSATION_GAP
        if is_same and is_recent and (follows or not Acts(record).of_task(event.seq)):
            return event
    thread = follows.read(Reply).thread if follows else turns.thread_for(record, new=True)
    return _from_the_owner(record, text, via, thread, ref)


def _reply_that_ends(record: Record, history: Sequence[Message]) -> Event | None:
    """Ours, if the client's history ends with a question and a reply that we have."""
    sought = [each.content.split() for each in history if each.role != "system"][-2:]
    for event in reversed(record.last(turns.PAUSED_WITHIN, Reply.KIND) if sought else []):
        if (reply := note_in(event)) and reply.text.split() == sought[-1]:
            asked = record.event(event.parents[0])
            words = (note_in(asked) or Note(text="")).text.split()
            if asked.origin == "owner" and words == sought[0]:
                return event
    return None


def _lent(history: Sequence[Message], *, is_known: bool) -> list[tuple[Message, Message]]:
    """The client's system prompt, and the turns that we lack, as pairs for the prompt alone."""

    def pair(asked: str, answered: str) -> tuple[Message, Message]:
        user, assistant = (prompt.plain(excerpt(t, (), LENT_CHARACTERS)) for t in (asked, answered))
        return Message("user", user), Message("assistant", assistant)

    system = "\n".join(each.content for each in history if each.role == "system").strip()
    talk = [] if is_known else [each for each in history if each.role != "system"]
    sides = groupby(talk, lambda each: each.role == "assistant")
    texts = ["\n".join(each.content for each in side) for _, side in sides]
    texts = texts[1:] if talk and talk[0].role == "assistant" else texts
    pairs = [pair(*texts[at : at + 2]) for at in range(0, len(texts) - 1, 2)]
    return [pair(system, "Understood.")] * bool(system) + pairs[-LENT_TURNS:]
