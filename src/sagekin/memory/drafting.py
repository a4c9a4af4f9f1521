"""One pass over a file, from its importer's entries to the drafts of its records."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from sagekin.errors import InputError
from sagekin.memory.facts import OWNER
from sagekin.memory.forgotten import Sieve
from sagekin.memory.importers.archives import UNREADABLE
from sagekin.memory.importers.formats import entries_of
from sagekin.memory.importers.protocol import Entry, Importer, Skipped, Source
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import MAX_TEXT, Note, Passage
from sagekin.record import Draft

BATCH, BATCH_CHARACTERS = 4000, 4_000_000
SKIPS_LISTED = 50
"""For each file. The rest are counted."""


class Item(NamedTuple):
    fingerprint: str
    """Of the entry's text."""
    as_written: frozenset[str]
    """Those of the lines that it was made from."""
    draft: Draft
    title: str | None
    place: tuple[int | None, bool] | None
    """Its line, and whether it states its date. None for a plain dated message."""
    size: int


class Drafter:
    """It gives each entry a key that a later pass would give it too."""

    def __init__(
        self,
        source: Source,
        importer: Importer,
        fingerprints: Fingerprints,
        sieve: Sieve,
        *,
        mine: bool,
    ) -> None:
        self.keys: Counter[str] = Counter()
        self.failures = 0
        self.forgotten = 0
        self.has_lost_letters = False
        self._listed: list[Skipped] = []
        self.source = source
        self._importer = importer
        self._fingerprints = fingerprints
        self._mine = mine
        self._sieve = sieve
        self._lines: tuple[str, ...] = ()
        self._written = frozenset[str]()

    def batches(self) -> Iterator[dict[str, Item]]:
        """Each holds entries by their keys."""
        batch, size = {}, 0
        try:
            for entry in entries_of(self.source, self._importer):
                if isinstance(entry, Entry) and len(entry.text) > MAX_TEXT:
                    entry = self.source.skip(entry.ref or "", f"over {MAX_TEXT:,} characters")
                if isinstance(entry, Skipped):
                    self.failures += 1
                    self._listed += [entry][: SKIPS_LISTED - len(self._listed)]
                    continue
                self.forgotten += (kept := self._sieve.sifted(entry)) is not entry
                self.has_lost_letters |= "\ufffd" in entry.text
                if kept:
                    key = self._key(kept)
                    batch[key] = self._item(kept, key)
                size += len(entry.text)
                if len(batch) == BATCH or size > BATCH_CHARACTERS:
                    yield batch
                    batch, size = {}, 0
        except (InputError, *UNREADABLE):
            yield batch  # Keep what came before the damage.
            raise
        yield batch

    def skipped(self) -> list[Skipped]:
        counts = {
            "more parts could not be read": self.failures - len(self._listed),
            "left out, having been forgotten": self.forgotten,
        }
        name = self.source.name
        doubts = [Skipped(name, doubt) for doubt in self.source.doubts][:SKIPS_LISTED]
        return (
            self._listed
            + doubts
            + [Skipped(name, f"{n:,} {what}") for what, n in counts.items() if n]
        )

    def _key(self, entry: Entry) -> str:
        # A dated row or turn is the same in any file. A paragraph belongs to its own.
        portable = (
            entry.is_received or not self._importer.supersedes or (entry.time and not entry.title)
        )
        place = None if portable else self.source.name
        time = entry.time.timestamp() if entry.time else None
        facts = [place, entry.text, entry.speaker, time, entry.thread, entry.ref]
        # So that it takes the place of the same words from a release that kept no fields.
        facts += ["fields"] if entry.fields else []
        key = self._fingerprints.of_bytes(msgspec.json.encode(facts))
        self.keys[key] += 1
        if (repeat := self.keys[key]) > 1:
            key = f"{key}.{repeat}"
            self.keys[key] += 1
        return key

    def _item(self, entry: Entry, key: str) -> Item:
        source, thread = self.source, entry.thread
        if thread is not None and self._importer.supersedes and not entry.is_received:
            thread = f"{source.name}#{thread}"  # Thread "1" of one file is not that of another.
        is_a_namesake = entry.is_received and str(entry.speaker).lower() in {OWNER, "user"}
        place = (entry.line, bool(entry.time)) if entry.line or not entry.time else None
        kind: Callable[..., Note] = Note
        if place:
            kind = partial(
                Passage, line=place[0], dated=place[1], fields=entry.fields, is_row=entry.is_row
            )
        note = kind(
            text=entry.text,
            speaker=f"a sender called {entry.speaker}" if is_a_namesake else entry.speaker,
            title=entry.title,
            thread=thread,
            source=source.name,
            ref=entry.ref,
            key=key,
        )
        is_mine = self._mine and entry.origin == "document" and not entry.is_received
        origin = "owner" if is_mine else entry.origin
        fingerprint = self._fingerprints.of_text(entry.text)
        draft = Draft(note, origin, time=entry.time or source.modified)
        if entry.as_written != self._lines:  # Every row of a table has the same.
            self._lines = entry.as_written
            self._written = frozenset(map(self._fingerprints.of_text, self._lines))
        return Item(fingerprint, self._written, draft, entry.title, place, len(entry.text))
