"""Savante's loop: one question, one delivery, one observation, one line of .memory.

An interaction lives in the agent's record until its line is complete, so it survives a restart.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import msgspec

from sagekin import disk
from sagekin.errors import InputError, ModelError
from sagekin.reasoning.carriers.protocol import Carrier, CarrierInfo, Ending, Request
from sagekin.record import Body, Draft, Event, Record
from sagekin.skills import cases, history, lines, revisions
from sagekin.skills.cases import CASES, Case
from sagekin.skills.edits import Edit, Measured
from sagekin.skills.history import History, Witnessed
from sagekin.skills.lines import MEMORY, Line
from sagekin.skills.shelf import Named, Shelf
from sagekin.skills.skill import FILE, Skill

FIRST_LIMIT = 256
RECENT, MARGIN, SPARE = 20, 1.5, 8
"""A limit leaves this margin and these spare tokens over the longest of the recent answers."""
_B = TypeVar("_B", bound=Body)


@dataclass(frozen=True)
class Attempt:
    """Written before the model is called, so that no call can be hidden. The rest follow it."""

    KIND: ClassVar[str] = "skill-attempt"
    folder: str
    question: str
    limit: int
    limit_reason: str | None
    skill: dict[str, str | int | None]
    carrier: CarrierInfo
    system_sha256: str


@dataclass(frozen=True)
class Delivery:
    KIND: ClassVar[str] = "skill-answer"
    answer: str
    ending: Ending


@dataclass(frozen=True)
class Failure:
    """A failed observation. Its line waits to see whether an improvement follows."""

    KIND: ClassVar[str] = "skill-failure"
    case: Case


@dataclass(frozen=True)
class Offer:
    """An edit that passed its trial, for the text with this hash."""

    KIND: ClassVar[str] = "skill-edit"
    edit: Edit
    measured: Measured
    digest: str


@dataclass(frozen=True)
class Interaction:
    seq: int
    date: str
    attempt: Attempt
    delivery: Delivery | None
    failure: Failure | None
    offer: Offer | None

    @property
    def awaits(self) -> str:
        if self.offer or self.failure:
            return "approve" if self.offer else "improve"
        return "observe" if self.delivery else "ask"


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
                    self._follow(found, Failure(case))
                    return None
            changed = (
                dict(zip(("change", "evidence"), improvement, strict=True)) if improvement else None
            )
            return self._close(skill, found, observation, {"improvement": changed})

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
        if not question.strip():
            raise InputError("The question is empty.")
        if found := self._open(skill):
            if found.awaits in {"observe", "approve"}:
                raise InputError(
                    f"One at a time: run `sagekin skill {found.awaits} {skill.name}` first."
                )
            self._close(
                skill, found, found.failure.case.observation if found.failure else "No answer came."
            )
        carrier = self._carrier()
        info = carrier.describe()
        limit, reason = _limit(skill, limit, reason, info.context // 2)
        system = cases.messages(skill.body, "")[0].content
        if (
            len(system + question) > 20 * info.context
            or carrier.count(system + question) + limit + 32 > info.context
        ):
            raise InputError(
                f"The skill and the question do not fit a context of {info.context:,} tokens. "
                "`sagekin model use SPEC --context N` gives a larger one."
            )
        revisions.keep(skill)
        digest = hashlib.sha256(system.encode()).hexdigest()
        attempt = Attempt(
            str(skill.folder), question, limit, reason, described(skill), info, digest
        )
        attempt = self._record.add(Draft(attempt, "owner")).read(Attempt)
        found = self._open(skill)
        assert found
        fixed, asked = cases.messages(skill.body, attempt.question)
        try:
            delivery = Delivery(*cases.deliver(carrier, Request((), (fixed, asked), limit)))
        except (ModelError, KeyboardInterrupt):
            self._close(skill, found, "No answer came.")
            raise
        self._follow(found, delivery)
        if delivery.ending.finish != "stop" and (found := self._open(skill)):
            self._close(skill, found, f"The answer was cut off ({delivery.ending.finish}).")
        return delivery

    def _keep_case(self, skill: Skill, case: Case) -> None:
        if case not in cases.read(skill.folder / CASES):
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
        event = self._last(Attempt, str(skill.folder))
        if not event or f'"{self._reference(event.seq)}"'.encode() in lines.content(
            skill.folder / MEMORY
        ):
            return None
        later = self._record.get(self._record.with_descendants([event.seq]))

        def step(kind: type[_B]) -> _B | None:
            return next((each.read(kind) for each in reversed(later) if each.holds(kind)), None)

        return Interaction(
            event.seq,
            event.time[:10],
            event.read(Attempt),
            step(Delivery),
            step(Failure),
            step(Offer),
        )

    def _reference(self, seq: int) -> str:
        return f"{self._record.name}#{seq}"

    def _follow(self, found: Interaction, body: Body) -> None:
        self._record.add(Draft(body, "document", "agent", parents=(found.seq,)))

    def _close(
        self,
        skill: Skill,
        found: Interaction,
        observation: str,
        more: Mapping[str, object] | None = None,
    ) -> Line:
        attempt, delivery, carrier = found.attempt, found.delivery, found.attempt.carrier
        answer, ending = (delivery.answer, delivery.ending) if delivery else ("", Ending("error"))
        counts = {
            "prompt_tokens": ending.prompt_tokens,
            "completion_tokens": ending.completion_tokens,
        }
        line = {
            "date": found.date,
            "attempt": self._reference(found.seq),
            "question": attempt.question,
            "answer": answer,
            "carrier": {
                "engine": carrier.engine,
                "model": carrier.model,
                "sha256": carrier.weights_sha256,
                "system_prompt": f"{attempt.skill['source']} without its front matter",
                "system_prompt_sha256": attempt.system_sha256,
                "where": carrier.where,
            },
            "deliveries": 1 if delivery else 0,
            "finish": ending.finish,
            "limit": attempt.limit,
            "limit_reason": attempt.limit_reason,
            "usage": {name: count for name, count in counts.items() if count is not None},
            "timings": ending.timings,
            "sampling": {"temperature": 0},
            "response_sha256": hashlib.sha256(answer.encode()).hexdigest(),
            "observation": observation,
            "skill": attempt.skill,
        }
        if skill.sha256 != attempt.skill["sha256"]:
            line["skill_after"] = described(skill)
        return self._append(skill, line | dict(more or {}))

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
        data = lines.content(file)
        self._record.add(
            Draft(
                Witnessed(str(skill.folder), len(data), hashlib.sha256(data).hexdigest()),
                "agent",
                "agent",
            )
        )
        history.write(skill.folder)
        return whole

    def _censored(self, line: Mapping[str, object]) -> Line:
        """A skill's files are made to be published, so no secret of the vault's goes in."""
        try:
            return msgspec.json.decode(self._record.censor(msgspec.json.encode(line)), type=Line)
        except UnicodeEncodeError:
            raise InputError("That is not valid text. Use UTF-8.") from None


def described(skill: Skill) -> dict[str, str | int | None]:
    commit = history.git(skill.folder, "log", "-1", "--format=%H", "--", FILE)
    return {
        "source": f"{skill.name}/{FILE}",
        "commit": commit.decode().strip() if commit else None,
        "sha256": skill.sha256,
        "size": len(skill.text.encode()),
    }


def _limit(
    skill: Skill, given: int | None, reason: str | None, most: int
) -> tuple[int, str | None]:
    """Below the last verified limit if the recorded headroom allows, and else with a reason."""
    past: History = history.of(skill.folder)
    previous = past.verified[-1]["limit"] if past.verified else None
    if given is not None:
        if not 0 < given <= most:
            raise InputError(f"With this model a limit is from 1 to {most:,} tokens.")
        if previous and given >= previous and not (reason or "").strip():
            raise InputError(
                f"The last limit was {previous}, so one that is not lower needs a --reason."
            )
        return given, reason
    last = next(
        (line for line in reversed(lines.read(skill.folder / MEMORY)) if line.get("deliveries")), {}
    )
    if last.get("finish") == "length" and isinstance(cut := last.get("limit"), int):
        return min(max(2 * cut, FIRST_LIMIT), most), f"the last answer was cut at {cut} tokens"
    if previous is None:
        return min(FIRST_LIMIT, most), None
    longest = max(0, *(row["completion_tokens"] for row in past.verified[-RECENT:]))
    # It comes down by halves, since a few short answers do not show that all will be short.
    limit = min(max(int(MARGIN * longest) + SPARE, previous // 2), most)
    why = f"a recent answer took {longest} tokens, and this keeps a margin over that"
    return limit, why if limit >= previous else None
