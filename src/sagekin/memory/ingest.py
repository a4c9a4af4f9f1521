"""Importing: write what is new in each file, and retire what an edit took out of it."""

import hashlib
import lzma
import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from sagekin.errors import InputError
from sagekin.language.times.timestamps import DateOrder
from sagekin.memory import documents, ledger
from sagekin.memory.importers.protocol import Entry, Importer, Skipped, Source
from sagekin.memory.importers.sources import importer_for, sources
from sagekin.memory.ledger import FileRead, Fingerprints
from sagekin.memory.notes import MAX_TEXT, Note, Passage, Placed, Superseded
from sagekin.record import Body, Draft, Record
from sagekin.record.database import EACH, each

BATCH = 4000
BATCH_CHARACTERS = 4_000_000
MAX_FILE_BYTES = 8_000_000_000
SKIPS_LISTED = 50
"""For each file. The rest are counted."""
# zipfile raises RuntimeError for a method that it lacks.
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass
class ImportReport:
    imported: int = 0
    known: int = 0
    """Entries that the record held, or had forgotten, already."""
    unchanged_files: int = 0
    superseded: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class _Item(NamedTuple):
    fingerprint: str
    """Of the entry's text."""
    as_written: frozenset[str]
    """Those of the lines that it was made from."""
    draft: Draft
    title: str | None
    place: tuple[int | None, bool] | None
    """Its line, and whether it states its date. None for a plain dated message."""


class Ingest:
    """One run of `import`. It commits as it goes, so one that is interrupted can be run again."""

    def __init__(
        self,
        record: Record,
        fingerprints: Fingerprints,
        *,
        mine: bool,
        date_order: DateOrder | None,
        on_progress: Callable[[int], object],
    ) -> None:
        self._record = record
        self._fingerprints = fingerprints
        self._mine = mine
        self._date_order = date_order
        self._on_progress = on_progress
        self._report = ImportReport()

    def run(self, paths: Iterable[Path], *, named: bool) -> ImportReport:
        paths = [path.expanduser().resolve() for path in paths]
        if missing := [str(path) for path in paths if not path.exists()]:
            raise InputError(f"There is no file or folder {', '.join(missing)}. Check the path.")
        for path in paths:
            for source in sources(path, self._record.path.parent.resolve()):
                if isinstance(source, Skipped):
                    self._report.skipped.append(source)
                    continue
                try:
                    dated = replace(source, date_order=self._date_order)
                    importer = importer_for(dated, named=named and source.name == str(path))
                    above = source.path.parts[:-1]
                    self._file(dated, importer, above[len(path.parts) - 1 :] or above[-1:])
                except UnicodeDecodeError:
                    self._skip(source, "it is not UTF-8 text; save it as UTF-8")
                except InputError as error:
                    self._skip(source, str(error))
                except UNREADABLE as error:
                    self._skip(source, f"it cannot be read ({error})")
        return self._report

    def _skip(self, source: Source, reason: str) -> None:
        self._report.skipped.append(Skipped(source.name, reason))

    def _file(self, source: Source, importer: Importer, folders: tuple[str, ...]) -> None:
        if source.size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**9} GB")
        with source.open() as file:
            content = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
        fingerprint = self._fingerprints.of_bytes(content + source.path.name.encode())
        with self._record.reading() as db:
            is_bare = importer.supersedes and ledger.lacks_structure(db, source.name)
            is_owed = is_bare or _was_cut_off(db, source)
            if ledger.is_known(db, source.name, fingerprint) and not is_owed:
                self._report.unchanged_files += 1
                return
            # A file that is imported alone stays in the folders that it came with.
            folders = max(folders, documents.folders_of(db, source.name), key=len)
        reading = _Reading(source, importer, self._fingerprints, self._mine)
        try:
            for batch in reading.batches():
                self._write(batch, reading)
        finally:
            self._report.skipped += reading.skipped()
        if not (reading.keys or reading.failures):
            self._skip(source, "it holds no text")
        with self._record.writing() as db:
            gone: tuple[int, ...] = ()
            # A file of which nothing could be read is broken, not emptied.
            if importer.supersedes and (reading.keys or not reading.failures):
                rows = db.execute(
                    "SELECT seq, key FROM notes WHERE source = ? AND key NOT NULL", (source.name,)
                )
                gone = tuple(seq for seq, key in rows if key not in reading.keys)
            if gone or reading.keys:
                whole = FileRead(source.name, None if reading.failures else fingerprint, folders)
                bodies: list[Body] = [Superseded(gone), whole] if gone else [whole]
                self._record.append([Draft(body, "owner") for body in bodies])
        self._report.superseded += len(gone)

    def _write(self, batch: dict[str, _Item], reading: "_Reading") -> None:
        with self._record.writing() as db:
            held = db.execute(f"SELECT key, seq FROM notes WHERE key IN {EACH}", (each(batch),))
            known = dict(held)
            titles = {seq: batch[key].title for key, seq in known.items()}
            if stale := documents.retitled(db, reading.source.name, titles):
                self._record.add(Draft(Superseded(tuple(sorted(stale))), "owner"))
                known = {key: seq for key, seq in known.items() if seq not in stale}
            fresh = [item for key, item in batch.items() if key not in known]
            forgotten = ledger.forgotten(db, (item.fingerprint for item in fresh))
            blocks = {item.as_written for item in fresh if item.as_written}
            gone = {block for block in blocks if ledger.forgotten(db, block)}
            new = [
                i.draft for i in fresh if not (i.fingerprint in forgotten or i.as_written in gone)
            ]
            places = {seq: place for key, seq in known.items() if (place := batch[key].place)}
            moved = documents.moved(db, reading.source.name, places)
            self._record.append([*new, Draft(Placed(moved), "owner")] if moved else new)
        reading.forgotten += len(fresh) - len(new)
        self._report.superseded += len(stale)
        self._report.imported += len(new)
        self._report.known += len(batch) - len(new)
        self._on_progress(len(batch))


def _was_cut_off(db: sqlite3.Connection, source: Source) -> bool:
    """Whether it has entries from a reading that never ended, and so maybe of another version."""
    return bool(
        db.execute(
            "SELECT 1 FROM notes WHERE source = ?1 AND key NOT NULL"
            " AND seq > (SELECT coalesce(max(seq), 0) FROM files WHERE source = ?1)",
            (source.name,),
        ).fetchone()
    )


class _Reading:
    """One pass over a file, which gives each entry a key that a later pass would give it too."""

    def __init__(
        self, source: Source, importer: Importer, fingerprints: Fingerprints, mine: bool
    ) -> None:
        self.keys: Counter[str] = Counter()
        self.failures = 0
        self.forgotten = 0
        self._listed: list[Skipped] = []
        self.source = source
        self._importer = importer
        self._fingerprints = fingerprints
        self._mine = mine
        # Every row of a table has the same lines.
        self._written = lru_cache(1)(lambda texts: frozenset(map(fingerprints.of_text, texts)))

    def batches(self) -> Iterator[dict[str, _Item]]:
        """Each holds entries by their keys."""
        batch, size = {}, 0
        try:
            for entry in self._importer.read(self.source):
                if isinstance(entry, Entry) and len(entry.text) > MAX_TEXT:
                    entry = self.source.skip(entry.ref or "", f"over {MAX_TEXT:,} characters")
                if isinstance(entry, Skipped):
                    self.failures += 1
                    self._listed += [entry][: SKIPS_LISTED - len(self._listed)]
                    continue
                key = self._key(entry)
                batch[key] = self._item(entry, key)
                size += len(entry.text)
                if len(batch) == BATCH or size > BATCH_CHARACTERS:
                    yield batch
                    batch, size = {}, 0
        except InputError:
            yield batch  # Keep what came before the damage.
            raise
        yield batch

    def skipped(self) -> list[Skipped]:
        counts = {
            "more parts could not be read": self.failures - len(self._listed),
            "left out, having been forgotten": self.forgotten,
        }
        name = self.source.name
        return self._listed + [Skipped(name, f"{n:,} {what}") for what, n in counts.items() if n]

    def _key(self, entry: Entry) -> str:
        # A dated row or turn is the same in any file. A paragraph belongs to its own.
        portable = not self._importer.supersedes or (entry.time and not entry.title)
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

    def _item(self, entry: Entry, key: str) -> _Item:
        source, thread = self.source, entry.thread
        if thread is not None and self._importer.supersedes:
            thread = f"{source.name}#{thread}"  # Thread "1" of one file is not that of another.
        note = Note(
            text=entry.text,
            speaker=entry.speaker,
            title=entry.title,
            thread=thread,
            source=source.name,
            ref=entry.ref,
            key=key,
        )
        place = (entry.line, bool(entry.time)) if entry.line or not entry.time else None
        if place:
            note = Passage(
                **vars(note),
                line=place[0],
                dated=place[1],
                fields=entry.fields,
                is_row=entry.is_row,
            )
        origin = "owner" if self._mine and entry.origin == "document" else entry.origin
        fingerprint = self._fingerprints.of_text(entry.text)
        draft = Draft(note, origin, time=entry.time or source.modified)
        return _Item(fingerprint, self._written(entry.as_written), draft, entry.title, place)
