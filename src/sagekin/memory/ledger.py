"""What importing must know of the past: files already read, and text that was forgotten."""

import hashlib
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar

import msgspec

from sagekin.record import Erasure, Event, queries
from sagekin.record.database import EACH, each


@dataclass(frozen=True)
class FileRead:
    """A file was imported. `fingerprint` covers its name and bytes, and is None if rows failed."""

    KIND: ClassVar[str] = "file"
    source: str
    fingerprint: str | None
    folders: tuple[str, ...] | None = None
    """From the one that was imported down to its own. None if its structure was not read."""
    root: str | None = None
    """The path or address that was imported. None if an earlier release read it."""
    vouched: str | None = None
    """The fingerprint of its bytes alone, if the owner wrote it."""
    is_export: bool = False
    """Its records stay when it is deleted."""
    shares: bool = False
    """Some of its entries are held under another file, so it is read again if any record goes."""
    is_copy: bool = False
    """It was not read, since a file with its name and bytes had been."""
    former_names: tuple[str, ...] = ()
    """Under which some of its text was forgotten."""
    until: date | None = None
    """The last day for which this reading will do."""
    is_gone: bool = False
    """It was not read at all, but was found to have been deleted, moved or left out."""


_read = msgspec.json.Decoder(FileRead).decode
UNDER = "(source = ?1 OR source > ?1 || '/' AND source < ?1 || '0')"


@dataclass(frozen=True)
class Fingerprints:
    """Keyed hashes: without the agent's key, nobody can test a guess against one."""

    key: bytes

    def of_bytes(self, data: bytes) -> str:
        return hashlib.blake2b(data, key=self.key, digest_size=16).hexdigest()

    def of_text(self, text: str) -> str:
        return self.of_bytes(" ".join(text.casefold().split()).encode())

    def of_reply(self, text: str) -> str:
        """Apart from the others, or a forgotten "Yes." would keep every "Yes." out of imports."""
        return self.of_text(f"\0 {text}")


class LedgerView:
    name = "ledger"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS files")
        db.execute("DROP TABLE IF EXISTS forgotten")
        db.execute(
            "CREATE TABLE files"
            " (seq INTEGER PRIMARY KEY, source TEXT, fingerprint TEXT, root TEXT, vouched TEXT)"
        )
        db.execute("CREATE INDEX vouched_files ON files (vouched) WHERE vouched NOT NULL")
        db.execute("CREATE INDEX files_by_source ON files (source)")
        db.execute("CREATE INDEX files_by_fingerprint ON files (fingerprint)")
        db.execute("CREATE TABLE forgotten (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(FileRead):
                read = event.read(FileRead)
                root = None if read.is_gone else read.root or read.source.rpartition("/")[0]
                row = (
                    event.seq,
                    read.source,
                    None if read.is_copy else read.fingerprint,
                    root,
                    read.vouched,
                )
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", row)
            elif event.holds(Erasure):
                prints = event.read(Erasure).fingerprints
                db.executemany("REPLACE INTO forgotten VALUES (?)", zip(prints))

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM files WHERE seq IN {EACH}", (each(e.seq for e in events),))


def forgotten(db: sqlite3.Connection, fingerprints: Iterable[str]) -> set[str]:
    rows = db.execute(f"SELECT * FROM forgotten WHERE fingerprint IN {EACH}", (each(fingerprints),))
    return {fingerprint for (fingerprint,) in rows}


def all_forgotten(db: sqlite3.Connection) -> set[str]:
    return {fingerprint for (fingerprint,) in db.execute("SELECT * FROM forgotten")}


def last_reads(db: sqlite3.Connection, root: str) -> dict[str, tuple[int, FileRead]]:
    """Of each file at or under `root` that has not gone, with the event's seq."""
    query = f"SELECT max(seq) FROM files WHERE {UNDER} GROUP BY source"
    events = queries.get(db, [seq for (seq,) in db.execute(query, (root.rstrip("/"),))])
    reads = ((event.seq, _read(event.body or "")) for event in events)
    return {read.source: (seq, read) for seq, read in reads if not read.is_gone}


def newest_notes(db: sqlite3.Connection, root: str) -> dict[str, int]:
    """For each file at or under `root` that has any in recall."""
    query = f"SELECT source, max(seq) FROM notes WHERE {UNDER} GROUP BY source"
    return dict(db.execute(query, (root.rstrip("/"),)))


def held_as(db: sqlite3.Connection, fingerprint: str) -> list[str]:
    """The files that had this name and these bytes when they were last read."""
    rows = db.execute(
        "SELECT source FROM files f WHERE fingerprint = ?"
        " AND seq = (SELECT max(seq) FROM files WHERE source = f.source)",
        (fingerprint,),
    )
    return [source for (source,) in rows]


def was_vouched_for(db: sqlite3.Connection, content: str) -> bool:
    """Whether the owner has said of a file with these very bytes that they wrote it."""
    return bool(db.execute("SELECT 1 FROM files WHERE vouched = ?", (content,)).fetchone())


def roots(db: sqlite3.Connection) -> dict[str, tuple[int, int, int]]:
    """Each path that was imported, with its files, their records, and its last read's seq."""
    rows = db.execute(
        "SELECT root, count(*), sum((SELECT count(*) FROM notes WHERE source = f.source)), max(seq)"
        " FROM files f WHERE seq IN (SELECT max(seq) FROM files GROUP BY source) AND root NOT NULL"
        " GROUP BY root"
    )
    return {root: (files, records, seq) for root, files, records, seq in rows}


def has_lost_notes(db: sqlite3.Connection, source: str) -> bool:
    """Whether any record was erased that a release wrote for this file, one file at a time."""
    rows = db.execute(
        "SELECT (SELECT coalesce(max(seq), 0) FROM files WHERE seq < f.seq), seq FROM files f"
        " WHERE source = ?",
        (source,),
    )
    between = (queries.get(db, range(before + 1, seq)) for before, seq in rows.fetchall())
    return any(event.kind == "note" and not event.body for events in between for event in events)


def reads_under(db: sqlite3.Connection, root: str) -> list[int]:
    return [
        seq for (seq,) in db.execute(f"SELECT seq FROM files WHERE {UNDER}", (root.rstrip("/"),))
    ]
