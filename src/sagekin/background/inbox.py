"""What the agent has to tell an owner who was not there."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.record import Draft, Record, queries
from sagekin.record.events import origin_after

MAX_TITLE, MAX_TEXT = 200, 8000
NOTIFY = "notify"
"""What the vault lends a secret to, for the address that notifications are forwarded to."""


@dataclass(frozen=True)
class Notification:
    """Its event's first parent, if it has one, is what it reports on."""

    KIND: ClassVar[str] = "notification"
    title: str
    text: str


@dataclass(frozen=True)
class Shown:
    """The owner has been shown every notification up to this seq."""

    KIND: ClassVar[str] = "shown"
    through: int


@dataclass(frozen=True)
class Dismissed:
    """The owner has seen its parent, a notification, ahead of older ones."""

    KIND: ClassVar[str] = "dismissed"


@dataclass(frozen=True)
class Forwarding:
    """Where later notifications are also sent. The newest is in force."""

    KIND: ClassVar[str] = "forwarding"
    url: str | None


@dataclass(frozen=True)
class Notice:
    seq: int
    time: str
    title: str
    text: str


def post(record: Record, title: str, text: str, parents: tuple[int, ...] = ()) -> int:
    with record.writing():
        origin = origin_after(event.origin for event in record.get(parents))
        body = Notification(" ".join(title.split())[:MAX_TITLE], text[:MAX_TEXT])
        return record.add(Draft(body, origin, "agent", parents=parents)).seq


def after(record: Record, seq: int, count: int) -> list[Notice]:
    with record.reading() as db:
        events = queries.find(db, Notification.KIND, after=seq, limit=count)
    return [Notice(each.seq, each.time, **vars(each.read(Notification))) for each in events]


def newest(record: Record, count: int) -> list[Notice]:
    events = record.last(count, Notification.KIND)
    return after(record, events[0].seq - 1, count) if events else []


def unread_count(record: Record) -> int:
    with record.reading() as db:
        shown = _shown(record)
        return queries.count(db, Notification.KIND, after=shown) - len(_dismissed(record, shown))


def unread(record: Record, count: int) -> list[Notice]:
    """The oldest of those not yet shown."""
    with record.reading():
        gone = _dismissed(record, shown := _shown(record))
        return [n for n in after(record, shown, count + len(gone)) if n.seq not in gone][:count]


def take_unread(record: Record, count: int) -> list[Notice]:
    """As `unread`, but each is returned once."""
    if not unread_count(record):
        return []
    with record.writing():
        if notices := unread(record, count):
            record.add(Draft(Shown(notices[-1].seq), "owner"))
    return notices


def dismiss(record: Record, seq: int) -> None:
    with record.writing():
        if not record.event(seq).holds(Notification):
            raise InputError(f"#{seq} is not a notification.")
        if [notice.seq for notice in unread(record, 1)] == [seq]:
            record.add(Draft(Shown(seq), "owner"))
        elif seq > _shown(record):
            record.add(Draft(Dismissed(), "owner", parents=(seq,)))


def _dismissed(record: Record, shown: int) -> set[int]:
    with record.reading() as db:
        parents = (event.parents[0] for event in queries.find(db, Dismissed.KIND, after=shown))
        return {seq for seq in parents if seq > shown}


def _shown(record: Record) -> int:
    return (record.latest(Shown) or Shown(0)).through
