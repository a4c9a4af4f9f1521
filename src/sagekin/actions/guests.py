"""The acts of other agents, which run them themselves and let us rule on and record them."""

from dataclasses import dataclass
from datetime import UTC, timedelta
from typing import Any, ClassVar

from sagekin.actions.acts import MAX_RATE, Ruling, ToolUsage
from sagekin.record import Event, Record

NO_HISTORY = 50
"""The law's `trust` in a tool that has no outcomes of ours."""


@dataclass(frozen=True)
class GuestAct:
    """`tool` is the guest's name for it, and `ours` the law's. No `ruling` means no opinion."""

    KIND: ClassVar[str] = "guest-act"
    guest: str
    call: str
    tool: str
    args: dict[str, Any]
    ours: str
    ruling: Ruling | None = None


@dataclass(frozen=True)
class GuestOutcome:
    """Its parent is the act. What the tool returned may be private, so only its hash is kept."""

    KIND: ClassVar[str] = "guest-outcome"
    failed: bool
    digest: str
    error: str = ""


def guest_usage(record: Record, tool: str) -> ToolUsage:
    now = record.clock().astimezone(UTC)
    with record.reading() as db:
        minute, hour = db.execute(
            "SELECT total(written > ?), count(*) FROM (SELECT written, body FROM events"
            f" WHERE kind = ? ORDER BY seq DESC LIMIT {5 * MAX_RATE}) WHERE written > ?"
            " AND json_extract(body, '$.ours') = ?"
            " AND json_extract(body, '$.ruling.verdict') != 'deny'",
            (
                *((now - timedelta(minutes=1)).isoformat(), GuestAct.KIND),
                *((now - timedelta(hours=1)).isoformat(), tool),
            ),
        ).fetchone()
    return ToolUsage(NO_HISTORY, int(minute), min(hour, MAX_RATE))


def seq_of(record: Record, call: str) -> int | None:
    """Among the newest, since an outcome follows soon after its act."""
    with record.reading() as db:
        row = db.execute(
            "SELECT seq FROM (SELECT seq, body FROM events WHERE kind = ? ORDER BY seq DESC"
            f" LIMIT {MAX_RATE}) WHERE json_extract(body, '$.call') = ?",
            (GuestAct.KIND, call),
        ).fetchone()
    return row[0] if row else None


def outcome_of(record: Record, act: int) -> Event | None:
    with record.reading() as db:
        row = db.execute(
            "SELECT seq FROM events WHERE kind = ? AND seq > ? AND parents = ? AND body NOT NULL",
            (GuestOutcome.KIND, act, f"[{act}]"),
        ).fetchone()
    return record.event(row[0]) if row else None
