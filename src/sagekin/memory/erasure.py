"""Forgetting: erasing the records named or matched, and all that was derived from them."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgspec

from sagekin.errors import InputError, StorageError
from sagekin.language.words import squeezed
from sagekin.memory.facts import Retraction
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import Note, Placed, Said, Superseded, note_in
from sagekin.record import Erasure, Event, Record, disk
from sagekin.record.events import Birth, Copied, Rotation

log = logging.getLogger(__name__)

SCRUB_OWED = "scrub-owed"
"""Present from just before an erasure until no file holds the text, so a crash cannot end it."""
LOCK = "forget.lock"
"""Held while a scrub is owed, so that the end of one scrub does not cancel the debt of the next."""
Elsewhere = Callable[[Record, Sequence[Event], str | None], Sequence[str]]
"""Names the places outside the home that may hold these events, or the words that were matched."""
# These hold only numbers and keys, and the log would not make sense without them.
PERMANENT = frozenset(
    kind.KIND for kind in (Birth, Rotation, Erasure, Retraction, Superseded, Placed)
)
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


class Eraser:
    """Other packages say what must be spared, and where else the text may have gone."""

    def __init__(
        self,
        record: Record,
        fingerprints: Fingerprints,
        *,
        spared: Callable[[Record], Mapping[int, str]],
        elsewhere: Sequence[Elsewhere],
        clear_caches: Callable[[], object],
    ) -> None:
        self._record = record
        self._fingerprints = fingerprints
        self._spared = spared
        self._elsewhere = elsewhere
        self._clear_caches = clear_caches
        self._owed = record.path.with_name(SCRUB_OWED)
        self._lock = record.path.with_name(LOCK)

    def forget(self, seqs: Sequence[int], match: str | None, *, dry_run: bool) -> Forgetting:
        if not seqs and match is None:
            raise InputError("Name what to forget: numbers from `sagekin recall`, or --match TEXT.")
        record = self._record
        matched = [] if match is None else _matching(record, match)
        spared = self._spared(record)
        if needed := sorted(spared.keys() & set(seqs)):
            raise InputError(f"#{needed[0]} cannot be erased: it is {spared[needed[0]]}.")
        chosen = {*_named(record, seqs), *matched} - spared.keys()
        with disk.explained(), record.reading() if dry_run else self._erasing():
            events = [event for event in record.get(record.with_descendants(chosen)) if event.body]
            erased = tuple(event.seq for event in events)
            beyond = [f"#{seq}, {spared[seq]}" for seq in matched if seq in spared]
            beyond += [place for find in self._elsewhere for place in find(record, events, match)]
            beyond += _out_of_reach(record, events)
            if erased and not dry_run:
                self._owed.touch()
                record.erase(erased, _fingerprints_of(events, self._fingerprints))
        derived = tuple(seq for seq in erased if seq not in chosen)
        return Forgetting(erased, derived, tuple(beyond), dry_run)

    def finish(self) -> None:
        """Do the scrub that a crash left owed. If there is no room for it, the home still opens."""
        if not self._owed.exists():
            return
        try:
            # Whoever holds the lock is alive, and is about to scrub.
            with suppress(BlockingIOError), disk.locked(self._lock, wait=False):
                self._scrub()
        except (OSError, StorageError) as error:
            log.warning("Forgotten text may still be in the home's files. %s", error)

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        """The write lock, and then any scrub that is owed, for this erasure or an earlier one."""
        with disk.locked(self._lock):
            with self._record.writing():
                yield
            self._scrub()

    def _scrub(self) -> None:
        """Clear what outlives an erasure: the model's caches, and the database's old pages."""
        if self._owed.exists():
            self._clear_caches()
            self._record.scrub()
            self._owed.unlink(missing_ok=True)


def _named(record: Record, seqs: Sequence[int]) -> list[int]:
    events = [record.event(seq) for seq in seqs]
    if fixed := [event for event in events if event.kind in PERMANENT]:
        raise InputError(f"#{fixed[0].seq} ({fixed[0].kind}) holds no text and cannot be erased.")
    return [event.seq for event in events]


def _matching(record: Record, text: str) -> list[int]:
    """Events with `text` anywhere in their body, whatever its case, accents or spacing."""
    sought = squeezed(text)
    if len(sought) < MIN_MATCH:
        raise InputError(f"Give at least {MIN_MATCH} characters to match.")
    return [
        event.seq
        for page in record.pages()
        for event in page
        if event.body and event.kind not in PERMANENT
        if any(sought in squeezed(each) for each in _strings(msgspec.json.decode(event.body)))
    ]


def _strings(value: object) -> Iterator[str]:
    """Hashes are left out, or a short code would match some of them by chance."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _OPAQUE_FIELDS])


def _fingerprints_of(events: Sequence[Event], fingerprints: Fingerprints) -> list[str]:
    notes = (note_in(event) for event in events if event.kind in {Note.KIND, Said.KIND})
    replies = (note_in(event) for event in events if event.kind == "reply")
    prints = {fingerprints.of_text(note.text) for note in notes if note}
    return sorted(prints | {fingerprints.of_reply(reply.text) for reply in replies if reply})


def _out_of_reach(record: Record, events: Sequence[Event]) -> tuple[str, ...]:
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
