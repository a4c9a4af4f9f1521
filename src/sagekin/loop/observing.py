"""Taking a message in: whose words it is, and which conversation it joins."""

from sagekin.actions.acts import PEER, Acts
from sagekin.errors import InputError
from sagekin.home import Home
from sagekin.memory import instructions, notes
from sagekin.memory.facts import OWNER
from sagekin.memory.notes import Said, checked_text, note_in, peer_named
from sagekin.record import Draft, Event, Record
from sagekin.turn import client_history, conversation
from sagekin.turn.replies import Channel, Reply, Turn

PEER_TURNS = 50
"""In one conversation, so that two agents cannot answer each other for ever."""


def observe(
    home: Home, text: str, via: Channel, without: frozenset[str], new: bool, max_tokens: int
) -> Turn:
    if max_tokens < 1:
        raise InputError("A reply needs a limit of at least 1 token.")
    record = home.record
    checked_text(text)
    with record.writing():
        follows, lent = client_history.matched(home, via.history or ())
        if via.peer:
            heard = _from_a_peer(record, text, via)
        elif via.history is None:
            heard = _from_the_owner(record, text, via, conversation.thread_for(record, new=new))
        else:
            heard = _from_a_client(record, text, via, follows)
    said = heard.read(Said)  # As stored, which is without any secret.
    return Turn(heard, said, without, max_tokens, via=via, follows=follows, lent=lent)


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
    if len(notes.in_thread(record, thread, Said.KIND, PEER_TURNS)) >= PEER_TURNS:
        raise InputError(f"A conversation with a peer ends after {PEER_TURNS} messages.")
    said = Said(text=text, speaker=speaker, thread=thread, source=via.name)
    return record.add(Draft(said, "peer", PEER))


def _from_a_client(record: Record, text: str, via: Channel, follows: Event | None) -> Event:
    """A client that regenerates a reply sends its message again, and that is stored once.

    One that opens a conversation may well be meant again, if it is old or was acted on.
    """
    ref = f"after #{follows.seq}" if follows else None
    for event in reversed(record.last(conversation.PAUSED_WITHIN, Said.KIND)):
        if (said := note_in(event)) and (said.text, said.source, said.ref) == (text, via.name, ref):
            is_recent = record.clock() - event.when < conversation.CONVERSATION_GAP
            if follows or (is_recent and not Acts(record).of_task(event.seq)):
                return event
            break
    thread = follows.read(Reply).thread if follows else conversation.thread_for(record, new=True)
    return _from_the_owner(record, text, via, thread, ref)
