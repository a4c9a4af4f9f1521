"""The submitter's side of the queue. A job is recorded before it is sent, and has one result."""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import msgspec

from sagekin.errors import BrokerError, DeniedError, InputError
from sagekin.fleet import census, wire
from sagekin.fleet.census import Report
from sagekin.fleet.link import Stored
from sagekin.fleet.messages import ANSWER, PING, Begun, Ended, Job, Outcome, Work
from sagekin.fleet.seat import PAGE, Seat
from sagekin.fleet.society import Member
from sagekin.fleet.wire import DroppedError, Letter
from sagekin.learning.trust import Mark, Trust
from sagekin.record import Draft, Event
from sagekin.record.database import EACH, each

log = logging.getLogger(__name__)

LIFE_SECONDS = 7 * 86_400
"""Shorter than the broker remembers that a job was begun, so an old one cannot be replayed."""
EVERYONES, ANYONE = ("python", ANSWER, PING), "anyone"
POLL_SECONDS = 0.05
_MARKS = {"done": True, "broke": False, "unknown": False}


@dataclass(frozen=True)
class Submitted:
    KIND: ClassVar[str] = "fleet-job"
    society: str
    job: Job
    to: str | None


@dataclass(frozen=True)
class Heard:
    """Its parent is the job. With no `outcome`, it was begun. `signed` is the worker's message."""

    KIND: ClassVar[str] = "fleet-news"
    worker: str
    name: str
    outcome: Outcome | None = None
    text: str = ""
    model: str = ""
    verdict: str = ""
    signed: bytes = b""


@dataclass(frozen=True)
class JobState:
    """`outcome` says how it failed: by its fault, `refused`, `broke`, `unknown` or `expired`."""

    id: str
    status: Literal["queued", "running", "done", "failed"]
    needs: str
    worker: str | None = None
    worker_name: str | None = None
    result: str | None = None
    outcome: str | None = None
    model: str = ""
    verdict: str = ""
    signed: bytes = b""


class Jobs:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._record = seat.record

    def submit(self, works: Sequence[Work], to: Member | None = None) -> list[str]:
        """Without the broker they wait in the record, and go when it is next reached."""
        heard, trouble = dict[str, Report](), None
        try:
            self._seat.refresh()
            heard = census.reports(self._seat)
        except BrokerError as error:
            trouble = error
        avoided = {needs: self._avoided(needs, heard) for needs in {work.needs for work in works}}
        only = self._seat.me.standing.only
        if only is not None and (beyond := sorted(avoided.keys() - only)):
            raise DeniedError(f"This member may ask only for {', '.join(only)}, not {beyond[0]}.")
        with self._record.writing():
            first, expires = self._record.size + 1, time.time() + LIFE_SECONDS
            jobs = [
                Job(
                    f"{seq}-{secrets.token_hex(4)}",
                    work,
                    expires,
                    () if to else avoided[work.needs],
                )
                for seq, work in enumerate(works, first)
            ]
            self._record.append([Draft(self._checked(job, to), "owner") for job in jobs])
        try:
            if trouble:
                raise trouble
            self.send(heard)
        except BrokerError as error:
            log.warning("%s The job waits here, and goes when it is back.", error)
        return [job.id for job in jobs]

    def _checked(self, job: Job, to: Member | None) -> Submitted:
        """What a worker would drop is refused here."""
        try:
            wire.opened(self._seat.keys.signed("x" * 200, job), "x" * 200, Letter[Job])
        except DroppedError:
            raise InputError("That is not a tool's name, or it has too many cases.") from None
        return Submitted(self._seat.society.id, job, to.key if to else None)

    def _avoided(self, needs: str, heard: dict[str, Report]) -> tuple[str, ...]:
        """Those of low trust and, for a question, ourselves, so long as another can do it."""
        trust, society = Trust(self._record), self._seat.society
        able = {key for key, report in heard.items() if needs in report.can}
        unwanted = {key for key in able if trust.tally(society.known(key).id, "member").is_low}
        if not any(heard[key].is_live for key in able - unwanted):
            unwanted.clear()
        if needs == ANSWER and society.members.keys() - unwanted - {self._seat.keys.key}:
            unwanted.add(self._seat.keys.key)
        return tuple(sorted(unwanted))

    def send(self, heard: dict[str, Report] | None = None) -> None:
        """Those that are not at the broker yet. One that goes twice is still run once."""
        seat = self._seat
        for page in self._record.pages(Submitted.KIND, after=seat.progress().sent):
            heard = census.reports(seat) if heard is None else heard
            offered = {*EVERYONES, *(can for report in heard.values() for can in report.can)}
            letters = []
            for ours in (event.read(Submitted) for event in page if event.body):
                needs = ours.job.work.needs
                lane = f"to-{ours.to}" if ours.to else needs if needs in offered else ANYONE
                subject = seat.subject("jobs", lane)
                letters.append((subject, seat.keys.signed(subject, ours.job), ours.job.id))
            seat.link.store(letters)
            seat.advance(sent=page[-1].seq)

    def collect(self) -> None:
        """Send what waits, and record what has come of it."""
        seat = self._seat
        seat.refresh()
        self.send()
        ours = seat.subject("news", seat.keys.key, ">")
        while page := seat.link.read(ours, seat.progress().news, PAGE):
            seat.refresh()  # Its workers may have joined a moment ago.
            with self._record.writing():
                read = seat.progress().news
                self._record_news(stored for stored in page if stored.seq > read)
                seat.advance(news=page[-1].seq)

    def _record_news(self, page: Iterable[Stored]) -> None:
        news = list(self._admitted(page))
        known = self._heard_of({seq for seq, _, _ in news})
        fresh, marks = dict[int, Heard](), list[Mark]()
        for seq, heard, answerable in news:
            if not ((earlier := fresh.get(seq) or known.get(seq)) and earlier.outcome):
                fresh[seq] = heard
                if heard.outcome in _MARKS:
                    marks.append(Mark(answerable.id, "member", "validity", _MARKS[heard.outcome]))
        self._record.append([Draft(h, "peer", "agent", parents=(s,)) for s, h in fresh.items()])
        Trust(self._record).testify(marks)

    def _admitted(self, page: Iterable[Stored]) -> Iterator[tuple[int, Heard, Member]]:
        seat = self._seat
        for stored in page:
            try:
                sender, body = seat.admit(
                    stored.data, stored.subject, Letter[Begun | Ended], stored.time
                )
                if not (found := self._find(body.job)):
                    continue
                seq, ours = found
                if sender.key in ours.job.avoid or ours.to not in {None, sender.key}:
                    raise DroppedError("unlawful")
                if isinstance(body, Begun):
                    yield seq, Heard(sender.id, sender.name), sender
                    continue
                text = seat.keys.unseal(body.text).decode(errors="replace")
                if seat.society.was_member(body.lost_by, 0):
                    sender = seat.society.known(body.lost_by)
                said = (body.outcome, text, body.model, body.verdict)
                yield (
                    seq,
                    Heard(sender.id, sender.name, *said, stored.data * bool(body.verdict)),
                    sender,
                )
            except DroppedError as error:
                seat.count(str(error))

    # Reading

    def _find(self, job: str) -> tuple[int, Submitted] | None:
        seq = job.partition("-")[0]
        for event in self._record.get([int(seq)] if seq.isdecimal() and len(seq) < 16 else []):
            ours = event.read(Submitted) if event.holds(Submitted) else None
            if ours and job in {seq, ours.job.id}:
                return event.seq, ours
        return None

    def _heard_of(self, seqs: set[int]) -> dict[int, Heard]:
        """The last of each. Once a job has its result, no more is recorded."""
        with self._record.reading() as db:
            rows = db.execute(
                "SELECT json_extract(parents, '$[0]') job, body FROM events"
                f" WHERE kind = ? AND seq > ? AND job IN {EACH} ORDER BY seq",
                (Heard.KIND, min(seqs, default=1 << 62), each(seqs)),
            )
            forgotten = Heard("", "", "failed", "(forgotten)")
            return {s: msgspec.json.decode(b, type=Heard) if b else forgotten for s, b in rows}

    def last(self, count: int) -> list[JobState]:
        return self._states([e for e in self._record.last(count, Submitted.KIND) if e.body])

    def named(self, jobs: Sequence[str]) -> list[JobState]:
        """By their ids, or the numbers that those begin with."""
        found = {job: self._find(job) for job in jobs}
        if missing := [job for job, ours in found.items() if not ours]:
            raise InputError(f"There is no job {missing[0][:40]!r}. See `sagekin fleet jobs`.")
        return self._states(self._record.get(ours[0] for ours in found.values() if ours))

    def _states(self, events: Sequence[Event]) -> list[JobState]:
        news = self._heard_of({event.seq for event in events})
        members = {None, *self._seat.society.members}
        ours = ((event.read(Submitted), news.get(event.seq)) for event in events)
        return [_state(each.job, heard, is_orphan=each.to not in members) for each, heard in ours]

    def wait(self, jobs: Sequence[str], seconds: float) -> list[JobState]:
        """Until all have ended, or the time has. An outage of the broker is waited out."""
        deadline, open_, pause = time.monotonic() + seconds, list(jobs), POLL_SECONDS
        while open_ and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(10 * POLL_SECONDS, 1.2 * pause)
            try:
                self.collect()
            except BrokerError:
                continue
            open_ = [state.id for state in self.named(open_) if not state.outcome]
        return self.named(jobs)

    def judge(self, job: str, good: bool) -> None:
        [state] = self.named([job])
        if not (state.outcome and state.worker):
            raise InputError(f"Job {job} has no result to judge.")
        seq, mark = int(state.id.partition("-")[0]), Mark(state.worker, "member", "valuation", good)
        Trust(self._record).testify([mark], about=seq)


def _state(job: Job, heard: Heard | None, *, is_orphan: bool) -> JobState:
    state = JobState(job.id, "running" if heard else "queued", job.work.needs)
    if heard:
        state = replace(state, worker=heard.worker, worker_name=heard.name)
    if heard and heard.outcome:
        state = replace(state, status="done" if heard.outcome == "done" else "failed")
        state = replace(state, result=heard.text, outcome=heard.outcome, model=heard.model)
        return replace(state, verdict=heard.verdict, signed=heard.signed)
    if is_orphan or time.time() > job.expires:
        why = "Its worker is no longer a member." if is_orphan else "No result came in time."
        return replace(
            state, status="failed", result=why, outcome="unknown" if heard else "expired"
        )
    return state
