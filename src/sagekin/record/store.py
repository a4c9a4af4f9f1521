"""The record: appending, reading and erasing events, and keeping the views in step."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

import msgspec

from sagekin.errors import ForgottenError, InputError, StorageError
from sagekin.record import database, queries
from sagekin.record.checkpoint import Checkpoint, log_name
from sagekin.record.database import EACH, each
from sagekin.record.events import (
    B,
    Birth,
    Body,
    Draft,
    Erasure,
    Event,
    Rotation,
    Succession,
    body_digest,
)
from sagekin.record.merkle import Frontier
from sagekin.record.queries import COLUMNS, event_from
from sagekin.record.signatures import Keyring, Signer

PAGE = 4096
DRAIN_SECONDS = 0.02


class View(Protocol):
    """Tables that are a pure function of the log, updated in the log's own transactions."""

    name: str
    version: int
    """A view stored at another version is rebuilt when the record opens."""

    def reset(self, db: sqlite3.Connection) -> None:
        """Drop the tables, and create them empty."""

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        """Take in the next events, whatever their kind. Some may have been erased."""

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        """Become what a replay would give without these bodies, which are about to go."""


class Record:
    """One log, shared safely by threads and processes."""

    def __init__(
        self, path: Path, keys: Keyring, views: Sequence[View], clock: Callable[[], datetime]
    ) -> None:
        self.path = path
        self.clock = clock
        self.censor: Callable[[bytes], bytes] = lambda body: body
        """Every body passes through this on its way in, so that no secret is ever written."""
        self._keys = keys
        self._handing_over: bytes | None = None
        self._views = views
        self._lock = threading.RLock()
        self._db = database.connect(path)
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        with self.reading() as db:
            current = all(self._position(db, view) == self.size for view in self._views)
        if not current:
            with self.writing() as db:
                self._catch_up(db)
                if not db.execute("SELECT 1 FROM nodes").fetchone():
                    birth = Birth(self.signer.public_key.hex())
                    self.add(Draft(birth, "agent", actor="agent"))

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent snapshot of the log and its views."""
        with self._lock, database.explained(self.path):
            if self._db.in_transaction:
                yield self._db
                return
            with self._db:
                self._db.execute("BEGIN")
                yield self._db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """The write lock. All that is appended inside commits together, or not at all.

        It waits for another process outside our own lock, so that other threads go on reading.
        """
        for last in database.attempts():
            with self._lock, database.explained(self.path):
                if self._db.in_transaction:
                    yield self._db
                    return
                with self._db:
                    if database.ran(self._db, "BEGIN IMMEDIATE", must=last):
                        yield self._db
                        return

    # Writing

    def add(self, draft: Draft) -> Event:
        return self.append([draft])[0]

    def append(self, drafts: Sequence[Draft]) -> list[Event]:
        """Write the events under one signature. They are on disk when this returns."""
        if not drafts:
            return []
        with self.writing() as db:
            self._catch_up(db)
            name, signer = self.name, self.signer
            tree = self._signed_frontier(db, signer)
            parents = self.get(seq for draft in drafts for seq in draft.parents)
            if erased := [parent.seq for parent in parents if parent.body is None]:
                raise ForgottenError(f"#{erased[0]} was just forgotten, so this is not kept.")
            now = self.clock()
            written = now.astimezone(UTC).isoformat(timespec="milliseconds")
            events, rows, nodes = [], [], []
            for draft in drafts:
                salt, body = os.urandom(16), self.censor(_encode(draft.body))
                time = (draft.time or now).isoformat(timespec="seconds")
                header = (tree.size + 1, written, time, draft.body.KIND, draft.actor, draft.origin)
                event = Event(*header, draft.parents, body_digest(salt, body), body.decode())
                events.append(event)
                rows.append((*header, each(event.parents), event.digest, event.body, salt))
                for level, index, digest in tree.add(event.leaf()):
                    nodes.append((node_id(level, index), digest))
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            db.executemany("INSERT INTO nodes VALUES (?, ?)", nodes)
            head = Checkpoint.sign(name, tree.size, tree.root(), signer)
            db.execute("INSERT INTO heads VALUES (?, ?, ?)", (head.size, head.root, head.signature))
            for view in self._views:
                view.apply(db, events)
            db.execute(
                f"UPDATE views SET seq = ? WHERE name IN {EACH}",
                (tree.size, each(view.name for view in self._views)),
            )
        return events

    def _signed_frontier(self, db: sqlite3.Connection, signer: Signer) -> Frontier:
        """Refuse to extend a tree that we did not sign: a new signature would launder it."""
        if not db.execute("SELECT 1 FROM nodes").fetchone():
            return Frontier()
        head = self.head()
        # Within a rotation, and never after it commits, the last head is the old key's.
        head.verify(self._handing_over or signer.public_key)
        tree = Frontier.of(self.node, head.size)
        if head.size != self.size or tree.root() != head.root:
            raise StorageError(
                f"{self.path} no longer matches its signature, so nothing more is written to it. "
                "`sagekin verify` names the first bad event."
            )
        return tree

    def rotate(self, public_key: bytes) -> None:
        """Hand the log to another key of the keyring."""
        with self.writing():
            self._handing_over = self.signer.public_key
            try:
                self.add(Draft(Rotation(public_key.hex()), "owner"))
                self.add(Draft(Succession(), "agent", "agent"))
            finally:
                self._handing_over = None

    def erase(self, seqs: Sequence[int], fingerprints: Sequence[str] = ()) -> None:
        """Drop these bodies and their salts. Call `scrub` once the transaction has ended."""
        with self.writing() as db:
            self._catch_up(db)
            events = self.get(seqs)
            for view in self._views:
                view.forget(db, events)
            db.execute(
                f"UPDATE events SET body = NULL, salt = NULL WHERE seq IN {EACH}", (each(seqs),)
            )
            self.add(Draft(Erasure(tuple(seqs), tuple(fingerprints)), "owner"))

    def scrub(self) -> None:
        """Rewrite the file and empty the WAL, so that no old page keeps what was erased."""
        db = self._db
        for last in database.attempts():
            with self._lock, database.explained(self.path):
                if database.ran(db, "VACUUM", must=last):
                    break
        for _ in database.attempts():
            # While it waits it holds writers off, which lets short reads drain.
            with self._lock, database.explained(self.path), database.impatient(db, DRAIN_SECONDS):
                busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not busy:
                return
        raise StorageError(
            "The text is erased, but another process is reading old pages that still hold "
            "it. When that has finished, run `sagekin rebuild` to clear them."
        )

    def copy_into(self, other: sqlite3.Connection) -> None:
        with self._lock:
            self._db.backup(other)

    # Views

    def rebuild(self) -> None:
        with self.writing() as db:
            db.execute("DELETE FROM views")
            self._catch_up(db)

    def _position(self, db: sqlite3.Connection, view: View) -> int | None:
        row = db.execute(
            "SELECT seq FROM views WHERE name = ? AND version = ?", (view.name, view.version)
        ).fetchone()
        return row[0] if row else None

    def _catch_up(self, db: sqlite3.Connection) -> None:
        """Bring each view past another program's writes. A missed erasure takes a whole replay."""
        size = self.size
        for view in self._views:
            if (at := self._position(db, view)) != size:
                erasures = self.last(1, Erasure.KIND)
                if not at or at > size or any(event.seq > at for event in erasures):
                    view.reset(db)
                    at = 0
                for page in self.pages(after=at):
                    view.apply(db, page)
                db.execute("REPLACE INTO views VALUES (?, ?, ?)", (view.name, view.version, size))

    # Reading

    @property
    def size(self) -> int:
        with self.reading() as db:
            return queries.size(db)

    @property
    def signer(self) -> Signer:
        if lineage := self.lineage():
            self._keys.follow(lineage[-1][1])
        return self._keys

    def lineage(self) -> list[tuple[int, bytes]]:
        """Each key that the log has had, with the seq of the event that named it."""
        events = self._select("kind IN (?, ?) ORDER BY seq", Birth.KIND, Rotation.KIND)
        try:
            named = [(e.seq, msgspec.json.decode(e.body or "", type=Rotation)) for e in events]
            return [(seq, bytes.fromhex(body.public_key)) for seq, body in named]
        except ValueError:
            return []  # Someone edited the file, and `verify` says where.

    def key_at(self, size: int) -> bytes:
        """The key that signs the head of the first `size` events."""
        keys = [key for seq, key in self.lineage() if seq < max(size, 2)]
        return keys[-1] if keys else self._keys.public_key

    @property
    def name(self) -> str:
        return log_name(self.key_at(1))

    def head(self) -> Checkpoint:
        with self.reading() as db:
            row = db.execute("SELECT * FROM heads ORDER BY size DESC LIMIT 1").fetchone()
        if row is None:
            raise StorageError(f"{self.path} has lost its signatures. Restore a backup.")
        return Checkpoint(self.name, *row)

    def node(self, level: int, index: int) -> bytes:
        with self.reading() as db:
            row = db.execute("SELECT hash FROM nodes WHERE id = ?", (node_id(level, index),))
            return bytes((row.fetchone() or [b""])[0])

    def event(self, seq: int) -> Event:
        if not (0 < seq <= self.size and (found := self.get([seq]))):
            raise InputError(f"There is no event #{seq}. `sagekin log` lists them.")
        return found[0]

    def get(self, seqs: Iterable[int]) -> list[Event]:
        with self.reading() as db:
            return queries.get(db, seqs)

    def last(self, count: int, *kinds: str, before: int | None = None) -> list[Event]:
        """The newest events, of any kind or of those given, oldest first."""
        end = before or self.size + 1
        if not kinds:
            return self._select("seq < ? ORDER BY seq DESC LIMIT ?", end, count)[::-1]
        # One query a kind walks the index backwards; one for all kinds would sort every row.
        query = "kind = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        found = [event for kind in kinds for event in self._select(query, kind, end, count)]
        return sorted(found, key=lambda event: event.seq)[-count:]

    def latest(self, kind: type[B]) -> B | None:
        found = self._select("kind = ? AND body NOT NULL ORDER BY seq DESC LIMIT 1", kind.KIND)
        return found[0].read(kind) if found else None

    def pages(self, kind: str | None = None, after: int = 0) -> Iterator[list[Event]]:
        """The whole log in order, or all of one kind, a page at a time."""
        where, kinds = ("kind = ? AND ", [kind]) if kind else ("", [])
        while page := self._select(f"{where}seq > ? ORDER BY seq LIMIT {PAGE}", *kinds, after):
            yield page
            after = page[-1].seq

    def with_descendants(self, seqs: Iterable[int]) -> list[int]:
        """These events, and everything derived from them at any remove."""
        found = set(seqs)
        with self.reading() as db:
            for seq, parents in db.execute(
                "SELECT seq, parents FROM events WHERE parents != '[]' AND seq > ? ORDER BY seq",
                (min(found, default=0),),
            ):
                if not found.isdisjoint(msgspec.json.decode(parents)):
                    found.add(seq)
        return sorted(found)

    def _select(self, where: str, *values: object) -> list[Event]:
        with self.reading() as db:
            rows = db.execute(f"SELECT {COLUMNS} FROM events WHERE {where}", values)
            return [event_from(row) for row in rows]


def node_id(level: int, index: int) -> int:
    """Numbers subtrees in the order they are completed, so that the table only grows at its end."""
    return (index + 1 << level) * 64 + level


def _encode(body: Body) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text is not valid Unicode at character {error.start}. Convert it to UTF-8."
        ) from None
