"""Choosing what to erase: the records named or matched, and all that was derived from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from sagekin.errors import InputError
from sagekin.language.words import fold
from sagekin.memory.facts import Retraction
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import Note, Said, Superseded, note_in
from sagekin.record import Erasure, Event, Record
from sagekin.record.events import Birth, Copied, Rotation

# These hold only numbers and keys, and the log would not make sense without them.
PERMANENT = frozenset(kind.KIND for kind in (Birth, Rotation, Erasure, Retraction, Superseded))
MIN_MATCH = 2
_OPAQUE_FIELDS = {"key", "fingerprint", "weights_sha256", "system_sha256"}
_OPAQUE_FIELDS |= {"digest", "signature", "state", "law"}


@dataclass(frozen=True)
class Forgetting:
    erased: tuple[int, ...]
    derived: tuple[int, ...]
    """Those of `erased` that go because they came from the others."""
    out_of_reach: tuple[str, ...]
    dry_run: bool


def named(record: Record, seqs: Sequence[int]) -> list[int]:
    events = [record.event(seq) for seq in seqs]
    if fixed := [event for event in events if event.kind in PERMANENT]:
        raise InputError(f"#{fixed[0].seq} ({fixed[0].kind}) holds no text and cannot be erased.")
    return [event.seq for event in events]


def matching(record: Record, text: str) -> list[int]:
    """Events with `text` anywhere in their body, whatever its case, accents or spacing."""
    sought = _squeezed(text)
    if len(sought) < MIN_MATCH:
        raise InputError(f"Give at least {MIN_MATCH} characters to match.")
    return [
        event.seq
        for page in record.pages()
        for event in page
        if event.body and event.kind not in PERMANENT
        if any(sought in _squeezed(each) for each in _strings(msgspec.json.decode(event.body)))
    ]


def is_in(sought: str, text: str) -> bool:
    return _squeezed(sought) in _squeezed(text)


def _squeezed(text: str) -> str:
    return " ".join(fold(text).replace("\u200b", "").split())


def _strings(value: object) -> Iterator[str]:
    """Hashes are left out, or a short code would match some of them by chance."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _OPAQUE_FIELDS])


def fingerprints_of(events: Sequence[Event], fingerprints: Fingerprints) -> list[str]:
    notes = (note_in(event) for event in events if event.kind in {Note.KIND, Said.KIND})
    replies = (note_in(event) for event in events if event.kind == "reply")
    prints = {fingerprints.of_text(note.text) for note in notes if note}
    return sorted(prints | {fingerprints.of_reply(reply.text) for reply in replies if reply})


def out_of_reach(record: Record, events: Sequence[Event]) -> tuple[str, ...]:
    """The copies outside the home that the record knows of."""
    if not events:
        return ()
    sources = {note.source for event in events if (note := note_in(event)) and note.key}
    copies = {
        event.read(Copied).path
        for page in record.pages(Copied.KIND)
        for event in page
        if event.body and event.seq > events[0].seq
    }
    replies = (
        msgspec.json.decode(e.body) for e in events if e.body and e.kind in {"reply", "dreamt"}
    )
    servers = {(body.get("carrier") or {}).get("where", "") for body in replies}
    return (
        *(f"the file it was imported from, {source}" for source in sorted(map(str, sources))),
        *(f"the backup or export {path}" for path in sorted(copies)),
        *(f"the model server at {where}" for where in sorted(servers) if "://" in where),
        "any other old backup or copy of the home",
    )
