"""The acts of other agents, which run them themselves and let us rule on and record them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from sagekin.actions.acts import MAX_RATE, Ruling, ToolUsage
from sagekin.record import Event, Record, queries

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
    now = record.clock()
    with record.reading() as db:
        rows = queries.fields(
            db,
            GuestAct.KIND,
            ("ruling.verdict",),
            among=5 * MAX_RATE,
            since=now - timedelta(hours=1),
            where={"ours": tool},
        )
    times = [at for _, at, verdict in rows if verdict in {"allow", "ask"}]
    in_a_minute = sum(now - at < timedelta(minutes=1) for at in times)
    return ToolUsage(NO_HISTORY, in_a_minute, min(len(times), MAX_RATE))


def seq_of(record: Record, call: str) -> int | None:
    """Among the newest, since an outcome follows soon after its act."""
    with record.reading() as db:
        rows = queries.fields(db, GuestAct.KIND, among=MAX_RATE, where={"call": call})
    return rows[0][0] if rows else None


def outcome_of(record: Record, act: int) -> Event | None:
    with record.reading() as db:
        return next((e for e in queries.children(db, GuestOutcome.KIND, [act]) if e.body), None)
