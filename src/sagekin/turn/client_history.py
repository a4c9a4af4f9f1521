"""A client's own copy of a conversation: what the record has of it, and what it lends."""

from collections.abc import Sequence

from sagekin.language.excerpts import excerpt
from sagekin.memory import ledger
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import Note, note_in
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Message
from sagekin.record import Event, Record
from sagekin.turn import conversation
from sagekin.turn.replies import Reply

LENT_TURNS, LENT_CHARACTERS = 4, 2000
HEARD = "Understood."
"""Stands in for the answer to a message that had none, since templates want the roles in turn."""
Pair = tuple[str, str]


def matched(
    record: Record, fingerprints: Fingerprints, history: Sequence[Message]
) -> tuple[Event | None, tuple[tuple[Message, Message], ...]]:
    """Our last reply in it, and the turns to put before ours. A forgotten one is left out."""
    pairs = _paired([each for each in history if each.role != "system"])
    follows, ours = _ending(record, pairs)
    # What comes before a known turn that does not open its thread is ours too, and was dropped.
    is_whole = not ours or not _asked(record, ours[0]).ref
    lacking = pairs[: len(pairs) - len(ours)][-LENT_TURNS:] if is_whole else []
    prints = [{fingerprints.of_text(q), fingerprints.of_reply(a)} for q, a in lacking]
    with record.reading() as db:
        gone = ledger.forgotten(db, (each for two in prints for each in two))
    lent = [pair for pair, two in zip(lacking, prints, strict=True) if not two & gone]
    if system := "\n".join(each.content for each in history if each.role == "system").strip():
        lent.insert(0, (system, HEARD))
    return follows, tuple(
        (Message("user", _cut(q)), Message("assistant", _cut(a))) for q, a in lent
    )


def unforgotten(
    record: Record, fingerprints: Fingerprints, history: Sequence[Message]
) -> list[Message]:
    """It whole, but for each turn whose message or reply was forgotten."""
    prints = {"user": fingerprints.of_text, "assistant": fingerprints.of_reply}
    turns = [list[Message]()]
    for message in history:
        turns += [[]] if message.role == "user" else []
        turns[-1].append(message)
    with record.reading() as db:
        return [
            message
            for turn in turns
            if not ledger.forgotten(
                db, (prints[m.role](m.content) for m in turn if m.role in prints)
            )
            for message in turn
        ]


def _paired(talk: Sequence[Message]) -> list[Pair]:
    pairs: list[Pair] = []
    for message in talk:
        if message.role != "assistant":
            pairs.append((message.content, HEARD))
        elif pairs:
            pairs[-1] = pairs[-1][0], message.content
    return pairs


def _ending(record: Record, pairs: Sequence[Pair]) -> tuple[Event | None, list[Event]]:
    """The newest reply whose turns are those with which the pairs end, and those turns' replies."""

    def is_of(pair: Pair, reply: Event) -> bool:
        answered = (note_in(reply) or Note(text="")).text
        if answered.split() != pair[1].split() or record.event(reply.parents[0]).actor != "owner":
            return False
        return _asked(record, reply).text.split() == pair[0].split()

    for event in reversed(record.last(conversation.LOOKED_THROUGH, Reply.KIND) if pairs else []):
        if event.body and is_of(pairs[-1], event):
            chain = [*record.get(event.read(Reply).history), event]
            if len(chain) <= len(pairs) and all(map(is_of, pairs[-len(chain) :], chain)):
                return event, chain
    return None, []


def _asked(record: Record, reply: Event) -> Note:
    return note_in(record.event(reply.parents[0])) or Note(text="")


def _cut(text: str) -> str:
    return prompt.plain(excerpt(text, (), LENT_CHARACTERS))
