"""Writing what was read: many files under one signature, each with what its edits took out."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from sagekin.memory import documents, ledger
from sagekin.memory.drafting import BATCH, BATCH_CHARACTERS, Drafter, Item
from sagekin.memory.importers.protocol import Skipped
from sagekin.memory.ledger import FileRead
from sagekin.memory.notes import Note, Placed, Superseded
from sagekin.record import Draft, Event, Record
from sagekin.record.database import EACH, each

MOST_FILES = 1000


@dataclass
class ImportReport:
    imported: int = 0
    known: int = 0
    """Entries that the record held, or had forgotten, already."""
    unchanged_files: int = 0
    superseded: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)
    """How many of each kind were read."""
    gone_files: int = 0
    """Those that were deleted, moved or left out since they were last read."""
    ignored: int = 0
    """Files and folders that an ignore file or a rule left out."""
    notices: list[Skipped] = field(default_factory=list)
    """Guesses that were made about files that were read, such as an encoding."""


@dataclass(frozen=True)
class _Ending:
    read: FileRead
    reading: Drafter | None
    replaces: bool
    """Whether the file's records that this reading did not give leave recall."""


class Filer:
    """Nothing is written until enough has gathered, or `flush` is called."""

    def __init__(
        self, record: Record, report: ImportReport, on_progress: Callable[[int], object]
    ) -> None:
        self.on_notes: Callable[[list[Event]], object] = lambda events: None
        self._sharing: set[str] = set()
        """The files of which some entries were held under another."""
        self._record = record
        self._report = report
        self._on_progress = on_progress
        self._queue: list[tuple[Drafter, dict[str, Item]] | _Ending] = []
        self._entries = self._characters = 0
        self._written: dict[str, str] = {}
        self._retired: set[int] = set()

    def add(self, reading: Drafter, batch: dict[str, Item]) -> None:
        self._queue.append((reading, batch))
        self._entries += len(batch)
        self._characters += sum(item.size for item in batch.values())
        if self._entries >= BATCH or self._characters > BATCH_CHARACTERS:
            self.flush()

    def end(self, read: FileRead, reading: Drafter | None, *, replaces: bool) -> None:
        self._queue.append(_Ending(read, reading, replaces))
        if len(self._queue) >= 2 * MOST_FILES:
            self.flush()

    def retire(self, sources: Iterable[str]) -> None:
        for source in sources:
            self.end(FileRead(source, None, is_gone=True), None, replaces=True)
            self._report.gone_files += 1
        self.flush()

    def flush(self) -> None:
        queue, entries = self._queue, self._entries
        self._queue, self._written, self._retired = [], {}, set()
        self._entries = self._characters = 0
        if not queue:
            return
        with self._record.writing() as db:
            drafts: list[Draft] = []
            for part in queue:
                drafts += (
                    self._ended(db, part) if isinstance(part, _Ending) else self._new(db, *part)
                )
            events = self._record.append(drafts)
        self.on_notes([event for event in events if event.kind == Note.KIND])
        self._on_progress(entries)

    def _new(self, db: sqlite3.Connection, reading: Drafter, batch: dict[str, Item]) -> list[Draft]:
        source = reading.source.name
        query = f"SELECT key, seq, source, origin FROM notes WHERE key IN {EACH}"
        held = [row for row in db.execute(query, (each(batch),)) if row[1] not in self._retired]
        own = {key: seq for key, seq, holder, _ in held if holder == source}
        stale = (
            documents.retitled(db, source, {s: batch[k].title for k, s in own.items()})
            if own
            else set()
        )
        # The owner has since said that they wrote it.
        stale |= {
            own[k] for k, *_, was in held if k in own and batch[k].draft.origin == "owner" != was
        }
        holders = {key: holder for key, seq, holder, _ in held if seq not in stale}
        holders |= {key: self._written[key] for key in batch.keys() & self._written.keys()}
        if any(holder != source for holder in holders.values()):
            self._sharing.add(source)
        fresh = {key: item for key, item in batch.items() if key not in holders}
        prints = {item.fingerprint for item in fresh.values()}
        blocks = {item.as_written for item in fresh.values()}
        forgotten = ledger.forgotten(db, prints.union(*blocks))
        gone = {block for block in blocks if not forgotten.isdisjoint(block)}
        new = {
            k: i.draft
            for k, i in fresh.items()
            if not (i.fingerprint in forgotten or i.as_written in gone)
        }
        places = {s: place for k, s in own.items() if s not in stale and (place := batch[k].place)}
        moved = documents.moved(db, source, places) if places else ()
        self._written |= dict.fromkeys(new, source)
        reading.forgotten += len(fresh) - len(new)
        self._report.imported += len(new)
        self._report.known += len(batch) - len(new)
        return [
            *self._superseding(stale),
            *new.values(),
            *[Draft(Placed(moved), "owner")] * bool(moved),
        ]

    def _ended(self, db: sqlite3.Connection, ending: _Ending) -> list[Draft]:
        read, keys = ending.read, ending.reading.keys if ending.reading else ()
        rows = db.execute(
            "SELECT seq, key FROM notes WHERE source = ? AND key NOT NULL", (read.source,)
        )
        gone = [seq for seq, key in rows if key not in keys] if ending.replaces else []
        self._report.skipped += ending.reading.skipped() if ending.reading else []
        read = replace(read, shares=True) if read.source in self._sharing else read
        return [
            *self._superseding(gone),
            *[Draft(read, "owner")] * bool(gone or keys or not ending.reading),
        ]

    def _superseding(self, seqs: Iterable[int]) -> list[Draft]:
        seqs = sorted(set(seqs) - self._retired)
        self._retired.update(seqs)
        self._report.superseded += len(seqs)
        return [Draft(Superseded(tuple(seqs)), "owner")] * bool(seqs)
