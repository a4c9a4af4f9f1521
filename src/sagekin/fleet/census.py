"""Who is there: what each member last said of itself."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Member
from sagekin.fleet.wire import DroppedError, Letter
from sagekin.learning.trust import Trust

BEAT_SECONDS = 10
QUIET_SECONDS = 3.5 * BEAT_SECONDS


@dataclass(frozen=True)
class Report:
    """A call must quote `epoch`. `suspects` are the members whose history it saw change."""

    time: Annotated[float, Meta(ge=0, le=1e11)]
    machine: str
    model: str
    mode: str
    can: tuple[str, ...]
    epoch: str
    dropped: dict[str, int] = field(default_factory=dict)
    suspects: tuple[str, ...] = ()

    @property
    def is_live(self) -> bool:
        return self.mode != "stopped" and abs(time.time() - self.time) < QUIET_SECONDS


@dataclass(frozen=True)
class Row:
    """`trust` is ours in it. `accused_by` have seen it rewrite or roll back its history."""

    id: str
    name: str
    role: str
    you: bool
    online: bool
    machine: str | None
    model: str | None
    mode: str | None
    last_contact: str | None
    can: tuple[str, ...]
    trust: float
    dropped: dict[str, int]
    accused_by: list[str]


@dataclass(frozen=True)
class Census:
    society: str
    broker: str
    machines: list[str]
    members: list[Row]


def announce(seat: Seat, report: Report) -> None:
    subject = seat.subject("roll", seat.keys.key)
    seat.link.store([(subject, seat.keys.signed(subject, report), f"{subject} {report.time}")])


def report_of(seat: Seat, member: Member) -> Report | None:
    subject = seat.subject("roll", member.key)
    with suppress(DroppedError):
        if stored := seat.link.last(subject):
            sender, report = seat.admit(stored.data, subject, Letter[Report])
            return report if sender.key == member.key else None
    return None


def reports(seat: Seat) -> dict[str, Report]:
    members = list(seat.society.members.values())
    return {each.key: report for each in members if (report := report_of(seat, each))}


def take(seat: Seat) -> Census:
    seat.refresh()
    heard, society = reports(seat), seat.society

    def row(member: Member) -> Row:
        report = heard.get(member.key)
        contact = report and datetime.fromtimestamp(report.time, UTC).isoformat(timespec="seconds")
        return Row(
            id=member.id,
            name=member.name,
            role=member.standing.role,
            you=member.key == seat.keys.key,
            online=bool(report and report.is_live),
            machine=report.machine if report else None,
            model=report.model if report else None,
            mode=report.mode if report else None,
            last_contact=contact or None,
            can=report.can if report else (),
            trust=round(Trust(seat.record).tally(member.id, "member").confidence, 2),
            dropped=report.dropped if report else {},
            accused_by=[
                society.known(k).name for k, r in heard.items() if member.key in r.suspects
            ],
        )

    machines = sorted({report.machine for report in heard.values()})
    return Census(
        society.name, seat.link.name, machines, [*map(row, list(society.members.values()))]
    )
