"""An act as the record holds it: intent, decision, approval and outcome, and the view of them."""

import hashlib
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Literal, TypeVar

import msgspec

from sagekin.actions.tools.protocol import Result, Target
from sagekin.errors import InputError
from sagekin.record import Body, Draft, Event, Origin, Record, queries
from sagekin.record.database import EACH, each
from sagekin.record.events import is_foreign

Verdict = Literal["allow", "ask", "deny"]
Status = Literal["done", "failed", "denied", "pending", "unknown", "undone"]
PEER, MEMBER = "peer", "member"
"""Who asks, when it is another agent: one that the owner connected, or one of the society."""
TRUST_WINDOW = 50
MAX_RATE = 1000
"""Uses are counted up to this."""
CLOCK_SLACK = timedelta(hours=1)
"""An act from further in the future was made while the clock was wrong, and counts as long past."""
_B = TypeVar("_B", bound=Body)


@dataclass(frozen=True)
class Intent:
    """`number` is its seq in the agent's record. `task` is the message that it serves."""

    KIND: ClassVar[str] = "act"
    tool: str
    args: dict[str, Any]
    asker: str = "owner"
    origin: Origin = "agent"
    task: int | None = None
    number: int = 0
    mode: str = "wake"
    doubt: str = ""
    """Why the agent has little confidence in it, if so."""

    @property
    def tainted(self) -> bool:
        return is_foreign(self.origin)

    def digest(self, targets: Sequence[Target]) -> str:
        """What decisions and approvals are bound to."""
        bound = msgspec.json.encode([self, targets], order="deterministic")
        return hashlib.sha256(bound).hexdigest()


@dataclass(frozen=True)
class Ruling:
    """What the law says, by which rule, and what the owner can do next."""

    verdict: Verdict
    rule: str
    reason: str = ""
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class Decision(Ruling):
    """A ruling on one act, signed by the gate. `law` is the hash of the law in force."""

    KIND: ClassVar[str] = "decision"
    targets: tuple[Target, ...]
    law: str
    digest: str
    expires: datetime
    approved: bool = False
    signature: str = ""


@dataclass(frozen=True)
class Approval:
    """The owner's yes or no, signed with the owner's key."""

    KIND: ClassVar[str] = "approval"
    granted: bool
    digest: str
    expires: datetime
    signature: str = ""


@dataclass(frozen=True, kw_only=True)
class Outcome(Result):
    KIND: ClassVar[str] = "outcome"
    seconds: float


@dataclass(frozen=True)
class Undo:
    """The owner's order to take an act back, written before anything is."""

    KIND: ClassVar[str] = "undo"
    digest: str
    signature: str = ""


@dataclass(frozen=True)
class Undone:
    KIND: ClassVar[str] = "undone"


@dataclass(frozen=True)
class Act:
    """An act and what has come of it. It is `unknown` if it began and no outcome was written."""

    status: Status
    time: str
    intent: Intent
    decision: Decision | None
    approval: Approval | None
    outcome: Outcome | None

    @property
    def seq(self) -> int:
        return self.intent.number

    @property
    def tool(self) -> str:
        return self.intent.tool

    @property
    def args(self) -> dict[str, Any]:
        return self.intent.args

    @property
    def result(self) -> str | None:
        return self.outcome.text if self.outcome else None

    @property
    def rule(self) -> str | None:
        return self.decision.rule if self.decision else None

    @property
    def reason(self) -> str:
        if self.status == "unknown":
            return "It has no outcome: it is still running, or was cut off. It is not repeated."
        if self.approval and not self.approval.granted:
            return "The owner said no."
        if self.status == "denied" and self.decision and self.decision.verdict == "ask":
            return "Nobody approved it in time."
        doubt = self.intent.doubt * (self.status == "pending")
        return f"{self.decision.reason} {doubt}".strip() if self.decision else ""

    @property
    def advice(self) -> str:
        if self.status == "pending":
            return f"Run `sagekin approve {self.seq}` or `sagekin deny {self.seq}`."
        if self.status == "denied" and self.decision:
            return self.decision.advice if self.decision.verdict == "deny" else "Ask for it again."
        return ""


# Each of these has the intent's event as its first parent, and a column named for its kind.
_STEPS = (Decision.KIND, Approval.KIND, Outcome.KIND, Undone.KIND)


class ActsView:
    """An act is dropped once any step of it is erased: what is left must not look unfinished."""

    name = "acts"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS acts")
        db.execute(
            """CREATE TABLE acts (
                number INTEGER PRIMARY KEY, act INTEGER UNIQUE, tool TEXT, task INTEGER,
                state TEXT, time REAL, decision INTEGER, approval INTEGER, outcome INTEGER,
                undone INTEGER)"""
        )
        db.execute("CREATE INDEX acts_by_tool ON acts (tool, time, state)")
        db.execute("CREATE INDEX acts_by_state ON acts (state, time)")
        db.execute("CREATE INDEX acts_by_task ON acts (task) WHERE task NOT NULL")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Intent):
                intent = event.read(Intent)
                db.execute(
                    "INSERT INTO acts (number, act, tool, task, state, time)"
                    " VALUES (?, ?, ?, ?, 'unknown', ?)",
                    (intent.number, event.seq, intent.tool, intent.task, event.when.timestamp()),
                )
            elif event.kind in _STEPS and event.body is None:
                self.forget(db, [event])
            elif event.kind in _STEPS:
                db.execute(
                    f"UPDATE acts SET {event.kind} = ?, state = ? WHERE act = ?",
                    (event.seq, _state_after(event), event.parents[0]),
                )

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        intents = (e.parents[0] if e.kind in _STEPS else e.seq for e in events)
        db.execute(f"DELETE FROM acts WHERE act IN {EACH}", (each(intents),))


def _state_after(event: Event) -> Status:
    if event.kind == Decision.KIND:
        states: dict[Verdict, Status] = {"allow": "unknown", "ask": "pending", "deny": "denied"}
        return states[event.read(Decision).verdict]
    if event.kind == Approval.KIND:
        return "unknown" if event.read(Approval).granted else "denied"
    if event.kind == Outcome.KIND:
        return "failed" if event.read(Outcome).failed else "done"
    return "undone"


@dataclass(frozen=True)
class ToolUsage:
    """A tool's past, as the law sees it."""

    trust: int
    uses_last_minute: int
    uses_last_hour: int


class Acts:
    """Reading acts from a record, and adding to them."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def get(self, number: int) -> Act:
        if not (0 < number < 1 << 63 and (found := self._select("number = ?", number))):
            raise InputError(f"#{number} is not an act. `sagekin acts` lists them.")
        return found[0]

    def last(self, count: int) -> list[Act]:
        return self._select("1 ORDER BY number DESC LIMIT ?", count)[::-1]

    def of_task(self, task: int) -> list[Act]:
        return self._select("task = ? ORDER BY number", task)

    def in_state(self, state: Status, since: float = 0) -> list[Act]:
        """`pending` here includes those whose time has run out since."""
        return self._select("state = ? AND time >= ? ORDER BY number", state, since)

    def seq_of(self, number: int, step: type[Body]) -> int | None:
        """Where this record holds that step of the act."""
        with self._record.reading() as db:
            row = db.execute(f"SELECT {step.KIND} FROM acts WHERE number = ?", (number,)).fetchone()
        return row[0] if row else None

    def status_at(self, seq: int) -> Status | None:
        """As it was last written, of the act whose intent is this event."""
        with self._record.reading() as db:
            row = db.execute("SELECT state FROM acts WHERE act = ?", (seq,)).fetchone()
        return row[0] if row else None

    def state_of(self, number: int) -> Status | None:
        """As it was last written. None if it has been forgotten."""
        with self._record.reading() as db:
            row = db.execute("SELECT state FROM acts WHERE number = ?", (number,)).fetchone()
        return row[0] if row else None

    def done_since(self, time: datetime, numbers: Sequence[int]) -> set[int]:
        query = f"SELECT number FROM acts WHERE number IN {EACH} AND state = 'done' AND time >= ?"
        with self._record.reading() as db:
            return {number for (number,) in db.execute(query, (each(numbers), time.timestamp()))}

    def last_event(self, act: Act) -> int:
        """The seq of its outcome, if it has one. Whatever read its result derives from this."""
        return self.seq_of(act.seq, Outcome) or act.seq

    def begin(self, intent: Intent, parents: tuple[int, ...]) -> None:
        self._record.add(Draft(intent, intent.origin, "agent", parents=parents))

    def add(self, number: int, *bodies: Body) -> None:
        with self._record.writing():
            if not (seq := self.seq_of(number, Intent)):
                raise InputError(f"#{number} was forgotten meanwhile, so no more of it is kept.")
            self._record.append(
                [
                    Draft(body, *_voice(body), parents=(seq, *getattr(body, "quotes", ())))
                    for body in bodies
                ]
            )

    def parts(self, number: int, kind: type[_B]) -> list[_B]:
        """Every event of this kind that belongs to the act."""
        seq = self.seq_of(number, Intent)
        with self._record.reading() as db:
            found = queries.children(db, kind.KIND, [seq] if seq else [])
        return [event.read(kind) for event in found if event.body]

    def usage(self, tool: str, now: float) -> ToolUsage:
        ran = "FROM acts WHERE tool = ? AND state NOT IN ('pending', 'denied')"
        with self._record.reading() as db:
            minute, hour = db.execute(
                f"SELECT total(time > ?), count(*) FROM (SELECT time {ran} AND time > ?"
                f" AND time < ? ORDER BY time DESC LIMIT {MAX_RATE})",
                (now - 60, tool, now - 3600, now + CLOCK_SLACK.total_seconds()),
            ).fetchone()
            good, tried = db.execute(
                f"SELECT total(state = 'done'), count(*) FROM (SELECT state {ran}"
                f" AND time < ? ORDER BY time DESC LIMIT {TRUST_WINDOW})",
                (tool, now + CLOCK_SLACK.total_seconds()),
            ).fetchone()
        return ToolUsage(round(100 * (good + 1) / (tried + 2)), int(minute), hour)

    def _select(self, where: str, *values: object) -> list[Act]:
        with self._record.reading() as db:
            query = f"SELECT state, act, decision, approval, outcome FROM acts WHERE {where}"
            return [self._act(*row) for row in db.execute(query, values).fetchall()]

    def _act(self, state: Status, *seqs: int | None) -> Act:
        events = {event.kind: event for event in self._record.get(filter(None, seqs))}

        def read(kind: type[_B]) -> _B | None:
            return events[kind.KIND].read(kind) if kind.KIND in events else None

        first, decision = events[Intent.KIND], read(Decision)
        now = self._record.clock()
        if (
            state == "pending"
            and decision
            and not first.when - CLOCK_SLACK < now < decision.expires
        ):
            state = "denied"
        return Act(state, first.time, first.read(Intent), decision, read(Approval), read(Outcome))


def _voice(body: Body) -> tuple[Origin, str]:
    """Whose words a step holds, and who wrote it."""
    if isinstance(body, Approval | Undo):
        return "owner", "owner"
    if isinstance(body, Outcome):
        return body.origin, "agent"
    return ("agent", "gate") if isinstance(body, Decision | Undone) else ("document", "gate")
