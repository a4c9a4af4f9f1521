"""Scheduled jobs and reminders: when each is next due, and firing it once."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo

from sagekin.background import errands, inbox
from sagekin.background.errands import Fired
from sagekin.errors import InputError
from sagekin.language import intent, remarks
from sagekin.language.times.schedules import Timing, timing
from sagekin.record import Draft, Record
from sagekin.record.settings import Withdrawn, active, enact, withdraw
from sagekin.turn.messages import Errand

MAX_JOBS = 1000
MAX_TEXT = 4000
LATE = timedelta(minutes=2)
WRONG_CLOCK = timedelta(days=1)
"""A run this far in the future was dated by a wrong clock, and holds no job back."""


@dataclass(frozen=True)
class Job:
    """A `reminder` is only shown. The text of any other job goes into the loop."""

    KIND: ClassVar[str] = "job"
    text: str
    when: str
    timing: Timing
    reminder: bool = False

    @classmethod
    def of(cls, text: str, when: str, timing: Timing, *, reminder: bool) -> "Job":
        if not 0 < len(text.strip()) <= MAX_TEXT:
            raise InputError(f"A job's text has 1 to {MAX_TEXT:,} characters.")
        is_only_shown = reminder or remarks.asks_for_a_reminder(text)
        is_a_briefing = (
            reminder and timing.recurs and intent.chance_of("briefing", text) >= intent.VERY_SURE
        )
        return cls(text.strip(), when, timing, is_only_shown and not is_a_briefing)


@dataclass(frozen=True)
class Scheduled:
    seq: int
    text: str
    next: datetime
    when: str
    zone: str
    reminder: bool


def upcoming(record: Record) -> list[Scheduled]:
    """Soonest first. A `next` in the past is owed one run, however many were missed."""
    with record.reading():
        jobs = (_scheduled(record, seq, job) for seq, job in active(record, Job).items())
        return sorted(filter(None, jobs), key=lambda job: (job.next.timestamp(), job.seq))


def _scheduled(record: Record, seq: int, job: Job) -> Scheduled | None:
    now = record.clock()
    with record.reading() as db:
        last = db.execute(
            "SELECT seq FROM firings WHERE job = ? AND written < ? ORDER BY seq DESC LIMIT 1",
            (seq, (now + WRONG_CLOCK).astimezone(UTC).isoformat()),
        ).fetchone()
    after = record.event(last[0] if last else seq).when
    due = job.timing.next_after(now - LATE if after - now > WRONG_CLOCK else after)
    return Scheduled(seq, job.text, due, job.when, job.timing.zone, job.reminder) if due else None


def fire(record: Record, due: Scheduled) -> None:
    """Does nothing if another process has fired it, or the owner has removed it, meanwhile."""
    with record.writing():
        job, now = active(record, Job).get(due.seq), record.clock()
        if not (job and (current := _scheduled(record, due.seq, job))) or current.next > now:
            return
        ends = Fired() if job.timing.recurs else Withdrawn()
        record.add(Draft(ends, "agent", "agent", parents=(due.seq,)))
        late = f" (due {due.next:%Y-%m-%d %H:%M})" if now - due.next > LATE else ""
        if job.reminder:
            text = remarks.what_to_remind_of(job.text)
            inbox.post(record, f"Reminder{late}", text, (due.seq,))
        elif not errands.waiting_on(record, due.seq):
            title = f"Scheduled{late}: {job.text}"
            errand = Errand(text=job.text, orders=job.text, asker="schedule", title=title)
            errands.add(record, errand, (due.seq,))


def add(record: Record, text: str, when: str, zone: ZoneInfo, *, reminder: bool) -> Scheduled:
    job = Job.of(text, when, timing(when, zone, record.clock()), reminder=reminder)
    with record.writing():
        seq = enact(record, job, MAX_JOBS)
        return next(each for each in upcoming(record) if each.seq == seq)


def change(record: Record, seq: int, text: str, when: str | None, zone: ZoneInfo) -> Scheduled:
    """It gets a new seq. Without a `when`, it keeps its times."""
    with record.writing():
        old = active(record, Job).get(seq)
        remove(record, seq)
        assert old, "it could be removed"
        times = timing(when, zone, record.clock()) if when else old.timing
        job = Job.of(text, when or old.when, times, reminder=old.reminder)
        seq = enact(record, job, MAX_JOBS)
        if not (due := _scheduled(record, seq, job)):
            raise InputError("Its time has passed. Give a new one.")
        return due


def remove(record: Record, seq: int) -> None:
    withdraw(record, Job, seq, "schedule list")


def fire_reminders(record: Record) -> None:
    """Those that are due, so that they reach the inbox even when `serve` is not running."""
    now = record.clock()
    for job in upcoming(record):
        if job.reminder and job.next <= now:
            fire(record, job)
