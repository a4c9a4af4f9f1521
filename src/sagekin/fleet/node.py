"""What a member does while `serve` runs: work its lanes, take calls, report, and be witnessed."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sagekin.agent import Agent
from sagekin.background.troubles import Troubles
from sagekin.errors import BrokerError, SagekinError
from sagekin.fleet import carrier, census, lessons, witnesses
from sagekin.fleet.calls import Switchboard
from sagekin.fleet.census import BEAT_SECONDS, Report
from sagekin.fleet.duties import Duties, model_of
from sagekin.fleet.jobs import ANYONE, EVERYONES, Jobs
from sagekin.fleet.membership import Membership
from sagekin.fleet.messages import ANSWER, LAB
from sagekin.fleet.seat import Seat
from sagekin.fleet.worker import Worker

RETRY_SECONDS = 1
SETTLE_SECONDS = 0.05
"""Our bell rings as a message is published, which is just before the broker has stored it."""
OUTAGE_SECONDS = 60
"""The owner is told of one that lasts this long."""
WITNESS_SECONDS = 600
GRACE_SECONDS = 5
"""For a job under way to end and be reported, when `serve` stops."""
JOIN_SECONDS = 2
_SETTINGS = ("rule", "repeal", "model", "mode", "society-law", "server")
_REMOVED = "It does no more of its work. `sagekin society leave` drops the society and its law."
_ROUTINE = ("fleet-seen", "fleet-attested", "fleet-progress")


class Node:
    def __init__(self, agent: Agent, joined: Membership) -> None:
        self._agent = agent
        self._seat = seat = Seat(agent, joined)
        self._stop, self._bell = threading.Event(), threading.Event()
        self._troubles = Troubles(agent.record)
        self._duties = Duties(agent, self._stop.is_set)
        self._worker = Worker(seat, self._duties, self._stop)
        self._jobs = Jobs(seat)
        handlers = carrier.handlers(agent, self._duties) | witnesses.handlers(seat)
        self._switchboard = Switchboard(seat, handlers)
        self._threads: dict[str, threading.Thread] = {}
        self._reported, self._settings, self._episode = -float("inf"), 0, 0
        self._witnessed, self._reached = 0, time.monotonic()

    def start(self) -> None:
        self._repeat("beat", self._beat)
        self._repeat("witness", self._be_witnessed)

    def close(self) -> None:
        self._stop.set()
        self._bell.set()
        self._switchboard.close()
        if time.monotonic() - self._reached < BEAT_SECONDS:
            with suppress(SagekinError):
                self._report("stopped", [])
        deadline = time.monotonic() + GRACE_SECONDS
        while self._worker.busy and time.monotonic() < deadline:
            time.sleep(SETTLE_SECONDS)
        self._seat.close()
        deadline = time.monotonic() + JOIN_SECONDS
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self, name: str, step: Callable[[], object]) -> None:
        def run() -> None:
            while not self._stop.is_set():
                pause = RETRY_SECONDS
                with self._troubles.contained("The fleet"), suppress(BrokerError):
                    step()
                    pause = 0
                self._stop.wait(pause)

        if name not in self._threads:
            self._threads[name] = threading.Thread(target=run, daemon=True)
            self._threads[name].start()

    def _beat(self) -> None:
        self._bell.clear()
        try:
            self._keep_up()
            self._reached = time.monotonic()
        except BrokerError as error:
            if not self._stop.is_set() and time.monotonic() - self._reached > OUTAGE_SECONDS:
                self._troubles.tell("The fleet is out of reach", f"{error} The agent works alone.")
            raise
        if self._bell.wait(RETRY_SECONDS):
            time.sleep(SETTLE_SECONDS)

    def _keep_up(self) -> None:
        seat, record = self._seat, self._agent.record
        self._jobs.collect()
        if seat.keys.key not in seat.society.members:
            self._troubles.tell(f"This agent was removed from {seat.society.name}", _REMOVED)
            self._stop.set()
            return
        seat.link.listen(seat.subject("call", seat.keys.key), self._switchboard.ring)
        for subjects in (seat.society.ledger, seat.subject("news", seat.keys.key)):
            seat.link.listen(subjects, lambda *_: self._bell.set())
        settings, episode = (
            max((event.seq for event in record.last(1, *kinds)), default=0)
            for kinds in (_SETTINGS, ["episode"])
        )
        if settings != self._settings or time.monotonic() - self._reported > BEAT_SECONDS:
            can = self._duties.capabilities()
            # It stays in a lane whose jobs it refuses, or none might be told that all refuse.
            for lane in {*can, *EVERYONES, ANYONE, f"to-{seat.keys.key}"}:
                self._repeat(f"lane {lane}", partial(self._work, lane))
            self._report(self._agent.mode().mode, can)
            self._settings, self._reported = settings, time.monotonic()
        if episode != self._episode:
            lessons.reconsider(self._agent)
            self._episode = episode

    def _report(self, mode: str, can: list[str]) -> None:
        model = "unknown"
        with suppress(SagekinError):  # Its server may be down.
            model = model_of(self._agent)
        about = (socket.gethostname(), model, mode, tuple(can), self._switchboard.epoch())
        dropped, suspects = self._seat.advance().dropped, witnesses.suspects(self._agent.record)
        census.announce(self._seat, Report(time.time(), *about, dropped, suspects))

    def _work(self, lane: str) -> None:
        if lane in {ANSWER, LAB} and self._agent.mode().mode == "crisis":
            self._stop.wait(BEAT_SECONDS)
        else:
            self._worker.work(lane)

    def _be_witnessed(self) -> None:
        """Being witnessed is itself written down, which is no reason to be witnessed again."""
        record, found = self._agent.record, []
        if self._stop.wait(BEAT_SECONDS):
            return
        news = record.last(min(100, record.size - self._witnessed))
        if any(event.kind not in _ROUTINE for event in news):
            size, found = record.size, witnesses.seek(self._seat)
            self._witnessed = size if found else self._witnessed
        for refused in (each for each in found if "history" in each.fault):
            self._troubles.tell("A witness refuses this agent's history", refused.fault)
        self._stop.wait(WITNESS_SECONDS * bool(found))
