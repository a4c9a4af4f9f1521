"""Reading the log's own table, for the views and for the other packages.

Each function takes the connection that `Record.reading` gives, or that a view is handed.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from sagekin.record.database import EACH, each
from sagekin.record.events import Event

COLUMNS = "seq, written, time, kind, actor, origin, parents, digest, body"
_ALL = -1
"""As a LIMIT in SQLite."""


def event_from(row: Sequence[Any]) -> Event:
    seq, written, time, kind, actor, origin, parents, digest, body = row
    parents = msgspec.json.decode(parents, type=tuple[int, ...])
    return Event(seq, written, time, kind, actor, origin, parents, digest, body)


def size(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])


def get(db: sqlite3.Connection, seqs: Iterable[int]) -> list[Event]:
    query = f"SELECT {COLUMNS} FROM events WHERE seq IN {EACH} ORDER BY seq"
    return [event_from(row) for row in db.execute(query, (each(seqs),))]


def find(
    db: sqlite3.Connection,
    kind: str,
    *,
    after: int = 0,
    before: int = 1 << 62,
    where: Mapping[str, object] | None = None,
    holding: Sequence[str] = (),
    newest_first: bool = False,
    limit: int = _ALL,
) -> list[Event]:
    """Events of a kind that are not erased, between two seqs.

    `where` gives the values of fields, and `holding` words that the body has, in any case.
    """
    where = where or {}
    tests = _tests(where) + " AND instr(lower(body), lower(?))" * len(holding)
    rows = db.execute(
        f"SELECT {COLUMNS} FROM events WHERE kind = ? AND seq > ? AND seq < ? AND body NOT NULL"
        f"{tests} ORDER BY seq {'DESC' if newest_first else ''} LIMIT ?",
        (kind, after, before, *where.values(), *holding, limit),
    )
    return [event_from(row) for row in rows]


def children(db: sqlite3.Connection, kind: str, parents: Sequence[int]) -> list[Event]:
    """Events of a kind whose first parent is one of these, oldest first. Some may be erased."""
    rows = db.execute(
        f"SELECT {COLUMNS} FROM events WHERE kind = ? AND seq > ?"
        f" AND json_extract(parents, '$[0]') IN {EACH} ORDER BY seq",
        (kind, min(parents, default=1 << 62), each(parents)),
    )
    return [event_from(row) for row in rows]


def count(db: sqlite3.Connection, kind: str, *, after: int) -> int:
    query = "SELECT count(*) FROM events WHERE kind = ? AND seq > ? AND body NOT NULL"
    return int(db.execute(query, (kind, after)).fetchone()[0])


def seqs_of(db: sqlite3.Connection, kind: str) -> list[int]:
    return [seq for (seq,) in db.execute("SELECT seq FROM events WHERE kind = ?", (kind,))]


def kinds_after(db: sqlite3.Connection, seq: int) -> dict[str, int]:
    """Each kind that has been written since, with the seq of its newest event."""
    return dict(db.execute("SELECT kind, seq FROM events WHERE seq > ?", (seq,)))


def field(db: sqlite3.Connection, seq: int, name: str) -> Any:
    """One field of a body, or None if the body is erased."""
    query = f"SELECT {_field(name)} FROM events WHERE seq = ?"
    return db.execute(query, (seq,)).fetchone()[0]


def fields(
    db: sqlite3.Connection,
    kind: str,
    names: Sequence[str] = (),
    *,
    among: int = _ALL,
    since: datetime | None = None,
    where: Mapping[str, object] | None = None,
) -> list[tuple[Any, ...]]:
    """The seq, the time of writing and these fields of each event of a kind, newest first.

    Only the newest `among` of the kind are looked at, which bounds the time that it takes.
    """
    picked, where = ", ".join(map(_field, names)), where or {}
    start = since.astimezone(UTC).isoformat(timespec="milliseconds") if since else ""
    rows = db.execute(
        f"SELECT seq, written, json_array({picked}) FROM (SELECT seq, written, body FROM events"
        " WHERE kind = ? AND body NOT NULL ORDER BY seq DESC LIMIT ?)"
        f" WHERE written >= ?{_tests(where)}",
        (kind, among, start, *where.values()),
    )
    return [(seq, datetime.fromisoformat(at), *msgspec.json.decode(v)) for seq, at, v in rows]


def _field(name: str) -> str:
    return f"json_extract(body, '$.{name}')"


def _tests(where: Mapping[str, object]) -> str:
    return "".join(f" AND {_field(name)} = ?" for name in where)
