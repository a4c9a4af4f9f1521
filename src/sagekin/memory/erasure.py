"""Forgetting: erasing the records named or matched, and all that was derived from them."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgspec

from sagekin.errors import InputError, StorageError
from sagekin.language.words import squeezed
from sagekin.memory import lineage
from sagekin.memory.facts import Claim, Reinstatement, Retraction, key_of
from sagekin.memory.forgotten import traces_of
from sagekin.memory.importers.decoding import decoded
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import Placed, Superseded, note_in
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
    kind.KIND for kind in (Birth, Rotation, Erasure, Retraction, Reinstatement, Superseded, Placed)
)
MIN_MATCH = 2
_LETTER = r"[^\W_\u0e00-\u0eff\u3040-\ud7ff]"
"""Of a script that puts spaces between its words."""
_OPAQUE_FIELDS = {"key", "fingerprint", "vouched", "weights_sha256", "system_sha256"}
_OPAQUE_FIELDS |= {"digest", "signature", "state", "law"}


@dataclass(frozen=True)
class Forgetting:
    erased: tuple[int, ...]
    derived: tuple[int, ...]
    """Those of `erased` that go because they came from the others."""
    out_of_reach: tuple[str, ...]
    dry_run: bool
    inside_words: tuple[int, ...] = ()
    """The events that hold the match only inside a longer word. `whole_words` leaves them."""


class Eraser:
    """Other packages say what must be spared, what a match spares, and where text may have gone."""

    def __init__(
        self,
        record: Record,
        fingerprints: Fingerprints,
        *,
        spared: Callable[[Record], Mapping[int, str]],
        settings: Callable[[Record], Mapping[int, str]],
        elsewhere: Sequence[Elsewhere],
        clear_caches: Callable[[], object],
    ) -> None:
        self._record = record
        self._fingerprints = fingerprints
        self._spared = spared
        self._settings = settings
        self._elsewhere = elsewhere
        self._clear_caches = clear_caches
        self._owed = record.path.with_name(SCRUB_OWED)
        self._lock = record.path.with_name(LOCK)

    def forget(
        self,
        seqs: Sequence[int],
        match: str | None,
        *,
        dry_run: bool,
        whole_words: bool = False,
        keeps_out: bool = True,
    ) -> Forgetting:
        """Unless it `keeps_out` the text, an import may bring that back."""
        if not seqs and match is None:
            raise InputError("Name what to forget: numbers from `sagekin recall`, or --match TEXT.")
        record = self._record
        searched = record.size
        found = {} if match is None else _matching(record, match)
        spared = self._spared(record)
        if needed := sorted(spared.keys() & set(seqs)):
            raise InputError(f"#{needed[0]} cannot be erased: it is {spared[needed[0]]}.")
        named = _named(record, seqs)
        with disk.explained(), record.reading() if dry_run else self._erasing():
            if match is not None:  # What was written during the search is searched too.
                found |= _matching(record, match, after=searched)
            matched = [seq for seq, is_whole in found.items() if is_whole or not whole_words]
            spared = {**spared, **(self._settings(record) if matched else {})}
            chosen = {*named, *(seq for seq in matched if seq not in spared)}
            events = lineage.with_descendants(record, chosen)
            erased = tuple(event.seq for event in events)
            beyond = [
                f"#{seq}, {spared[seq]}" for seq in matched if seq in spared and seq not in named
            ]
            beyond += _facts_left(record, events)
            beyond += [place for find in self._elsewhere for place in find(record, events, match)]
            beyond += _out_of_reach(record, events)
            if erased and not dry_run:
                self._owed.touch()
                record.erase(
                    erased, traces_of(events, match, self._fingerprints) if keeps_out else ()
                )
        derived = tuple(seq for seq in erased if seq not in chosen)
        inside = tuple(seq for seq, is_whole in found.items() if not is_whole and seq not in spared)
        return Forgetting(erased, derived, tuple(beyond), dry_run, inside)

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


def _matching(record: Record, text: str, after: int = 0) -> dict[int, bool]:
    """Events with `text` in their body, whatever its case, accents or spacing.

    Each is with whether it stands there as whole words.
    """
    sought = squeezed(text)
    if len(sought) < MIN_MATCH:
        raise InputError(f"Give at least {MIN_MATCH} characters to match.")
    whole = re.compile(
        rf"(?:(?<!{_LETTER})|(?!{_LETTER})){re.escape(sought)}(?:(?!{_LETTER})|(?<!{_LETTER}))"
    )
    found = {}
    for event in (event for page in record.pages(after=after) for event in page):
        if event.body and event.kind not in PERMANENT:
            texts = map(squeezed, _strings(_body(event)))
            if holding := [each for each in texts if sought in each]:
                found[event.seq] = any(map(whole.search, holding))
    return found


def _body(event: Event) -> object:
    """A file that is kept for `undo` carries its bytes, whatever their encoding."""
    body = msgspec.json.decode(event.body or "")
    if event.kind == "kept" and (body["encoding"] != "utf-8" or "\0" in body["text"]):
        return [body, decoded(body["text"].encode(body["encoding"]))[0]]
    return body


def _strings(value: object) -> Iterator[str]:
    """Hashes are left out, or a short code would match some of them by chance."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _OPAQUE_FIELDS])


def _facts_left(record: Record, events: Sequence[Event]) -> list[str]:
    """A fact that is forgotten leaves the words that it came from, and any value that it had."""
    erased = {event.seq for event in events}
    claims = [e.read(Claim) for e in events if e.holds(Claim)]
    about = {(key_of(claim.subject), key_of(claim.relation)) for claim in claims}
    every = (e for page in record.pages(Claim.KIND) for e in page if e.body) if about else ()
    kin = [e for e in every if (key_of((c := e.read(Claim)).subject), key_of(c.relation)) in about]
    sources = sorted({event.parents[0] for event in kin if event.parents} - erased)
    if not sources:
        return []
    listed = " ".join(map(str, sources))
    return [
        f"the records that state that fact or another value of it, until `sagekin forget {listed}`"
    ]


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
