"""Episodes: what was asked, how it was gone about, and how that turned out in the end."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sagekin.actions.acts import Approval, Intent, Undone
from sagekin.learning.feedback import Feedback
from sagekin.record import Event, Origin, Record, queries
from sagekin.record.database import EACH, each

RECENT = 500
"""Episodes that are learned from. Older ones stay in the record, and their procedures stand."""


@dataclass(frozen=True)
class EpisodeStep:
    """`kind` is `look` for a read, `change` for an edit, and `reach` for a command or the like."""

    tool: str
    args: dict[str, Any]
    kind: str
    result: str
    failed: bool = False


@dataclass(frozen=True)
class Episode:
    """Its event's parents are the message and the reply. A task that resumes has a newer one.

    `chance` is what the policy predicted for the `route`, in its `context`.
    """

    KIND: ClassVar[str] = "episode"
    route: str
    context: tuple[str, ...]
    chance: float
    ok: bool | None
    """As it was recorded. None while an act waits for the owner."""
    seconds: float
    request: str = ""
    """Empty for a turn that took no tools, or whose request does not stand on its own."""
    deeds: tuple[EpisodeStep, ...] = ()
    cause: str = ""
    procedure: int | None = None


@dataclass(frozen=True)
class PastTask:
    """An episode, with the owner's last word on it if there is one."""

    seq: int
    task: int
    episode: Episode
    origin: Origin
    judged: bool | None
    verdict: int | None
    """The event that gave it."""
    faulted: bool = False
    """Whether the owner disapproved outright, and not only by what a message seemed to mean."""

    @property
    def good(self) -> bool:
        return bool(self.episode.ok) if self.judged is None else self.judged


class EpisodesView:
    """A verdict is feedback, an undo, or a refused approval."""

    name = "episodes"
    version = 2

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS episodes")
        db.execute("DROP TABLE IF EXISTS verdicts")
        db.execute(
            "CREATE TABLE episodes (seq INTEGER PRIMARY KEY, task INTEGER, route TEXT,"
            " context TEXT, chance REAL, ok INTEGER, seconds REAL, procedure INTEGER, told INTEGER)"
        )
        db.execute("CREATE INDEX episodes_by_task ON episodes (task)")
        db.execute("CREATE INDEX episodes_by_procedure ON episodes (procedure)")
        db.execute(
            "CREATE TABLE verdicts (seq INTEGER PRIMARY KEY, task INTEGER, good INTEGER,"
            " inferred INTEGER)"
        )
        db.execute("CREATE INDEX verdicts_by_task ON verdicts (task)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Episode):
                it = event.read(Episode)
                db.execute(
                    "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        event.seq,
                        event.parents[0],
                        it.route,
                        each(it.context),
                        it.chance,
                        it.ok,
                        it.seconds,
                        it.procedure,
                        bool(it.request),
                    ),
                )
            elif event.holds(Feedback):
                self._judge(db, event, good=event.read(Feedback).good)
            elif event.holds(Undone) or (
                event.holds(Approval) and not event.read(Approval).granted
            ):
                self._judge(db, event, good=False)

    def _judge(self, db: sqlite3.Connection, event: Event, *, good: bool) -> None:
        inferred = event.holds(Feedback) and len(event.parents) > 1
        [judged] = queries.get(db, event.parents[:1])
        if judged.kind in {"reply", Intent.KIND}:
            is_reply = judged.kind == "reply"
            task = judged.parents[0] if is_reply else queries.field(db, judged.seq, "task")
            db.execute(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?)", (event.seq, task, good, inferred)
            )

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for table in ("episodes", "verdicts"):
            db.execute(f"DELETE FROM {table} WHERE seq IN {EACH}", (each(e.seq for e in events),))


LATEST = (
    "episodes e LEFT JOIN verdicts v ON v.seq = (SELECT max(seq) FROM verdicts WHERE task = e.task)"
    " WHERE e.seq = (SELECT max(seq) FROM episodes WHERE task = e.task)"
    " AND coalesce(v.good, ok) NOT NULL"
)
_FAULTED = "SELECT NOT good FROM verdicts WHERE task = e.task AND NOT inferred ORDER BY seq DESC"


def tasks(record: Record, count: int = RECENT, procedure: int | None = None) -> list[PastTask]:
    """Those with a request, or the runs of one procedure. The newest comes first."""
    if procedure:
        return _select(record, "procedure = ?", procedure, count)
    return _select(record, "told = ?", 1, count)


def is_faulted(record: Record, task: int) -> bool:
    """Whether the owner's last word on what was done for this message is against it."""
    with record.reading() as db:
        query = "SELECT good FROM verdicts WHERE task = ? ORDER BY seq DESC"
        return bool(db.execute(query, (task,)).fetchone() == (0,))


def among(record: Record, seqs: Sequence[int]) -> list[PastTask]:
    return _select(record, f"e.seq IN {EACH}", each(seqs), len(seqs))


def _select(record: Record, where: str, value: int | str, count: int) -> list[PastTask]:
    with record.reading() as db:
        rows = db.execute(
            f"SELECT e.seq, v.good, v.seq, ({_FAULTED}) FROM {LATEST} AND {where}"
            " ORDER BY e.seq DESC LIMIT ?",
            (value, count),
        ).fetchall()
        events = reversed(record.get(row[0] for row in rows))
    return [
        PastTask(
            seq=seq,
            task=event.parents[0],
            episode=event.read(Episode),
            origin=event.origin,
            judged=None if good is None else bool(good),
            verdict=verdict,
            faulted=bool(faulted),
        )
        for event, (seq, good, verdict, faulted) in zip(events, rows, strict=True)
    ]
