"""What importing must know of the past: files already read, and text that was forgotten."""

import hashlib
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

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
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS files")
        db.execute("DROP TABLE IF EXISTS forgotten")
        db.execute("CREATE TABLE files (seq INTEGER PRIMARY KEY, source TEXT, fingerprint TEXT)")
        db.execute("CREATE INDEX files_by_source ON files (source)")
        db.execute("CREATE INDEX files_by_fingerprint ON files (fingerprint)")
        db.execute("CREATE TABLE forgotten (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(FileRead):
                read = event.read(FileRead)
                row = (event.seq, read.source, read.fingerprint)
                db.execute("INSERT INTO files VALUES (?, ?, ?)", row)
            elif event.holds(Erasure):
                prints = event.read(Erasure).fingerprints
                db.executemany("REPLACE INTO forgotten VALUES (?)", zip(prints))

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM files WHERE seq IN {EACH}", (each(e.seq for e in events),))


def forgotten(db: sqlite3.Connection, fingerprints: Iterable[str]) -> set[str]:
    rows = db.execute(f"SELECT * FROM forgotten WHERE fingerprint IN {EACH}", (each(fingerprints),))
    return {fingerprint for (fingerprint,) in rows}


def is_known(db: sqlite3.Connection, source: str, fingerprint: str) -> bool:
    """Whether this is how the file stood when last read here or, if it is new here, elsewhere."""
    query = "SELECT fingerprint FROM files WHERE source = ? ORDER BY seq DESC LIMIT 1"
    if last := db.execute(query, (source,)).fetchone():
        return bool(last[0] == fingerprint)
    return bool(
        db.execute(
            "SELECT 1 FROM files f WHERE fingerprint = ?"
            " AND seq = (SELECT max(seq) FROM files WHERE source = f.source)",
            (fingerprint,),
        ).fetchone()
    )


def lacks_structure(db: sqlite3.Connection, source: str) -> bool:
    """Whether the file was last read by a release that kept no lines, properties or cells."""
    rows = db.execute("SELECT seq FROM files WHERE source = ? ORDER BY seq DESC LIMIT 1", (source,))
    last = queries.get(db, [seq for (seq,) in rows])
    return any(event.read(FileRead).folders is None for event in last)
