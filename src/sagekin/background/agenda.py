"""What the tools for reminders, timers, jobs, standing orders and the calendar do.

The model only copies words from the message. The calendar is done here, and each result says back
what was understood. What is missing or has two readings is put to the owner as a question.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from sagekin.actions.tools.memory import Handler, Handlers
from sagekin.actions.tools.protocol import Args, Place, Result, ToolError
from sagekin.background import schedules
from sagekin.background.inbox import Notification
from sagekin.background.orders import StandingOrders
from sagekin.background.schedules import MAX_JOBS, Job
from sagekin.errors import InputError, UnclearError
from sagekin.language import references
from sagekin.language.plurals import counted
from sagekin.language.times.clocks import take_clocks
from sagekin.language.times.descriptions import described, length_of
from sagekin.language.times.moves import moved
from sagekin.language.times.periods import spell
from sagekin.language.times.phrases import MAX_WHEN, Phrase, UnreadableTimeError
from sagekin.language.times.schedules import Timing, day_named, is_repeating, timing
from sagekin.memory.notes import CONVERSATION_GAP
from sagekin.record.events import origin_after
from sagekin.record.home import Home
from sagekin.record.identity.profile import zone_named
from sagekin.record.settings import active, enact

MOST_LISTED, MOST_CHOICES = 30, 4
SNOOZABLE = timedelta(days=1)
"""A reminder that went off this recently can still be set again."""


@dataclass(frozen=True)
class _Entry:
    """`job` is None for a standing order, and `due` also for a reminder that has gone off."""

    seq: int
    kind: str
    text: str
    when: str
    touched: datetime
    """When it was set, or last went off."""
    job: Job | None = None
    due: datetime | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.when, self.text]))


class _ChoiceError(Exception):
    """A question that quotes entries, and so must be forgotten with them."""

    def __init__(self, question: str, entries: Sequence[_Entry]) -> None:
        super().__init__(question)
        self.entries = entries


class Agenda:
    def __init__(self, home: Home, orders: StandingOrders) -> None:
        self._home = home
        self._record = home.record
        self._orders = orders

    def handlers(self) -> Handlers:
        handlers: Handlers = {
            "remind": lambda args, place: self._add(args, place, reminder=True),
            "schedule": lambda args, place: self._add(args, place, reminder=False),
            "add_order": self._add_order,
            "agenda": self._list,
            "reschedule": self._reschedule,
            "cancel": self._cancel,
            "count_days": self._count_days,
            "time_in": self._time_in,
        }
        return {name: partial(self._asking_back, each) for name, each in handlers.items()}

    def _asking_back(self, handler: Handler, args: Args, place: Place) -> Result:
        try:
            return handler(args, place)
        except UnreadableTimeError as error:  # Its advice is for a command line.
            raise UnclearError(f'I cannot work out "{error.words}". Which day and time?') from None
        except _ChoiceError as choice:
            return replace(self._quoting(str(choice), choice.entries), failed=True, asks=True)

    def _add(self, args: Args, place: Place, *, reminder: bool) -> Result:
        if not (when := args.get("when", "").strip()):
            raise UnclearError("When should I remind you?" if reminder else "When should I do it?")
        if not args["text"].strip():
            raise UnclearError("What should I remind you of?" if reminder else "What should I do?")
        times = timing(when, self._home.zone(), self._now())
        job = Job.of(args["text"], when, times, reminder=reminder)
        self._enact(job, place)
        done = "Set a reminder" if job.reminder else "Scheduled a job"
        return Result(f"{done} for {self._described(times)}: {job.text}", "agent")

    def _add_order(self, args: Args, place: Place) -> Result:
        try:
            seq = self._orders.add(args["text"], place.act)
        except InputError as error:  # Its advice holds examples, which a small model would copy.
            raise UnclearError(f"{error} How would you put it?") from None
        understood = self._orders.understood(seq)
        return Result(f"Standing order #{seq}, while `sagekin serve` runs: {understood}", "agent")

    def _list(self, args: Args, place: Place) -> Result:
        entries, empty = self._standing(), "No reminder, timer, job or standing order is set."
        day = None
        with suppress(InputError):  # For "this week", all of them are as good an answer.
            day = day_named(args.get("when", ""), self._now().date())
        if day:
            eve = datetime.combine(day, datetime.min.time(), self._home.zone()) - timedelta(0, 1)
            dues = ((each, each.job and each.job.timing.next_after(eve)) for each in entries)
            that_day = [each for each, due in dues if due and due.date() == day]
            # "Next week" names a Monday, and what lies beyond it must not seem to be missing.
            empty = f"Nothing is set for {day:%A} {spell(day)}."
            if not that_day and entries:
                return self._listing(entries, f"{empty} At other times:\n")
            entries = that_day
        return self._listing(entries) if entries else Result(empty, "agent")

    def _listing(self, entries: Sequence[_Entry], opening: str = "") -> Result:
        lines = [f"{each.kind.capitalize()} {each}" for each in entries[:MOST_LISTED]]
        lines += [f"And {more:,} more."] if (more := len(entries) - len(lines)) else []
        return self._quoting(opening + "\n".join(lines), entries[:MOST_LISTED])

    def _reschedule(self, args: Args, place: Place) -> Result:
        jobs = [each for each in self._standing() if each.job]
        now, when = self._now(), args.get("when", "").strip()
        is_series = is_repeating(when)
        # A new schedule replaces the old one. Anything else may be a snooze of its last run.
        [entry] = self._meant(
            args["which"], jobs if is_series and jobs else self._with_those_gone_off(jobs)
        )
        if not when:
            raise _ChoiceError(f"To when should I move it ({entry.text})?", [entry])
        job = entry.job
        assert job
        old = job.timing if entry.due else Timing(job.timing.zone, first=entry.touched)
        times = moved(when, old, entry.due or entry.touched, now)
        with self._record.writing():
            if entry.due:
                schedules.remove(self._record, entry.seq)
            self._enact(replace(job, when=self._described(times), timing=times), place, entry.seq)
        return self._quoting(
            f"Moved the {entry.kind} to {self._described(times)}: {job.text}", [entry]
        )

    def _cancel(self, args: Args, place: Place) -> Result:
        entries = self._meant(args["which"], self._standing(), every=bool(args.get("all")))
        with self._record.writing():
            for each in entries:
                if each.job:
                    schedules.remove(self._record, each.seq)
                else:
                    self._orders.cancel(each.seq)
        return self._quoting("\n".join(f"Cancelled the {e.kind} {e}" for e in entries), entries)

    def _count_days(self, args: Args, place: Place) -> Result:
        now = self._now()
        if take_clocks(Phrase(args["when"][:MAX_WHEN]), marked=True):
            due = timing(args["when"], self._home.zone(), now).next_after(now) or now
            wait = length_of(round((due.timestamp() - now.timestamp()) / 60) * 60) or "a moment"
            return Result(f"{due:%H:%M} on {due:%A} {spell(due)} is in {wait}.", "agent")
        days = ((day := day_named(args["when"], now.date())) - now.date()).days
        span = counted(abs(days), "day")
        distance = "today" if not days else f"in {span}" if days > 0 else f"{span} ago"
        return Result(f"{spell(day)} is a {day:%A}, {distance}.", "agent")

    def _time_in(self, args: Args, place: Place) -> Result:
        there = self._now().astimezone(zone := zone_named(args["zone"]))
        return Result(f"It is {there:%H:%M} on {there:%A} {spell(there)} in {zone.key}.", "agent")

    def _meant(self, which: str, entries: list[_Entry], *, every: bool = False) -> list[_Entry]:
        """With no words of its own, as in "cancel that", it is the one that was just dealt with."""
        if not entries:
            raise ToolError("No reminder, timer, job or standing order is set.")
        named = [each for each in entries if which.strip("# ") == str(each.seq)]
        described_ = [(each.kind, each.text, each.when) for each in entries]
        fitting = named or [entries[at] for at in references.meant(which, described_)]
        newest = max(fitting, key=lambda each: (each.touched, each.seq), default=None)
        if len(fitting) == 1 or (every and fitting):
            return fitting
        is_vague = not references.own_words(which)
        if newest and is_vague and self._record.clock() - newest.touched < CONVERSATION_GAP:
            return [newest]
        named = (fitting or entries)[:MOST_CHOICES]
        choices = " or ".join(f'"{each.text}"' for each in named)
        opening = "Which one do you mean" if fitting else f'I find none for "{which}". Do you mean'
        raise _ChoiceError(f"{opening}: {choices}?", named)

    def _standing(self) -> list[_Entry]:
        record, jobs = self._record, active(self._record, Job)
        entries = [
            _Entry(
                seq=each.seq,
                kind="reminder" if each.reminder else "job",
                text=each.text,
                when=f"for {self._described(jobs[each.seq].timing)}",
                touched=record.event(each.seq).when,
                job=jobs[each.seq],
                due=each.next,
            )
            for each in schedules.upcoming(record)
        ]
        orders = self._orders.all().items()
        return entries + [
            _Entry(seq, "standing order", order.text, f"#{seq}", record.event(seq).when)
            for seq, order in orders
        ]

    def _with_those_gone_off(self, entries: list[_Entry]) -> list[_Entry]:
        """One that has just gone off takes the place of its own next run, to be snoozed."""
        record, by_text = self._record, {each.text: each for each in entries}
        found = {each.seq: each for each in entries}
        for notice in record.last(MOST_LISTED, Notification.KIND):
            cause, age = record.get(notice.parents[:1]), record.clock() - notice.when
            if cause and cause[0].holds(Job) and (job := cause[0].read(Job)).reminder:
                is_fresh = age < CONVERSATION_GAP and cause[0].seq in found
                if is_fresh or (age < SNOOZABLE and job.text not in by_text):
                    seq = cause[0].seq
                    found[seq] = _Entry(seq, "reminder", job.text, "", notice.when, job)
        return list(found.values())

    def _enact(self, job: Job, place: Place, *sources: int) -> None:
        origin = origin_after([place.origin, *(each.origin for each in self._record.get(sources))])
        parents = (place.act, *sources)
        enact(self._record, job, MAX_JOBS, origin=origin, actor="agent", parents=parents)

    def _quoting(self, text: str, entries: Sequence[_Entry]) -> Result:
        seqs = tuple(each.seq for each in entries)
        return Result(text, origin_after(e.origin for e in self._record.get(seqs)), quotes=seqs)

    def _described(self, times: Timing) -> str:
        return described(times, self._now()).removeprefix("on ")

    def _now(self) -> datetime:
        return self._record.clock().astimezone(self._home.zone())
