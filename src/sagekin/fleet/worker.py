"""The worker's side of the queue: admit a job, claim it, do it, report it, and only then let go."""

import hashlib
import threading
import time
from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import BrokerError
from sagekin.fleet import census, wire
from sagekin.fleet.duties import Done, Duties
from sagekin.fleet.link import Delivery
from sagekin.fleet.messages import Begun, Ended, Job, Ping
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Member
from sagekin.fleet.wire import DroppedError, Letter
from sagekin.record import Draft

WAIT_SECONDS = 4
PASS_SECONDS, LONGEST_PASS = 0.05, 5
RETRY_SECONDS, FRESH_SECONDS = 0.5, 0.1
RESULT_CHARACTERS = 60_000


@dataclass(frozen=True)
class Worked:
    KIND: ClassVar[str] = "fleet-work"
    job: str
    member: str
    needs: str
    outcome: str


class Worker:
    def __init__(self, seat: Seat, duties: Duties, stop: threading.Event) -> None:
        self._seat = seat
        self._duties = duties
        self._stop = stop
        self.busy: set[str] = set()

    def work(self, lane: str) -> None:
        """One job, if one comes soon."""
        seat = self._seat
        if not (delivery := seat.link.take(seat.subject("jobs", lane), WAIT_SECONDS)):
            return
        self.busy.add(lane)
        try:
            self._see_through(delivery, lane)
        finally:
            self.busy.remove(lane)

    def _see_through(self, delivery: Delivery, lane: str) -> None:
        seat = self._seat
        with seat.link.holding(delivery):
            try:
                seat.refresh()  # A removal or an amendment holds from the very next job.
                pause = self._handle(delivery, is_ours=lane.startswith("to-"))
            except DroppedError as error:
                seat.count(str(error))
                pause = 0
        if pause:
            seat.link.pass_on(delivery, pause)
        else:
            seat.link.finish(delivery)

    def _handle(self, delivery: Delivery, *, is_ours: bool) -> float:
        """Returns how long to hold it back for another worker, or 0 if it is over."""
        seat = self._seat
        asker, job = seat.admit(delivery.data, delivery.subject, Letter[Job])
        if time.time() > job.expires:
            raise DroppedError("expired")
        pause, key = min(LONGEST_PASS, PASS_SECONDS * delivery.attempt), seat.keys.key
        if key in job.avoid or key not in seat.society.members or self._stop.is_set():
            return pause
        refusal = self._duties.refusal(asker, job.work)
        if refusal and not is_ours and self._another_may(asker, job):
            return pause
        ours = Begun(job.id, delivery.seq, bool(refusal) or self._duties.is_repeatable(job.work))
        if lost_by := self._claim(asker, ours):
            text = f"Its outcome is unknown: {lost_by.name} began it, and it is not safe to repeat."
            done = Done("unknown", text)
        else:
            done = Done("refused", refusal) if refusal else self._duties.do(asker, job.work)
        if self._stop.is_set() and done.outcome != "done" and ours.repeatable:
            return PASS_SECONDS  # It was cut off by our own stopping.
        if not isinstance(job.work, Ping):  # That leaves nothing to record.
            worked = Worked(job.id, asker.id, job.work.needs, done.outcome)
            seat.record.add(Draft(worked, "peer", "agent"))
        text = done.text[:RESULT_CHARACTERS] + "\n(Cut.)" * (len(done.text) > RESULT_CHARACTERS)
        ended = Ended(
            *(job.id, hashlib.sha256(delivery.data).hexdigest(), done.outcome),
            wire.seal(asker.card.box, text.encode(errors="replace")),
            *(done.model, done.verdict, lost_by.key if lost_by else ""),
        )
        return self._report(asker, ended)

    def _another_may(self, asker: Member, job: Job) -> bool:
        """Mark it as refused here. True while a member that takes such jobs has not done so."""
        seat = self._seat
        refused = seat.subject("claims", asker.key, job.id)
        seat.link.store_after(0, f"{refused}.{seat.keys.key}", b"")
        return any(
            report.is_live
            and job.work.needs in report.can
            and not seat.link.last(f"{refused}.{key}")
            for key, report in census.reports(seat).items()
            if key not in job.avoid
        )

    def _claim(self, asker: Member, ours: Begun) -> Member | None:
        """Returns whoever began it before, if it may not be begun again."""
        seat = self._seat
        subject = seat.subject("claims", asker.key, ours.job)
        if seat.link.store_after(0, subject, seat.keys.signed(subject, ours)):
            return None
        if not (stored := seat.link.last(subject)):
            raise DroppedError("expired")
        first, theirs = seat.admit(stored.data, subject, Letter[Begun], stored.time)
        if theirs.place != ours.place:
            raise DroppedError("replayed")
        if not theirs.repeatable:
            return first
        # The first only refused it, or took it for harmless. From now on it has been begun.
        if ours.repeatable or seat.link.store_after(
            stored.seq, subject, seat.keys.signed(subject, ours)
        ):
            return None
        return self._claim(asker, ours)

    def _report(self, asker: Member, ended: Ended) -> float:
        """The work is done, so an outage is waited out."""
        seat = self._seat
        subject = seat.subject("news", asker.key)
        letter = (subject, seat.keys.signed(subject, ended), f"{subject} {ended.job}")
        while True:
            try:
                seat.refresh(FRESH_SECONDS)
                if seat.keys.key not in seat.society.members:
                    return PASS_SECONDS  # Its result would be dropped.
                seat.link.store([letter])
                return 0
            except BrokerError:
                if self._stop.wait(RETRY_SECONDS):
                    raise
