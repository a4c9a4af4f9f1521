"""The submitter's side of the queue. A job is recorded before it is sent, and has one result."""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from sagekin.errors import BrokerError, DeniedError, InputError
from sagekin.fleet import census, wire
from sagekin.fleet.census import Report
from sagekin.fleet.link import Stored
from sagekin.fleet.messages import ANSWER, PING, Begun, Ended, Job, Outcome, Work
from sagekin.fleet.seat import PAGE, Seat
from sagekin.fleet.society import Member
from sagekin.fleet.wire import DroppedError, Letter
from sagekin.learning.trust import Mark, Trust
from sagekin.record import Draft, Erasure, queries

log = logging.getLogger(__name__)

LIFE_SECONDS = 7 * 86_400
"""Shorter than the broker remembers that a job was begun, so an old one cannot be replayed."""
EVERYONES, ANYONE = ("python", ANSWER, PING), "anyone"
POLL_SECONDS = 0.05
LOOKED_UP = 200
"""Of the oldest open jobs, which are asked after to see whether they are running."""
_MARKS = {"done": True, "broke": False, "unknown": False}


@dataclass(frozen=True)
class Submitted:
    KIND: ClassVar[str] = "fleet-job"
    society: str
    job: Job
    to: str | None


@dataclass(frozen=True)
class Result:
    """Its parent is the job. `signed` is the worker's own message, if that gives a verdict."""

    KIND: ClassVar[str] = "fleet-result"
    worker: str
    name: str
    outcome: Outcome
    text: str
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
        """Withdraw what was forgotten, send what waits, and record what has come of it."""
        seat = self._seat
        seat.refresh()
        self._withdraw()
        self.send()
        ours = seat.subject("news", seat.keys.key)
        while page := seat.link.read(ours, seat.progress().news, PAGE):
            seat.refresh()  # Its workers may have joined a moment ago.
            with self._record.writing():
                read = seat.progress().news
                self._record_news(stored for stored in page if stored.seq > read)
                seat.advance(news=page[-1].seq)

    def _withdraw(self) -> None:
        """Take the jobs that were forgotten here out of the queue. An id begins with its seq."""
        seat = self._seat
        for page in self._record.pages(Erasure.KIND, after=seat.progress().withdrawn):
            erased = self._record.get(seq for event in page for seq in event.read(Erasure).erased)
            gone, after = {str(event.seq) for event in erased if event.kind == Submitted.KIND}, 0
            while gone and (queued := seat.link.read(seat.subject("jobs", ">"), after, PAGE)):
                for stored in queued:
                    with suppress(DroppedError):
                        letter = wire.opened(stored.data, stored.subject, Letter[Job])
                        if letter.sender == seat.keys.key and letter.body.id.split("-")[0] in gone:
                            seat.link.withdraw(stored)
                after = queued[-1].seq
            seat.advance(withdrawn=page[-1].seq)

    def _record_news(self, page: Iterable[Stored]) -> None:
        news = list(self._admitted(page))
        known, fresh = self._results_of({seq for seq, _ in news}), dict[int, Result]()
        for seq, result in news:
            if seq not in known:
                fresh.setdefault(seq, result)
        self._record.append([Draft(r, "peer", "agent", parents=(s,)) for s, r in fresh.items()])
        Trust(self._record).testify(
            Mark(result.worker, "member", "validity", _MARKS[result.outcome])
            for result in fresh.values()
            if result.outcome in _MARKS
        )

    def _admitted(self, page: Iterable[Stored]) -> Iterator[tuple[int, Result]]:
        seat = self._seat
        for stored in page:
            try:
                worker, ended = seat.admit(stored.data, stored.subject, Letter[Ended], stored.time)
                if not (found := self._find(ended.job)):
                    continue
                seq, ours = found
                if worker.key in ours.job.avoid or ours.to not in {None, worker.key}:
                    raise DroppedError("unlawful")
                text = seat.keys.unseal(ended.text).decode(errors="replace")
            except DroppedError as error:
                seat.count(str(error))
                continue
            if seat.society.was_member(ended.lost_by, 0):
                worker = seat.society.known(ended.lost_by)
            verdict = (ended.model, ended.verdict, stored.data * bool(ended.verdict))
            yield seq, Result(worker.id, worker.name, ended.outcome, text, *verdict)

    # Reading

    def _find(self, job: str) -> tuple[int, Submitted] | None:
        seq = job.partition("-")[0]
        for event in self._record.get([int(seq)] if seq.isdecimal() and len(seq) < 16 else []):
            ours = event.read(Submitted) if event.holds(Submitted) else None
            if ours and job in {seq, ours.job.id}:
                return event.seq, ours
        return None

    def _results_of(self, seqs: set[int]) -> dict[int, Result]:
        with self._record.reading() as db:
            events = queries.children(db, Result.KIND, list(seqs))
        forgotten = Result("", "", "failed", "(forgotten)")
        return {each.parents[0]: each.read(Result) if each.body else forgotten for each in events}

    def last(self, count: int) -> list[JobState]:
        events = self._record.last(count, Submitted.KIND)
        return self._states({event.seq: event.read(Submitted) for event in events if event.body})

    def named(self, jobs: Sequence[str]) -> list[JobState]:
        """By their ids, or the numbers that those begin with."""
        return self._states(dict(self._all(jobs)))

    def _all(self, jobs: Sequence[str]) -> Iterator[tuple[int, Submitted]]:
        for job in jobs:
            if not (found := self._find(job)):
                raise InputError(f"There is no job {job[:40]!r}. See `sagekin fleet jobs`.")
            yield found

    def _states(self, jobs: dict[int, Submitted]) -> list[JobState]:
        results = self._results_of(set(jobs))
        takers: dict[int, Member | None] = {}
        with suppress(BrokerError):
            for seq in [seq for seq in jobs if seq not in results][:LOOKED_UP]:
                takers[seq] = self._taker(jobs[seq].job)
        return [
            _state(ours, results.get(seq), takers.get(seq), self._lapse(ours))
            for seq, ours in jobs.items()
        ]

    def _taker(self, job: Job) -> Member | None:
        seat = self._seat
        with suppress(DroppedError):
            if claim := seat.link.last(seat.subject("claims", seat.keys.key, job.id)):
                return seat.admit(claim.data, claim.subject, Letter[Begun], claim.time)[0]
        return None

    def _lapse(self, ours: Submitted) -> str:
        if ours.to and ours.to not in self._seat.society.members:
            return "Its worker is no longer a member."
        return "No result came in time." * (time.time() > ours.job.expires)

    def wait(self, jobs: Sequence[str], seconds: float) -> list[JobState]:
        """Until all have ended, or the time has. An outage of the broker is waited out."""
        deadline, pause = time.monotonic() + seconds, POLL_SECONDS
        open_ = dict(self._all(jobs))
        while open_ and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(10 * POLL_SECONDS, 1.2 * pause)
            try:
                self.collect()
            except BrokerError:
                continue
            ended = self._results_of(set(open_))
            open_ = {s: ours for s, ours in open_.items() if not (s in ended or self._lapse(ours))}
        return self.named(jobs)

    def judge(self, job: str, good: bool) -> None:
        [state] = self.named([job])
        if not (state.outcome and state.worker):
            raise InputError(f"Job {job} has no result to judge.")
        seq, mark = int(state.id.partition("-")[0]), Mark(state.worker, "member", "valuation", good)
        Trust(self._record).testify([mark], about=seq)


def _state(ours: Submitted, result: Result | None, taker: Member | None, lapse: str) -> JobState:
    state = JobState(ours.job.id, "queued", ours.job.work.needs)
    if result:
        state = replace(state, status="done" if result.outcome == "done" else "failed")
        state = replace(state, worker=result.worker, worker_name=result.name, model=result.model)
        state = replace(state, result=result.text, outcome=result.outcome)
        return replace(state, verdict=result.verdict, signed=result.signed)
    if taker:
        state = replace(state, status="running", worker=taker.id, worker_name=taker.name)
    if lapse:
        return replace(
            state, status="failed", result=lapse, outcome="unknown" if taker else "expired"
        )
    return state
