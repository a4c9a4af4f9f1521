"""Savante's loop: one question, one delivery, one observation, one line of .memory.

An interaction lives in the agent's record until its line is complete, so it survives a restart.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from sagekin.errors import InputError, ModelError
from sagekin.learning.skills import cases, history, limits, lines, revisions
from sagekin.learning.skills.cases import CASES, Case
from sagekin.learning.skills.events import Attempt, Delivery, Failure, Interaction, Offer, described
from sagekin.learning.skills.history import Witnessed
from sagekin.learning.skills.lines import MEMORY, Line
from sagekin.learning.skills.shelf import Named, Shelf
from sagekin.learning.skills.skill import Skill
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Request
from sagekin.record import Body, Draft, Event, Record, disk

TEMPLATE_TOKENS = 32
_B = TypeVar("_B", bound=Body)


class Interactions(Shelf):
    def __init__(self, record: Record, carrier: Callable[[], Carrier]) -> None:
        super().__init__(record)
        self._carrier = carrier

    def ask(
        self, named: Named, question: str, *, limit: int | None = None, reason: str | None = None
    ) -> Delivery:
        """Send the skill and a question to the model, once. A cut-off answer is refused."""
        with self._writing(named) as skill:
            return self._ask(skill, question, limit, reason)

    def observe(
        self,
        named: Named,
        observation: str,
        *,
        failed: bool = False,
        expect: Sequence[str] = (),
        reject: Sequence[str] = (),
        improvement: tuple[str, str] | None = None,
    ) -> Line | None:
        """Say what the answer was like. Returns its line, or None while that waits for `improve`.

        Checks make it a test case. `improvement` is a change of your own, and its evidence.
        """
        if not all(map(str.strip, (observation, *(improvement or ())))):
            raise InputError("An observation, a change and its evidence each need some words.")
        with self._writing(named) as skill:
            found = self._open(skill)
            if not (found and found.delivery):
                raise InputError(
                    f"No answer awaits an observation. Run `sagekin skill ask {skill.name}`."
                )
            if failed or expect or reject:
                case = Case.observed(found.attempt.question, observation, expect, reject)
                passes = case.passes(found.delivery.answer)
                if failed and passes:
                    raise InputError(
                        "The answer meets those checks. Give an --expect that it fails."
                    )
                self._keep_case(skill, case)
                if not (passes or improvement):
                    self._follow(found.seq, Failure(case))
                    return None
            made = improvement and {"change": improvement[0], "evidence": improvement[1]}
            return self._close(skill, observation=observation, improvement=made)

    def correct(self, named: Named, line_id: str, correction: str) -> Line:
        """Add a line that corrects an earlier one. It is no interaction, so it does not count."""
        with self._writing(named) as skill:
            ids = {str(line.get("id")) for line in lines.read(skill.folder / MEMORY)}
            wanted = line_id if line_id in ids else f"memory-{line_id:0>4}"
            if wanted not in ids or not correction.strip():
                raise InputError(
                    f"Give the id of a line in {skill.folder / MEMORY}, and its correction."
                )
            return self._append(
                skill, {"corrects": wanted, "observation": correction, "deliveries": 0}
            )

    def add_case(self, named: Named, case: Case) -> None:
        with self._writing(named) as skill:
            self._keep_case(skill, case)

    def awaiting(self, named: Named) -> Interaction | None:
        return self._open(self.find(named))

    def check_witnessed(self, named: Named) -> None:
        """Raises VerificationError unless .memory has only grown since we last appended to it."""
        folder = self.folder(named)
        if event := self._last(Witnessed, str(folder)):
            seen = event.read(Witnessed)
            history.check_grew(
                folder, seen.size, seen.digest, f"since event #{event.seq} witnessed it"
            )

    @contextmanager
    def _writing(self, named: Named) -> Iterator[Skill]:
        """Nothing is added to a record that is torn or was rewritten."""
        folder = self.find(named).folder
        with disk.explained(), lines.writing(folder):
            history.of(folder)
            self.check_witnessed(folder)
            yield Skill.read(folder)

    def _ask(self, skill: Skill, question: str, limit: int | None, reason: str | None) -> Delivery:
        if not (question := self._censored({"text": question})["text"]).strip():
            raise InputError("The question is empty.")
        if found := self._open(skill):
            if found.awaits in {"observe", "approve"}:
                next_step = f"sagekin skill {found.awaits} {skill.name}"
                raise InputError(f"One at a time: run `{next_step}` first.")
            self._close(skill)
        carrier = self._carrier()
        info = carrier.describe()
        limit, reason = limits.choose(skill.folder, limit, reason, info.context // 2)
        system, asked = cases.messages(skill.body, question)
        sent, room = system.content + asked.content, info.context - limit - TEMPLATE_TOKENS
        if len(sent) > 20 * room or carrier.count(sent) > room:
            raise InputError(
                f"The skill and the question do not fit a context of {info.context:,} tokens. "
                "`sagekin model use SPEC --context N` gives a larger one."
            )
        revisions.keep(skill)
        digest = hashlib.sha256(system.content.encode()).hexdigest()
        attempt = Attempt(
            str(skill.folder), question, limit, reason, described(skill), info, digest
        )
        seq = self._record.add(Draft(attempt, "owner")).seq
        try:
            delivery = Delivery(*prompt.deliver(carrier, Request((), (system, asked), limit)))
        except (ModelError, KeyboardInterrupt):
            self._close(skill)
            raise
        self._follow(seq, delivery)
        if delivery.ending.finish != "stop":
            self._close(skill)
        return delivery

    def _keep_case(self, skill: Skill, case: Case) -> None:
        known = cases.read(skill.folder / CASES)
        if any(
            (each.question, each.held_out) == (case.question, not case.held_out) for each in known
        ):
            raise InputError(
                "A question is either held out or learned from, and this one is the other kind "
                "already. Use another question, or give no checks."
            )
        if case not in known:
            lines.append(skill.folder / CASES, self._censored(vars(case)))

    def _last(self, kind: type[Attempt | Witnessed], folder: str) -> Event | None:
        before = None
        while page := self._record.last(256, kind.KIND, before=before):
            for event in reversed(page):
                if event.body and event.read(kind).folder == folder:
                    return event
            before = page[0].seq
        return None

    def _open(self, skill: Skill) -> Interaction | None:
        """.memory itself says whether it is closed, so a crash cannot have a line written twice."""
        if not (event := self._last(Attempt, str(skill.folder))):
            return None
        seen = self._last(Witnessed, str(skill.folder))
        if seen and seen.seq > event.seq and not seen.read(Witnessed).size:
            return None  # It was of an earlier skill at this path.
        reference = f"{self._record.name}#{event.seq}:{event.digest.hex()[:16]}"
        if reference.encode() in lines.content(skill.folder / MEMORY):
            return None
        later = self._record.get(self._record.with_descendants([event.seq]))

        def step(kind: type[_B]) -> _B | None:
            return next((each.read(kind) for each in reversed(later) if each.holds(kind)), None)

        steps = step(Delivery), step(Failure), step(Offer)
        return Interaction(event.seq, reference, event.time[:10], event.read(Attempt), *steps)

    def _follow(self, attempt: int, body: Body) -> None:
        self._record.add(Draft(body, "document", "agent", parents=(attempt,)))

    def _close(self, skill: Skill, **more: object) -> Line:
        """Append the open interaction. With an improvement, it also names the text that gave."""
        if not (found := self._open(skill)):
            raise InputError("That interaction has just been forgotten.")
        if more.get("improvement"):
            more["skill_after"] = described(skill)
        return self._append(skill, found.line() | more)

    def _append(self, skill: Skill, line: Mapping[str, object]) -> Line:
        file = skill.folder / MEMORY
        ids = [str(each.get("id")) for each in lines.read(file)]
        number, taken = len(ids) + 1, set(ids)
        while f"memory-{number:04}" in taken:
            number += 1
        today = self._record.clock().date().isoformat()
        whole = self._censored(
            {"id": f"memory-{number:04}", "date": today, "improvement": None, **line}
        )
        revisions.keep(skill)
        lines.append(file, whole)
        self._witness(skill.folder)
        history.write(skill.folder)
        return whole

    def _censored(self, line: Mapping[str, object]) -> Line:
        """A skill's files are made to be published, so no secret of the vault's goes in."""
        try:
            return msgspec.json.decode(self._record.censor(msgspec.json.encode(line)), type=Line)
        except UnicodeEncodeError:
            raise InputError("That is not valid text. Use UTF-8.") from None
