"""The SQLite file under the record: opening it, its format versions, and its failures in words."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from sagekin.errors import StorageError

BUSY_SECONDS = 120
INDEX_BYTES = 32768
"""What SQLite needs beside the file to read its WAL."""
FIRST_PAUSE, LONGEST_PAUSE = 0.001, 0.05

# The format version is the number of migrations applied. Add to the end; never edit one.
MIGRATIONS: Sequence[tuple[str, Sequence[str]]] = (
    (
        "signed_log",
        (
            "CREATE TABLE migrations (name TEXT PRIMARY KEY)",
            """CREATE TABLE events (
                seq INTEGER PRIMARY KEY, written TEXT NOT NULL, time TEXT NOT NULL,
                kind TEXT NOT NULL, actor TEXT NOT NULL, origin TEXT NOT NULL,
                parents TEXT NOT NULL, digest BLOB NOT NULL, body TEXT, salt BLOB)""",
            "CREATE INDEX events_by_kind ON events (kind)",
            "CREATE INDEX derived_events ON events (seq, parents) WHERE parents != '[]'",
            "CREATE TABLE nodes (id INTEGER PRIMARY KEY, hash BLOB NOT NULL)",
            """CREATE TABLE heads (
                size INTEGER PRIMARY KEY, root BLOB NOT NULL, signature BLOB NOT NULL)""",
            "CREATE TABLE views (name TEXT PRIMARY KEY, version INTEGER, seq INTEGER)",
        ),
    ),
)

# `seq IN {EACH}`, bound to `each(seqs)`, takes any number of values as one parameter.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[int | str]) -> str:
    return msgspec.json.encode(list(values)).decode()


def connect(path: Path) -> sqlite3.Connection:
    """Open or create the file, at the current format version."""
    options = ""
    if not (os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))):
        # A reader of a WAL file must create the WAL's index, unless it knows there is no WAL.
        options = "?mode=ro" if Path(f"{path}-wal").exists() else "?immutable=1"
    elif (
        path.exists()
        and _is_full(path)
        and not _size(f"{path}-wal")
        and _size(f"{path}-shm") < INDEX_BYTES
    ):
        options = "?immutable=1"  # There is no room for that index, and no other process has one.
    with explained(path):
        db = sqlite3.connect(
            path.absolute().as_uri() + options,
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA cache_size = -32000")
            if format_version(db) != len(MIGRATIONS):
                _migrate(db, path)
        except BaseException:
            db.close()
            raise
    return db


def _is_full(path: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(path.parent).free < INDEX_BYTES
    return False


def _size(path: str) -> int:
    with suppress(OSError):
        return Path(path).stat().st_size
    return 0


def attempts() -> Iterator[bool]:
    """Pauses between tries at a lock of another process's. Each says whether it is the last."""
    deadline, pause = time.monotonic() + BUSY_SECONDS, FIRST_PAUSE
    while time.monotonic() < deadline:
        yield False
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
    yield True


@contextmanager
def impatient(db: sqlite3.Connection, seconds: float = 0) -> Iterator[None]:
    """SQLite waits no longer than this for another process."""
    db.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {round(1000 * BUSY_SECONDS)}")


def ran(db: sqlite3.Connection, statement: str, *, must: bool) -> bool:
    """False if another process holds a lock that it needs, unless it `must` run."""
    try:
        with impatient(db):
            db.execute(statement)
    except sqlite3.OperationalError as error:
        if must or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def format_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = format_version(db)
        if version > len(MIGRATIONS):
            raise StorageError(
                f"{path} has format {version}, and this sagekin knows formats up to "
                f"{len(MIGRATIONS)}. Upgrade sagekin; nothing was changed."
            )
        for name, statements in MIGRATIONS[version:]:
            for statement in statements:
                db.execute(statement)
            db.execute("INSERT INTO migrations VALUES (?)", (name,))
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's failures of the machine, as opposed to faults in our SQL, into advice."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        is_cramped = code == sqlite3.SQLITE_READONLY and _is_full(path)
        if is_cramped or code in {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}:
            advice = "The disk is full or failing. Free some space; earlier events are intact."
        elif code in {sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}:
            advice = "The home is read-only. Make it writable, or choose another with --home."
        elif code == sqlite3.SQLITE_BUSY:
            advice = "Another process is still writing to it. Try again when that has finished."
        elif code in {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}:
            advice = "The file is damaged. Restore a backup of the home."
        else:
            raise
        raise StorageError(f"Cannot use {path} ({error}). {advice}") from error
