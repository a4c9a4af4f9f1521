"""The day at a glance. Code gathers it, so it needs no model, and each line names its source."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import ClassVar

from sagekin.actions.acts import Act
from sagekin.background import schedules
from sagekin.errors import StorageError
from sagekin.language.times.periods import spell
from sagekin.memory import day
from sagekin.memory.day import Line
from sagekin.memory.notes import note_in
from sagekin.memory.salience import Appraisal
from sagekin.record import Draft, Record
from sagekin.turn.plans.statement import Statement

MOST_LINES, MOST_APPRAISED, LINE_CHARACTERS = 12, 2000, 200
SALIENT = 0.4
FIRST_LOOKS_BACK = timedelta(1)


@dataclass(frozen=True)
class Briefed:
    """The owner has been told what was salient up to here."""

    KIND: ClassVar[str] = "briefed"


@dataclass(frozen=True)
class Briefing:
    day: date
    events: list[Line]
    reminders: list[Line]
    tasks: list[Line]
    salient: list[Line]
    """What sensors and mail brought since the last briefing, the most salient first."""
    waiting: list[Line]

    def sections(self) -> dict[str, list[Line]]:
        named = {"Events": self.events, "Reminders": self.reminders, "Tasks due": self.tasks}
        named |= {
            "Since the last briefing": self.salient,
            "Waiting for your approval": self.waiting,
        }
        return {name: lines for name, lines in named.items() if lines}

    def worded(self) -> Statement:
        today, lines = f"{self.day:%A} {spell(self.day)}", list[str]()
        for name, held in self.sections().items():
            lines += [f"{name}:", *(f"- {line.text} [#{line.seq}]" for line in held[:MOST_LINES])]
            lines += [f"And {len(held) - MOST_LINES:,} more."] * (len(held) > MOST_LINES)
        seqs = (line.seq for held in self.sections().values() for line in held[:MOST_LINES])
        opening = f"Today is {today}." if lines else f"I know of nothing that is on today, {today}."
        return Statement("\n".join([opening, *lines]), tuple(dict.fromkeys(seqs)))


def gather(record: Record, waiting: Sequence[Act]) -> Briefing:
    now = record.clock()
    with record.reading() as db:
        events, tasks = day.events_on(db, now.date()), day.tasks_due(db, now.date())
    due = (
        (job, job.next.astimezone(now.tzinfo)) for job in schedules.upcoming(record) if job.reminder
    )
    return Briefing(
        now.date(),
        [_line(each.seq, each.text) for each in events],
        [_line(job.seq, f"{at:%H:%M}: {job.text}") for job, at in due if at.date() <= now.date()],
        [_line(each.seq, each.text) for each in tasks],
        list(_salient(record)),
        [_line(act.seq, " ".join(map(str, [act.tool, *act.args.values()]))) for act in waiting],
    )


def give(record: Record, waiting: Sequence[Act]) -> Briefing:
    """As `gather`, and the next one starts from here."""
    briefing = gather(record, waiting)
    with suppress(StorageError):
        record.append([Draft(Briefed(), "agent", "agent")] * bool(briefing.salient))
    return briefing


def _salient(record: Record) -> Iterator[Line]:
    last = record.last(1, Briefed.KIND)
    since, start = last[0].seq if last else 0, record.clock() - FIRST_LOOKS_BACK
    recent = (e for e in record.last(MOST_APPRAISED, Appraisal.KIND) if e.body and e.seq > since)
    scores = {
        e.parents[0]: e.read(Appraisal).salience
        for e in recent
        if e.parents and (last or e.when >= start)
    }
    salient = record.get(seq for seq, score in scores.items() if score >= SALIENT)
    for event in sorted(salient, key=lambda each: -scores[each.seq]):
        if event.origin == "sensor" and (note := note_in(event)):
            said = note.text if event.parents else f"{note.source}: {note.text}"
            yield _line(next(iter(event.parents), event.seq), said)


def _line(seq: int, text: str) -> Line:
    return Line(seq, " ".join(text[: 4 * LINE_CHARACTERS].split())[:LINE_CHARACTERS])
