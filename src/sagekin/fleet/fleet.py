"""An agent's dealings with its society, as the command line and other programs use them."""

import fnmatch
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sagekin.actions.law import rules
from sagekin.actions.law.rules import Rule, Stance, Terms
from sagekin.actions.tools.protocol import Place
from sagekin.agent import Agent
from sagekin.errors import BrokerError, InputError, SagekinError, VerificationError
from sagekin.fleet import admission, census, lessons, membership, society, witnesses
from sagekin.fleet.broker import LocalBroker
from sagekin.fleet.census import Census
from sagekin.fleet.jobs import Jobs, JobState
from sagekin.fleet.messages import (
    ANSWER,
    LAB,
    MAX_CASES,
    SHARE,
    Claim,
    LabRun,
    Question,
    Trial,
    Use,
    Work,
)
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Amendment, Appointment, Member, Repeal, Society
from sagekin.fleet.witnesses import Attested
from sagekin.learning.skills import cases, revisions
from sagekin.learning.trust import Trust
from sagekin.memory.notes import checked_text

log = logging.getLogger(__name__)

MOST_SEATS = 5
WAIT_SECONDS = 600


@dataclass(frozen=True)
class Review:
    """`verdicts` lists, for each that was given, the seats that gave it."""

    seats: list[JobState]
    verdicts: dict[str, list[str]]
    disagreement: bool


class Fleet:
    """`Fleet(agent)` is for a member. `found` and `join` make one."""

    def __init__(self, agent: Agent, seat: Seat | None = None) -> None:
        if not (joined := membership.of(agent.record)):
            raise InputError(
                "This agent is in no society. Run `sagekin society create` or `society join`."
            )
        self._agent = agent
        self._seat = seat or Seat(agent, joined)
        self._jobs = Jobs(self._seat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._seat.close()

    # The society

    @classmethod
    def found(
        cls,
        agent: Agent,
        name: str,
        *,
        purpose: str = "",
        broker: str | None = None,
        listen: str = "127.0.0.1",
        replicas: int = 1,
    ) -> Self:
        """Without a `broker`, one is run in the agent's home, at the address `listen`."""
        return cls(agent, admission.found(agent, name.strip(), purpose, broker, listen, replicas))

    @classmethod
    def join(cls, agent: Agent, token: str, *, broker: str | None = None) -> Self:
        return cls(agent, admission.join(agent, token, broker))

    @property
    def broker(self) -> str:
        return self._seat.link.name

    def society(self) -> Society:
        """As its ledger has it, each entry checked. Offline, as it was last seen."""
        try:
            self._seat.refresh()
        except BrokerError as error:
            log.warning("%s This is the society as it was last seen.", error)
        return self._seat.society

    def invite(self, role: str = "member", only: Sequence[str] = (), lasting: str = "1d") -> str:
        if re.search(r"//(?:127\.|localhost|\[::1)", self.broker):
            log.warning("Only this machine reaches %s. See `society create --listen`.", self.broker)
        return admission.invite(
            self._seat, society.role_named(role, tuple(only)), rules.span(lasting)
        )

    def appoint(self, member: str, role: str, only: Sequence[str] = ()) -> None:
        self._seat.propose(
            Appointment(self._find(member).key, society.role_named(role, tuple(only)))
        )

    def remove(self, member: str) -> None:
        self._seat.propose(Appointment(self._find(member).key, None))

    def leave(self) -> None:
        """The owner may leave whether or not the society can be told. Its last founder may not."""
        try:
            self._seat.refresh()
            if self._seat.keys.key in self._seat.society.members:
                self._seat.propose(Appointment(self._seat.keys.key, None))
        except (BrokerError, VerificationError) as error:
            log.warning("%s The others still list this agent, until one removes it.", error)
        if LocalBroker(self._agent.home).exists:
            log.warning("This home's broker goes on running, but `serve` no longer restarts it.")
        admission.leave(self._agent)

    def amend(self, stance: Stance, what: str, target: str = "") -> int:
        """A rule as `law ask` or `law forbid` takes it. A path starts with / or *."""
        if stance == "allow":
            raise InputError("A society can only restrict. Each owner makes their own grants.")
        place, now = Place(Path("/")), self._agent.record.clock()
        what = what.lower() if what.lower() in {*rules.FILE_VERBS, "run", "fetch"} else what
        if what in rules.FILE_VERBS and not target.startswith(("/", "*")) and target:
            raise InputError("Members' folders differ, so begin with / or *, as in '*/.ssh'.")
        known = [
            *rules.FILE_VERBS,
            ANSWER,
            LAB,
            SHARE,
            *(t.name for t in self._agent.tools.specs()),
        ]
        if not fnmatch.filter(known, what):
            log.warning("This agent has no tool %r. The rule binds members that have.", what)
        return self._seat.propose(Amendment(rules.plain(stance, what, target, Terms(), place, now)))

    def amend_in_cedar(self, cedar: str, name: str) -> int:
        return self._seat.propose(Amendment(Rule("file", name, cedar=cedar)))

    def repeal(self, entry: int) -> None:
        self._seat.propose(Repeal(entry))

    def census(self) -> Census:
        return census.take(self._seat)

    def witness(self) -> list[Attested]:
        """Have the log cosigned now. `serve` does so every ten minutes."""
        return witnesses.seek(self._seat)

    # Work. Each of these returns the id of a job at once.

    def submit(self, tool: str, args: Mapping[str, Any], *, to: str | None = None) -> str:
        return self.queue([Use(tool, dict(args))], to=to)[0]

    def ask(self, text: str, *, to: str | None = None) -> str:
        return self.queue([Question(checked_text(text))], to=to)[0]

    def lab(
        self,
        world: str,
        steps: int,
        seed: int = 0,
        without: Sequence[str] = (),
        *,
        to: str | None = None,
    ) -> str:
        return self.queue([LabRun(world, steps, seed, tuple(without))], to=to)[0]

    def evaluate(self, skill: str, *, to: str | None = None) -> str:
        """The skill against none, on its cases and another member's model."""
        body = self._agent.skills.find(skill).body
        return self.queue([Trial("", body, self._cases(skill))], to=to)[0]

    def queue(self, works: Sequence[Work], *, to: str | None = None) -> list[str]:
        return self._jobs.submit(works, self.society().find(to) if to else None)

    def share(self, named: str, *, to: str | None = None) -> list[str]:
        """A procedure's number or a skill's name, to one member or to all the others."""
        lesson, known = lessons.pack(self._agent, named), self.society()
        others = [each for each in known.members.values() if each != self._seat.me]
        members = [known.find(to)] if to else others
        return [job for each in members for job in self._jobs.submit([lesson], each)]

    def jobs(self, count: int = 1000, named: Sequence[str] = ()) -> list[JobState]:
        try:
            self._jobs.collect()
        except BrokerError as error:
            log.warning("%s These are the jobs as they were last seen.", error)
        return self._jobs.named(named) if named else self._jobs.last(count)

    def wait(self, jobs: Sequence[str], seconds: float = WAIT_SECONDS) -> list[JobState]:
        return self._jobs.wait(jobs, seconds)

    def feedback(self, job: str, good: bool) -> None:
        """It moves trust in the job's worker, and so where later jobs go."""
        self._jobs.judge(job, good)

    # Independent seats

    def review(
        self, claim: str | None = None, *, skill: str | None = None, seconds: float = WAIT_SECONDS
    ) -> Review:
        """Put a claim, or a skill's edit, to the most trusted member on each different model."""
        work = self._edit(skill) if skill else Claim(checked_text(claim or ""))
        seats = self.wait(
            [job for m in self._seats() for job in self._jobs.submit([work], m)], seconds
        )
        verdicts: dict[str, list[str]] = {}
        for seat in (each for each in seats if each.verdict):
            verdicts.setdefault(seat.verdict, []).append(seat.worker_name or "")
        return Review(seats, verdicts, len(verdicts) > 1)

    def _seats(self) -> list[Member]:
        self._seat.refresh()
        trust, known = Trust(self._agent.record), self._seat.society.known
        able = {
            k: r for k, r in census.reports(self._seat).items() if r.is_live and ANSWER in r.can
        }
        by_model = dict[str, Member]()
        for member in sorted(
            map(known, able),
            key=lambda m: (m == self._seat.me, -trust.tally(m.id, "member").confidence),
        ):
            by_model.setdefault(able[member.key].model, member)
        if not by_model:
            raise SagekinError("No member is serving. See `sagekin fleet census`.")
        if len(by_model) == 1:
            log.warning("Every member that is serving runs the same model, so there is one seat.")
        return list(by_model.values())[:MOST_SEATS]

    def _edit(self, named: str) -> Trial:
        """The edit on offer or, with none, the last that was made."""
        skill, open_ = self._agent.skills.find(named), self._agent.skills.awaiting(named)
        if open_ and open_.offer:
            return Trial(skill.body, open_.offer.edit.applied(skill).body, self._cases(named))
        return Trial(revisions.earlier(skill, None).skill.body, skill.body, self._cases(named))

    def _cases(self, named: str) -> tuple[cases.Case, ...]:
        if not (found := cases.read(self._agent.skills.folder(named) / cases.CASES)):
            raise InputError(f"There are no cases. Add some with `sagekin skill case {named}`.")
        return tuple(found[-MAX_CASES:])

    def _find(self, member: str) -> Member:
        self._seat.refresh()
        return self._seat.society.find(member)
