"""The acts of other agents, which run them themselves and let us rule on and record them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, Literal

from sagekin.actions.acts import MAX_RATE, Ruling, ToolUsage
from sagekin.actions.tools.protocol import Target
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
class Touch:
    """One thing that a guest's act reaches. Whatever the law denies there is denied."""

    target: Target
    asks: Literal["all", "hazards", "written"] = "all"
    """When the owner is asked: whenever the law would; only where a written rule says so, or the
    file is a hazard; or only where a written rule says so. The rest is the guest's to decide."""
    roams: Target | None = None
    """A folder in which it may touch any file. Our own tools pass over the files that a rule
    keeps back, and a guest's would not."""
    is_sure: bool = True
    """If it only might have this effect, the owner is asked instead of it being denied."""
    ours: str = ""
    """The tool of ours whose rules cover it, if that is not the one that covers the act."""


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
