"""What goes with a forgotten event: all that saw it, but not the rest of a conversation."""

from collections.abc import Collection

import msgspec

from sagekin.language.words import content_terms
from sagekin.memory.notes import note_in
from sagekin.record import Event, Record

REPLY = "reply"


def with_descendants(record: Record, chosen: Collection[int]) -> list[Event]:
    """Those that still have a body, in order.

    A later turn sees only what an earlier one asked and answered, and none of its evidence. So it
    goes with that turn only if those words were forgotten, or repeat something that was.
    """
    going, secret, hidden = dict[int, Event](), set[str](), set[int]()
    for event in record.get(record.with_descendants(chosen)):
        parents = going.keys() & event.parents
        if event.kind == REPLY:
            parents -= hidden
        if not (event.seq in chosen or parents):
            continue
        going[event.seq] = event
        if event.kind != REPLY or event.seq in chosen:
            secret.update(_terms_of(event) if event.seq in chosen or note_in(event) else ())
        elif event.body and not _repeats(record, event, going, secret):
            hidden.add(event.seq)
    return [event for event in going.values() if event.body]


def _terms_of(event: Event) -> list[str]:
    note = note_in(event)
    return content_terms(note.text if note else event.body or "")


def _repeats(record: Record, reply: Event, going: Collection[int], secret: set[str]) -> bool:
    asked = record.event(reply.parents[0])
    cites = msgspec.json.decode(reply.body or "").get("cites", ())
    if asked.seq in going or any(seq in going for seq in cites):
        return True
    return not secret.isdisjoint(set(_terms_of(reply)) - set(_terms_of(asked)))
