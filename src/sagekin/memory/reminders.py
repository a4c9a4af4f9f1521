"""Things to tell the owner when their time comes."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.record import Draft, Record

MORNING = time(9)
MAX_WHEN = 100


@dataclass(frozen=True)
class Reminder:
    KIND: ClassVar[str] = "reminder"
    text: str
    due: datetime


@dataclass(frozen=True)
class Reminded:
    """Its parent is the reminder that was given."""

    KIND: ClassVar[str] = "reminded"


def due_at(when: str, now: datetime) -> datetime:
    """The next such time. A day with no hour means its morning."""
    import dateparser

    words = [word for word in when.split() if word.lower() not in {"next", "this"}]
    spoken = when if when.lower().endswith(("week", "month", "year")) else " ".join(words)
    settings = {"PREFER_DATES_FROM": "future", "RELATIVE_BASE": now.replace(tzinfo=None)}
    due = (
        dateparser.parse(spoken, languages=["en"], settings=settings)
        if len(when) <= MAX_WHEN
        else None
    )
    if due is None:
        raise InputError(
            f'{when[:MAX_WHEN]!r} is not a time such as "tomorrow 9am" or "in 2 hours".'
        )
    if due.time() == time() and not any(hour in when.lower() for hour in (":", "am", "midnight")):
        due = datetime.combine(due.date(), MORNING)
    if not due.tzinfo:
        # The machine's zone knows its clock changes, where a bare offset does not.
        local = now.utcoffset() == now.astimezone().utcoffset()
        due = due.astimezone() if local else due.replace(tzinfo=now.tzinfo)
    if due < now - timedelta(minutes=1):
        raise InputError(f"{when!r} is {due:%Y-%m-%d %H:%M}, which has passed.")
    return due.replace(microsecond=0)


def give_due(record: Record) -> list[Reminder]:
    """Those whose time has come. Each is returned once."""
    if not record.last(1, Reminder.KIND):
        return []
    with record.writing():
        given = {event.parents[0] for page in record.pages(Reminded.KIND) for event in page}
        waiting = {
            event.seq: event.read(Reminder)
            for page in record.pages(Reminder.KIND)
            for event in page
            if event.body and event.seq not in given
        }
        due = {seq: each for seq, each in waiting.items() if each.due <= record.clock()}
        record.append([Draft(Reminded(), "agent", "agent", parents=(seq,)) for seq in due])
    return list(due.values())
